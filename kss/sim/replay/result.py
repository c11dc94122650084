"""What a replay returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kss.objects.model import StrictModel
from kss.objects.notes import Notes
from kss.sim.replay.ledger import JobRun, PodRun, Stint

SCHEMA_VERSION = 1


class Figures(StrictModel):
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


class Summary(Figures):
    makespan_seconds: float
    peak_gpu_utilization: float
    cluster_cost: float
    """What the nodes cost, used or not."""
    by_priority: tuple[PriorityFigures, ...]
    by_tenant: tuple[TenantFigures, ...]


class Timeline(NamedTuple):
    """Each value holds from its time until the next. A run with many changes has means over even steps instead."""

    time: list[float]
    allocated_gpu_milli: list[float]
    capacity_gpu_milli: list[float]
    waiting_jobs: list[float]
    cost: list[float]
    """The total until then."""


@dataclass(frozen=True, repr=False)
class ReplayResult:
    settings: Mapping[str, Any]
    """The policy, seed, tie-break, speedup and window, as the JSON spells them."""
    summary: Summary
    timeline: Timeline
    pods: Sequence[PodRun]
    """In the order of their arrival, as are `jobs`."""
    jobs: Sequence[JobRun]
    stints: Sequence[Stint]
    reports: Mapping[str, Any]
    """What plugins have to add."""
    notes: Notes

    def to_dict(self) -> dict[str, Any]:
        return {
            "schemaVersion": SCHEMA_VERSION,
            **self.settings,
            "summary": self.summary.model_dump(mode="json", by_alias=True),
            "pods": [_pod_entry(run) for run in self.pods],
            "reports": dict(self.reports),
            "notes": [{"message": note.message, "pods": list(note.pods)} for note in self.notes],
        }


def _pod_entry(run: PodRun) -> dict[str, Any]:
    return {
        "namespace": run.pod.namespace,
        "name": run.pod.name,
        "state": run.state,
        "node": run.node,
        "gpus": list(run.gpus),
        "submitted": run.submitted,
        "started": run.started,
        "finished": run.finished,
        "evictions": run.evictions,
        "message": run.message,
    }
