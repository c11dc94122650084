"""Arrival rates that vary with time, in requests a second."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Rate(Protocol):
    def at(self, times: Floats) -> Floats: ...

    def ceiling(self, start: float, end: float) -> float:
        """A rate that is not exceeded between the two times."""

    def mean(self, duration: float) -> float:
        """The mean rate from time 0."""


class Polyline:
    """Straight lines between (time, rate) points, flat outside them. Two points at one time make a step."""

    def __init__(self, points: Sequence[tuple[float, float]]) -> None:
        self._times, self._rates = np.array(points, dtype=np.float64).T

    def at(self, times: Floats) -> Floats:
        return np.asarray(np.interp(times, self._times, self._rates))

    def ceiling(self, start: float, end: float) -> float:
        corners = self._rates[(self._times >= start) & (self._times <= end)]
        return float(max(self.at(np.array([start, end])).max(), corners.max(initial=0)))

    def mean(self, duration: float) -> float:
        edges = np.unique(np.clip([0, *self._times, duration], 0, duration))
        return float(np.diff(edges) @ self.at((edges[:-1] + edges[1:]) / 2)) / duration


@dataclass(frozen=True)
class Wave:
    """A sine wave that starts at its trough."""

    low: float
    high: float
    period: float

    def at(self, times: Floats) -> Floats:
        rise: Floats = (1 - np.cos(2 * math.pi * times / self.period)) / 2
        return self.low + (self.high - self.low) * rise

    def ceiling(self, start: float, end: float) -> float:
        return self.high

    def mean(self, duration: float) -> float:
        angle = 2 * math.pi * duration / self.period
        return self.low + (self.high - self.low) * (1 - math.sin(angle) / angle) / 2


def steps(initial: float, changes: Sequence[tuple[float, float, float]]) -> Polyline:
    """The rate made by (time, new rate, seconds taken to reach it) changes, in time order."""
    points = [(changes[0][0] if changes else 0.0, initial)]
    for time, rate, rise in changes:
        points += [(time, points[-1][1]), (time + rise, rate)]
    return Polyline(points)
