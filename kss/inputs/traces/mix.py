"""The recipe of a synthetic trace: kinds of node, kinds of job, and how common each is."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from kss.data import data_folder
from kss.errors import InputError, suggest
from kss.inputs.documents import read_settings
from kss.objects.model import StrictModel
from kss.objects.times import Duration

Weight = Annotated[float, Field(gt=0, le=1e12)]
Amount = Annotated[NonNegativeFloat, Field(le=1e9)]


class NodeType(StrictModel):
    weight: Weight = 1
    gpus: int = Field(ge=0)
    gpu_model: str = ""
    gpu_memory_gib: Amount | None = None
    cpus: Amount
    memory_gib: Amount
    hourly_cost: Amount | None = None


class JobType(StrictModel):
    weight: Weight = 1
    gpus: Amount
    cpus: Amount = 0
    memory_gib: Amount = 0
    gpu_model: str = ""
    gpu_memory_gib: Amount | None = None
    mean_duration: Duration | None = Field(default=None, gt=0)

    @field_validator("gpus")
    @classmethod
    def _share_or_whole(cls, gpus: float) -> float:
        if gpus > 1 and not gpus.is_integer():
            raise ValueError("write a share of one GPU, like 0.5, or a whole number")
        return gpus


class Mix(StrictModel):
    schema_version: Literal[1]
    description: str = ""
    nodes: PositiveInt
    jobs: PositiveInt
    load: PositiveFloat
    """GPU time asked for, over GPU time there is."""
    mean_duration: Duration = Field(gt=0)
    duration_sigma: float | None = Field(default=None, ge=0, le=5)
    """Durations are log-normal with this shape, or exponential without it."""
    spread: float = Field(default=0, ge=0, le=1)
    """The part of the jobs that may spread over nodes."""
    priorities: dict[int, Weight] = Field(default_factory=dict)
    tenants: dict[str, Weight] = Field(default_factory=dict)
    node_types: tuple[NodeType, ...] = Field(min_length=1)
    job_types: tuple[JobType, ...] = Field(min_length=1)


def built_in_mixes() -> dict[str, Path]:
    return {path.stem: path for path in sorted((data_folder() / "traces" / "mixes").glob("*.yaml"))}


def load_mix(name: str | Path) -> Mix:
    """A built-in mix by its name, or a user's by its path."""
    built_in = built_in_mixes()
    path = built_in.get(str(name), Path(name))
    if not path.suffix and not path.exists():
        raise InputError(f"--mix: {str(name)!r} is neither a built-in mix nor a file. {suggest(str(name), built_in)}")
    return read_settings(path, "a mix").parse(Mix)
