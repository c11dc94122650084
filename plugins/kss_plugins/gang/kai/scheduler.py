"""KAI's cycle: fair shares, then allocate, consolidation, reclaim, preempt and stale-gang eviction."""

import math
from collections.abc import Collection, Hashable, Mapping
from typing import Any, Literal

from pydantic import Field

from kss.framework import GroupPlugin, Observer, Placement, Pod
from kss.framework.internal import Timer
from kss_plugins.gang.kai.actions import Actions
from kss_plugins.gang.kai.backlog import Backlog, shape_of
from kss_plugins.gang.kai.budget import Budget
from kss_plugins.gang.kai.evictions import Action, EvictionArgs, Evictions
from kss_plugins.gang.kai.jobs import Job, Obstacle
from kss_plugins.gang.kai.ledger import Ledger
from kss_plugins.gang.kai.members import Members
from kss_plugins.gang.kai.mig_nodes import MigNodeFilter
from kss_plugins.gang.kai.past_usage import PastUsage, UsageHistory
from kss_plugins.gang.kai.placer import Placer
from kss_plugins.gang.kai.reasons import Waiting, reason_for, why_not_ready
from kss_plugins.gang.kai.session import PROMISED, Session
from kss_plugins.gang.kai.usage import Usage, note_oversubscription

_STUCK_SECONDS = 120
"""KAI stops counting on the room of a pod that has been terminating for this long."""
_EVICTING: tuple[Action, ...] = ("consolidation", "reclaim", "preempt")


