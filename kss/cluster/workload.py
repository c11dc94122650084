"""The pods of a run as a whole, for policies that plan for the typical next pod."""

from collections import Counter
from functools import cached_property

from kss.cluster.fragmentation import Fragmentation
from kss.cluster.pod_types import PodType, count_types, typical_types
from kss.objects.gpu import GpuHardware
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.objects.snapshot import SnapshotHeader


class Workload:
    """Never changes. A run that changes its workload takes a new one, and forgets all cached answers."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario

    @cached_property
    def pods(self) -> list[Pod]:
        """In input order, which need not be the order of arrival. DaemonSets' pods belong to their nodes, not here."""
        return [pod for pod in self._scenario.pods if not pod.is_daemon]

    @cached_property
    def usual_hardware(self) -> GpuHardware:
        """The commonest kind of GPU node, for which requests by GPU memory are sized."""
        counts = Counter(node.gpu for node in self._scenario.nodes if node.gpu.devices)
        return max(counts, key=counts.__getitem__, default=GpuHardware())

    @cached_property
    def types(self) -> Counter[PodType]:
        """How many pods there are of each type."""
        return count_types(self.pods, self.usual_hardware)

    @cached_property
    def fragmentation(self) -> Fragmentation:
        """The measure of fragmentation for the most popular types."""
        scenario = self._scenario
        for header in scenario.objects.of(SnapshotHeader):
            if header.pods == len(scenario.pods):
                return Fragmentation(
                    {
                        PodType(t.cpu_milli, t.gpu_milli_each, t.gpus, t.gpu_models): t.weight
                        for t in header.typical_pods
                    }
                )
        config = scenario.simon.spec.custom_config.typical_pods_config if scenario.simon else None
        return Fragmentation(typical_types(self.types, config))
