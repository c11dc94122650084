"""GPU fragmentation as Weng et al. define it: the free GPU that a typical next pod could not use.

Sums run one type at a time and in a fixed order. FGD truncates its score, so any other
order changes decisions, and results no longer equal the published ones.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from kss.cluster.node_info import NodeInfo
from kss.cluster.physical import free_milli
from kss.cluster.pod_types import PodType
from kss.cluster.table import Ints

_MEMO_ENTRIES = 300_000
_MOST_TABLES = 2048
_LACKS_GPU = 1
# Positions in `Causes` when neither fits, only the GPU does, only the CPU does, and both do.
_GPU, _NO_GPU, _WRONG_MODEL = (0, 2, _LACKS_GPU, _LACKS_GPU), (4, 4, 3, 3), (5, 5, 5, 5)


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


class Fragmentation:
    """Measures nodes against weighted pod types."""

    def __init__(self, typical: Mapping[PodType, float]) -> None:
        self.typical = typical
        self._cpu_levels = sorted({kind.cpu for kind in typical})
        self._models = {model for kind in typical for model in kind.models.split("|")}
        self._weights = np.array(list(typical.values()), np.float64)
        self._levels = np.searchsorted(self._cpu_levels, [kind.cpu for kind in typical])
        self._milli = np.array([kind.milli for kind in typical], np.int64)
        self._devices = np.array([kind.devices for kind in typical], np.int64)
        self._tables = lru_cache(_MOST_TABLES)(self._make_tables)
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
        """The fragmented milli of some nodes' cards, by cause."""
        each = [self._card_buckets(node) for node in nodes if free_milli(node)]
        return Causes(*map(math.fsum, zip(*each, strict=True)))

    def of_cards(self, node: NodeInfo) -> float:
        """As `of`, in milli of the node's cards and not of the devices that it offers."""
        return sum(self._card_buckets(node)) if node.gpu.pieces else self.of(node)

    def _card_buckets(self, node: NodeInfo) -> list[float]:
        buckets = self._buckets(bisect_right(self._cpu_levels, node.free_cpu), sorted(node.gpu_free), node.gpu.model)
        if node.gpu.pieces and self.typical:
            idle = free_milli(node)
            offered = min(
                sum(free * part for (_, part), free in zip(node.gpu.pieces, node.gpu_free, strict=True)), idle
            )
            buckets = [milli * offered / (node.free_gpu_milli or 1) for milli in buckets]
            if idle - offered > node.gpu.card_count:  # More than rounding: compute that no slice covers.
                buckets[_LACKS_GPU] += idle - offered
        return buckets

    def _buckets(self, level: int, free: Sequence[int], model: str) -> list[float]:
        """In the order of `Causes`. `free` is sorted."""
        most_if_fit, most_if_usable, cause_if_fit, cause_otherwise = self._tables(level, len(free), model)
        too_small = np.array(free, np.int64).searchsorted(self._milli)
        causes = np.where(too_small <= most_if_fit, cause_if_fit, cause_otherwise)
        too_small[too_small > most_if_usable] = len(free)
        unusable = np.array([0, *accumulate(free)], np.float64).take(too_small)
        sums: list[float] = np.bincount(causes, self._weights * unusable, len(Causes._fields)).tolist()
        return sums

    def _make_tables(self, level: int, devices: int, model: str) -> tuple[Ints, Ints, Ints, Ints]:
        """For each type: how many devices may be too small for its GPU to fit, and for it to use the node at all;
        and its cause if the GPU fits, and if not.
        """
        cases = np.array([_cases(kind, model) for kind in self.typical], np.int64).reshape(-1, 2, 2)
        otherwise, if_fit = cases[np.arange(len(cases)), (self._levels < level).astype(np.int64)].T.copy()
        most = devices - self._devices
        return most, np.where(if_fit == _LACKS_GPU, most, -1), if_fit, otherwise


def _cases(kind: PodType, model: str) -> tuple[int, ...]:
    if not kind.devices:
        return _NO_GPU
    return _WRONG_MODEL if kind.models and model not in kind.models.split("|") else _GPU
