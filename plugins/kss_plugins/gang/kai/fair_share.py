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
    usage: float = 0
    """The part of the cluster that it has held of late, from 0 to 1."""
    k_value: float = 1
    """How much that counts."""


def divide(total: float, claims: Sequence[Claim], unit: int = 1) -> list[float]:
    """The fair share of each claim, given oldest first.

    Quotas come first, and are not scaled down when they add up to more than there is. The rest goes by priority,
    then by weight in whole units, and what rounding leaves goes to the largest remainders.
    """
    shares = [min(total if claim.quota == math.inf else claim.quota, claim.demand) for claim in claims]
    left = total - sum(shares)
    for priority in sorted({claim.priority for claim in claims}, reverse=True):
        peers = [index for index, claim in enumerate(claims) if claim.priority == priority and claim.weight > 0]
        remainders: dict[int, float] = {}
        slice_unused = True
        while left > 0 and slice_unused:
            weights = _weights({index: claims[index] for index in peers if shares[index] < claims[index].demand})
            on_offer, slice_unused = left, False
            for index, weight in weights.items():
                offered, unmet = on_offer * weight, claims[index].demand - shares[index]
                given = unmet if unmet <= offered else math.floor(offered / unit) * unit
                shares[index] += given
                left -= given
                if unmet <= offered:
                    remainders.pop(index, None)
                    slice_unused |= unmet < offered
                elif offered > given:
                    remainders[index] = offered - given
        for index in sorted(remainders, key=lambda index: (-remainders[index], index)):
            extra = max(0, min(unit, left))
            shares[index] += extra
            left -= extra
    return shares


def _weights(hungry: dict[int, Claim]) -> dict[int, float]:
    """Each one's part of what is on offer. A queue that has used more than its weight's worth gets less."""
    plain = sum(claim.weight for claim in hungry.values())
    weights = {index: claim.weight / plain for index, claim in hungry.items()}
    weights = {index: max(0, w + hungry[index].k_value * (w - hungry[index].usage)) for index, w in weights.items()}
    together = sum(weights.values())
    return {index: weight / together for index, weight in weights.items()} if together else {}
