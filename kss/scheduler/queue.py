"""The scheduling queue: pods to try now, pods in backoff, and rejected pods that wait for the cluster to change.

Rejected pods that the filters would judge alike wait in one line. An event wakes only the head of a line, and the
next pod follows only if the head finds a node. So an event costs the same however long the backlog is.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kss.cluster.node_info import NodeInfo
from kss.cluster.state import Cluster
from kss.framework.events import Event
from kss.framework.points import QueuedPod
from kss.objects.pod import Pod


class RetryPlan(NamedTuple):
    """When a rejected pod is worth another attempt."""

    events: Set[Event]
    line: Hashable | None = None
    """Equal for pods that may wait as one."""
    could_use: Callable[[NodeInfo], bool] | None = None
    """Set if only a node that has changed can come to fit: a quick test of that node."""
    after_backoff: bool = False
    """Whether the backoff must pass even when the scheduler is idle."""


@dataclass(slots=True, eq=False)
class Entry(QueuedPod):
    sequence: int = 0
    ticket: int = -1
    """Says which heap item stands for this entry. The others are void."""
    backoff_until: float = 0.0
    not_before: float = -math.inf
    line: "_Line | None" = None


_Item = tuple[Any, int, int, Entry]


@dataclass(slots=True, eq=False)
class _Line:
    key: Hashable
    plan: RetryPlan
    reason: object = None
    size: int = 0
    waiting: list[_Item] = field(default_factory=list)
    head: Entry | None = None
    """The member that is out being tried. With none, the line is asleep."""
    changed_nodes: dict[str, None] = field(default_factory=dict)


class SchedulingQueue:
    def __init__(
        self,
        cluster: Cluster,
        sort_key: Callable[[QueuedPod], Any],
        backoff: tuple[float, float],
        on_ready: Callable[[], None],
    ) -> None:
        self._cluster = cluster
        self._clock = cluster.clock
        self._sort_key = sort_key
        self._initial_backoff, self._longest_backoff = backoff
        self._on_ready = on_ready
        self._counter = itertools.count()
        self._entries: dict[Pod, Entry] = {}
        self._active: list[_Item] = []
        self._backing_off: list[_Item] = []
        self._lines: dict[Hashable, _Line] = {}
        self._lines_awaiting: dict[Event, dict[_Line, None]] = {event: {} for event in Event}

    def __contains__(self, pod: Pod) -> bool:
        return pod in self._entries

    def new_entry(self, pod: Pod) -> Entry:
        return Entry(pod, self._clock.now, 0, next(self._counter))

    def add(self, pod: Pod) -> None:
        entry = self._entries[pod] = self.new_entry(pod)
        self._make_ready(entry)

    def pop(self) -> Entry | None:
        """The next pod to try. It stays a member until `remove`, `park` or `activate`."""
        while entry := self._next_ready():
            line = entry.line
            if line is None or self._has_a_chance(line):
                entry.attempts += 1
                return entry
            self._put_to_sleep(line, entry)
        return None

    def remove(self, pod: Pod) -> None:
        if entry := self._entries.pop(pod, None):
            entry.ticket = -1
            self._leave_line(entry)

    def park(self, entry: Entry, plan: RetryPlan, reason: object) -> None:
        """Keep a rejected pod until an event of its plan."""
        self._entries[entry.pod] = entry
        delay = min(self._initial_backoff * 2 ** min(max(entry.attempts - 1, 0), 30), self._longest_backoff)
        entry.backoff_until = self._clock.now + delay
        if plan.after_backoff:
            entry.not_before = self._clock.now + max(delay, 1)
        key = entry if plan.line is None else plan.line
        line = self._lines.get(key) or self._lines.setdefault(key, _Line(key, plan))
        if entry.line is not line:
            self._leave_line(entry)
            entry.line = line
            line.size += 1
        if line.head in (None, entry):
            self._follow(line, plan)
        line.reason = reason
        self._put_to_sleep(line, entry)

    def activate(self, pod: Pod) -> None:
        """Try a pod at once, whatever it waits for."""
        entry = self._entries[pod]
        self._leave_line(entry)
        entry.backoff_until = 0.0
        self._make_ready(entry)

    def wake(self, event: Event, node: NodeInfo | None) -> None:
        """Offer the lines that await this event another attempt. `node` is where it happened, if that still exists."""
        for line in self._lines_awaiting[event]:
            if could_use := line.plan.could_use:
                if node is None or not could_use(node):
                    continue
                line.changed_nodes[node.name] = None
            if line.head is None:
                self._send_head(line)

    def shared_reason(self, pod: Pod) -> object:
        """The latest reason for which this pod, or one just like it, was rejected."""
        entry = self._entries.get(pod)
        return entry.line.reason if entry and entry.line else None

    def _next_ready(self) -> Entry | None:
        active, backing_off = self._active, self._backing_off
        while backing_off and backing_off[0][0][0] <= self._clock.now:
            (_, key), sequence, ticket, entry = heapq.heappop(backing_off)
            heapq.heappush(active, (key, sequence, ticket, entry))
        # As in Kubernetes 1.34, an idle scheduler does not sit out a backoff.
        return _pop_valid(active) or _pop_valid(backing_off)

    def _make_ready(self, entry: Entry) -> None:
        now = self._clock.now
        if now < entry.not_before:
            entry.ticket = ticket = next(self._counter)
            self._clock.at(entry.not_before, lambda: self._make_ready(entry) if entry.ticket == ticket else None)
            return
        if now < entry.backoff_until:
            self._push(self._backing_off, (entry.backoff_until, self._sort_key(entry)), entry)
        else:
            self._push(self._active, self._sort_key(entry), entry)
        self._on_ready()

    def _push(self, heap: list[_Item], key: Any, entry: Entry) -> None:
        entry.ticket = next(self._counter)
        heapq.heappush(heap, (key, entry.sequence, entry.ticket, entry))

    def _has_a_chance(self, line: _Line) -> bool:
        """Whether any node that woke the line still looks usable, now that earlier pods have had their turn."""
        could_use, names = line.plan.could_use, line.changed_nodes
        if could_use is None:
            return True
        while names:
            name = next(reversed(names))
            if name in self._cluster and could_use(self._cluster.node(name)):
                return True
            names.popitem()
        return False

    def _send_head(self, line: _Line) -> None:
        line.head = _pop_valid(line.waiting)
        if line.head:
            self._make_ready(line.head)

    def _put_to_sleep(self, line: _Line, entry: Entry) -> None:
        self._push(line.waiting, self._sort_key(entry), entry)
        if line.head is entry:
            line.head = None
            line.changed_nodes.clear()

    def _follow(self, line: _Line, plan: RetryPlan) -> None:
        for event in line.plan.events - plan.events:
            self._lines_awaiting[event].pop(line, None)
        for event in plan.events:
            self._lines_awaiting[event][line] = None
        line.plan = plan

    def _leave_line(self, entry: Entry) -> None:
        line, entry.line = entry.line, None
        if line is None:
            return
        entry.ticket = -1
        line.size -= 1
        if not line.size:
            self._follow(line, RetryPlan(frozenset()))
            del self._lines[line.key]
        elif line.head is entry:
            self._send_head(line)


def _pop_valid(heap: list[_Item]) -> Entry | None:
    while heap:
        _, _, ticket, entry = heapq.heappop(heap)
        if entry.ticket == ticket:
            return entry
    return None
