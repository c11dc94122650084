"""The HorizontalPodAutoscaler's decision, as in Kubernetes 1.34: stabilization, policies and bounds."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from kss.serving.specs.hpa import DOWNSCALE_WINDOW_SECONDS, Behavior, ScalingPolicy, ScalingRules

SYNC_SECONDS = 15


class Hpa:
    """Anything exactly one window or period old has expired, since real syncs come a little over 15 s apart."""

    def __init__(self, minimum: int, maximum: int, behavior: Behavior | None) -> None:
        self._minimum, self._maximum = minimum, maximum
        self._up = behavior.up if behavior else None
        self._down = behavior.down if behavior else None
        self._memory = max(DOWNSCALE_WINDOW_SECONDS, *(r.window if r else 0 for r in (self._up, self._down)))
        self._proposals: deque[tuple[float, int]] = deque()
        self._additions: list[tuple[float, int]] = []
        self._removals: list[tuple[float, int]] = []

    def sync(self, now: float, current: int, propose: Callable[[], Sequence[int | None]]) -> int:
        """The replica count after this sync. `propose` gives each metric's proposal, None for one that failed."""
        if not self._proposals:
            self._proposals.append((now, current))
        if current == 0:
            return 0
        desired = self._bounded(current)
        if desired == current:
            desired = self._follow_metrics(now, current, propose())
        if self._up and desired > current:
            _record(self._additions, self._up, now, desired - current)
        elif self._down and desired < current:
            _record(self._removals, self._down, now, current - desired)
        return desired

    def _follow_metrics(self, now: float, current: int, proposals: Sequence[int | None]) -> int:
        largest = max((proposal for proposal in proposals if proposal is not None), default=None)
        if largest is None or (None in proposals and largest < current):
            return current
        while self._proposals and now - self._proposals[0][0] >= self._memory:
            self._proposals.popleft()
        self._proposals.append((now, largest))

        if self._up is None or self._down is None:
            return self._bounded(min(max(self._recent(now, DOWNSCALE_WINDOW_SECONDS)), max(2 * current, 4)))
        stable = max(current, min(self._recent(now, self._up.window)))
        stable = min(stable, max(self._recent(now, self._down.window)))
        if stable > current:
            return self._bounded(min(stable, current + self._allowed_change(now, current, self._up, 1)))
        if stable < current:
            return self._bounded(max(stable, current - self._allowed_change(now, current, self._down, -1)))
        return current

    def _recent(self, now: float, window: float) -> list[int]:
        """The newest proposal, and those inside the window."""
        return [self._proposals[-1][1], *(proposal for time, proposal in self._proposals if now - time < window)]

    def _allowed_change(self, now: float, current: int, rules: ScalingRules, direction: int) -> int:
        if rules.select_policy == "Disabled":
            return 0
        changes = [direction * (self._limit(now, current, policy, direction) - current) for policy in rules.policies]
        return max(0, min(changes) if rules.select_policy == "Min" else max(changes))

    def _limit(self, now: float, current: int, policy: ScalingPolicy, direction: int) -> int:
        added, removed = (
            sum(count for time, count in events if now - time < policy.period_seconds)
            for events in (self._additions, self._removals)
        )
        start = current - added + removed
        if policy.type == "Pods":
            return start + direction * policy.value
        scaled = start * (1 + direction * policy.value / 100)
        return math.ceil(scaled) if direction > 0 else int(scaled)

    def _bounded(self, replicas: int) -> int:
        return max(self._minimum, min(self._maximum, replicas))


def _record(events: list[tuple[float, int]], rules: ScalingRules, now: float, count: int) -> None:
    """Reuse the last expired entry as the controller does, even if the other direction would still count it."""
    longest = max(policy.period_seconds for policy in rules.policies)
    expired = [index for index, (time, _) in enumerate(events) if now - time >= longest]
    if expired:
        events[expired[-1]] = (now, count)
    else:
        events.append((now, count))
