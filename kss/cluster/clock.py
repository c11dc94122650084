"""Virtual time."""

import itertools
import math
from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any

_CALLBACK = 3


class Timer(list[Any]):
    """An order, a sequence number, a time and a callback. As a list, it is quick to make and to compare."""

    __slots__ = ()
    __hash__ = object.__hash__  # type: ignore[assignment]

    @property
    def time(self) -> float:
        return float(self[2])

    def cancel(self) -> None:
        self[_CALLBACK] = None


class Clock:
    """Timers in seconds. Those of one instant fire by `order`, then as they were set."""

    def __init__(self, start: float = 0.0) -> None:
        self.now = start
        self._instants: list[float] = []
        """A heap. Each instant has a heap of its own in `_timers`, since plain numbers sort much faster."""
        self._timers: dict[float, list[Timer]] = {}
        self._counter = itertools.count()

    def at(self, time: float, callback: Callable[[], object], order: int = 0) -> Timer:
        """Call back at a time. One in the past means now."""
        time = time if time > self.now else self.now
        timer = Timer((order, next(self._counter), time, callback))
        if time in self._timers:
            heappush(self._timers[time], timer)
        else:
            self._timers[time] = [timer]
            heappush(self._instants, time)
        return timer

    def after(self, delay: float, callback: Callable[[], object], order: int = 0) -> Timer:
        return self.at(self.now + delay, callback, order)

    @property
    def next_time(self) -> float:
        """When the next timer fires; infinity if none is left."""
        while self._instants:
            timers = self._timers[self._instants[0]]
            while timers and timers[0][_CALLBACK] is None:
                heappop(timers)
            if timers:
                return self._instants[0]
            del self._timers[heappop(self._instants)]
        return math.inf

    def run_before(self, order: int) -> None:
        """Fire the timers of this instant whose order is below this one."""
        while (timers := self._timers.get(self.now)) and timers[0][0] < order:
            if callback := heappop(timers)[_CALLBACK]:
                callback()

    def run(self, until: float = math.inf) -> None:
        """Fire timers up to and including `until`. The clock then stands there, or at the last timer if unbounded."""
        instants = self._instants
        while instants and instants[0] <= until:
            if not (timers := self._timers[instants[0]]):
                del self._timers[heappop(instants)]
            while timers:
                _, _, time, callback = heappop(timers)
                if callback is not None:
                    self.now = time
                    callback()
        if self.now < until < math.inf:
            self.now = until
