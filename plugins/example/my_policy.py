"""A scheduling policy for kss."""

from collections.abc import Hashable

from pydantic import PositiveInt

from kss.framework import MAX_SCORE, CycleState, NodeInfo, PluginArgs, Pod, ScorePlugin


class KeepGpusFed(ScorePlugin):
    """Prefer nodes where the pod leaves enough CPU to use the GPUs that stay free."""

    class Args(PluginArgs):
        cores_per_gpu: PositiveInt = 8

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        before = self.stranded(node.free_cpu, node.free_gpu_milli)
        after = self.stranded(node.free_cpu - pod.cpu, node.free_gpu_milli - pod.gpu_milli)
        # 50 is neutral. Each tenth of a GPU that the pod rescues or strands is worth a point.
        return min(max(50 + (before - after) // 100, 0), MAX_SCORE)

    def score_signature(self, pod: Pod) -> Hashable:
        # All that `score` reads of the pod. kss then asks again only about nodes that changed.
        return pod.cpu, pod.gpu_milli

    def stranded(self, free_cpu: int, free_gpu_milli: int) -> int:
        """The thousandths of a GPU that the free millicores cannot feed."""
        fed: int = free_cpu // self.args.cores_per_gpu
        return max(free_gpu_milli - fed, 0)
