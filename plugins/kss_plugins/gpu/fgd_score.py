"""Fragmentation gradient descent (Weng et al., USENIX ATC '23)."""

import math
from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np

from kss.framework import MAX_SCORE, WHOLE_GPU, CycleState, DeviceSelector, Ints, NodeBatch, NodeInfo, Pod, ScorePlugin
from kss.framework.internal import Fragmentation, scoring_cpu
from kss_plugins.gpu.fgd_growth import Growth
from kss_plugins.gpu.paper import SimonArgs, cpu_and_gpu

_MARGIN = 1e-6
_REMEMBERED_STATES = 100_000
_LARGEST_EXPONENT = 700  # math.exp overflows soon after.


class FGDScore(ScorePlugin, DeviceSelector):
    """Prefer the node, and on it the device, where the pod lowers fragmentation most."""

    Args = SimonArgs
    tie_break = "rank"
    _most_singly = 48

    def setup(self) -> None:
        self._descend = lru_cache(_REMEMBERED_STATES)(_descend)
        self._growth = Growth(self.handle)

    def pre_signature(self, pod: Pod) -> Hashable:
        return ()

    def score_signature(self, pod: Pod) -> Hashable:
        return cpu_and_gpu(pod), bool(pod.requests)

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        return self._best_choice(pod, node)[0] if pod.requests else MAX_SCORE

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        """Scores are truncated, so a node whose estimate is close to a whole number is scored exactly."""
        growth = self._growth.least(pod, nodes) if pod.requests else None
        if growth is None:
            return np.array([self.score(state, pod, node) for node in nodes])
        estimates = MAX_SCORE / (1 + np.exp(np.minimum(growth / WHOLE_GPU, _LARGEST_EXPONENT)))
        scores: Ints = estimates.astype(np.int64)
        doubtful = np.flatnonzero((abs(estimates - np.rint(estimates)) < _MARGIN) | np.isinf(growth))
        scores[doubtful] = [self.score(state, pod, node) for node in self.handle.cluster.batch(nodes.rows[doubtful])]
        return scores

    def select_devices(self, pod: Pod, node: NodeInfo) -> Sequence[int] | None:
        return self._best_choice(pod, node)[1]

    def _best_choice(self, pod: Pod, node: NodeInfo) -> tuple[int, Sequence[int]]:
        measure, request = self.handle.workload.fragmentation, pod.gpu.on(node.gpu)
        cpu_before, cpu_after = measure.cpu_floor(node.free_cpu), measure.cpu_floor(node.free_cpu - scoring_cpu(pod))
        return self._descend(
            measure, cpu_before, cpu_after, node.gpu_free, node.gpu.model, request.devices, request.milli
        )


def _descend(
    measure: Fragmentation, cpu_before: int, cpu_after: int, free: tuple[int, ...], model: str, wanted: int, milli: int
) -> tuple[int, Sequence[int]]:
    """The score, and the devices that earn it. A share takes the first device with the best truncated score."""
    if wanted == 1 and milli < WHOLE_GPU:
        choices = [[free.index(room)] for room in dict.fromkeys(free) if room >= milli]
    else:
        choices = [sorted([index for index, room in enumerate(free) if room >= milli], key=free.__getitem__)[:wanted]]
    before = measure.amount(cpu_before, free, model)
    best: tuple[int, Sequence[int]] = (0, ())
    for devices in choices:
        left = [*free]
        for index in devices:
            left[index] -= milli
        growth = (measure.amount(cpu_after, left, model) - before) / WHOLE_GPU
        score = int(1 / (1 + math.exp(min(growth, _LARGEST_EXPONENT))) * MAX_SCORE)
        if score > best[0] or not best[1]:
            best = score, devices
    return best
