"""Who has evicted whom, so that evictions cannot go round for ever."""

from collections.abc import Iterable
from itertools import islice

from kss.framework import Handle, Pod
from kss_plugins.gang.kai.jobs import Job
from kss_plugins.gang.kai.victims import Victim

_RING = (
    "The gangs of these pods evict each other in a ring. KAI's rules may repeat it; kss does not. "
    "A preemptMinRuntime and a reclaimMinRuntime on their queues would slow it."
)


class History:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._evicted: dict[Job, dict[Pod, int]] = {}
        """The pods that each job has evicted in this instant, and how many of its own ran after that."""
        self._moved_or_ousted: set[tuple[Job, Job]] = set()
        self._ousted: dict[Job, dict[Job, None]] = {}
        """The jobs that each has left short of a pod in this instant."""
        self._ring_starts: set[tuple[Job, Job]] = set()

    def new_instant(self) -> None:
        self._evicted.clear()
        self._moved_or_ousted.clear()
        self._ousted.clear()

    def record(self, job: Job, victims: Iterable[Victim]) -> None:
        for victim in victims:
            pods = [placed.pod for placed in victim.placements]
            self._evicted.setdefault(job, {}).update(dict.fromkeys(pods, job.placed))
            self._moved_or_ousted.add((job, victim.job))
            if not all(map(self._handle.cluster.placement_of, pods)):
                self._ousted.setdefault(job, {})[victim.job] = None
                if ring := self._chain(victim.job, job, set()):
                    self._ring_starts.add((ring[-2], job))
                    self._handle.notes.add(_RING, *(pod for each in ring for pod in islice(each.pods(), 1)))

    def forbids(self, job: Job, victim: Victim) -> bool:
        """An eviction takes no time here, so within an instant none may be answered in kind.

        Nor may it be repeated, unless the job has kept what it gained and is growing further. One that once set off
        a ring of evictions is never made again.
        """
        if (job, victim.job) in self._ring_starts or (victim.job, job) in self._moved_or_ousted:
            return True
        if (earlier := self._evicted.get(job)) is None:
            return False
        return any(earlier.get(placed.pod, 0) > job.placed for placed in victim.placements)

    def _chain(self, first: Job, last: Job, seen: set[Job]) -> list[Job]:
        """Jobs from one to another, each of which ousted the next. Empty if there are none."""
        if first is last:
            return [last]
        seen.add(first)
        for ousted in self._ousted.get(first, ()):
            if ousted not in seen and (rest := self._chain(ousted, last, seen)):
                return [first, *rest]
        return []
