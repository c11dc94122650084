"""Work that repeats on the virtual clock."""

import math
from collections.abc import Callable
from functools import partial

from kss.cluster.clock import Clock, Timer
from kss.policy.blame import blame
from kss.scheduler.lifecycle import PASS_ORDER

AFTER_SCHEDULING = PASS_ORDER + 1


def every(clock: Clock, period: float, action: Callable[[], object], *, first: int = 1) -> None:
    """Run `action` at each multiple of `period` from the `first` on, for as long as the clock is run."""

    def tick(count: int) -> None:
        clock.at((count + 1) * period, partial(tick, count + 1))
        action()

    clock.at(first * period, partial(tick, first))


class Alarm:
    """A loop that sleeps until it is given a reason to look, so that an idle autoscaler costs nothing."""

    def __init__(self, clock: Clock, action: Callable[[], object], period: float = 0) -> None:
        self._clock, self._action, self._period = clock, action, period
        self._timer: Timer | None = None
        self._time = math.inf
        self._last_run = -math.inf

    def ring_by(self, time: float) -> None:
        """Run no later than this. With a period, that means its first tick from then on that has not yet run."""
        if self._period and time < math.inf:
            time = math.ceil(max(time, self._last_run + self._period / 2) / self._period) * self._period
        if time < self._time:
            self.move_to(time)

    def has_come(self, time: float) -> bool:
        """Whether it is that time yet. If not, run again then."""
        if time > self._clock.now:
            self.ring_by(time)
        return time <= self._clock.now

    def move_to(self, time: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._time, self._timer = time, self._clock.at(time, self._ring, AFTER_SCHEDULING)

    def _ring(self) -> None:
        self._timer, self._time, self._last_run = None, math.inf, self._clock.now
        try:
            self._action()
        except Exception as error:
            blame(error)
