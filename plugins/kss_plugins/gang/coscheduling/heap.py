"""kube-scheduler's heap of active pods, as it behaves under Coscheduling's order.

A group's time changes when it fails, and nobody tells the heap. Members that are still in it stay where they are, and
hide the pods beneath them, which then come out late. Which pods those are depends on the moves of Go's container/heap.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

Item: TypeAlias = tuple[Any, ...]
"""The queue's: a sort key, and then whatever it needs."""


class ShiftingHeap:
    """Stands in for `heapq`. `follow` turns a sort key into one that changes with its group."""

    def __init__(self, follow: Callable[[Any], Any]) -> None:
        self._follow = follow

    def push(self, heap: list[Any], item: Item) -> None:
        index = len(heap)
        heap.append((self._follow(item[0]), item[1:3], item))
        while index and heap[index] < heap[parent := (index - 1) // 2]:
            heap[index], heap[parent], index = heap[parent], heap[index], parent

    def pop(self, heap: list[Any]) -> Item:
        """The last item sinks from the top until neither child is before it. `heapq` would go to the bottom."""
        heap[0], heap[-1] = heap[-1], heap[0]
        item: Item = heap.pop()[2]
        index = 0
        while (child := 2 * index + 1) < len(heap):
            child += child + 1 < len(heap) and heap[child + 1] < heap[child]
            if not heap[child] < heap[index]:
                break
            heap[index], heap[child], index = heap[child], heap[index], child
        return item
