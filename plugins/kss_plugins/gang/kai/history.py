"""Who has evicted whom, so that evictions cannot go round for ever."""

from collections import Counter
from itertools import islice
from weakref import WeakKeyDictionary, WeakSet

from kss.framework import Handle
from kss_plugins.gang.kai.jobs import Job
from kss_plugins.gang.kai.trial import Solution

_ENDLESS = (
    "The gangs of these pods evict each other without end under KAI's rules; kss stops at the first repeat. "
    "A preemptMinRuntime and a reclaimMinRuntime on their queues would slow it."
)
_MOST_ROUNDS = 3


class History:
    """An eviction takes no time here. A job that needs the same victim again in one instant is in a loop."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._instant = handle.clock.now
        self._seen: set[object] = set()
        self._rounds: Counter[object] = Counter()
        self._loops: WeakKeyDictionary[Job, WeakSet[Job]] = WeakKeyDictionary()

    def admits(self, job: Job, placed_before: int, solution: Solution) -> bool:
        """Record a solution, unless it is a repeat. Such a job never evicts those victims again."""
        if not solution.evicted:
            return True
        if self._instant != self._handle.clock.now:
            self._instant = self._handle.clock.now
            self._seen.clear()
            self._rounds.clear()
        victims = list(dict.fromkeys(victim.job for victim in solution.victims))
        if any(victim in self._loops.get(job, ()) for victim in victims):
            return False
        exactly = job, placed_before, frozenset((placed.pod, placed.node) for placed in solution.evicted)
        pairs = [(job, placed_before, victim) for victim in victims]
        self._rounds.update(pairs)
        if exactly in self._seen or any(self._rounds[pair] > _MOST_ROUNDS for pair in pairs):
            self._loops.setdefault(job, WeakSet()).update(victims)
            self._handle.notes.add(_ENDLESS, *(pod for each in (job, *victims) for pod in islice(each.pods(), 1)))
            return False
        self._seen.add(exactly)
        return True
