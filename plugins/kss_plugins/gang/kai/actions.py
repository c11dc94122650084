"""The actions of a cycle. Each gives the waiting jobs their turns."""

from collections import Counter
from collections.abc import Hashable
from itertools import islice

from kss.framework import Handle
from kss_plugins.gang.kai.backlog import Backlog, Line, Shape, contenders
from kss_plugins.gang.kai.budget import Budget
from kss_plugins.gang.kai.evictions import Action, Evictions, Plan
from kss_plugins.gang.kai.failures import FailedSearches
from kss_plugins.gang.kai.history import History
from kss_plugins.gang.kai.jobs import Job, Obstacle
from kss_plugins.gang.kai.ledger import Ledger
from kss_plugins.gang.kai.order import JobOrder, Turn
from kss_plugins.gang.kai.placer import Counts
from kss_plugins.gang.kai.session import Session
from kss_plugins.gang.kai.solver import Solver
from kss_plugins.gang.kai.trial import Solution, Trial

_CUT_SHORT = (
    "The search for victims was cut short for the gangs of these pods, as time limits cut KAI's own, so KAI might "
    "evict others. KaiScheduler's searchBudget: -1 lifts the bound."
)
_SEARCHES_IN_A_LINE = 8
"""Once this many jobs of one shape have failed or been ruled out in an action, the rest wait for the next cycle."""


class Actions:
    def __init__(self, handle: Handle, ledger: Ledger, backlog: Backlog, evictions: Evictions, budget: Budget) -> None:
        self._handle = handle
        self._ledger = ledger
        self._backlog = backlog
        self._evictions = evictions
        self._budget = budget
        self._counts = Counts(handle)
        self._history = History(handle)
        self._failed = FailedSearches()
        self._gave_up: dict[Shape, int] = {}
        """The cluster's free GPU milli when a search for moves last ran out of budget. The next waits for more."""

    def allocate(self, session: Session) -> None:
        self._backlog.refresh()
        lines = self._backlog.lines.values()
        hopeful = dict.fromkeys(line for line in lines if self._counts.may_fit(line.shape))
        if not hopeful:
            return
        leaves = {line.shape.queue for line in hopeful}
        order = JobOrder(self._ledger.queues.total, contenders(lines, leaves) or hopeful)
        failed: dict[Line, dict[Hashable, Obstacle]] = {}
        untouched = True
        for _, job, step, line, _ in order:
            if line and not (line in hopeful and (untouched or self._counts.may_fit(line.shape))):
                order.skip_line()
                continue
            known = failed[line].get(self._backlog.equivalence_class(job)) if line in failed else None
            job.obstacle = obstacle = known or session.allocate(job, step)
            if obstacle is None:
                untouched = False
                failed.clear()
                order.changed()
                if job.step:
                    order.push(Turn(job.order(), job, job.step))
            elif line and len(line.jobs) > 1:
                classes = self._backlog.classes_in(line)
                failed.setdefault(line, {})[self._backlog.equivalence_class(job)] = obstacle
                if len(failed[line]) >= classes:
                    order.skip_line()

    def make_room(self, action: Action, session: Session) -> None:
        self._backlog.refresh()
        self._evictions.refresh()
        lines = self._backlog.lines.values()
        hopes = {line: self._has_hope(action, line.shape) for line in lines}
        if not any(hopes.values()):
            return
        order = JobOrder(self._ledger.queues.total, lines)
        failed, turns = self._failed, Counter[Line]()
        failed.start_action(by_queue=action != "consolidation")
        for _, job, _, line, _ in order:
            assert line
            if line not in hopes:
                hopes[line] = self._has_hope(action, line.shape)
            if not self._evictions.qualifies(action, job):
                if not hopes[line]:
                    order.skip_line()
                continue
            if not failed.rule_out(job):
                if hopes[line] and self._evict_for(job, line.shape, action, session):
                    self._evictions.refresh()
                    order.changed(other_queues_too=True)
                    hopes.clear()
                    continue
                failed.add(job)
            turns[line] += 1
            if not hopes[line] or turns[line] >= _SEARCHES_IN_A_LINE:
                order.skip_line()

    def search(self, job: Job, plan: Plan, session: Session) -> tuple[Solution | None, bool]:
        """The solution, which is left in the session's trial; and whether the search ran out of budget."""
        trial = Trial(self._handle, *session.trial(), self._backlog, self._ledger.queues.total, job, plan.judge)
        solver = Solver(trial, plan.victims, plan.is_shielded, self._budget)
        solution = solver.solve()
        if solver.was_cut_short:
            self._handle.notes.add(_CUT_SHORT, *islice(job.pods(), 1))
        return solution, solver.gave_up

    def _has_hope(self, action: Action, shape: Shape) -> bool:
        if action == "consolidation" and self._handle.cluster.free_gpu_milli <= self._gave_up.get(shape, -1):
            return False
        return self._evictions.has_hope(action, shape)

    def _evict_for(self, job: Job, shape: Shape, action: Action, session: Session) -> bool:
        assert job.step
        if job.obstacle and job.obstacle.final:
            return False
        attempt, placed_before, first_pod = session.trial()[0], job.placed, job.step.everyone()[0]
        start, plan = attempt.checkpoint(), self._evictions.plan(action, job)
        solution, gave_up = self.search(job, plan, session)
        if solution and self._history.admits(job, placed_before, solution):
            session.accept(solution, plan.reason, first_pod)
            return True
        attempt.rollback(start)
        if gave_up and action == "consolidation":
            self._gave_up = {each: milli for each, milli in self._gave_up.items() if each in self._backlog.lines}
            self._gave_up[shape] = self._handle.cluster.free_gpu_milli
        return False
