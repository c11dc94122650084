"""Waiting jobs, kept so that an event costs the same however many there are.

Jobs that the filters would judge alike wait in one line, and only its head is ever tried. A line whose head did not
fit sleeps, and is looked at again only against the nodes that have gained room since.
"""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kss.framework import Category, Pod, Reason
from kss.framework.demands import DemandIndex, Demands
from kss.framework.reasons import NOT_TRIED


@dataclass(eq=False)
class BatchJob(Reason):
    """A pod, or the pods of a spread job."""

    size: int
    queued_at: float
    """When it first came. An eviction does not cost it its place."""
    sequence: int
    members: set[Pod]
    """Those that wait, run or have finished. A pod that is gated or held is not yet one."""
    waiting: list[Pod]
    running: list[Pod]
    broken: bool = False
    """A pod was evicted, so those that still run must stop."""
    ticket: "Ticket | None" = None

    @property
    def category(self) -> Category:
        return self.ticket.line.failure.category if self.ticket else Category.BLOCKED

    def __str__(self) -> str:
        """Why it waits."""
        if self.ticket is None:
            return f"only {len(self.members)} of its job's {self.size} pods exist"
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
    blocks: bool
    tickets: list[Ticket] = field(default_factory=list)
    demands: Demands | None = None
    """Set while it sleeps: what one of its jobs needs."""
    failure: Reason = NOT_TRIED
    placed: int = 0
    """How many pods had found a node before the failure."""

    @property
    def head(self) -> Ticket:
        return self.tickets[0]


class Backlog:
    def __init__(self, *, blocking: bool) -> None:
        self._blocking = blocking
        self.lines: dict[Hashable, Line] = {}
        self._awake: list[Ticket] = []
        """The heads of the lines, in order, as is `asleep`."""
        self.asleep = DemandIndex[Ticket]()

    def add(self, job: BatchJob, sort_key: Any, equivalence_class: Hashable) -> Line:
        key = None if self._blocking else equivalence_class
        line = self.lines.get(key)
        if line is None:
            line = self.lines[key] = Line(key, self._blocking)
        job.ticket = Ticket(sort_key, job.sequence, job, line)
        if line.tickets and line.head < job.ticket:
            heapq.heappush(line.tickets, job.ticket)
        else:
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
            del self.lines[line.key]

    def set_asleep(self, line: Line, demands: Demands | None) -> None:
        """With no demands, the line is awake."""
        if demands != line.demands:
            self._unlist(line)
            line.demands = demands
            self._list(line)

    def candidates(
        self, room: Callable[[str], int] | None, has_room: Callable[[BatchJob], bool], after: tuple[Any, ...]
    ) -> Iterator[Ticket]:
        """The jobs worth an attempt, in order. The backlog may change between them.

        `room` gives the most in each column on any node that has gained room. It is None if no node has.
        """
        last = after
        while self.lines:
            position = bisect_right(self._awake, last)
            first = self._awake[position] if position < len(self._awake) else None
            for ticket in self.asleep.fitting(room, last) if room and len(self.asleep) else ():
                if first is not None and first < ticket:
                    break
                if has_room(ticket.job):
                    first = ticket
                    break
            if first is None:
                return
            yield first
            last = (first.sort_key, first.sequence + 0.5)  # Between this ticket and the next.

    def _list(self, line: Line) -> None:
        if line.tickets and line.demands is None:
            insort(self._awake, line.head)
        elif line.tickets and line.demands is not None:
            self.asleep.add(line.head[:2], line.head, line.demands)

    def _unlist(self, line: Line) -> None:
        if line.tickets and line.demands is None:
            del self._awake[bisect_left(self._awake, line.head)]
        elif line.tickets:
            self.asleep.remove(line.head[:2])
