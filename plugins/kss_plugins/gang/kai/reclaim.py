"""When one queue may take resources back from others."""

import math
from collections.abc import Iterable, Mapping

from kss_plugins.gang.kai.amounts import RESOURCES, Amount, Excess, minus, plus, within
from kss_plugins.gang.kai.queues import Queue


def reclaim_refusal(queue: Queue, request: Amount, preemptible: bool) -> Excess | None:
    """Why a leaf queue may not reclaim for a request at all."""
    if not within(plus(queue.allocated, request), queue.fair_share):
        return Excess(queue.name, queue.allocated, request, queue.fair_share, "fair share")
    return None if preemptible else queue.quota_refusal(request)


def may_be_asked(giver: Queue, taker: Queue, request: Amount) -> bool:
    """Whether the jobs of a queue are looked at for its sibling. Those that it does not owe can only be moved."""
    if not within(plus(taker.allocated, request), taker.quota):
        return not within(giver.allocated, giver.cap)
    bounded = [resource for resource in RESOURCES if request[resource] and giver.quota[resource] < math.inf]
    surpluses = [giver.allocated[resource] - giver.quota[resource] for resource in bounded]
    return max(surpluses, default=0) > 0 or not any(surpluses)


def owes(giver: Queue, holding: Amount, taker: Queue, after_taking: Amount) -> bool:
    """A queue gives way while it is over its cap; or over its quota, if its sibling stays within its own."""
    return not within(holding, giver.cap) or (within(after_taking, taker.quota) and not within(holding, giver.quota))


def is_fair(
    taker: Queue,
    request: Amount,
    losses: Iterable[tuple[Queue, Amount]],
    allocated: Mapping[Queue, Amount],
    saturation_multiplier: float | None,
) -> bool:
    """Whether leaf queues may lose these amounts, in this order, given what each queue had before.

    Without a multiplier, how saturated the queues end up is not looked at.
    """
    left: dict[Queue, Amount] = {}
    for loser, amount in losses:
        ours, theirs = taker.rivals(loser)
        # The test comes before the loss, so a large gang can leave its queue under quota.
        if not owes(theirs, left.get(theirs, allocated[theirs]), ours, plus(allocated[ours], request)):
            return False
        for queue in loser.lineage:
            left[queue] = minus(left.get(queue, allocated[queue]), amount)
    if saturation_multiplier is None:
        return True
    for queue in taker.lineage:
        holding = plus(left.get(queue, allocated[queue]), request)
        for sibling in (other for other in left if other.parent is queue.parent and other is not queue):
            for resource in (r for r in RESOURCES if request[r] or left[sibling][r] < allocated[sibling][r]):
                saturation = _saturation(holding[resource], queue.fair_share[resource])
                share = sibling.fair_share[resource]
                if saturation > 1 and share and saturation * saturation_multiplier >= left[sibling][resource] / share:
                    return False
    return True


def _saturation(allocated: float, fair_share: float) -> float:
    return allocated / fair_share if fair_share else math.inf if allocated else 0
