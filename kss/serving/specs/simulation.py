"""Simulation: the stretch of time to run, the alternatives that the input offers, and the score's weights."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import Field, model_validator

from kss.objects.documents import Objects
from kss.objects.model import StrictModel
from kss.objects.times import Timestamp
from kss.serving.specs.common import Amount, OwnKind, Period, located

DEFAULT_START = datetime(2026, 1, 5, tzinfo=UTC)
"""A Monday."""


class ScoreWeights(StrictModel):
    slo: Amount = 0.5
    completion: Amount = 0.25
    gpu_use: Amount = 0.25

    @model_validator(mode="after")
    def _something_counts(self) -> Self:
        if not self.slo + self.completion + self.gpu_use:
            raise ValueError("give at least one weight above 0")
        return self


class SimulationSpec(StrictModel):
    start: Timestamp | None = None
    duration: Period | None = None
    options: dict[str, Annotated[tuple[str, ...], Field(min_length=1)]] = Field(default_factory=dict)
    """Each option's values. The first is the default."""
    score_weights: ScoreWeights = Field(default_factory=ScoreWeights)

    @property
    def start_time(self) -> datetime | None:
        if self.start is None:
            return None
        moment = datetime.fromisoformat(self.start.strip())
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class Simulation(OwnKind):
    KIND = "Simulation"

    spec: SimulationSpec


def simulation_spec(objects: Objects) -> SimulationSpec:
    found = list(located(objects, Simulation))
    if len(found) > 1:
        raise found[1][1].error(f"there is already a Simulation at {found[0][1]}. Keep one.")
    return found[0][0].spec if found else SimulationSpec()
