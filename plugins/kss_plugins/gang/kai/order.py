"""Whose turn it is: down the tree of queues, comparing siblings together with what each would do next."""

import bisect
import math
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any, Generic, TypeVar

from kss_plugins.gang.kai.amounts import NOTHING, RESOURCES, Amount, minus, plus, within
from kss_plugins.gang.kai.jobs import Job
from kss_plugins.gang.kai.queues import Queue, QueueTree

T = TypeVar("T")

_NO_SHARE_PENALTY = 1000


class _Cap:
    """A cap sorts before another if it is no greater in any resource. Two that cross are equal."""

    __slots__ = ("amount",)

    def __init__(self, amount: Amount) -> None:
        self.amount = amount

    def __lt__(self, other: "_Cap") -> bool:
        return within(self.amount, other.amount) and not within(other.amount, self.amount)

    def __eq__(self, other: Any) -> bool:
        return not (self < other or other < self)


def queue_rank(queue: Queue, allocated: Amount, asking: Amount, leaving: Amount, total: Amount) -> tuple[Any, ...]:
    """The lowest is served first, and the highest gives up a victim first."""
    after, cap, share = plus(allocated, asking), queue.cap, queue.fair_share
    return (
        allocated[0] > share[0] and allocated[1] > share[1] and allocated[2] > share[2],
        not within(after, queue.quota),
        -queue.priority,
        not all(cap) and any(after[resource] and not cap[resource] for resource in RESOURCES),
        _dominant_share(minus(after, leaving), cap, total),
        _dominant_share(allocated, cap, total),
        _Cap(cap),
        queue.age,
    )


def _dominant_share(used: Amount, cap: Amount, total: Amount) -> float:
    most = 0.0
    for resource in RESOURCES:
        bound = total[resource] if cap[resource] == math.inf else cap[resource]
        share = used[resource] / bound if bound else used[resource] * _NO_SHARE_PENALTY
        if share > most:
            most = share
    return most


class TreeOrder(Generic[T]):
    """Yields items one by one, comparing the queues on the way to each anew."""

    def __init__(self, tree: QueueTree) -> None:
        self._tree = tree
        self._items: dict[Queue, list[tuple[Any, T]]] = {}
        self._branches: dict[Queue | None, dict[Queue, None]] = {None: {}}
        self._ranked: dict[Queue, tuple[Any, Queue]] = {}

    def push(self, leaf: Queue, key: Any, item: T) -> None:
        if not (items := self._items.setdefault(leaf, [])):
            for queue in leaf.lineage:
                self._branches.setdefault(queue.parent, {})[queue] = None
        bisect.insort(items, (key, item), key=itemgetter(0))
        for queue in leaf.lineage:
            self._ranked.pop(queue, None)

    def __iter__(self) -> Iterator[T]:
        while self._branches[None]:
            leaf = self._next_leaf(None)
            item = self._take(leaf)
            emptied = not self._items[leaf]
            for queue in leaf.lineage:
                self._ranked.pop(queue, None)
                if emptied:
                    del self._branches[queue.parent][queue]
                    emptied = not self._branches[queue.parent]
            yield item

    def _next_leaf(self, parent: Queue | None) -> Queue:
        for queue in self._branches[parent]:
            if queue not in self._ranked:
                leaf = self._next_leaf(queue) if queue.children else queue
                self._ranked[queue] = self._rank(queue, leaf), leaf
        return self._pick(self._ranked[queue] for queue in self._branches[parent])

    def _rank(self, queue: Queue, leaf: Queue) -> tuple[Any, ...]:
        raise NotImplementedError

    def _pick(self, ranked: Iterable[tuple[Any, Queue]]) -> Queue:
        raise NotImplementedError

    def _take(self, leaf: Queue) -> T:
        raise NotImplementedError


class JobOrder(TreeOrder[Job]):
    """Pending jobs. One that is added again after its turn takes its new place."""

    def __init__(self, tree: QueueTree, jobs: Iterable[Job]) -> None:
        super().__init__(tree)
        for job in jobs:
            self.add(job)

    def add(self, job: Job) -> None:
        if job.queue and job.step:
            self.push(job.queue, job.order(), job)

    def _rank(self, queue: Queue, leaf: Queue) -> tuple[Any, ...]:
        step = self._items[leaf][0][1].step
        return queue_rank(queue, queue.allocated, step.request if step else NOTHING, NOTHING, self._tree.total)

    def _pick(self, ranked: Iterable[tuple[Any, Queue]]) -> Queue:
        return min(ranked, key=itemgetter(0))[1]

    def _take(self, leaf: Queue) -> Job:
        return self._items[leaf].pop(0)[1]
