"""Kalman filters for a noisy quantity that mostly drifts and sometimes jumps."""

import math

SMOOTHING = 100.0
"""With no model of how the quantity moves, its variance grows by this fraction of a measurement's each sample.
The gain then settles at 0.095: a memory of about ten samples."""

JUMP_SIGMAS = 10.0


class LevelFilter:
    """Estimates one value.

    After a jump the old estimate is worthless, so for that sample and the next the filter takes the quantity to have
    moved by about its whole size. The caller can announce a jump. With `detect_jumps`, so does a measurement more
    than ten standard deviations away: good for rates, but it makes the filter follow any outlier.
    """

    def __init__(self, *, detect_jumps: bool) -> None:
        self.value = 0.0
        self.variance = 0.0
        self.has_value = False
        self._detect_jumps = detect_jumps
        self._just_jumped = False

    @property
    def deviation(self) -> float:
        return math.sqrt(self.variance)

    def add(self, measured: float, noise: float, *, jumped: bool = False) -> None:
        """Take in a measurement whose variance is `noise`."""
        if not self.has_value:
            self.value, self.variance, self.has_value, self._just_jumped = measured, noise, True, True
            return
        far_off = (measured - self.value) ** 2 > JUMP_SIGMAS**2 * (noise + self.variance)
        jumped = jumped or (self._detect_jumps and far_off)
        self.variance += measured**2 if jumped or self._just_jumped else noise / SMOOTHING
        self._just_jumped = jumped
        self._correct(measured - self.value, self.variance + noise)

    def _correct(self, error: float, error_variance: float) -> None:
        gain = self.variance / error_variance
        self.value += gain * error
        self.variance *= 1 - gain


class SlopeFilter(LevelFilter):
    """Estimates a value and its slope along some axis: time for a rate, the replica count for inference time."""

    def __init__(self, *, detect_jumps: bool) -> None:
        super().__init__(detect_jumps=detect_jumps)
        self.slope = 0.0
        self.slope_variance = 0.0
        self._covariance = 0.0

    def move(self, distance: float, slope_drift: float) -> None:
        """Go `distance` along the axis, over which the slope may have changed with variance `slope_drift`."""
        self.slope_variance += slope_drift
        self.value += self.slope * distance
        self.variance += 2 * distance * self._covariance + distance**2 * self.slope_variance
        self._covariance += distance * self.slope_variance

    def _correct(self, error: float, error_variance: float) -> None:
        slope_gain = self._covariance / error_variance
        self.slope += slope_gain * error
        self.slope_variance -= slope_gain * self._covariance
        self._covariance *= 1 - self.variance / error_variance
        super()._correct(error, error_variance)
