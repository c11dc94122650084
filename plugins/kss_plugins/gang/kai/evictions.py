"""The three actions that evict: who may ask, whom they may take, and which solutions stand."""

import math
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Literal, NamedTuple

from pydantic import Field

from kss.framework import WHOLE_GPU, Handle, PluginArgs, Pod
from kss.objects.quantity import CPU, MEMORY
from kss.objects.times import Duration
from kss_plugins.gang.kai.amounts import Amount, Excess, counted_gpu_milli, plus, within
from kss_plugins.gang.kai.backlog import Backlog, Shape
from kss_plugins.gang.kai.books import OpenTrial
from kss_plugins.gang.kai.jobs import Job, Step
from kss_plugins.gang.kai.ledger import Ledger
from kss_plugins.gang.kai.placer import Counts
from kss_plugins.gang.kai.queues import Queue
from kss_plugins.gang.kai.reclaim import is_fair, may_be_asked, owes, reclaim_refusal
from kss_plugins.gang.kai.room import Room
from kss_plugins.gang.kai.trial import Judge
from kss_plugins.gang.kai.victims import Victim, VictimOrder

Action = Literal["consolidation", "reclaim", "preempt"]


class EvictionArgs(PluginArgs):
    max_consolidation_preemptees: int = Field(default=16, ge=-1)
    default_preempt_min_runtime: Duration = 0
    default_reclaim_min_runtime: Duration = 0
    reclaim_resolve_method: Literal["lca", "queue"] = "lca"
    reclaimer_saturation_multiplier: float = Field(default=1, ge=1, allow_inf_nan=False)


class Plan(NamedTuple):
    """Where to look for a job's victims."""

    victims: Callable[[Container[Pod]], Iterable[Victim]]
    """In their order, but for those already chosen."""
    is_shielded: Callable[[Victim], bool]
    judge: Judge
    reason: str


