"""What the experiments find."""

import math
from typing import Literal

from kss.cluster.physical import allocated_milli
from kss.scheduler.scheduler import Scheduler
from kss.sim.results import Record


class GpuState(Record):
    allocated_gpu_milli: int
    fragmented_gpu_milli: float

    @staticmethod
    def of(scheduler: Scheduler) -> "GpuState":
        cluster = scheduler.cluster
        return GpuState(
            allocated_gpu_milli=allocated_milli(cluster),
            fragmented_gpu_milli=round(math.fsum(map(scheduler.workload.fragmentation.of_cards, cluster)), 2),
        )


class Move(Record):
    namespace: str
    name: str
    from_node: str
    from_gpus: tuple[int, ...]
    to_node: str | None
    """None if it could not be placed again."""
    to_gpus: tuple[int, ...]
    message: str | None

    @property
    def stayed(self) -> bool:
        return (self.from_node, self.from_gpus) == (self.to_node, self.to_gpus)


class Descheduling(Record):
    policy: str
    most_evictions: int
    before: GpuState
    after: GpuState
    """Once the evicted pods have been tried again."""
    moves: list[Move]
    """One for each eviction, even if the pod came back to the same devices."""
    admitted: list[str]
    """The pods, as namespace/name, that were pending before and found a node afterwards."""


class Inflation(Record):
    stage: Literal["initial", "final"]
    """`final` comes after the new workload and descheduling."""
    wanted_pods: int
    offered_pods: int
    """Fewer than wanted, if more would have asked for more CPU or GPU than the cluster has."""
    placed_pods: int
    before: GpuState
    after: GpuState
    """With the clones, which are then removed."""


class WorkloadChange(Record):
    before: GpuState
    after: GpuState


class Findings(Record):
    inflations: list[Inflation]
    new_workload: WorkloadChange | None
    descheduling: Descheduling | None
