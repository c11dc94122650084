"""Whose turn it is: down the tree of queues, comparing siblings together with what each would do next."""

import bisect
import heapq
import math
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

from kss_plugins.gang.kai.amounts import NOTHING, RESOURCES, Amount, minus, plus, within
from kss_plugins.gang.kai.backlog import Line
from kss_plugins.gang.kai.jobs import Job, OrderKey, Step
from kss_plugins.gang.kai.queues import Queue

_NO_SHARE_PENALTY = 1000
_SHORT_LINE = 2
"""Skipping can change the order among the queues of one parent, so it is kept for lines where it saves much."""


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


class TreeOrder:
    """Says which leaf queue is next. A subclass keeps the leaves' jobs, and ranks a queue by the head of a leaf."""

    def __init__(self, leaves: Iterable[Queue]) -> None:
        self._leaves = dict.fromkeys(leaves)
        self._heaps: dict[Queue | None, list[tuple[Any, Queue, Queue]]] = {}
        """For each parent, its children by rank, each with the leaf by whose next job it was ranked."""
        self.rank_all()

    def rank_all(self) -> None:
        children: dict[Queue | None, dict[Queue, None]] = {None: {}}
        for leaf in self._leaves:
            for queue in leaf.lineage:
                children.setdefault(queue.parent, {})[queue] = None

        def rank_children(parent: Queue | None) -> None:
            for queue in children[parent]:
                if queue.children:
                    rank_children(queue)
            self._heaps[parent] = [self._entry(queue, len(children[parent]) > 1) for queue in children[parent]]
            heapq.heapify(self._heaps[parent])

        rank_children(None)

    def _next_leaf(self) -> Queue | None:
        queue = self._heaps[None][0][1] if self._heaps[None] else None
        while queue and queue.children:
            queue = self._heaps[queue][0][1]
        return queue

    def _served(self, leaf: Queue, emptied: bool, refilled: bool = False) -> None:
        """Rank the way to a leaf again. As in KAI, its ancestors are ranked by its next job, best or not.

        But KAI takes a queue with no job out of the order. One whose only job comes back is thus ranked at once.
        """
        if emptied:
            del self._leaves[leaf]
        for queue in leaf.lineage:
            siblings = self._heaps[queue.parent]
            if emptied:
                heapq.heappop(siblings)
            else:
                heapq.heapreplace(siblings, self._entry(queue, len(siblings) > 1, leaf))
            if (emptied or refilled) and siblings:
                leaf, emptied, refilled = siblings[0][2], False, refilled and len(siblings) == 1

    def _entry(self, queue: Queue, has_rivals: bool, leaf: Queue | None = None) -> tuple[Any, Queue, Queue]:
        leaf = leaf or (self._heaps[queue][0][2] if queue.children else queue)
        return self._rank(queue, leaf) if has_rivals else None, queue, leaf

    def _rank(self, queue: Queue, leaf: Queue) -> Any:
        """The lowest goes first. No two are equal."""
        raise NotImplementedError


class Turn(NamedTuple):
    key: OrderKey
    job: Job
    step: Step
    line: Line | None = None
    position: int = 0
    """In its line."""


class JobOrder(TreeOrder):
    """The turns of waiting jobs. One that cannot start still has its turn, because it ranks its queue until then.

    After that, the jobs behind it in its line would hold nobody back, so `skip_line` passes over them at no cost.
    """

    def __init__(self, total: Amount, lines: Iterable[Line], others: Iterable[Turn] = ()) -> None:
        self._total = total
        self._turns: dict[Queue, list[Turn]] = {}
        self._skipped: dict[Queue, list[Line]] = {}
        self._stale: set[Queue] = set()
        """The leaves whose skipped lines may have a chance again."""
        self._skipping = self._everything_changed = False
        for turn in others:
            self.push(turn)
        self._out_of_line: Container[Job] = {turn.job for turns in self._turns.values() for turn in turns}
        for line in lines:
            self._push_line(line, 0)
        super().__init__(self._turns)

    def __iter__(self) -> Iterator[Turn]:
        while leaf := self._next_leaf():
            turn, self._skipping = heapq.heappop(self._turns[leaf]), False
            yield turn
            if leaf in self._stale:
                self._stale.remove(leaf)
                for line in self._skipped.pop(leaf):
                    self._push_line(line, bisect.bisect(line.keys, turn.key))
            if turn.line and self._skipping and len(turn.line.jobs) - turn.position > _SHORT_LINE:
                self._skipped.setdefault(leaf, []).append(turn.line)
            elif turn.line:
                self._push_line(turn.line, turn.position + 1)
            left = [each.job for each in self._turns[leaf][:2]]
            self._served(leaf, emptied=not left, refilled=left == [turn.job] and leaf not in self._skipped)
            if not self._turns[leaf]:
                self._skipped.pop(leaf, None)
            if self._everything_changed:
                self._everything_changed = False
                self.rank_all()

    def push(self, turn: Turn) -> None:
        """Once the order has begun, only for the job whose turn it is."""
        assert turn.job.queue
        heapq.heappush(self._turns.setdefault(turn.job.queue, []), turn)

    def skip_line(self) -> None:
        """Pass over the rest of this turn's line, until something changes."""
        self._skipping = True

    def changed(self, other_queues_too: bool = False) -> None:
        """The job whose turn it is has been placed."""
        self._stale.update(self._skipped)
        self._everything_changed = other_queues_too

    def _push_line(self, line: Line, start: int) -> None:
        for position in range(start, len(line.jobs)):
            job = line.jobs[position]
            if job not in self._out_of_line and job.step:
                self.push(Turn(line.keys[position], job, job.step, line, position))
                return

    def _rank(self, queue: Queue, leaf: Queue) -> tuple[Any, ...]:
        return queue_rank(queue, queue.allocated, self._turns[leaf][0].step.request, NOTHING, self._total)
