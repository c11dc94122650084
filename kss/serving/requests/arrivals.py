"""Streams of requests: exact Poisson arrivals, or the rows of a trace."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kss.serving.requests.rates import Floats, Rate

Request = tuple[float, float, int]
"""When it arrives, the seconds of work in it, and its sender: the index of a (class, tenant) pair."""

_REQUESTS_A_DRAW = 50_000


class Requests(NamedTuple):
    """Requests in time order, as columns."""

    arrival: Floats
    work: Floats
    sender: NDArray[np.int64]


@dataclass(frozen=True)
class WorkModel:
    """How long a request takes on a replica that is not slowed down."""

    mean: float
    noise: float = 0.0
    exponential: bool = False
    outlier_share: float = 0.0
    outlier_factors: tuple[float, float] = (10.0, 20.0)

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        if self.exponential:
            work = random.exponential(self.mean, count)
        else:
            work = self.mean * (1 + random.uniform(-self.noise, self.noise, count))
        if self.outlier_share:
            slow = random.random(count) < self.outlier_share
            work[slow] *= random.uniform(*self.outlier_factors, int(slow.sum()))
        return work


def poisson_times(rate: Rate, duration: float, random: np.random.Generator) -> Iterator[Floats]:
    """Arrival times, a stretch at a time.

    Candidates are drawn at the stretch's highest rate and kept in proportion to the rate at their instant.
    Unlike drawing each gap from the current rate, that is exact through a shock after a quiet spell.
    """
    for first, last, ceiling, _ in rate.pieces(duration):
        stretches = math.ceil(ceiling * (last - first) / _REQUESTS_A_DRAW)
        for start, end in pairwise(np.linspace(first, last, stretches + 1)):
            times = np.sort(random.uniform(start, end, random.poisson(ceiling * (end - start))))
            yield times[random.random(len(times)) * ceiling < rate.at(times)]


class Stream:
    """Hands out one source's requests up to a time. What it draws does not depend on when it is asked."""

    def __init__(self, chunks: Iterator[Requests]) -> None:
        self._chunks = (chunk for chunk in chunks if len(chunk.arrival))
        self._hold(next(self._chunks, None))

    def _hold(self, chunk: Requests | None) -> None:
        self._held = chunk
        self.next_arrival = math.inf if chunk is None else float(chunk.arrival[0])

    def take(self, until: float) -> Iterator[Requests]:
        while self._held is not None and self.next_arrival <= until:
            arrival, work, sender = self._held
            cut = int(arrival.searchsorted(until, side="right"))
            yield Requests(arrival[:cut], work[:cut], sender[:cut])
            rest = Requests(arrival[cut:], work[cut:], sender[cut:])
            self._hold(rest if len(rest.arrival) else next(self._chunks, None))


def take_merged(streams: Sequence[Stream], until: float) -> list[Request]:
    """The requests of all the streams that arrive by `until`, in time order."""
    parts = [part for stream in streams for part in stream.take(until)]
    if not parts:
        return []
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = columns[0].argsort(kind="stable")
    arrival, work, sender = (column[order].tolist() for column in columns)
    return list(zip(arrival, work, sender, strict=True))
