"""Waiting jobs, kept so that an event costs the same however many there are.

Jobs that the filters would judge alike wait in one line, and only its head is ever tried. A line whose head did not
fit sleeps, and is looked at again only against the nodes that have gained room since.
"""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kss.framework import Failure, Pod


@dataclass(slots=True, eq=False)
class BatchJob:
    """A pod, or the pods of a spread job."""

    size: int
    queued_at: float
    """When it first came. An eviction does not cost it its place."""
    sequence: int
    submitted_pods: int = 0
    waiting: list[Pod] = field(default_factory=list)
    running: list[Pod] = field(default_factory=list)
    broken: bool = False
    """A pod was evicted, so those that still run must stop."""
    ticket: "Ticket | None" = None

    @property
    def lacks_room(self) -> bool:
        """As a Failure's, so that a full cluster is told from other reasons to wait."""
        line = self.ticket.line if self.ticket else None
        return line is not None and isinstance(line.failure, Failure) and line.failure.lacks_room

    def __str__(self) -> str:
        """Why it waits."""
        if self.ticket is None:
            return f"only {self.submitted_pods} of its job's {self.size} pods exist"
        line = self.ticket.line
        if line.blocks and line.head is not self.ticket:
            return f"it waits behind {line.head.job.waiting[0].key}, which does not fit"
        if line.placed:
            return f"only {line.placed} of its job's {len(self.waiting)} pods fit: {line.failure}"
        return str(line.failure)


class Ticket(NamedTuple):
    """A job's place. Sequence numbers differ, so the later fields are never compared."""

    sort_key: Any
    sequence: int
    job: BatchJob
    line: "Line"


@dataclass(slots=True, eq=False)
class Line:
    key: Hashable
    pod_milli: int
    """The least GPU that one of its pods needs."""
    blocks: bool
    tickets: list[Ticket] = field(default_factory=list)
    asleep: bool = False
    failure: object = "it has not been tried"
    placed: int = 0
    """How many pods had found a node before the failure."""

    @property
    def head(self) -> Ticket:
        return self.tickets[0]


class Backlog:
    def __init__(self, *, blocking: bool) -> None:
        self._blocking = blocking
        self._lines: dict[Hashable, Line] = {}
        self._awake: list[Ticket] = []
        self._asleep: list[Ticket] = []
        """The heads of the lines, in order, as is `_awake`."""
        self._sleepers_needs: Counter[int] = Counter()

    def __bool__(self) -> bool:
        return bool(self._lines)

    def has_sleeper(self, pod_milli: int) -> bool:
        return pod_milli in self._sleepers_needs

    def add(self, job: BatchJob, sort_key: Any, likeness: Hashable) -> Line:
        key = None if self._blocking else likeness
        line = self._lines.get(key)
        if line is None:
            line = self._lines[key] = Line(key, job.waiting[0].gpu_milli, self._blocking)
        job.ticket = Ticket(sort_key, job.sequence, job, line)
        self._unlist(line)
        heapq.heappush(line.tickets, job.ticket)
        self._list(line)
        return line

    def remove(self, job: BatchJob) -> None:
        ticket, job.ticket = job.ticket, None
        if ticket is None:
            return
        line = ticket.line
        self._unlist(line)
        if line.head is ticket:
            heapq.heappop(line.tickets)
        else:
            line.tickets.remove(ticket)
            heapq.heapify(line.tickets)
        self._list(line)
        if not line.tickets:
            del self._lines[line.key]

    def set_asleep(self, line: Line, asleep: bool) -> None:
        if asleep != line.asleep:
            self._unlist(line)
            line.asleep = asleep
            self._list(line)

    def candidates(self, most_free: Callable[[], int], has_room: Callable[[BatchJob], bool]) -> Iterator[Ticket]:
        """The jobs worth an attempt, in order. The backlog may change between them.

        `most_free` is the most GPU milli on any node that has gained room, or -1 if none has.
        """
        last: tuple[Any, ...] = ()
        while self._lines:
            position = bisect_right(self._awake, last)
            first = self._awake[position] if position < len(self._awake) else None
            if self._asleep and (free := most_free()) >= min(self._sleepers_needs):
                for index in range(bisect_right(self._asleep, last), len(self._asleep)):
                    ticket = self._asleep[index]
                    if first is not None and first < ticket:
                        break
                    if ticket.line.pod_milli <= free and has_room(ticket.job):
                        first = ticket
                        break
            if first is None:
                return
            yield first
            last = (first.sort_key, first.sequence + 0.5)  # Between this ticket and the next.

    def _list(self, line: Line) -> None:
        if line.tickets:
            insort(self._asleep if line.asleep else self._awake, line.head)
            if line.asleep:
                self._sleepers_needs[line.pod_milli] += 1

    def _unlist(self, line: Line) -> None:
        if line.tickets:
            heads = self._asleep if line.asleep else self._awake
            del heads[bisect_left(heads, line.head)]
            if line.asleep:
                self._sleepers_needs[line.pod_milli] -= 1
                if not self._sleepers_needs[line.pod_milli]:
                    del self._sleepers_needs[line.pod_milli]
