"""The yardstick of scorers that measure a node against the largest there is."""

from pydantic import PositiveInt

from kss.framework import CPU, WHOLE_GPU, ClusterListener, NodeInfo, Plugin
from kss_plugins.gpu.paper import SimonArgs

# The largest node of the paper's trace.
_PAPER_CPU_MILLI = 128_000
_PAPER_GPU_MILLI = 8_000


class LargestNodeArgs(SimonArgs):
    max_cpu_milli: PositiveInt | None = None
    max_gpu_milli: PositiveInt | None = None


class LargestNode(ClusterListener):
    """The plugin's arguments; by default the paper's largest node, or the cluster's where that is greater."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        self.cpu, self.gpu = self._measure()
        plugin.handle.cluster.listen(self)

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if (size := self._measure()) != (self.cpu, self.gpu):
            self.cpu, self.gpu = size
            self._plugin.handle.invalidate(self._plugin)

    def _measure(self) -> tuple[int, int]:
        args, cluster = self._plugin.args, self._plugin.handle.cluster
        cpu = int(cluster.table.allocatable[CPU].max(initial=_PAPER_CPU_MILLI))
        gpu = max([_PAPER_GPU_MILLI, *(node.gpu.devices * WHOLE_GPU for node in cluster)])
        return args.max_cpu_milli or cpu, args.max_gpu_milli or gpu
