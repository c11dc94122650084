"""The three actions that evict: who may ask, whom they may take, and which solutions stand."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Literal, NamedTuple

from pydantic import Field

from kss.framework import Attempt, Duration, Handle, PluginArgs
from kss_plugins.gang.kai.amounts import GPU, plus
from kss_plugins.gang.kai.history import History
from kss_plugins.gang.kai.jobs import Job, Step
from kss_plugins.gang.kai.ledger import Ledger
from kss_plugins.gang.kai.queues import Queue
from kss_plugins.gang.kai.reclaim import is_fair, owes, reclaim_refusal
from kss_plugins.gang.kai.solver import Judge, Solver
from kss_plugins.gang.kai.victims import Pool, Victim, VictimOrder, victims_in

Action = Literal["consolidation", "reclaim", "preempt"]


class EvictionArgs(PluginArgs):
    max_consolidation_preemptees: int = Field(default=16, ge=-1)
    default_preempt_min_runtime: Duration = 0
    default_reclaim_min_runtime: Duration = 0
    reclaim_resolve_method: Literal["lca", "queue"] = "lca"
    reclaimer_saturation_multiplier: float = Field(default=1, ge=1, allow_inf_nan=False)


class Plan(NamedTuple):
    """Where to look for a job's victims."""

    pool: Pool
    judge: Judge
    reason: str


