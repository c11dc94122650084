"""Kueue's scheduler: cycles, one after the other, until nothing more happens in this instant."""

import math
import sys
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from kss.cluster.clock import Clock
from kss.controllers.kueue.assigner import Assigner
from kss.controllers.kueue.assignment import Scan
from kss.controllers.kueue.cache import Cache
from kss.controllers.kueue.ceiling import hopeless_heads
from kss.controllers.kueue.circles import Circles
from kss.controllers.kueue.cluster_queue import ClusterQueue
from kss.controllers.kueue.cycle import Cycle, Entry
from kss.controllers.kueue.plain_fits import PlainFits
from kss.controllers.kueue.quota import QuotaNode, Usage
from kss.controllers.kueue.workload import Admission, PodSetAdmission, Workload


class _Resume(NamedTuple):
    scan: Scan
    cycle: int
    releases: int


class Admitter:
    def __init__(self, cache: Cache, clock: Clock) -> None:
        self.cache = cache
        self._clock = clock
        self.changed: dict[Workload, None] = {}
        """Who was admitted or preempted. Whoever acts on that clears it."""
        self.circles = Circles()
        self._plain_fits = PlainFits(cache)
        self._last_attempt: dict[Workload, Entry] = {}
        self._resume: dict[Workload, _Resume] = {}
        self._awake: dict[QuotaNode, None] = {}
        """The trees in which something has changed since their cycles last came to rest."""
        self._blocked: dict[QuotaNode, None] = {}
        """The trees that came to rest with heads that are still being tried."""
        self._released: dict[QuotaNode, None] = {}
        """The trees that are due for a retry."""
        self._with_topology = [root for root, queues in cache.trees.items() if any(q.has_topology for q in queues)]
        self._quiet = {queue for queue in cache.queues.values() if _fails_unnoticed(cache, queue)}
        self._leaving: dict[Workload, tuple[str, Workload]] = {}
        """Victims that still hold their quota, with the reason and the preemptor."""
        self._turns: dict[Workload, Entry] = {}
        """What the current cycle has yet to carry out. With `blockAdmission` that can take any time."""
        self._retried: set[QuotaNode] = set()
        """The trees that were retried meanwhile, so that their heads are not set aside."""
        self._strict_heads: dict[ClusterQueue, Workload] = {}
        """Those that a cycle has seen."""
        self._admissions_left = math.inf
        self._cycle, self._now = 0, clock.now

    def enqueue(self, workload: Workload) -> None:
        queue = self.cache.queues[workload.cluster_queue]
        if (head := self._strict_heads.get(queue)) and workload.order < head.order:
            self._last_attempt[head] = self.last_attempt(head)
            del self._strict_heads[queue]
        queue.pending.add(workload, queue.demand(workload.shape))
        self._awake[queue.root] = None

    def dequeue(self, workload: Workload) -> None:
        queue = self.cache.queues[workload.cluster_queue]
        queue.pending.remove(workload)
        self._last_attempt.pop(workload, None)
        self._resume.pop(workload, None)
        self._turns.pop(workload, None)
        if self._strict_heads.get(queue) is workload:
            del self._strict_heads[queue]
        self._awake[queue.root] = None

    def release(self, workload: Workload) -> Admission:
        self._catch_up()
        admission = self.cache.release(workload)
        queue = self.cache.queues[admission.queue]
        self._awake[queue.root] = self._released[queue.root] = None
        self._wake_neighbours(queue)
        return admission

    def amend(self, workload: Workload, usage: Usage, pod_sets: tuple[PodSetAdmission, ...]) -> None:
        """Change what an admitted workload holds. It keeps its place among the candidates for preemption."""
        order, admission = workload.victim_order, self.release(workload)
        admission.usage, admission.pod_sets = usage, pod_sets
        self.cache.admit(workload, admission, order)

    def retry_topologies(self) -> None:
        """Nodes, or the foreign pods on them, have changed."""
        self._released.update(dict.fromkeys(self._with_topology))

    def judge(self, workload: Workload) -> Entry:
        """How a waiting workload would fare now, alone, and with a scan from the first flavor."""
        queue = self.cache.queues[workload.cluster_queue]
        return Entry(queue, workload, Assigner(self.cache, queue, workload).assign())

    def last_attempt(self, workload: Workload) -> Entry:
        """One that was passed over as hopeless is made now."""
        queue, last = self.cache.queues[workload.cluster_queue], self._last_attempt.get(workload)
        if last is None or hopeless_heads(self.cache, queue, [queue.pending.equivalents(workload)], ()):
            return self.judge(workload)
        return last

    def attempt_as_head(self, workload: Workload) -> Entry | None:
        """The last of a workload that another has since overtaken in a StrictFIFO queue."""
        return self._last_attempt.get(workload)

    def settle(self, most_admissions: float = math.inf) -> None:
        """Run cycles until they come to rest. A cycle stands still before an admission that is one too many."""
        self._admissions_left = most_admissions
        self._catch_up()
        seen: set[Hashable] = set()
        while self._turns or self._awake or self._released:
            if self._awake and not self._turns:
                self._begin_cycle()
            if not (self._turns or self._leaving):
                seen.clear()
                self._come_to_rest()
                continue
            entries = list(self._turns.values())
            if not self._take_turns():
                self._evict_victims()
                return
            # Heads that stay are tried for ever, so rest is a state of the heaps that comes round again.
            if self._has_moved(entries):
                seen.clear()
            elif entries and (state := self._state(entries)) not in seen:
                seen.add(state)
            else:
                seen.clear()
                if self._leaving:
                    self._evict_victims()
                else:
                    self._come_to_rest()

    def _has_moved(self, entries: Iterable[Entry]) -> bool:
        moves = ("admitted",) if self._leaving else ("admitted", "preempts")
        return any(entry.outcome in moves for entry in entries)

    def _come_to_rest(self) -> None:
        """Kueue takes a second to bring back what was set aside, so freed quota has gone to the heaps first."""
        for root in self._awake if self._with_topology else ():
            self._blocked.pop(root, None)
            if any(queue.has_topology and queue.pending.heap for queue in self.cache.trees[root]):
                self._blocked[root] = None
        self._awake = {}
        self._retry()

    def _catch_up(self) -> None:
        """Retries go on while a cycle stands still."""
        if self._now != self._clock.now:
            self._now = self._clock.now
            self.circles.begin_instant()
            if self._turns:
                self._retry()

    def _retry(self) -> None:
        roots, self._released = self._released, {}
        self._retried.update(roots)
        self._awake |= roots
        for root in roots:
            for queue in self.cache.trees[root]:
                queue.pending.retry()

    def _begin_cycle(self) -> None:
        queues = self._skip_to_a_hopeful_head()
        self._cycle += 1
        self._retried.clear()
        if queues:
            entries = Cycle(self.cache).run([self._nominate(queue) for queue in queues])
            self._turns = {entry.workload: entry for entry in entries}

    def _take_turns(self) -> bool:
        """Carry out what the cycle has decided. Returns whether it got to the end."""
        for entry in list(self._turns.values()):
            if entry.outcome == "admitted":
                if not self._admissions_left:
                    return False
                self._admit(entry)
                continue
            del self._turns[entry.workload]
            if entry.outcome == "preempts" and self._goes_in_a_circle(entry):
                entry.outcome, entry.assignment.scan = "inadmissible", {}
            self._requeue(entry)
            if entry.outcome == "preempts":
                self._preempt(entry)
        return True

    def _skip_to_a_hopeful_head(self) -> list[ClusterQueue]:
        """Pass over the cycles in which every head is sure to fail. Returns the queues whose heads matter next."""
        cache, cycles = self.cache, sys.maxsize
        hopeless: dict[ClusterQueue, int] = {}
        for root in self._awake:
            for queue in cache.trees[root]:
                if heap := queue.pending.heap:
                    heads = heap[:1] if queue.is_strict else heap if len(heap) <= cycles else heap[: cycles + 1]
                    hopeless[queue] = count = hopeless_heads(cache, queue, heads, self._resume)
                    if count < len(heads):
                        cycles = count
        rests = cycles == sys.maxsize
        self._cycle += 2 if rests else cycles
        queues = []
        for queue, count in hopeless.items():
            pending = queue.pending
            if queue.is_strict:
                self._strict_heads[queue] = pending.head
                if not (rests or (count and queue in self._quiet)):
                    queues.append(queue)
            elif count > cycles and queue in self._quiet:
                del pending.heap[: cycles + 1]
            else:
                del pending.heap[:cycles]
                if pending.heap:
                    queues.append(queue)
        return queues

    def _nominate(self, queue: ClusterQueue) -> Entry:
        first = queue.pending.heap[0]
        head = first.workloads[0]
        if assignment := self._plain_fits.assignment(queue, head, first.demand):
            return Entry(queue, head, assignment)
        resume = self._resume.pop(head, None)
        outdated = resume is None or (self._cycle - resume.cycle > 1 and queue.releases > resume.releases)
        scan = None if resume is None or outdated else resume.scan
        return Entry(queue, head, Assigner(self.cache, queue, head, scan).assign())

    def _admit(self, entry: Entry) -> None:
        self._admissions_left -= 1
        assignment = entry.assignment
        self.dequeue(entry.workload)
        entry.workload.timed_out = None
        entry.workload.reorder(sticky=False)
        self.cache.admit(
            entry.workload, Admission(entry.queue.name, assignment.admitted_pod_sets, assignment.usage, self._now)
        )
        self.changed[entry.workload] = None
        self._wake_neighbours(entry.queue)

    def _requeue(self, entry: Entry) -> None:
        queue, workload = entry.queue, entry.workload
        self._last_attempt[workload] = entry
        if entry.outcome == "preempts":
            if not queue.is_strict:
                queue.pending.stick(workload)
        elif entry.assignment.scan:
            self._resume[workload] = _Resume(entry.assignment.scan, self._cycle, queue.releases)
        elif entry.outcome == "inadmissible" and not queue.is_strict and queue.root not in self._retried:
            queue.pending.set_aside(workload)

    def _preempt(self, entry: Entry) -> None:
        """In Kueue, victims hold their quota for some cycles, which ends some circles. Here they do if one looms."""
        for victim in self._new_victims(entry):
            self._leaving[victim] = entry.assignment.victims[victim], entry.workload
            entry.workload.victims_taken += 1
        if not self.circles.is_suspected:
            self._evict_victims()

    def _goes_in_a_circle(self, entry: Entry) -> bool:
        return not self.circles.allows(entry.workload, self._new_victims(entry), self.cache.trees[entry.queue.root])

    def _new_victims(self, entry: Entry) -> list[Workload]:
        return [victim for victim in entry.assignment.victims if victim not in self._leaving]

    def _evict_victims(self) -> None:
        victims, self._leaving = self._leaving, {}
        for victim, (reason, preemptor) in victims.items():
            if victim.admission:
                self.enqueue(victim)
                admission = self.release(victim)
                admission.ended, admission.reason, admission.preemptor = self._now, reason, preemptor
                self.changed[victim] = None

    def _wake_neighbours(self, queue: ClusterQueue) -> None:
        """Trees share no quota, but they do share nodes."""
        if queue.has_topology:
            self._awake.update(self._blocked)

    def _state(self, entries: Iterable[Entry]) -> Hashable:
        heads = frozenset((entry.workload, *entry.assignment.scan.items()) for entry in entries)
        return heads, sum(len(queue.pending.heap) for root in self._awake for queue in self.cache.trees[root])


def _fails_unnoticed(cache: Cache, queue: ClusterQueue) -> bool:
    """Whether a head that fails holds no quota, and keeps no other head out of a round of the tournament."""
    if queue.parent is None and not queue.has_topology:
        return True
    return queue.reclaim == "Any" and not (cache.fair_strategies and len(queue.ancestors) > 1)
