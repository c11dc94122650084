"""How times, shares and GPU time are written, the same in every view and report."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from kss.report.page import MISSING, number

HOUR = 3600
COUNT = number()
PERCENT = number(1, "%", 100)
GPU_HOURS = number(1, scale=1 / HOUR)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    for unit, size, least in (("d", 24 * HOUR, 2), ("h", HOUR, 1), ("min", 60, 2)):
        if seconds >= least * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{round(seconds, 1):g} s"


def request_time(seconds: float) -> str:
    """A `duration` that may be a few milliseconds."""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else duration(seconds)


def share(value: float) -> str:
    """Rounded down, so that a service which misses 99% never reads as 99.00%."""
    return f"{math.floor(value * 10_000 + 1e-9) / 100:.2f}%"


class TimeUnit(NamedTuple):
    name: str
    symbol: str
    seconds: int

    @staticmethod
    def suiting(durations: Iterable[float | None]) -> "TimeUnit":
        """One unit for figures that stand together, so that they can be compared at a glance."""
        longest = max((seconds or 0 for seconds in durations), default=0)
        return next((unit for unit in _UNITS if longest >= 1.5 * unit.seconds), _UNITS[-1])

    def show(self, seconds: float) -> str:
        return f"{seconds / self.seconds:,.{2 if self.seconds >= HOUR else 1}f} {self.symbol}"


_UNITS = (
    TimeUnit("days", "d", 24 * HOUR),
    TimeUnit("hours", "h", HOUR),
    TimeUnit("minutes", "min", 60),
    TimeUnit("seconds", "s", 1),
)
