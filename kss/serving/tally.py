"""A level that changes at events, and its integral over virtual time."""

from kss.cluster.clock import Clock


class Tally:
    def __init__(self, clock: Clock) -> None:
        self.level = 0.0
        self.peak = 0.0
        self._clock = clock
        self._since = clock.now
        self._area = 0.0

    def add(self, change: float) -> None:
        self._area, self._since = self.seconds, self._clock.now
        self.level += change
        self.peak = max(self.peak, self.level)

    @property
    def seconds(self) -> float:
        """The level, summed over every second so far."""
        return self._area + self.level * (self._clock.now - self._since)
