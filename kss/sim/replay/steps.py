"""Quantities that change in steps over time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Steps:
    """`levels[i]` holds from `times[i]` until the next time. The first time is 0."""

    times: Floats
    levels: Floats

    @classmethod
    def of(cls, starts: Floats, ends: Floats, heights: ArrayLike = 1.0) -> Self:
        """The sum of intervals, each with a height. An end may be infinite."""
        rises, closed = np.broadcast_to(heights, starts.shape), np.isfinite(ends)
        times, index = np.unique(np.concatenate([[0.0], starts, ends[closed]]), return_inverse=True)
        changes = np.bincount(index, np.concatenate([[0.0], rises, -rises[closed]]))
        return cls(times, np.cumsum(changes, dtype=np.float64))

    def at(self, times: Floats) -> Floats:
        return self.levels[self.times.searchsorted(times, "right") - 1]

    def area_until(self, times: Floats) -> Floats:
        index = self.times.searchsorted(times, "right") - 1
        return self._areas[index] + self.levels[index] * (times - self.times[index])

    def excess_over(self, other: "Steps") -> "Steps":
        times = np.union1d(self.times, other.times)
        return Steps(times, np.maximum(self.at(times) - other.at(times), 0))

    def positive_intervals(self) -> tuple[Floats, Floats]:
        """The starts and ends of the steps that are above zero."""
        above = self.levels > 0
        return self.times[above], np.append(self.times[1:], np.inf)[above]

    @cached_property
    def _areas(self) -> Floats:
        return np.concatenate([[0.0], np.cumsum(self.levels[:-1] * np.diff(self.times))])
