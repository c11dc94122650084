"""Best fit as a researcher might first write it: a Python call for every pod and node, and no signature."""

from kss.framework import CycleState, NodeInfo, Pod, ScorePlugin


class PlainBestFit(ScorePlugin):
    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        left = (node.free_cpu - pod.cpu) / 128_000 + (node.free_gpu_milli - pod.gpu_milli) / 8_000
        return int(100 - 50 * left)
