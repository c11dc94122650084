"""Arrival rates that vary with time, in requests a second."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Piece(NamedTuple):
    start: float
    end: float
    ceiling: float
    mean: float


class Rate(Protocol):
    def at(self, times: Floats) -> Floats: ...

    def pieces(self, duration: float) -> list[Piece]:
        """The time from 0, cut so that each piece's ceiling is close to its rates."""


class Polyline:
    """Straight lines between (time, rate) points, flat outside them. Two points at one time make a step."""

    def __init__(self, points: Sequence[tuple[float, float]]) -> None:
        self._times, self._rates = np.array(points, dtype=np.float64).T

    def at(self, times: Floats) -> Floats:
        return np.asarray(np.interp(times, self._times, self._rates))

    def pieces(self, duration: float) -> list[Piece]:
        edges = np.unique(np.clip([0, *self._times, duration], 0, duration))
        starts, ends = edges[:-1], edges[1:]
        # Read just inside each piece, because a step has two rates at its edge.
        first, last = self.at(np.nextafter(starts, ends)), self.at(np.nextafter(ends, starts))
        rows = np.column_stack([starts, ends, np.maximum(first, last), (first + last) / 2])
        return [Piece(*row) for row in rows.tolist()]


@dataclass(frozen=True)
class Wave:
    """A sine wave that starts at its trough."""

    low: float
    high: float
    period: float

    def at(self, times: Floats) -> Floats:
        rise: Floats = (1 - np.cos(2 * math.pi * times / self.period)) / 2
        return self.low + (self.high - self.low) * rise

    def pieces(self, duration: float) -> list[Piece]:
        angle = 2 * math.pi * duration / self.period
        ceiling = float(self.at(np.array([min(duration, self.period / 2)]))[0])
        return [Piece(0, duration, ceiling, self.low + (self.high - self.low) * (1 - math.sin(angle) / angle) / 2)]


def steps(initial: float, changes: Sequence[tuple[float, float, float]]) -> Polyline:
    """The rate made by (time, new rate, seconds taken to reach it) changes, in time order."""
    points = [(changes[0][0] if changes else 0.0, initial)]
    for time, rate, rise in changes:
        points += [(time, points[-1][1]), (time + rise, rate)]
    return Polyline(points)
