"""Time-based fair share: the part of the cluster that each queue has held of late."""

import math
from collections import deque
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from kss.framework import PluginArgs
from kss.objects.times import Duration
from kss_plugins.gang.kai.queues import QueueTree

Held: TypeAlias = dict[str, NDArray[np.float64]]
"""By queue name, each resource. The cluster's capacity is under the empty name."""


class UsageHistory(PluginArgs):
    window_size: Duration = Field(default=7 * 24 * 3600, gt=0)
    half_life_period: Duration = 0
    fetch_interval: Duration = Field(default=60, ge=1)
    k_value: float = Field(default=1, ge=0, allow_inf_nan=False)


class _Stretch(NamedTuple):
    start: float
    held: Held


class PastUsage:
    """Integrals over a sliding window, in which older use counts for less if there is a half-life."""

    def __init__(self, args: UsageHistory) -> None:
        self._args = args
        self._rate = math.log(2) / args.half_life_period if args.half_life_period else 0
        self._stretches: deque[_Stretch] = deque()
        self._sums: Held = {}
        self._summed_until = -math.inf
        self.next_fetch = -math.inf

    def record(self, now: float, tree: QueueTree) -> None:
        """What is held from now on."""
        held = {"": np.array(tree.total, float)} | {queue.name: np.array(queue.allocated, float) for queue in tree}
        self._stretches.append(_Stretch(now, held))

    def fetch(self, now: float, tree: QueueTree) -> None:
        """Give the queues their usage. As in KAI, it is brought up to date only once in each interval."""
        if now >= self.next_fetch and self._stretches:
            self._advance(now)
            self.next_fetch = now + self._args.fetch_interval
        tree.k_value = self._args.k_value
        for queue in tree:
            if queue.name in self._sums:
                used, capacity = self._sums[queue.name].clip(0), self._sums[""]
                queue.usage = np.divide(used, capacity, out=np.zeros(3), where=capacity > 0).tolist()
                tree.stale.add(queue.parent)

    def _advance(self, now: float) -> None:
        before, window = max(self._summed_until, self._stretches[0].start), self._args.window_size
        self._sums = {name: sums * math.exp(-self._rate * (now - before)) for name, sums in self._sums.items()}
        end = now
        for start, held in reversed(self._stretches):
            self._add(held, self._weight(max(start, before), end, now))
            if (end := start) <= before:
                break
        while True:
            start, held = self._stretches[0]
            end = self._stretches[1].start if len(self._stretches) > 1 else now
            self._add(held, -self._weight(max(start, before - window), min(end, now - window), now))
            if end > now - window:
                break
            self._stretches.popleft()
        self._summed_until = now

    def _weight(self, start: float, end: float, now: float) -> float:
        if end <= start or not self._rate:
            return max(end - start, 0)
        return (math.exp(-self._rate * (now - end)) - math.exp(-self._rate * (now - start))) / self._rate

    def _add(self, held: Held, weight: float) -> None:
        for name, amounts in held.items() if weight else ():
            self._sums[name] = self._sums.get(name, 0) + weight * amounts
