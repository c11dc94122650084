"""The table of queues in a run's result."""

from collections import Counter
from typing import Any

from kss.framework import WHOLE_GPU, Handle
from kss_plugins.gang.kai.amounts import GPU, in_queue_units
from kss_plugins.gang.kai.queues import Queue, QueueTree


class Usage:
    """Follows how many GPUs each queue holds over time."""

    def __init__(self, tree: QueueTree) -> None:
        self._tree = tree
        self._since = 0.0
        self._held: dict[Queue, float] = {}
        self._peak: dict[Queue, float] = dict.fromkeys(tree, 0)
        self._milli_seconds: dict[Queue, float] = dict.fromkeys(tree, 0)
        self.evictions: Counter[Queue] = Counter()

    def sample(self, now: float) -> None:
        for queue, milli in self._held.items():
            self._milli_seconds[queue] += milli * (now - self._since)
        self._since, self._held = now, {queue: queue.allocated[GPU] for queue in self._tree}
        for queue, milli in self._held.items():
            self._peak[queue] = max(self._peak[queue], milli)

    def table(self, timed: bool) -> list[dict[str, Any]]:
        """In GPUs; None is unlimited."""
        return [self._row(queue) | (self._history(queue) if timed else {}) for queue in self._tree]

    def _row(self, queue: Queue) -> dict[str, Any]:
        amounts = {
            "quota": queue.quota,
            "limit": queue.limit,
            "fairShare": queue.fair_share,
            "allocated": queue.allocated,
            "demand": queue.demand,
        }
        return {
            "name": queue.name,
            "parent": queue.parent.name if queue.parent else None,
            **{name: in_queue_units(amount, GPU) for name, amount in amounts.items()},
            "evictedPods": self.evictions[queue],
        }

    def _history(self, queue: Queue) -> dict[str, float]:
        gpu_hours = self._milli_seconds[queue] / WHOLE_GPU / 3600
        return {"peakAllocated": self._peak[queue] / WHOLE_GPU, "gpuHours": round(gpu_hours, 3)}


def note_oversubscription(tree: QueueTree, handle: Handle) -> None:
    families = [("the top queues", tree.roots, "the cluster has", float(handle.cluster.capacity_gpu_milli))]
    families += [(f"the queues under {q.name}", q.children, "its own is", q.quota[GPU]) for q in tree if q.children]
    for name, queues, bound_name, bound in families:
        promised = sum(milli for queue in queues if (milli := queue.quota[GPU]) != float("inf"))
        if promised > bound > 0:
            handle.notes.add(
                f"The GPU quotas of {name} add up to {promised / WHOLE_GPU:g}, but {bound_name} {bound / WHOLE_GPU:g}. "
                "KAI does not scale quotas down, so a queue can wait while within its quota."
            )
