"""What a replay returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import Field, InstanceOf
from pydantic.alias_generators import to_camel

from kss.objects.notes import Note
from kss.objects.observed import Observed
from kss.sim.devices import ClaimedDevice
from kss.sim.kueue.records import QueueFigures, WorkloadRecord
from kss.sim.replay.hindsight import Hindsight
from kss.sim.replay.ledger import JobRun, Stint
from kss.sim.results import Record, Result, RunSettings, from_notes
from kss.sim.tabular import Row


class Figures(Record):
    """The measures of some jobs, as docs/replay.md defines them. A mean over no jobs is None."""

    jobs: int
    finished_jobs: int
    running_jobs: int
    pending_jobs: int
    never_started_jobs: int
    mean_wait_seconds: float | None
    p95_wait_seconds: float | None
    mean_latency_seconds: float | None
    p95_latency_seconds: float | None
    jain_fairness: float | None
    mean_queue_depth: float
    peak_queue_depth: int
    gpu_utilization: float
    allocated_gpu_seconds: float
    stranded_gpu_seconds: float
    total_cost: float
    evictions: int
    preemptions: int
    lost_gpu_seconds: float


class PriorityFigures(Figures):
    priority: int


class TenantFigures(Figures):
    tenant: str


class SizeFigures(Figures):
    size: str
    """What a job's first pod asks for: `none`, `share`, or a number of whole GPUs."""


class Summary(Figures):
    makespan_seconds: float
    peak_gpu_utilization: float
    cluster_cost: float
    """What the nodes cost, used or not."""
    by_priority: tuple[PriorityFigures, ...]
    by_tenant: tuple[TenantFigures, ...]
    by_size: tuple[SizeFigures, ...] = ()


class Timeline(NamedTuple):
    """Each value holds from its time until the next. A run with many changes has means over even steps instead."""

    time: list[float]
    allocated_gpu_milli: list[float]
    capacity_gpu_milli: list[float]
    waiting_jobs: list[float]
    cost: list[float]
    """The total until then."""


class ReplaySettings(RunSettings):
    speedup: float
    start: float = Field(alias="from")
    until: float | None


@dataclass(slots=True, unsafe_hash=True)  # A frozen one takes three times as long to make.
class PodTimes:
    """What became of a pod. After an eviction it starts from the beginning, and this tells of its last start."""

    namespace: str
    name: str
    state: Literal["pending", "running", "finished"]
    node: str | None
    gpus: tuple[int, ...]
    submitted: float
    started: float | None
    finished: float | None
    evictions: int
    why: str | None = None
    """Why it is pending as the run ends."""
    message: str | None = None
    """What the scheduler said when it last tried it."""
    devices: tuple[ClaimedDevice, ...] = ()
    """Those of its ResourceClaims."""
    observed: Observed | None = None
    """What really became of it, if the input is a history."""


class ReplayResult(Result):
    settings: ReplaySettings
    summary: Summary
    pods: list[PodTimes] = Field(repr=False)
    """In the order of their arrival."""
    workloads: list[WorkloadRecord] = Field(default_factory=list, repr=False)
    queues: list[QueueFigures] = Field(default_factory=list)
    """Kueue's, as are `workloads`."""
    hindsight: Hindsight | None = None
    reports: dict[str, Any] = Field(default_factory=dict)
    """What the plugins have to say."""
    notes: list[Note] = Field(default_factory=list)
    unemulated: list[str] = from_notes()

    # These are for charts, and not part of the JSON.
    timeline: InstanceOf[Timeline] = Field(default=Timeline([], [], [], [], []), exclude=True, repr=False)
    jobs: list[InstanceOf[JobRun]] = Field(default_factory=list, exclude=True, repr=False)
    stints: list[InstanceOf[Stint]] = Field(default_factory=list, exclude=True, repr=False)

    _EXTRA_TABLES = ("timeline",)
    _LONG_LISTS = ("pods", "workloads")

    def _rows(self, table: str) -> Sequence[Row]:
        if table != "timeline":
            return super()._rows(table)
        columns = list(map(to_camel, Timeline._fields))
        return [dict(zip(columns, row, strict=True)) for row in zip(*self.timeline, strict=True)]