class Evictions:
    def __init__(self, handle: Handle, ledger: Ledger, args: EvictionArgs) -> None:
        self._handle = handle
        self._ledger = ledger
        self._args = args
        self._pools: dict[Hashable, Pool] = {}
        self._running: dict[Queue, list[Job]] | None = None
        self.history = History(handle)
        self._instant = -math.inf
        self.next_unshielding = math.inf
        """When the first minimum runtime that has kept a victim from a job runs out."""

    def refresh(self) -> None:
        """Forget what was worked out, because the cluster or the time has changed."""
        self._pools.clear()
        self._running = None
        if self._instant != self._handle.clock.now:
            self._instant, self.next_unshielding = self._handle.clock.now, math.inf
            self.history.new_instant()

    def plan(self, action: Action, job: Job) -> Plan | None:
        """None if the job does not qualify, or could not fit even with every possible victim gone."""
        if not (job.step and job.queue):
            return None
        planner = {"consolidation": self._consolidation, "reclaim": self._reclaim, "preempt": self._preemption}[action]
        plan = planner(job, job.queue, job.step)
        if plan and plan.pool.victims and plan.pool.room.may_hold(job):
            return plan
        return None

    def solve(self, job: Job, plan: Plan, attempt: Attempt) -> list[Victim] | None:
        barred = {victim for victim in plan.pool.victims if self.history.forbids(job, victim)}
        keep_cores = {victim.job for victim in barred}
        victims = (v for v in plan.pool.victims if v not in barred and not (v.is_core and v.job in keep_cores))
        solver = Solver(self._handle, self._ledger.queues, job, plan.reason, plan.judge)
        chosen = solver.solve(attempt, VictimOrder(self._ledger.queues, victims))
        if solver.patience <= 0 and plan.judge is _nothing_lost:
            job.gave_up_at = self._handle.cluster.free_gpu_milli
        return chosen

    def _consolidation(self, job: Job, queue: Queue, step: Step) -> Plan | None:
        most, idle = self._args.max_consolidation_preemptees, self._handle.cluster.free_gpu_milli
        if not most or not job.gang.preemptible or idle < step.least[GPU] or idle <= job.gave_up_at:
            return None
        if not queue.admits(step.least, preemptible=True):
            return None

        def movable() -> Iterable[Victim]:
            others = [other for jobs in self._preemptible().values() for other in jobs if other is not job]
            in_order = _distinct(victim.job for victim in VictimOrder(self._ledger.queues, self._pieces(others)))
            return self._pieces(islice(in_order, most if most > 0 else None))

        pool = self._pool(("consolidation", job if job.placed else None), movable)
        return Plan(pool, _nothing_lost, f"moved to make room for {job.gang.key}")

    def _reclaim(self, job: Job, queue: Queue, step: Step) -> Plan | None:
        running = self._preemptible()
        if len(running) == (queue in running):
            job.refusal = ""
            return None
        if refusal := reclaim_refusal(queue, step.request, job.gang.preemptible):
            job.refusal = refusal
            return None
        # A victim that finds another place costs its queue nothing. For other jobs, consolidation has tried that.
        may_move = not job.gang.preemptible and step.least[GPU] <= self._handle.cluster.free_gpu_milli
        min_runtimes, owed = {}, False
        for other in running:
            if other is not queue:
                ours, theirs = queue.rivals(other)
                is_over = owes(theirs, theirs.allocated, ours, plus(ours.allocated, step.request))
                owed |= is_over
                if is_over or may_move:
                    min_runtimes[other] = self._reclaim_min_runtime(other, theirs)
        unshielded = (self._unshielded(running[other], runtime) for other, runtime in min_runtimes.items())
        pool = self._pool(("reclaim", *min_runtimes.items()), lambda: chain.from_iterable(unshielded))
        if not owed:
            job.refusal = "no other queue is over its share"
        elif not pool.victims:
            job.refusal = "the jobs that it could evict have not had their minimum runtime"
        else:
            job.refusal = "what other queues hold over their share would not make room for it"
        allocated = {other: other.allocated for other in self._ledger.queues}
        multiplier = self._args.reclaimer_saturation_multiplier
        return Plan(
            pool,
            lambda losses: is_fair(queue, step.request, losses, allocated, multiplier),
            f"reclaimed by {job.gang.key} of queue {queue.name}",
        )

    def _preemption(self, job: Job, queue: Queue, step: Step) -> Plan | None:
        if not job.gang.preemptible and queue.quota_refusal(step.least):
            return None
        runtime = _inherited(queue, "preempt_min_runtime", self._args.default_preempt_min_runtime)
        lower = (other for other in self._preemptible().get(queue, ()) if other.gang.priority < job.gang.priority)
        pool = self._pool(("preempt", queue, job.gang.priority), lambda: self._unshielded(lower, runtime))
        return Plan(pool, lambda losses: True, f"preempted by {job.gang.key}")

    def _reclaim_min_runtime(self, leaf: Queue, rival: Queue) -> float:
        start = rival if self._args.reclaim_resolve_method == "lca" else leaf
        return _inherited(start, "reclaim_min_runtime", self._args.default_reclaim_min_runtime)

    def _unshielded(self, jobs: Iterable[Job], min_runtime: float) -> Iterator[Victim]:
        """Until its minimum runtime has passed, a job can only shrink to its minimum."""
        for victim in self._pieces(jobs):
            shielded_until = victim.job.started + min_runtime
            if min_runtime and victim.is_core and self._handle.clock.now < shielded_until:
                self.next_unshielding = min(self.next_unshielding, shielded_until)
            else:
                yield victim

    def _pieces(self, jobs: Iterable[Job]) -> Iterator[Victim]:
        return (victim for job in jobs for victim in victims_in(job, self._handle.cluster))

    def _pool(self, key: Hashable, victims: Callable[[], Iterable[Victim]]) -> Pool:
        if key not in self._pools:
            self._pools[key] = Pool(self._handle, list(victims()))
        return self._pools[key]

    def _preemptible(self) -> dict[Queue, list[Job]]:
        if self._running is None:
            self._running = {}
            for job in self._ledger.jobs.values():
                if job.placed and job.queue and job.gang.preemptible:
                    self._running.setdefault(job.queue, []).append(job)
        return self._running


def _nothing_lost(losses: Sequence[object]) -> bool:
    return not losses


def _inherited(queue: Queue, field: str, default: float) -> float:
    values = (getattr(ancestor.spec, field) for ancestor in queue.lineage)
    return next((value for value in values if value is not None), default)


def _distinct(jobs: Iterable[Job]) -> Iterator[Job]:
    seen: set[Job] = set()
    for job in jobs:
        if job not in seen:
            seen.add(job)
            yield job
