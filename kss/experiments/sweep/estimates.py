"""Means over seeds, with Student's 95% confidence intervals."""

import math
import statistics
from collections.abc import Sequence
from functools import cache

from kss.sim.results import Record

_CONFIDENCE = 0.95


class Estimate(Record):
    mean: float
    ci95: float | None
    """Half the width of the interval; None for a single sample."""
    samples: int


def estimate(values: Sequence[float]) -> Estimate:
    count = len(values)
    error = t_critical(count - 1) * statistics.stdev(values) / math.sqrt(count) if count > 1 else None
    return Estimate(mean=statistics.fmean(values), ci95=error, samples=count)


@cache
def t_critical(freedom: int) -> float:
    """The t that |T| stays below with 95% probability. SciPy would be a heavy dependency for this one number."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _central_probability(middle, freedom) < _CONFIDENCE else (low, middle)
    return round(math.sqrt(freedom) * math.tan(low), 6)


def _central_probability(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) tan(angle)), by the finite series for whole degrees of freedom."""
    odd, cosine = freedom % 2, math.cos(angle)
    term, series = cosine**odd, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return (angle + series) * 2 / math.pi if odd else series
