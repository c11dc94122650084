"""Which part of a trace is replayed, and how fast its jobs arrive."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from kss.errors import InputError
from kss.objects.notes import Notes
from kss.objects.pod import Pod

_SLOWEST, _FASTEST = 1e-6, 1e12


@dataclass(frozen=True)
class Pace:
    """`start` and `until` are on the input's own clock."""

    speedup: float = 1.0
    start: float = 0.0
    until: float | None = None

    def __post_init__(self) -> None:
        if not _SLOWEST <= self.speedup <= _FASTEST:
            raise InputError(f"--speedup: {self.speedup:g} is out of range. Write a number above 0, like 10.")
        if not 0 <= self.start < math.inf:
            raise InputError(f"--from: {self.start:g} is not a time. Write seconds, or like 90m or 7d.")
        if self.until is not None and not self.start < self.until < math.inf:
            raise InputError(f"--until: {self.until:g} s is not after the start, {self.start:g} s. Give a later time.")

    def to_virtual(self, time: float) -> float:
        """When something happens in the replay. What lies before the window happens as it opens."""
        if self.speedup == 1:
            return self.start if self.start > time else time
        return self.start + max(time - self.start, 0) / self.speedup


def arrivals_within(pace: Pace, pods: Iterable[Pod], notes: Notes) -> list[Pod]:
    """The pods of the window, in order. One whose own times span its opening has only the rest to run."""
    until = math.inf if pace.until is None else pace.until
    in_order, kept = sorted(pods, key=submit_time), list[Pod]()
    if not in_order or (submit_time(in_order[0]) >= pace.start and submit_time(in_order[-1]) < until):
        return in_order
    left_out = carried = 0
    for pod in in_order:
        elapsed = pace.start - submit_time(pod)
        if submit_time(pod) >= until or (elapsed > 0 and pod.duration is not None and pod.duration <= elapsed):
            left_out += 1
            continue
        carried += elapsed > 0
        kept.append(replace(pod, duration=pod.duration - elapsed) if elapsed > 0 and pod.duration else pod)
    if left_out and not kept:
        raise InputError(f"--from, --until: none of the {left_out:,} pods lies in this window. Widen it.")
    if left_out:
        notes.add(f"{left_out:,} pod(s) lie outside the time window, and are left out.")
    if carried:
        notes.add(f"{carried:,} pod(s) from before the time window arrive as it opens, with the time they have left.")
    return kept


def submit_time(pod: Pod) -> float:
    return pod.submit_time or 0.0