class KaiScheduler(GroupPlugin, MigNodeFilter, Observer):
    """Schedule gangs from a tree of queues by fair share, as KAI Scheduler does."""

    class Args(EvictionArgs):
        actions: tuple[Literal["allocate", "stalegangeviction"] | Action, ...] = (
            "allocate",
            *_EVICTING,
            "stalegangeviction",
        )
        staleness_grace_period_seconds: float = Field(default=60, allow_inf_nan=False)
        search_budget: int = Field(default=2000, ge=-1, le=10**9)
        usage_history: UsageHistory | None = None

    args: Args
    tie_break = "name"

    def setup(self) -> None:
        self._ledger = Ledger(self.handle)
        self._members = Members(self.handle, self._ledger)
        self._backlog = Backlog(self.handle, self._ledger)
        self._evictions = Evictions(self.handle, self._ledger, self._backlog, self.args)
        self._budget = Budget(self.args.search_budget)
        self._actions = Actions(self.handle, self._ledger, self._backlog, self._evictions, self._budget)
        self._usage = Usage()
        self._past_usage = self.args.usage_history and PastUsage(self.args.usage_history)
        self._promised: Collection[Job] = ()
        self._stale_at: dict[Job, float] = {}
        self._alarm: Timer | None = None
        self._at_rest: object = None
        """The moment when a cycle last ended without an eviction. Until it changes, no search would find one."""
        note_oversubscription(self._ledger.queues, self.handle)
        self.handle.observe(self)

    def claim(self, pod: Pod) -> bool:
        self._members.claim(pod)
        return True

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        if (job := self._ledger.job_of(placement.pod)) and job.queue:
            self._usage.evictions.update(queue.name for queue in job.queue.lineage)
            if by:
                job.waiting_since = self.handle.clock.now

    def pass_finished(self) -> None:
        self._at_rest = None
        if self.handle.timed:
            self._sample_usage()
        else:
            self._give_reasons(afresh=True)  # Later jobs may have changed what is in the way of earlier ones.

    def schedule_groups(self) -> None:
        self._prepare()
        self._budget.new_cycle()
        with self._session() as session:
            for action in self.args.actions:
                if action == "allocate":
                    self._actions.allocate(session)
                elif action != "stalegangeviction" and self._moment() != self._at_rest:
                    self._actions.make_room(action, session)
            session.commit()
        self._promised = session.promised_jobs
        # A request for memory counts otherwise once it has a GPU, which changes the next cycle's fair shares.
        self._at_rest = None if session.has_evicted or self._ledger.queues.stale else self._moment()
        if not session.has_evicted:  # Or else another cycle follows at once.
            if "stalegangeviction" in self.args.actions:
                self._evict_stale_gangs()
            self._give_reasons()
            self._set_alarm()

    def explain(self, pod: Pod) -> str | None:
        self._prepare()
        if (job := self._ledger.job_of(pod)) is None:
            return self._members.why_in_no_job(pod)
        self._find_obstacle(job, {})
        if job.obstacle is None:
            return None
        if job.step and job.queue and job.obstacle is not PROMISED:
            for action in filter(self.args.actions.__contains__, _EVICTING):
                if victims := self._victims_for(job, action):
                    job.refusal = ""
                    return f"{Waiting(job)} The {action} action would let it in, by evicting from {victims}."
        return str(Waiting(job))

    def report(self) -> Mapping[str, Any]:
        self._sample_usage()
        return {"queues": self._usage.table(self.handle.timed)}

    def _sample_usage(self) -> None:
        self._ledger.share_out()
        self._usage.sample(self.handle.clock.now, self._ledger.queues)
        if self._past_usage:
            self._past_usage.record(self.handle.clock.now, self._ledger.queues)

    def _prepare(self) -> None:
        self._members.date_new_jobs()
        if self._past_usage:
            self._past_usage.fetch(self.handle.clock.now, self._ledger.queues)
        self._ledger.share_out()
        self._backlog.refresh()

    def _moment(self) -> object:
        return self.handle.cluster.table.version, self._ledger.memberships

    def _session(self) -> Session:
        oldest = self.handle.clock.now - _STUCK_SECONDS if self.handle.timed else -math.inf
        return Session(
            self.handle, self._ledger, [pod for pod, since in self._ledger.terminating.items() if since > oldest]
        )

    def _victims_for(self, job: Job, action: Action) -> str:
        assert job.step
        with self._session() as session:
            self._evictions.refresh()
            if not (
                self._evictions.qualifies(action, job) and self._evictions.has_hope(action, shape_of(job, job.step))
            ):
                return ""
            solution, _ = self._actions.search(job, self._evictions.plan(action, job), session)
        return ", ".join(dict.fromkeys(victim.job.gang.key for victim in solution.victims)) if solution else ""

    def _grace_period(self, job: Job) -> float:
        own = job.terms.staleness_grace_period
        return self.args.staleness_grace_period_seconds if own is None else own

    def _evict_stale_gangs(self) -> None:
        now, suspects = self.handle.clock.now, [*self._stale_at, *self._members.touched]
        broken = (job for job in suspects if job.is_broken and job not in self._promised)
        broken = (job for job in broken if self._grace_period(job) >= 0)
        self._stale_at = {job: self._stale_at.get(job, now + self._grace_period(job)) for job in broken}
        for job in [job for job, deadline in self._stale_at.items() if deadline <= now]:
            del self._stale_at[job]
            with self.handle.attempt() as attempt:
                pods = [placement.pod for placement in job.placements()]
                attempt.evict_all(pods, f"gang {job.gang.name} was below its minimum for {self._grace_period(job):g}s")
                attempt.commit()

    def _give_reasons(self, afresh: bool = False) -> None:
        """A line that a count has ruled out gets no attempt, so the obstacle of a new job in it is found here."""
        self._backlog.refresh()
        known: dict[Hashable, Obstacle | None] = {}
        touched = dict(self._members.touched)
        self._members.touched.clear()
        for job in [job for job in (self._backlog.waiting if afresh else touched) if job.placed < job.size]:
            self._find_obstacle(job, known)
            tells_all = afresh or job.size == 1
            reason = reason_for(job) if tells_all else Waiting(job)
            for pod in job.pending() if tells_all else touched[job]:
                if self._ledger.job_of(pod) is job and self.handle.cluster.placement_of(pod) is None:
                    self.handle.keep_pending(pod, reason)

    def _find_obstacle(self, job: Job, known: dict[Hashable, Obstacle | None]) -> None:
        if not (job.step and job.queue):
            job.obstacle = why_not_ready(job, self._ledger.queues)
        elif job in self._promised:
            job.obstacle = PROMISED
        else:
            if (equivalence_class := self._backlog.equivalence_class(job) if job.size == 1 else job) not in known:
                with self.handle.attempt() as attempt:
                    known[equivalence_class] = Placer(self.handle, attempt, job, job.step).place()
            job.obstacle = known[equivalence_class]
            job.refusal = self._evictions.why_not_reclaim(job) if "reclaim" in self.args.actions else ""

    def _set_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        # A run without durations asks what happens now, and not once minimum runtimes have passed.
        stuck = (since + _STUCK_SECONDS for since in self._ledger.terminating.values())
        later = [self._evictions.next_deadline, *stuck] if self.handle.timed else []
        if self.handle.timed and self._past_usage and self._backlog.lines and self._backlog.running:
            later.append(self._past_usage.next_fetch)
        upcoming = [time for time in (*later, *self._stale_at.values()) if self.handle.clock.now < time < math.inf]
        self._alarm = self.handle.clock.at(min(upcoming), self.handle.request_pass) if upcoming else None
