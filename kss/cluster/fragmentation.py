"""GPU fragmentation as Weng et al. define it: the free GPU that a typical next pod could not use.

Sums run one type at a time and in a fixed order. FGD truncates its score, so any other
order changes decisions, and results no longer equal the published ones.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from kss.cluster.node_info import NodeInfo
from kss.cluster.pod_types import PodType

_MEMO_ENTRIES = 300_000


class Causes(NamedTuple):
    """Fragmented GPU milli, by why a typical pod cannot use it. The paper's bucket names are in brackets."""

    lacks_both: float = 0.0
    """Too little GPU and too little CPU (q1)."""
    lacks_gpu: float = 0.0
    """The devices, or the pieces left of them, are too small or too few (q2)."""
    lacks_cpu: float = 0.0
    """The GPU would do, but too little CPU is free (q4)."""
    wants_no_gpu: float = 0.0
    """The pod needs no GPU (xl)."""
    wants_no_gpu_lacks_cpu: float = 0.0
    """The pod needs no GPU, and too little CPU is free (xr)."""
    wrong_model: float = 0.0
    """The pod does not accept this model (no_access)."""


class _Outlook(NamedTuple):
    """The typical pods as nodes with one model and one level of free CPU see them."""

    cpu_fits: list[tuple[float, int, int]]
    cpu_short: list[tuple[float, int, int]]
    no_gpu: list[float]
    no_gpu_cpu_short: list[float]
    wrong_model: list[float]


class Fragmentation:
    """Measures nodes against weighted pod types."""

    def __init__(self, typical: Mapping[PodType, float]) -> None:
        self.typical = typical
        self._cpu_levels = sorted({kind.cpu for kind in typical})
        self._models = {model for kind in typical for model in kind.models.split("|")}
        self._outlooks: dict[tuple[int, str], _Outlook] = {}
        self._memo: dict[tuple[object, ...], float] = {}

    def cpu_floor(self, free_cpu: int) -> int:
        """Free CPU rounded down to a typical pod's request, which leaves fragmentation the same."""
        level = bisect_right(self._cpu_levels, free_cpu)
        return self._cpu_levels[level - 1] if level else -1

    def of(self, node: NodeInfo) -> float:
        """A node's fragmented GPU milli."""
        return self.amount(node.free_cpu, node.gpu_free, node.gpu.model)

    def amount(self, free_cpu: int, gpu_free: Iterable[int], model: str) -> float:
        """The fragmented GPU milli of a node that would have this much free."""
        level, free = bisect_right(self._cpu_levels, free_cpu), sorted(filter(None, gpu_free))
        key = (level, model if model in self._models else "", *free)
        amount = self._memo.get(key)
        if amount is None:
            if len(self._memo) >= _MEMO_ENTRIES:
                self._memo.clear()
            q1, q2, q4, xl, xr, no_access = self._buckets(level, free, model)
            amount = self._memo[key] = q1 + q2 + q4 + xl + xr + no_access
        return amount

    def causes(self, nodes: Iterable[NodeInfo]) -> Causes:
        """The fragmented GPU milli of some nodes, by cause."""
        each = [
            self._buckets(bisect_right(self._cpu_levels, node.free_cpu), sorted(node.gpu_free), node.gpu.model)
            for node in nodes
            if node.free_gpu_milli
        ]
        return Causes(*map(math.fsum, zip(*each, strict=True)))

    def _buckets(self, level: int, free: Sequence[int], model: str) -> tuple[float, ...]:
        outlook = self._outlooks.get((level, model)) or self._outlook(level, model)
        count, smaller = len(free), [0, *accumulate(free)]
        left = smaller[-1]
        q1 = q2 = q4 = xl = xr = no_access = 0.0
        for weight, milli, devices in outlook.cpu_fits:
            too_small = bisect_left(free, milli)
            q2 += weight * (smaller[too_small] if count - too_small >= devices else left)
        for weight, milli, devices in outlook.cpu_short:
            if count >= devices and free[-devices] >= milli:
                q4 += weight * left
            else:
                q1 += weight * left
        for weight in outlook.no_gpu:
            xl += weight * left
        for weight in outlook.no_gpu_cpu_short:
            xr += weight * left
        for weight in outlook.wrong_model:
            no_access += weight * left
        return q1, q2, q4, xl, xr, no_access

    def _outlook(self, level: int, model: str) -> _Outlook:
        outlook = self._outlooks[level, model] = _Outlook([], [], [], [], [])
        affordable = set(self._cpu_levels[:level])
        for kind, weight in self.typical.items():
            cpu_fits = kind.cpu in affordable
            if not kind.devices:
                (outlook.no_gpu if cpu_fits else outlook.no_gpu_cpu_short).append(weight)
            elif kind.models and model not in kind.models.split("|"):
                outlook.wrong_model.append(weight)
            else:
                (outlook.cpu_fits if cpu_fits else outlook.cpu_short).append((weight, kind.milli, kind.devices))
        return outlook
