"""Allocation and fragmentation against arrived demand, as the FGD paper plots them."""

from collections import defaultdict
from statistics import fmean

from kss.cluster.fragmentation import Fragmentation
from kss.cluster.node_info import NodeInfo, Placement
from kss.cluster.state import Cluster, ClusterListener
from kss.objects.gpu import WHOLE_GPU
from kss.sim.results import Record


class CurvePoint(Record):
    arrived_percent: int
    allocated_percent: float
    fragmented_percent: float
    """Of capacity."""
    fragmentation_ratio: float
    """As a percentage of the GPU that is not allocated."""


class FragmentationMeter(ClusterListener):
    """The cluster's fragmented GPU milli, measuring again only the nodes that changed."""

    def __init__(self, cluster: Cluster, fragmentation: Fragmentation) -> None:
        self._fragmentation = fragmentation
        self._changed: dict[int, NodeInfo | None] = {node.row: node for node in cluster}
        self._by_row: dict[int, float] = {}
        self._total = 0.0
        cluster.listen(self)

    def pod_placed(self, placement: Placement, node: NodeInfo) -> None:
        self._changed[node.row] = node

    pod_removed = pod_placed

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if known := new or old:
            self._changed[known.row] = new

    def total(self) -> float:
        while self._changed:
            row, node = self._changed.popitem()
            amount = self._fragmentation.of(node) if node else 0.0
            self._total += amount - self._by_row.get(row, 0.0)
            self._by_row[row] = amount
        return max(self._total, 0.0)


class Curve:
    def __init__(self, cluster: Cluster, fragmentation: Fragmentation) -> None:
        self._cluster = cluster
        self._meter = FragmentationMeter(cluster, fragmentation)
        self._arrived_milli = 0
        self._samples: dict[int, list[tuple[float, float, float]]] = defaultdict(list)

    def sample(self, arrived_milli: int) -> None:
        """Measure the cluster after a step that brought this much more demand."""
        self._arrived_milli += arrived_milli
        capacity, free = self._cluster.capacity_gpu_milli, self._cluster.free_gpu_milli
        devices, fragmented = capacity // WHOLE_GPU, self._meter.total()
        # The paper's analysis divides and rounds in just this way.
        allocated = round((capacity - free) / devices / 10, 2)
        ratio = round(100 * fragmented / free, 2) if free else 0.0
        self._samples[round(self._arrived_milli / devices / 10)].append((allocated, 100 * fragmented / capacity, ratio))

    def points(self) -> list[CurvePoint]:
        """The mean at each whole percentage; one with no samples takes its neighbours'."""
        points, samples = [], self._samples
        for percent in range(max(samples, default=-1) + 1):
            near = samples.get(percent) or [*samples.get(percent - 1, ()), *samples.get(percent + 1, ())]
            if near:
                allocated, fragmented, ratio = (round(fmean(column), 2) for column in zip(*near, strict=True))
                points.append(
                    CurvePoint(
                        arrived_percent=percent,
                        allocated_percent=allocated,
                        fragmented_percent=fragmented,
                        fragmentation_ratio=ratio,
                    )
                )
        return points
