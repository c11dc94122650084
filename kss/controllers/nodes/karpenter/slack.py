"""Ruling out a consolidation by sums alone. A scan tries every node, and planning for each would cost far more."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cache, cached_property

from kss.cluster.table import Ints
from kss.controllers.nodes.karpenter.candidates import Candidate
from kss.controllers.nodes.karpenter.state import State


class Slack:
    """The free room of the cluster at one instant."""

    def __init__(self, state: State) -> None:
        self._state, self._cluster = state, state.fleet.cluster
        self._free_from = cache(self._sum_free_from)
        self._verdicts: dict[Hashable, bool] = {}

    def might_absorb(self, candidates: Sequence[Candidate]) -> bool:
        """False only if their pods cannot fit on the other nodes and one cheaper node, however they are packed."""
        overflow = self._overflow(candidates)
        return not overflow or self._state.offers_cheaper(overflow, sum(each.price for each in candidates))

    def might_absorb_one(self, candidate: Candidate) -> bool:
        if (verdict := self._verdicts.get(candidate.likeness)) is None:
            verdict = self._verdicts[candidate.likeness] = self.might_absorb([candidate])
        return verdict

    def _overflow(self, candidates: Sequence[Candidate]) -> dict[str, int]:
        """For each resource, the least that finds no room elsewhere. Large pods cannot use small gaps."""
        counts: Counter[tuple[str, int]] = Counter()
        for each in candidates:
            counts.update(each.sizes)
        overflow: dict[str, int] = {}
        resource, wanted, own = "", 0, list[int]()
        for (name, size), count in sorted(counts.items(), reverse=True):
            if name != resource:
                resource, wanted, own = name, 0, [each.node.free(name) for each in candidates]
            wanted += size * count
            short = wanted - self._free_from(name, size) + sum([free for free in own if free >= size])
            if short > overflow.get(name, 0):
                overflow[name] = short
        return overflow

    def _sum_free_from(self, resource: str, size: int) -> int:
        free = self._cluster.table.free[resource][self._staying]
        return sum(free[free >= size].tolist())

    @cached_property
    def _staying(self) -> Ints:
        staying = self._cluster.table.present.copy()
        staying[[self._cluster.node(machine.name).row for machine in self._state.fleet.leaving()]] = False
        return staying.nonzero()[0]
