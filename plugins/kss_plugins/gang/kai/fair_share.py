"""How sibling queues divide one resource."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(slots=True)
class Claim:
    """One queue's stake. `demand` is already cut to the queue's limit, and an unlimited quota is infinite."""

    quota: float
    weight: float
    priority: int
    demand: float


def divide(total: float, claims: Sequence[Claim], unit: int = 1) -> list[float]:
    """The fair share of each claim, given oldest first.

    Quotas come first, and are not scaled down when they add up to more than there is. The rest goes by priority,
    then by weight in whole units, and what rounding leaves goes to the largest remainders.
    """
    if sum(claim.demand for claim in claims) <= total and all(claim.weight for claim in claims):
        return [claim.demand for claim in claims]
    shares = [min(total if claim.quota == math.inf else claim.quota, claim.demand) for claim in claims]
    left = total - sum(shares)
    remainders: dict[int, float] = {}
    for priority in sorted({claim.priority for claim in claims}, reverse=True):
        peers = [index for index, claim in enumerate(claims) if claim.priority == priority and claim.weight > 0]
        slice_unused = True
        while left > 0 and slice_unused:
            hungry = [index for index in peers if shares[index] < claims[index].demand]
            weights = sum(claims[index].weight for index in hungry)
            on_offer, slice_unused = left, False
            for index in hungry:
                offered = on_offer * claims[index].weight / weights
                unmet = claims[index].demand - shares[index]
                if unmet <= offered:
                    shares[index] = claims[index].demand
                    left -= unmet
                    remainders.pop(index, None)
                    slice_unused |= unmet < offered
                    continue
                whole = math.floor(offered / unit) * unit
                shares[index] += whole
                left -= whole
                if offered > whole:
                    remainders[index] = offered - whole
    for index in sorted(remainders, key=lambda index: (-claims[index].priority, -remainders[index], index)):
        extra = max(0, min(unit, left))
        shares[index] += extra
        left -= extra
    return shares
