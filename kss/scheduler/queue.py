"""The scheduling queue: pods to try now, pods in backoff, and rejected pods that wait for the cluster to change.

Rejected pods that the filters would judge alike form an equivalence class. An event wakes only the head of a class, and
the next pod follows only if the head finds a node. Classes that wait for room are woken one at a time, while the node
still has room. So an event costs about the same however long the backlog is.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable, Hashable, Set
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop, heappush
from typing import Any, NamedTuple

from kss.framework import Cluster, Event, NodeInfo, Pod, QueuedPod, QueueSortPlugin, Reason
from kss.framework.demands import DemandIndex, Demands
from kss.policy.hints import promise

_QUICK_TRIES = 6  # After so many, a pod that Permit sent back sits out its backoff even if a plugin activates it.


class NodeHint(NamedTuple):
    """For a pod that only a node which has changed can come to fit: quick tests of that node."""

    group: Hashable
    """Equal for pods that await the same events and share `suits` and `room`."""
    suits: Callable[[NodeInfo], bool]
    room: Callable[[NodeInfo], Callable[[str], int]]
    """What a node could offer in each column, counting what preemption might free."""
    demands: Demands
    could_use: Callable[[Pod, NodeInfo], bool]


class RetryPlan(NamedTuple):
    """When a rejected pod is worth another attempt."""

    events: Set[Event]
    equivalence_class: Hashable | None = None
    hint: NodeHint | None = None
    after_backoff: bool = False
    """Whether the backoff must pass even when the scheduler is idle."""


@dataclass(slots=True, eq=False)
class Entry(QueuedPod):
    sequence: int = 0
    ticket: int = -1
    """Says which heap item stands for this entry. The others are void."""
    backoff_until: float = 0.0
    not_before: float = -math.inf
    peers: "_Class | None" = None


_Item = tuple[Any, int, int, Any]
"""A sort key, a sequence number, a ticket, and an Entry or else a callback to run when its turn comes."""


@dataclass(slots=True, eq=False)
class _Class:
    key: Hashable
    plan: RetryPlan
    reason: Reason | None = None
    members: dict[Pod, None] = field(default_factory=dict)
    waiting: list[_Item] = field(default_factory=list)
    head: Entry | None = None
    """The member that is out being tried. With none, the class is asleep."""
    changed_nodes: dict[str, None] = field(default_factory=dict)
    position: Any = None
    """Its key in its group's index: no later than that of its first member."""

    def could_use(self, node: NodeInfo) -> bool:
        return self.plan.hint is None or self.plan.hint.could_use(next(reversed(self.members)), node)


class _Group(NamedTuple):
    """Classes that wait for room on the same nodes."""

    hint: NodeHint
    classes: DemandIndex[_Class]


