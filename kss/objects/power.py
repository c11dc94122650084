"""The PowerTable: what GPUs and CPU sockets draw, by the model of PWR (Lettich et al., CCGrid 2025)."""

import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from kss.errors import InputError
from kss.objects.documents import Objects
from kss.objects.model import Number, PositiveCount, StrictModel
from kss.objects.node import Node
from kss.objects.own_kinds import OwnKind

_Watts = Annotated[Number, Field(ge=0, le=100_000, allow_inf_nan=False)]
_ANY_OTHER = "default"
_MILLICORES_PER_CORE = 2000
"""Kubernetes counts threads, and a core has two."""

_PAPERS_GPUS = {
    "T4": (10, 70),
    "A10": (30, 150),
    "G2": (30, 150),
    "P100": (25, 250),
    "V100": (30, 300),
    "V100M16": (30, 300),
    "V100M32": (30, 300),
    "A100": (50, 400),
    "G3": (50, 400),
}


class Draw(StrictModel):
    """A part with anything on it draws its full power."""

    idle_watts: _Watts
    full_watts: _Watts

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.full_watts < self.idle_watts:
            raise ValueError("fullWatts is below idleWatts. Swap them")
        return self

    def of(self, parts: int, busy: int) -> float:
        return (parts - busy) * self.idle_watts + busy * self.full_watts


class Socket(Draw):
    cores: PositiveCount = 16

    def watts(self, millicores: int, free_millicores: int) -> float:
        cores = -(-millicores // _MILLICORES_PER_CORE)
        used = cores - max(free_millicores, 0) // _MILLICORES_PER_CORE
        return self.of(-(-cores // self.cores), -(-used // self.cores))


class PowerSpec(StrictModel):
    gpus: dict[str, Draw] = Field(default_factory=dict, max_length=1000)
    """By model, or by one word of its name. They come before the paper's."""
    cpu_socket: Socket = Field(default_factory=lambda: Socket(idle_watts=15, full_watts=120))

    def gpu_of(self, node: Node) -> Draw:
        if not node.gpu.devices:
            return Draw(idle_watts=0, full_watts=0)
        model = node.gpu.model
        names = [model, re.split("-MIG-|-SHARED", model)[0], *re.split(r"[^A-Za-z0-9]+", model)]
        if name := next((name for name in names if name in self.gpus), None):
            return self.gpus[name]
        if name := next((name for name in names if name in _PAPERS_GPUS), None):
            idle, full = _PAPERS_GPUS[name]
            return Draw(idle_watts=idle, full_watts=full)
        if _ANY_OTHER not in self.gpus:
            raise InputError(
                f"node {node.name}: the power of its GPUs ({model or 'of no stated model'}) is not known. Add a "
                f"PowerTable whose spec.gpus has `{model or _ANY_OTHER}: {{idleWatts: 50, fullWatts: 400}}`, say."
            )
        return self.gpus[_ANY_OTHER]


class PowerTable(OwnKind):
    KIND = "PowerTable"

    spec: PowerSpec = Field(default_factory=PowerSpec)


def power_spec(objects: Objects) -> PowerSpec | None:
    documents = list(objects.documents(PowerTable.API_GROUP, PowerTable.KIND))
    if len(documents) > 1:
        raise documents[1].source.error(f"a second PowerTable, after {documents[0].source}. Merge them.")
    return documents[0].parse(PowerTable).spec if documents else None
