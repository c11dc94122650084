"""How times, shares and GPU time are written, the same in every view and report."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from kss.report.table import MISSING, number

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


def size_name(size: str) -> str:
    return {"none": "no GPU", "share": "a share", "1": "1 GPU"}.get(size, f"{size} GPUs")


def tie_rules(rules: Iterable[tuple[str, str]]) -> str:
    """A sentence on how some policies, each given with its rule, chose among equal scores."""
    pairs = list(dict.fromkeys(rules))
    users = {rule: [policy for policy, own in pairs if own == rule] for _, rule in pairs}
    if len(users) < 2:
        return "".join(f"Ties by {rule}." for rule in users)
    return f"Tie rules differ: {'; '.join(f'by {rule} for ' + ', '.join(names) for rule, names in users.items())}."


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
