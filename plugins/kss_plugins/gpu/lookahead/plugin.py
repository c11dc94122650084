"""The Lookahead scorer and device selector."""

from collections.abc import Hashable, Sequence

from kss.framework import (
    WHOLE_GPU,
    CycleState,
    DeviceSelector,
    Ints,
    NodeBatch,
    NodeInfo,
    Pod,
    PreScorePlugin,
    ScorePlugin,
    Status,
    scale_to_range,
    tightest_devices,
)
from kss_plugins.gpu.lookahead.node_value import LookaheadArgs, NodeValue


class Lookahead(PreScorePlugin, ScorePlugin, DeviceSelector):
    """Prefer the node and device that lose least of their value to the pods still to come."""

    Args = LookaheadArgs
    tie_break = "rank"

    _value: NodeValue
    _valued_workload: object = None

    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Status:
        self._follow_workload()
        return Status.success()

    def score_signature(self, pod: Pod) -> Hashable:
        return pod.cpu, pod.memory, pod.gpu._replace(models="")

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        request, value = pod.gpu, self._value
        milli = request.on(node.gpu).milli
        if request.devices == 1 and not request.indices:
            return value.best_gap(pod, milli, node)[0]
        after = list(node.gpu_free)
        if request.devices:
            for index in request.indices or tightest_devices(pod, node):
                after[index] -= milli
        before = value.of(node.free_cpu, node.free_memory, node.gpu_free)
        return value.of(node.free_cpu - pod.cpu, node.free_memory - pod.memory, tuple(after)) - before

    def normalize_scores(self, state: CycleState, pod: Pod, nodes: NodeBatch, scores: Ints) -> Ints:
        # This rounds down, so only the very best nodes get 100 and no fine difference is lost.
        return scale_to_range(scores)

    def select_devices(self, pod: Pod, node: NodeInfo) -> Sequence[int] | None:
        milli = pod.gpu.on(node.gpu).milli
        if pod.gpu.devices > 1 or milli == WHOLE_GPU:
            return None
        self._follow_workload()
        return [node.gpu_free.index(self._value.best_gap(pod, milli, node)[1])]

    def _follow_workload(self) -> None:
        workload = self.handle.workload
        if workload is not self._valued_workload:
            self._value = NodeValue(workload.pods, workload.usual_hardware, self.args)
            self._valued_workload = workload