class SchedulingQueue:
    def __init__(
        self, cluster: Cluster, sorter: QueueSortPlugin, backoff: tuple[float, float], on_ready: Callable[[], None]
    ) -> None:
        self._cluster = cluster
        self._clock = cluster.clock
        self._sort_key = sorter.sort_key
        self._keys_are_fixed = bool(promise(sorter, "_keys_are_fixed", "sort_key"))
        moves: Any = promise(sorter, "_heap_moves", "sort_key") or (heappush, heappop)
        self._push_active, self._pop_active = moves
        self._initial_backoff, self._longest_backoff = backoff
        self._on_ready = on_ready
        self._counter = itertools.count()
        self._entries: dict[Pod, Entry] = {}
        self._active: list[_Item] = []
        self._in_order: deque[_Item] = deque()
        """Active too. Pods mostly come in the order of their keys, and then need no heap."""
        self._backing_off: list[_Item] = []
        self._classes: dict[Hashable, _Class] = {}
        self._groups: dict[Hashable, _Group] = {}
        self.awaiting: dict[Event, dict[Hashable, None]] = {event: {} for event in Event}
        """For each event, the classes and the keys of the groups that wait for it."""

    def __contains__(self, pod: Pod) -> bool:
        return pod in self._entries

    def new_entry(self, pod: Pod) -> Entry:
        return Entry(pod, self._clock.now, 0, next(self._counter))

    def add(self, pod: Pod) -> None:
        ticket = next(self._counter)
        entry = self._entries[pod] = Entry(pod, self._clock.now, 0, ticket, ticket)
        item = self._sort_key(entry), ticket, ticket, entry
        if self._keys_are_fixed and (not self._in_order or self._in_order[-1] < item):
            self._in_order.append(item)
        else:
            self._push_active(self._active, item)
        self._on_ready()

    def call_at_turn(self, entry: Entry, callback: Callable[[], None]) -> None:
        self._push_active(self._active, (self._sort_key(entry), entry.sequence, next(self._counter), callback))
        self._on_ready()

    def pop(self) -> Entry | None:
        """The next pod to try. It stays a member until `remove`, `park` or `activate`."""
        active, in_order, backing_off = self._active, self._in_order, self._backing_off
        while True:
            while backing_off and backing_off[0][0][0] <= self._clock.now:
                (_, key), sequence, ticket, entry = heappop(backing_off)
                self._push_active(active, (key, sequence, ticket, entry))
            if in_order and not (active and active[0] < in_order[0]):
                _, _, ticket, entry = in_order.popleft()
            elif active or backing_off:
                # As in Kubernetes 1.34, an idle scheduler does not sit out a backoff.
                _, _, ticket, entry = self._pop_active(active) if active else heappop(backing_off)
            else:
                return None
            if type(entry) is not Entry:
                entry()
            elif entry.ticket != ticket:
                pass
            elif entry.peers is None or self._has_a_chance(entry.peers):
                entry.attempts += 1
                return entry
            else:
                self._put_to_sleep(entry.peers, entry)

    def remove(self, pod: Pod) -> None:
        if entry := self._entries.pop(pod, None):
            entry.ticket = -1
            if entry.peers:
                self._leave_class(entry)

    def park(self, entry: Entry, plan: RetryPlan, reason: Reason) -> None:
        """Keep a rejected pod until an event of its plan."""
        self._entries[entry.pod] = entry
        delay = min(self._initial_backoff * 2 ** min(max(entry.attempts - 1, 0), 30), self._longest_backoff)
        entry.backoff_until = self._clock.now + delay
        if plan.after_backoff:
            entry.not_before = self._clock.now + max(delay, 1)
        key = entry if plan.equivalence_class is None else plan.equivalence_class
        peers = self._classes.get(key) or self._classes.setdefault(key, _Class(key, plan))
        if entry.peers is not peers:
            self._leave_class(entry)
            entry.peers = peers
            peers.members[entry.pod] = None
        if peers.head in (None, entry) and (plan.events, not plan.hint) != (peers.plan.events, not peers.plan.hint):
            self._unsubscribe(peers)
            peers.plan = plan
        peers.reason = reason
        self._put_to_sleep(peers, entry)

    def activate(self, pod: Pod) -> None:
        """Try a pod at once, whatever it waits for."""
        entry = self._entries[pod]
        self._leave_class(entry)
        entry.backoff_until, entry.not_before = 0.0, entry.not_before if entry.attempts > _QUICK_TRIES else -math.inf
        self._make_ready(entry)

    def retry_all(self) -> None:
        """Try every rejected pod on its own, since what made pods alike may no longer hold."""
        for entry in self._entries.values():
            if entry.peers:
                self._leave_class(entry)
                self._make_ready(entry)

    def wake(self, event: Event, node: NodeInfo | None) -> None:
        """Offer another attempt to those who await this event. `node` is where it happened, if anywhere."""
        for waiter in self.awaiting[event]:
            if isinstance(waiter, _Class):
                self._send_head(waiter)
            elif node is not None:
                self._offer_node(waiter, node.name, None)

    def shared_reason(self, pod: Pod) -> Reason | None:
        """The latest reason for which this pod, or one just like it, was rejected."""
        entry = self._entries.get(pod)
        return entry.peers.reason if entry and entry.peers else None

    def _offer_node(self, key: Hashable, name: str, after: Any) -> None:
        """Wake the first class that could use the node, and look again when the turn of the second would come."""
        if (group := self._groups.get(key)) is None or name not in self._cluster:
            return
        node, woken = self._cluster.node(name), None
        for peers in group.classes.fitting(group.hint.room(node), after):
            if not (woken or group.hint.suits(node)):
                return
            if woken and self._keys_are_fixed:
                resume = partial(self._offer_node, key, name, woken.position)
                self._push_active(self._active, (peers.position[0], peers.position[1], -next(self._counter), resume))
                return
            if peers.could_use(node):
                peers.changed_nodes[name] = None
                self._send_head(peers)
                woken = peers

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
        (self._push_active if heap is self._active else heappush)(heap, (key, entry.sequence, entry.ticket, entry))

    def _has_a_chance(self, peers: _Class) -> bool:
        """Whether any node that woke the class still looks usable, now that earlier pods have had their turn."""
        names = peers.changed_nodes
        while names:
            name = next(reversed(names))
            if name in self._cluster and peers.could_use(self._cluster.node(name)):
                return True
            names.popitem()
        return peers.plan.hint is None

    def _send_head(self, peers: _Class) -> None:
        while peers.head is None and peers.waiting:
            _, _, ticket, entry = heappop(peers.waiting)
            if entry.ticket == ticket:
                peers.head = entry
                self._make_ready(entry)

    def _put_to_sleep(self, peers: _Class, entry: Entry) -> None:
        self._push(peers.waiting, self._sort_key(entry), entry)
        if peers.head is entry:
            peers.head = None
            peers.changed_nodes.clear()
        if peers.position is None or peers.waiting[0][:2] < peers.position[:2]:
            self._unsubscribe(peers)
            self._subscribe(peers)

    def _subscribe(self, peers: _Class) -> None:
        hint, peers.position = peers.plan.hint, peers.waiting[0][:3]
        if hint:
            group = self._groups.get(hint.group) or self._groups.setdefault(hint.group, _Group(hint, DemandIndex()))
            group.classes.add(peers.position, peers, hint.demands)
        for event in peers.plan.events:
            self.awaiting[event][hint.group if hint else peers] = None

    def _unsubscribe(self, peers: _Class) -> None:
        hint, position, peers.position = peers.plan.hint, peers.position, None
        if position is None:
            return
        if hint:
            (classes := self._groups[hint.group].classes).remove(position)
            if len(classes):
                return
            del self._groups[hint.group]
        for event in peers.plan.events:
            del self.awaiting[event][hint.group if hint else peers]

    def _leave_class(self, entry: Entry) -> None:
        peers, entry.peers = entry.peers, None
        if peers is None:
            return
        entry.ticket = -1
        del peers.members[entry.pod]
        if not peers.members:
            self._unsubscribe(peers)
            del self._classes[peers.key]
        elif peers.head is entry:
            peers.head = None
            self._send_head(peers)
