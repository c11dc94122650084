"""What became of every request: counted by sender and by minute, with each wait and latency kept for percentiles."""

import math
from collections.abc import Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kss.serving.requests.arrivals import Request
from kss.serving.requests.rates import Floats

Run = tuple[float, int, float, float, float, int]
"""A request on a replica: finish, replica, arrival, start, work, sender."""

_RECORDS_A_FLUSH = 20_000
_MOST_BUCKETS = 2880
_ROUNDING = 1e-7
"""Latency is a difference of large times, so one that equals the SLO can come out a hair above it."""


class Drop(IntEnum):
    RATE_LIMIT = 0
    QUEUE_FULL = 1
    TIMEOUT = 2
    REPLICA_LOST = 3
    UNSERVED = 4


class Sender(NamedTuple):
    traffic_class: str
    tenant: str


def bucket_seconds(duration: float) -> float:
    """A minute, or as many minutes as keep a long run's timeline small."""
    return 60.0 * max(1, math.ceil(duration / 60 / _MOST_BUCKETS))


class Spread:
    """Many durations: an exact mean and maximum, and percentiles from four bytes each."""

    def __init__(self) -> None:
        self.count = 0
        self.total = 0.0
        self.worst = 0.0
        self.parts: list[NDArray[np.float32]] = []

    def add(self, seconds: Floats) -> None:
        self.count += len(seconds)
        self.total += float(seconds.sum())
        self.worst = max(self.worst, float(seconds.max(initial=0)))
        self.parts.append(seconds.astype(np.float32))


class Ledger:
    """Records arrive a few at a time and are totalled in bulk: call `flush` before reading."""

    def __init__(self, senders: Sequence[Sender], duration: float, slo_seconds: float) -> None:
        self.senders = senders
        self.classes = list(dict.fromkeys(sender.traffic_class for sender in senders))
        self.waits = {name: Spread() for name in self.classes}
        self.latencies = {name: Spread() for name in self.classes}
        self.work_seconds = 0.0
        self.answered = np.zeros(len(senders), np.int64)
        self.in_time = np.zeros(len(senders), np.int64)
        self.dropped = np.zeros((len(Drop), len(senders)), np.int64)

        # Requests count in the bucket of their arrival, except for the time spent serving them.
        self.bucket_seconds = bucket_seconds(duration)
        buckets = max(1, math.ceil(duration / self.bucket_seconds))
        self.answered_by_bucket, self.dropped_by_bucket, self.wait_by_bucket, self.worst_wait_by_bucket = np.zeros(
            (4, buckets)
        )
        self.started_by_bucket, self.service_by_bucket = np.zeros((2, buckets))

        self._class_of = np.array([self.classes.index(sender.traffic_class) for sender in senders], np.intp)
        self._slo_seconds = slo_seconds
        self._runs: list[Run] = []
        self._drops: list[list[Request]] = [[] for _ in Drop]

    def answer(self, runs: list[Run]) -> None:
        self._runs += runs
        if len(self._runs) >= _RECORDS_A_FLUSH:
            self._total_runs()

    def drop(self, cause: Drop, requests: list[Request]) -> None:
        self._drops[cause] += requests
        if len(self._drops[cause]) >= _RECORDS_A_FLUSH:
            self._total_drops(cause)

    def flush(self) -> None:
        self._total_runs()
        for cause in Drop:
            self._total_drops(cause)

    def _total_runs(self) -> None:
        finish, _, arrival, start, work, senders = _columns(self._runs, 6)
        self._runs = []
        self.work_seconds += float(work.sum())
        sender, wait, latency = senders.astype(np.intp), start - arrival, finish - arrival
        np.add.at(self.answered, sender, 1)
        np.add.at(self.in_time, sender[latency <= self._slo_seconds + _ROUNDING], 1)
        for index, name in enumerate(self.classes):
            of_class = self._class_of[sender] == index
            self.waits[name].add(wait[of_class])
            self.latencies[name].add(latency[of_class])
        arrived, started = self._bucket(arrival), self._bucket(start)
        np.add.at(self.answered_by_bucket, arrived, 1.0)
        np.add.at(self.wait_by_bucket, arrived, wait)
        np.maximum.at(self.worst_wait_by_bucket, arrived, wait)
        np.add.at(self.started_by_bucket, started, 1.0)
        np.add.at(self.service_by_bucket, started, finish - start)

    def _total_drops(self, cause: Drop) -> None:
        arrival, _, sender = _columns(self._drops[cause], 3)
        self._drops[cause] = []
        np.add.at(self.dropped[cause], sender.astype(np.intp), 1)
        np.add.at(self.dropped_by_bucket, self._bucket(arrival), 1.0)

    def _bucket(self, times: Floats) -> NDArray[np.intp]:
        return np.minimum(times / self.bucket_seconds, len(self.wait_by_bucket) - 1).astype(np.intp)


def _columns(records: Sequence[tuple[float, ...]], width: int) -> Floats:
    return np.fromiter(chain.from_iterable(records), np.float64, len(records) * width).reshape(-1, width).T
