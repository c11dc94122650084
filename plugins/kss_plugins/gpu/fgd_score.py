"""Fragmentation gradient descent (Weng et al., USENIX ATC '23)."""

import math
from collections.abc import Hashable, Sequence

from kss.framework import (
    MAX_SCORE,
    WHOLE_GPU,
    CycleState,
    DeviceSelector,
    NodeInfo,
    Pod,
    ScorePlugin,
    scoring_cpu,
    tightest_devices,
)
from kss_plugins.gpu.paper import SimonArgs, cpu_and_gpu


class FGDScore(ScorePlugin, DeviceSelector):
    """Prefer the node, and on it the device, where the pod lowers fragmentation most."""

    Args = SimonArgs
    tie_break = "rank"

    def score_signature(self, pod: Pod) -> Hashable:
        return cpu_and_gpu(pod), bool(pod.requests)

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        return self._best_choice(pod, node)[0] if pod.requests else MAX_SCORE

    def select_devices(self, pod: Pod, node: NodeInfo) -> Sequence[int] | None:
        return self._best_choice(pod, node)[1]

    def _best_choice(self, pod: Pod, node: NodeInfo) -> tuple[int, Sequence[int]]:
        """The score, and the devices that earn it. A share takes the first device with the best truncated score."""
        amount = self.handle.workload.fragmentation.amount
        free, model, milli = node.gpu_free, node.gpu.model, pod.gpu.on(node.gpu).milli
        before = amount(node.free_cpu, free, model)
        cpu_left = node.free_cpu - scoring_cpu(pod)
        if pod.gpu.devices == 1 and milli < WHOLE_GPU:
            choices: Sequence[Sequence[int]] = [(free.index(room),) for room in dict.fromkeys(free) if room >= milli]
        else:
            choices = [tightest_devices(pod, node)]
        best: tuple[int, Sequence[int]] = (-1, ())
        for devices in choices:
            left = list(free)
            for index in devices:
                left[index] -= milli
            growth = (amount(cpu_left, left, model) - before) / WHOLE_GPU
            score = int(1 / (1 + math.exp(min(growth, 700))) * MAX_SCORE)  # exp overflows soon after 700.
            if score > best[0]:
                best = score, devices
        return best
