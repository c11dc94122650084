"""A short cut for the commonest head: one that has no choice of flavors, and fits. It never changes a decision."""

from kss.controllers.kueue.assigner import Assigner
from kss.controllers.kueue.assignment import Assignment
from kss.controllers.kueue.cache import Cache
from kss.controllers.kueue.cluster_queue import ClusterQueue
from kss.controllers.kueue.demand import Demand
from kss.controllers.kueue.workload import Workload


class PlainFits:
    """Such heads differ only in how far they borrow, so they share their assignments."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._known: dict[tuple[Demand, int], Assignment] = {}

    def assignment(self, queue: ClusterQueue, head: Workload, demand: Demand) -> Assignment | None:
        if demand.only is None:
            return None
        height = 0
        for key, quota, amount in demand.only:
            if amount > quota.available():
                return None
            if quota.used + amount > quota.subtree:
                height = max(height, queue.borrowing_height(key, amount)[0])
        if (known := self._known.get((demand, height))) is None:
            known = self._known[demand, height] = Assigner(self._cache, queue, head).assign()
        return known
