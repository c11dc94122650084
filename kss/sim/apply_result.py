"""What `apply` returns."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from kss.cluster.fragmentation import Fragmentation
from kss.cluster.node_info import NodeInfo
from kss.cluster.physical import allocated_milli, capacity_milli, free_by_card
from kss.cluster.state import Cluster
from kss.framework.reasons import Category
from kss.objects.notes import Note
from kss.objects.quantity import CPU, MEMORY
from kss.sim.acceptance import Acceptance
from kss.sim.curve import CurvePoint
from kss.sim.devices import ClaimedDevice
from kss.sim.kueue.records import QueueFigures, WorkloadRecord
from kss.sim.results import Record, Result, RunSettings, from_notes
from kss.sim.what_if.records import Findings

PodState = Literal["bound", "clusterFull", "neverFits", "blocked", "refused", "queued", "waitingTurn", "evicted"]
"""A pod that waits has the `Category` of its reason. An `evicted` one has no controller to bring it back."""

PENDING_STATES = tuple(map(str, Category))


class PodResult(Record):
    namespace: str
    name: str
    node: str | None
    gpus: tuple[int, ...]
    message: str | None
    state: PodState
    gpu_milli: int
    """What it holds, or else asks for, over all its devices."""
    devices: tuple[ClaimedDevice, ...] = ()
    """Those of its ResourceClaims."""


class NodeResult(Record):
    name: str
    pods: int
    allocated_cpu_milli: int
    capacity_cpu_milli: int
    allocated_memory_bytes: int
    capacity_memory_bytes: int
    gpu_model: str
    free_gpu_milli: tuple[int, ...]
    """By card."""

    @staticmethod
    def of(node: NodeInfo) -> "NodeResult":
        return NodeResult.trusted(
            name=node.name,
            pods=len(node.placements),
            allocated_cpu_milli=node.node.allocatable.get(CPU, 0) - node.free_cpu,
            capacity_cpu_milli=node.node.allocatable.get(CPU, 0),
            allocated_memory_bytes=node.node.allocatable.get(MEMORY, 0) - node.free_memory,
            capacity_memory_bytes=node.node.allocatable.get(MEMORY, 0),
            gpu_model=node.gpu.model,
            free_gpu_milli=free_by_card(node),
        )


class Eviction(Record):
    namespace: str
    name: str
    node: str
    reason: str


class FragmentationCauses(Record):
    """GPU milli, by why a typical pod cannot use it. The causes are those of `kss.cluster.fragmentation.Causes`."""

    lacks_both: float
    lacks_gpu: float
    lacks_cpu: float
    wants_no_gpu: float
    wants_no_gpu_lacks_cpu: float
    wrong_model: float


class ApplySummary(Record):
    nodes: int
    bound_pods: int
    pending_pods: int
    departed_pods: int
    """Those that a deletion time removed. They are not among the result's pods."""
    allocated_cpu_milli: int
    capacity_cpu_milli: int
    allocated_memory_bytes: int
    capacity_memory_bytes: int
    allocated_gpu_milli: int
    capacity_gpu_milli: int
    fragmented_gpu_milli: float
    fragmentation_causes: FragmentationCauses
    first_refusal_percent: float | None = None
    """The earliest of `by_size`."""
    by_size: tuple[Acceptance, ...] = ()


class ApplyResult(Result):
    settings: RunSettings
    load: float | None = None
    summary: ApplySummary
    pods: list[PodResult]
    """In the order in which they were offered."""
    nodes: list[NodeResult]
    evictions: list[Eviction] = Field(default_factory=list)
    curve: list[CurvePoint] = Field(default_factory=list)
    what_if: Findings | None = None
    workloads: list[WorkloadRecord] = Field(default_factory=list)
    queues: list[QueueFigures] = Field(default_factory=list)
    """Kueue's, as are `workloads`."""
    reports: dict[str, Any] = Field(default_factory=dict)
    """What the plugins have to say, such as a table of queues."""
    notes: list[Note] = Field(default_factory=list)
    unemulated: list[str] = from_notes()

    _LONG_LISTS = ("pods", "nodes", "workloads")


def summarize(
    cluster: Cluster, fragmentation: Fragmentation, pending: int, departed: int, by_size: Sequence[Acceptance] = ()
) -> ApplySummary:
    refusals = [each.first_refusal_percent for each in by_size if each.first_refusal_percent is not None]
    causes = fragmentation.causes(cluster)
    return ApplySummary(
        nodes=len(cluster),
        bound_pods=sum(len(node.placements) for node in cluster),
        pending_pods=pending,
        departed_pods=departed,
        allocated_cpu_milli=sum(node.node.allocatable.get(CPU, 0) - node.free_cpu for node in cluster),
        capacity_cpu_milli=sum(node.node.allocatable.get(CPU, 0) for node in cluster),
        allocated_memory_bytes=sum(node.node.allocatable.get(MEMORY, 0) - node.free_memory for node in cluster),
        capacity_memory_bytes=sum(node.node.allocatable.get(MEMORY, 0) for node in cluster),
        allocated_gpu_milli=allocated_milli(cluster),
        capacity_gpu_milli=capacity_milli(cluster),
        fragmented_gpu_milli=round(math.fsum(causes), 2),
        fragmentation_causes=FragmentationCauses(**{name: round(milli, 2) for name, milli in causes._asdict().items()}),
        first_refusal_percent=min(refusals, default=None),
        by_size=tuple(by_size),
    )
