"""A quick upper bound on what a workload can get, with preemption or without.

Every release has all who wait in a cohort tried again, and nearly all fail. The bound spares those the search for
victims, and the cycles in which nobody else is tried. It never changes a decision.
"""

import math
from collections.abc import Collection, Sequence

from kss.controllers.kueue.cache import Cache
from kss.controllers.kueue.cluster_queue import ClusterQueue
from kss.controllers.kueue.pending import Equivalents
from kss.controllers.kueue.quota import Quota, QuotaNode
from kss.controllers.kueue.workload import Workload


def ceiling(cache: Cache, queue: ClusterQueue, quota: Quota, priority: int) -> float:
    within = queue.within_queue
    own = 0 if within == "Never" else quota.used_below[priority if within == "LowerPriority" else priority + 1]
    most: float = quota.available()
    if queue.reclaim == "Never":
        return most + own
    if queue.preempts_while_borrowing:
        most += quota.root.used_below[priority]
    # Any other victim elsewhere needs a subtree whose quota holds the workload, or that has the lower share.
    node: QuotaNode = queue
    kept = 0
    while quota.parent is not None:
        assert node.parent is not None
        room: float = kept + quota.subtree - quota.used
        if cache.fair_strategies:
            room += _fair_borrowing(node, node.parent, quota.resource)
        if room > most:
            most = room
        if quota.kept:
            kept += quota.kept_unused()
        node, quota = node.parent, quota.parent
    return most + own


def hopeless_heads(
    cache: Cache, queue: ClusterQueue, heads: Sequence[Equivalents], resuming: Collection[Workload]
) -> int:
    """How many of a queue's heads, from the first on, are sure to fail and be done with in one cycle."""
    # Heads come by priority, and a lower one has no higher ceiling.
    known, priority, most = None, 0, math.inf
    for position, group in enumerate(heads):
        demand = group.demand
        if demand.scarcest is known and demand.scarcest_amount > most and demand.priority <= priority:
            continue
        if demand.least is None or (resuming and group.workloads[0] in resuming):
            return position
        for needs in demand.least:
            for quota, amount in needs:
                if quota is known and amount > most and demand.priority <= priority:
                    break
                if quota is not known or demand.priority != priority:
                    known, priority, most = quota, demand.priority, ceiling(cache, queue, quota, demand.priority)
                if amount > most:
                    break
            else:
                return position
    return len(heads)


def _fair_borrowing(node: QuotaNode, parent: QuotaNode, resource: str) -> float:
    """How much a node can borrow before its share is above that of all its siblings."""
    weightless, share = max((child.share() for child in parent.children if child is not node), default=(False, 0.0))
    if weightless:
        return math.inf
    # The margin is for rounding.
    return share * node.weight * parent.lendable.get(resource, 0) / 1000 * (1 + 1e-9)
