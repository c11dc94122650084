"""Telling when preemption goes in a circle within one instant."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from kss.controllers.kueue.cluster_queue import ClusterQueue
from kss.controllers.kueue.workload import Workload

_SUSPECT_ROUNDS = 3
_MOST_ROUNDS = 10
_MOST_REPEATS = 200
"""Of one preemptor with one victim. A wide circle could take very long to come back to the same state."""


class Circles:
    """A victim may be taken many times while other jobs get in one by one. It is a circle only if nobody does."""

    def __init__(self) -> None:
        self.stopped: dict[Workload, None] = {}
        """The preemptors that were made to wait. Whoever reports that clears it."""
        self.is_suspected = False
        self._repeats: Counter[tuple[Workload, Workload]] = Counter()
        self._rounds: Counter[Hashable] = Counter()

    def begin_instant(self) -> None:
        self._repeats.clear()
        self._rounds.clear()
        self.is_suspected = False

    def allows(self, preemptor: Workload, victims: Sequence[Workload], tree: Iterable[ClusterQueue]) -> bool:
        """Count a preemption, unless it has come round too often."""
        pairs = [(preemptor, victim) for victim in victims]
        if repeats := max((self._repeats[pair] for pair in pairs), default=0):
            state = preemptor, frozenset(workload for queue in tree for workload in queue.admitted)
            self._rounds[state] += 1
            if self._rounds[state] >= _MOST_ROUNDS or repeats >= _MOST_REPEATS:
                self.stopped[preemptor] = None
                return False
            self.is_suspected |= self._rounds[state] >= _SUSPECT_ROUNDS
        self._repeats.update(pairs)
        return True