class Evictions:
    def __init__(self, handle: Handle, ledger: Ledger, backlog: Backlog, args: EvictionArgs) -> None:
        self._handle = handle
        self._ledger = ledger
        self._backlog = backlog
        self._args = args
        self._counts = Counts(handle)
        self._rooms: dict[Hashable, Room] = {}
        self._victims: dict[Job, Victim] = {}
        self.next_deadline = math.inf
        """When the first minimum runtime or preemption delay that has held a job back runs out."""

    def refresh(self) -> None:
        """Forget what was worked out, because the cluster or the time has changed."""
        self._rooms.clear()
        self._backlog.refresh_running()
        if self.next_deadline <= self._handle.clock.now:
            self.next_deadline = math.inf

    def has_hope(self, action: Action, shape: Shape) -> bool:
        """False if no job of this shape qualifies, or could fit even with every possible victim gone."""
        queue, running = shape.queue, self._backlog.running
        if action == "preempt":
            if queue not in running or running[queue].jobs[-1].terms.priority >= shape.priority:
                return False
            if not shape.preemptible and queue.quota_refusal(shape.least):
                return False
            return self._room_without((queue,), shape.priority).may_hold(shape.bulk, shape.constraint)
        if action == "consolidation":
            allowed = bool(self._args.max_consolidation_preemptees and shape.preemptible and running)
            if not (allowed and self._is_free_in_sum(shape)):
                return False
            # A request for memory that moves to a larger GPU costs its queue less.
            charges_vary = self._ledger.sharers and len(self._ledger.device_sizes) > 1
            if not (charges_vary or queue.admits(shape.least, preemptible=True)):
                return False
            if not self._has_gpus_in_service(shape):
                return False
            return self._room_without(tuple(running)).may_hold(shape.bulk, shape.constraint)
        if len(running) == (queue in running) or reclaim_refusal(queue, shape.request, shape.preemptible):
            return False
        givers = self._givers(queue, shape.request)
        if not givers or not (self._is_free_in_sum(shape) or self._any_owes(givers, shape.request)):
            return False
        return self._room_without(tuple(givers)).may_hold(shape.bulk, shape.constraint)

    def qualifies(self, action: Action, job: Job) -> bool:
        """Whether the action considers a job at all."""
        if not (job.queue and job.step):
            return False
        if self._is_within(job.waiting_since, job.terms.preemption_delay):
            return False
        if action == "reclaim":
            return reclaim_refusal(job.queue, job.step.request, job.terms.preemptible) is None
        return action == "preempt" or job.terms.preemptible

    def plan(self, action: Action, job: Job) -> Plan:
        assert job.queue
        assert job.step
        planner = {"consolidation": self._consolidation, "reclaim": self._reclaim, "preempt": self._preemption}[action]
        return planner(job, job.queue, job.step)

    def why_not_reclaim(self, job: Job) -> Excess | str:
        queue, step, running = job.queue, job.step, self._backlog.running
        if not (queue and step) or len(running) == (queue in running):
            return ""
        if self._is_within(job.waiting_since, job.terms.preemption_delay):
            return f"its preemption delay of {job.terms.preemption_delay:g}s has not passed"
        if refusal := reclaim_refusal(queue, step.request, job.terms.preemptible):
            return refusal
        givers = self._givers(queue, step.request)
        if not self._any_owes(givers, step.request):
            return "no other queue is over its share"
        runtimes = self._reclaim_min_runtimes(givers)
        if not any(next(self._unshielded(running[leaf].jobs, runtimes[leaf]), None) for leaf in givers):
            return "the jobs that it could evict have not had their minimum runtime"
        return "what other queues hold over their share would not make room for it"

    def _consolidation(self, job: Job, queue: Queue, step: Step) -> Plan:
        most, running = self._args.max_consolidation_preemptees, self._backlog.running

        def movable(chosen: Container[Pod]) -> Iterator[Victim]:
            others = {leaf: (each for each in reversed(running[leaf].jobs) if each is not job) for leaf in running}
            seen: set[Job] = set()
            for victim in self._in_order(others).victims(chosen):
                seen.add(victim.job)
                if 0 < most < len(seen) - 1:  # KAI takes one job more than its bound.
                    return
                yield victim

        return Plan(
            movable, lambda _: False, lambda _, losses, __: not any(losses), f"moved to make room for {job.gang.key}"
        )

    def _reclaim(self, job: Job, queue: Queue, step: Step) -> Plan:
        givers = self._givers(queue, step.request)
        allocated = {each: each.allocated for leaf in (queue, *givers) for each in leaf.lineage}
        multiplier = self._args.reclaimer_saturation_multiplier

        def judge(part: Step, losses: Iterable[tuple[Queue, Amount]], may_lose_more: bool) -> bool:
            return is_fair(queue, part.request, losses, allocated, None if may_lose_more else multiplier)

        reason = f"reclaimed by {job.gang.key} of queue {queue.name}"
        return self._shielding_plan(self._reclaim_min_runtimes(givers), math.inf, judge, reason)

    def _preemption(self, job: Job, queue: Queue, step: Step) -> Plan:
        runtime = _inherited(queue, "preempt_min_runtime", self._args.default_preempt_min_runtime)
        return self._shielding_plan(
            {queue: runtime}, job.terms.priority, lambda *_: True, f"preempted by {job.gang.key}"
        )

    def _shielding_plan(self, min_runtimes: Mapping[Queue, float], below: float, judge: Judge, reason: str) -> Plan:
        """Until its minimum runtime has passed, a job can only shrink to its minimum."""
        running = self._backlog.running

        def candidates(leaf: Queue) -> Iterator[Job]:
            lower = takewhile(lambda job: job.terms.priority < below, reversed(running[leaf].jobs))
            return self._unshielded(lower, min_runtimes[leaf])

        return Plan(
            lambda chosen: self._in_order({q: candidates(q) for q in min_runtimes if q in running}).victims(chosen),
            lambda victim: victim.is_core and self._is_shielded(victim.job, min_runtimes[victim.queue]),
            judge,
            reason,
        )

    def _in_order(self, jobs: Mapping[Queue, Iterable[Job]]) -> VictimOrder:
        books = self._handle.shared(OpenTrial).books
        if len(self._victims) > len(self._ledger.jobs):
            self._victims.clear()
        promised = books.promised if books else set()
        return VictimOrder(self._handle.cluster, self._ledger.queues.total, jobs, promised, self._victims)

    def _givers(self, queue: Queue, request: Amount) -> dict[Queue, tuple[Queue, Queue]]:
        """The leaf queues that may be asked, each with the ancestors of the two that are siblings."""
        rivals = {leaf: queue.rivals(leaf) for leaf in self._backlog.running if leaf is not queue}
        return {leaf: (ours, theirs) for leaf, (ours, theirs) in rivals.items() if may_be_asked(theirs, ours, request)}

    def _any_owes(self, givers: Mapping[Queue, tuple[Queue, Queue]], request: Amount) -> bool:
        pairs = set(givers.values())
        return any(owes(theirs, theirs.allocated, ours, plus(ours.allocated, request)) for ours, theirs in pairs)

    def _reclaim_min_runtimes(self, givers: Mapping[Queue, tuple[Queue, Queue]]) -> dict[Queue, float]:
        by_ancestor, default = self._args.reclaim_resolve_method == "lca", self._args.default_reclaim_min_runtime
        starts = {leaf: theirs if by_ancestor else leaf for leaf, (_, theirs) in givers.items()}
        return {leaf: _inherited(start, "reclaim_min_runtime", default) for leaf, start in starts.items()}

    def _unshielded(self, jobs: Iterable[Job], min_runtime: float) -> Iterator[Job]:
        return (job for job in jobs if not self._is_shielded(job, min_runtime) or job.is_elastic)

    def _is_shielded(self, job: Job, min_runtime: float) -> bool:
        return self._is_within(job.started, min_runtime)

    def _is_within(self, since: float, period: float) -> bool:
        if is_within := period > 0 and self._handle.clock.now < since + period:
            self.next_deadline = min(self.next_deadline, since + period)
        return is_within

    def _is_free_in_sum(self, shape: Shape) -> bool:
        """Only then can moving pods be enough."""
        cluster = self._handle.cluster
        if shape.gpu_milli > cluster.free_gpu_milli:
            return False
        free = (int(cluster.table.free[resource].clip(0).sum()) for resource in (CPU, MEMORY))
        return within(shape.least, (math.inf, *free))

    def _has_gpus_in_service(self, shape: Shape) -> bool:
        """KAI's test before consolidation, by its own count."""
        cluster, books = self._handle.cluster, self._handle.shared(OpenTrial).books
        free = books.free_gpu_milli() if books else counted_gpu_milli(cluster)
        free[[cluster.node(name).row for name in self._ledger.out_of_service]] = 0
        if shape.gpu_mib or (books and books.has_shares):
            mib = sum(int(free[node.row]) * node.gpu.memory_mib for node in cluster.batch(free.nonzero()[0]))
            if mib < shape.gpu_mib * WHOLE_GPU:
                return False
        return bool(free.sum() >= (0 if shape.gpu_mib else shape.gpu_milli))

    def _room_without(self, leaves: tuple[Queue, ...], below: float = math.inf) -> Room:
        """With all their preemptible jobs below a priority gone."""
        if (key := (leaves, below)) not in self._rooms:
            free = self._counts.room.free.copy()
            for leaf in leaves:
                for priority, by_row in self._ledger.evictable[leaf].items():
                    if priority < below:
                        free += by_row
            self._rooms[key] = Room(self._handle, free)
        return self._rooms[key]


def _inherited(queue: Queue, field: str, default: float) -> float:
    values = (getattr(ancestor.spec, field) for ancestor in queue.lineage)
    return next((value for value in values if value is not None), default)
