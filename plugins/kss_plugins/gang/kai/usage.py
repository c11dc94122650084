"""The table of queues in a run's result."""

from collections import Counter
from typing import Any

import numpy as np

from kss.framework import WHOLE_GPU, Handle
from kss_plugins.gang.kai.amounts import GPU, in_queue_units
from kss_plugins.gang.kai.queues import Queue, QueueTree


class Usage:
    """Follows each queue's fair share, allocation and demand of GPUs over time."""

    def __init__(self) -> None:
        self._start: float | None = None
        self._since = 0.0
        self._queues: dict[str, Queue] = {}
        """Each queue that there has been, as it last stood."""
        self._tree: QueueTree | None = None
        self._present = np.zeros(0, np.int64)
        self._latest = self._peak = self._seconds = self._bounds = np.zeros((0, 3))
        self.evictions: Counter[str] = Counter()

    def sample(self, now: float, tree: QueueTree) -> None:
        if self._start is None:
            self._start = now
        self._seconds = self._seconds + self._latest * (now - self._since)
        if tree is not self._tree:
            self._follow(tree)
        milli = [each[GPU] for queue in tree for each in (queue.fair_share, queue.allocated, queue.wanted)]
        self._latest[self._present] = np.minimum(np.array(milli, float).reshape(-1, 3), self._bounds) / WHOLE_GPU
        self._since, self._peak = now, np.maximum(self._peak, self._latest)

    def table(self, timed: bool) -> list[dict[str, Any]]:
        """In GPUs, with None for unlimited. A timed run gives means over its length, and any other its last state."""
        length = self._since - (self._start or 0) if timed else 0
        figures = (self._seconds / length if length else self._latest).round(3).tolist()
        peaks, hours = self._peak[:, 1].tolist(), (self._seconds[:, 1] / 3600).round(3).tolist()
        return [
            {
                "name": queue.name,
                "parent": queue.parent.name if queue.parent else None,
                "quota": in_queue_units(queue.quota, GPU),
                "limit": in_queue_units(queue.limit, GPU),
                **dict(zip(("fairShare", "allocated", "demand"), figures[index], strict=True)),
                "evictedPods": self.evictions[queue.name],
                **({"peakAllocated": peaks[index], "gpuHours": hours[index]} if timed else {}),
            }
            for index, queue in enumerate(self._queues.values())
            if timed or (self._tree and queue.name in self._tree.by_name)
        ]

    def _follow(self, tree: QueueTree) -> None:
        self._tree, self._queues = tree, self._queues | tree.by_name
        rows = {name: row for row, name in enumerate(self._queues)}
        self._present = np.array([rows[name] for name in tree.by_name], np.int64)
        self._bounds = np.array([(np.inf, np.inf, queue.limit[GPU]) for queue in tree]).reshape(-1, 3)
        more = (0, len(rows) - len(self._seconds)), (0, 0)
        self._seconds, self._peak = np.pad(self._seconds, more), np.pad(self._peak, more)
        self._latest = np.zeros((len(rows), 3))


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
