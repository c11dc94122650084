"""What the free part of a device is worth to a mix of GPU shares.

Picture every way to fill one device, each with a weight: the product of its shares' prices, damped by
exp(-waste / temperature). The prices are fitted until the ways, taken together, use each size in the
proportion that the workload has it. That is the bin-packing LP with an entropy term, solved by iterative
scaling. A gap is worth the log of the total weight of the ways to finish it.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kss.framework import WHOLE_GPU

Floats = NDArray[np.float64]


class GapTable(NamedTuple):
    """Both are in milli, and indexed by a device's free milli."""

    worth: Floats
    fill: Floats
    """How much of the gap will be used in the end."""


def price_gaps(counts: Mapping[int, int], temperature: float, rounds: int) -> GapTable:
    """`counts` says how many requests there are for each size, in milli."""
    if not counts:
        return GapTable(np.zeros(WHOLE_GPU + 1), np.zeros(WHOLE_GPU + 1))
    # Work in the largest unit that measures every size. Weights span hundreds of decades, so all are logs.
    unit = math.gcd(WHOLE_GPU, *counts)
    sizes = np.array(sorted(counts)) // unit
    popularity = np.array([counts[size] for size in sorted(counts)]) / sum(counts.values())
    gaps = np.arange(WHOLE_GPU // unit + 1)
    damping = gaps * unit / temperature
    prices = np.log(popularity)
    for _ in range(rounds):
        exact = _exact_fills(sizes, prices, len(gaps))
        use = prices + _around(sizes, exact, _finishes(exact, damping))
        use -= np.logaddexp.reduce(use + np.log(sizes))
        # A small size can come many times on a device, so its price must move in small steps.
        prices += (np.log(popularity / (popularity * sizes).sum()) - use) * sizes / gaps[-1]
    exact = _exact_fills(sizes, prices, len(gaps))
    finishes = _finishes(exact, damping)
    fill = np.exp(_finishes(exact + np.log(np.maximum(gaps * unit, 1e-9)), damping) - finishes)
    by_milli = np.arange(WHOLE_GPU + 1) // unit
    return GapTable(temperature * finishes[by_milli], fill[by_milli])


def _exact_fills(sizes: NDArray[np.int64], prices: Floats, length: int) -> Floats:
    """For each amount, the weight of the sequences of shares that add up to exactly that."""
    weights = np.full(2 * length, -np.inf)  # A negative amount wraps round into the half that stays empty.
    weights[0] = 0
    smallest = int(sizes[0])
    for start in range(smallest, length, smallest):
        amounts = np.arange(start, min(start + smallest, length))
        weights[amounts] = np.logaddexp.reduce(weights[amounts[:, None] - sizes] + prices, axis=1)
    return weights[:length]


def _finishes(exact: Floats, damping: Floats) -> Floats:
    """For each gap, the weight of all sequences that fit in it, damped by what they leave."""
    weights: Floats = np.logaddexp.accumulate(exact + damping) - damping
    return weights


def _around(sizes: NDArray[np.int64], exact: Floats, finishes: Floats) -> Floats:
    """For each size, the weight of all that can come before and after one such share on a device."""
    return np.array([np.logaddexp.reduce(exact[:-size] + finishes[-size - 1 :: -1]) for size in sizes.tolist()])
