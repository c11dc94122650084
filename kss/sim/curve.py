"""Allocation and fragmentation against arrived demand, as the FGD paper plots them."""

import math
from collections import defaultdict

from kss.cluster.fragmentation import Fragmentation
from kss.cluster.node_info import NodeInfo, Placement
from kss.cluster.physical import capacity_milli, free_milli
from kss.cluster.state import Cluster, ClusterListener
from kss.objects.gpu import WHOLE_GPU
from kss.sim.results import Record

_BATCH = 2048


class CurvePoint(Record):
    arrived_percent: int
    allocated_percent: float
    fragmented_percent: float
    """Of capacity."""
    fragmentation_ratio: float
    """As a percentage of the GPU that is not allocated."""


class Curve(ClusterListener):
    """For a cluster whose nodes stay the same. Steps are logged, and measured in batches, which is much quicker."""

    def __init__(self, cluster: Cluster, fragmentation: Fragmentation) -> None:
        self._cluster = cluster
        self._fragmentation = fragmentation
        self._log: list[NodeInfo | tuple[int, int]] = list(cluster)
        """Nodes as they changed, and after each step the demand that it brought and the GPU that it left free."""
        self._capacity_milli = capacity_milli(cluster)
        self._excess_milli = 0
        """By how much the free devices overstate the free cards, where they are only pieces of cards."""
        self._excess_by_row: dict[int, int] = defaultdict(int)
        self._arrived_milli = 0
        self._fragmented_milli = 0.0
        self._fragmented_by_row: dict[int, float] = defaultdict(float)
        self._samples: dict[int, list[tuple[float, float, float]]] = defaultdict(list)
        cluster.listen(self)

    def pod_placed(self, placement: Placement, node: NodeInfo) -> None:
        self._log.append(node)

    pod_removed = pod_placed

    def sample(self, arrived_milli: int) -> None:
        """Note the state after a step that brought this much more demand."""
        self._log.append((arrived_milli, self._cluster.free_gpu_milli))
        if len(self._log) >= _BATCH:
            self._measure()

    def _measure(self) -> None:
        capacity, offered = self._capacity_milli, self._cluster.capacity_gpu_milli // WHOLE_GPU
        cards = capacity // WHOLE_GPU
        for entry in self._log:
            if isinstance(entry, NodeInfo):
                amount = self._fragmentation.of_cards(entry)
                self._fragmented_milli += amount - self._fragmented_by_row[entry.row]
                self._fragmented_by_row[entry.row] = amount
                if entry.gpu.pieces:
                    excess = entry.free_gpu_milli - free_milli(entry)
                    self._excess_milli += excess - self._excess_by_row[entry.row]
                    self._excess_by_row[entry.row] = excess
                continue
            arrived, free = entry
            free -= self._excess_milli
            self._arrived_milli += arrived
            fragmented = max(self._fragmented_milli, 0.0)
            # The paper's analysis divides and rounds in just this way.
            allocated = round((capacity - free) / cards / 10, 2)
            ratio = round(100 * fragmented / free, 2) if free else 0.0
            point = self._samples[round(self._arrived_milli / offered / 10)]
            point.append((allocated, 100 * fragmented / capacity, ratio))
        self._log.clear()

    def points(self) -> list[CurvePoint]:
        """The mean at each whole percentage; one with no samples takes its neighbours'."""
        self._measure()
        points, samples = [], self._samples
        for percent in range(max(samples, default=-1) + 1):
            near = samples.get(percent) or [*samples.get(percent - 1, ()), *samples.get(percent + 1, ())]
            if near:
                allocated, fragmented, ratio = (
                    round(math.fsum(column) / len(column), 2) for column in zip(*near, strict=True)
                )
                points.append(
                    CurvePoint(
                        arrived_percent=percent,
                        allocated_percent=allocated,
                        fragmented_percent=fragmented,
                        fragmentation_ratio=ratio,
                    )
                )
        return points
