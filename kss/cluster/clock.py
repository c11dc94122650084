"""Virtual time."""

import itertools
import math
from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any

_CALLBACK = 3


class Timer(list[Any]):
    """A time, an order, a sequence number and a callback. As a list, it is quick to make and to compare."""

    __slots__ = ()
    __hash__ = object.__hash__  # type: ignore[assignment]

    @property
    def time(self) -> float:
        return float(self[0])

    def cancel(self) -> None:
        self[_CALLBACK] = None


class Clock:
    """Timers in seconds. Those of one instant fire by `order`, then as they were set."""

    def __init__(self, start: float = 0.0) -> None:
        self.now = start
        self._soon: list[Timer] = []
        """A heap of the timers that were due before all of `_later` when they were set. Most are, so it stays short."""
        self._later: list[Timer] = []
        self._counter = itertools.count()

    def at(self, time: float, callback: Callable[[], object], order: int = 0) -> Timer:
        """Call back at a time. One in the past means now."""
        timer, later = Timer((time if time > self.now else self.now, order, next(self._counter), callback)), self._later
        heappush(self._soon if later and time <= later[0][0] else later, timer)
        return timer

    def after(self, delay: float, callback: Callable[[], object], order: int = 0) -> Timer:
        return self.at(self.now + delay, callback, order)

    @property
    def next_time(self) -> float:
        """When the next timer fires; infinity if none is left."""
        while (timers := self._heap_with_next()) and timers[0][_CALLBACK] is None:
            heappop(timers)
        return timers[0][0] if timers else math.inf

    def run_before(self, order: int) -> None:
        """Fire the timers of this instant whose order is below this one."""
        while (timers := self._heap_with_next()) and timers[0] < [self.now, order]:
            if callback := heappop(timers)[_CALLBACK]:
                callback()

    def run(self, until: float = math.inf) -> None:
        """Fire timers up to and including `until`. The clock then stands there, or at the last timer if unbounded."""
        while (timers := self._heap_with_next()) and timers[0][0] <= until:
            timer = heappop(timers)
            if (callback := timer[_CALLBACK]) is not None:
                self.now = timer[0]
                callback()
        if self.now < until < math.inf:
            self.now = until

    def _heap_with_next(self) -> list[Timer]:
        soon, later = self._soon, self._later
        return soon if soon and (not later or soon[0] < later[0]) else later
