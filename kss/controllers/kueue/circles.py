"""Telling when preemption goes in a circle within one instant."""

from collections import Counter
from collections.abc import Iterable

from kss.controllers.kueue.workload import Workload

_SUSPECT_REPEATS = 4
_MOST_REPEATS = 10


class Circles:
    def __init__(self) -> None:
        self.stopped: dict[Workload, None] = {}
        """The preemptors that were made to wait. Whoever reports that clears it."""
        self.is_suspected = False
        self._repeats: Counter[tuple[Workload, Workload]] = Counter()

    def begin_instant(self) -> None:
        self._repeats.clear()
        self.is_suspected = False

    def allows(self, preemptor: Workload, victims: Iterable[Workload]) -> bool:
        """Count a preemption, unless it has taken one of these victims too often."""
        pairs = [(preemptor, victim) for victim in victims]
        repeats = max((self._repeats[pair] for pair in pairs), default=0)
        if repeats >= _MOST_REPEATS:
            self.stopped[preemptor] = None
            return False
        self.is_suspected |= repeats >= _SUSPECT_REPEATS
        self._repeats.update(pairs)
        return True
