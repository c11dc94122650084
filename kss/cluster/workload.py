"""The pods of a run as a whole, for policies that plan for the typical next pod."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from kss.cluster.fragmentation import Fragmentation
from kss.cluster.pod_types import PodType, count_types, typical_types
from kss.objects.gpu import GpuHardware
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.simon import TypicalPodsConfig


class Workload:
    """Never changes. A run that changes its workload takes a new one, and forgets all cached answers."""

    def __init__(self, pods: Sequence[Pod], nodes: Sequence[Node], config: TypicalPodsConfig | None = None) -> None:
        self.pods = pods
        """In input order, which need not be the order of arrival."""
        self._nodes = nodes
        self._config = config

    @cached_property
    def types(self) -> Counter[PodType]:
        """How many pods there are of each type. Requests by GPU memory are sized for the commonest device."""
        hardware = Counter(node.gpu for node in self._nodes if node.gpu.devices)
        return count_types(self.pods, max(hardware, key=hardware.__getitem__, default=GpuHardware()))

    @cached_property
    def fragmentation(self) -> Fragmentation:
        """The measure of fragmentation for the most popular types."""
        return Fragmentation(typical_types(self.types, self._config))
