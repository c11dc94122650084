"""Plays one scenario out: evict the victims, then give the job and them their turns, in the usual order."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from kss.framework import Attempt, Handle, Ints, Mask, Placement, Pod
from kss_plugins.gang.kai.amounts import Amount, held, minus, total
from kss_plugins.gang.kai.backlog import Backlog, contenders
from kss_plugins.gang.kai.books import Books
from kss_plugins.gang.kai.jobs import Job, Step
from kss_plugins.gang.kai.mig_nodes import need_of
from kss_plugins.gang.kai.order import JobOrder, Turn
from kss_plugins.gang.kai.placer import Counts, Placer
from kss_plugins.gang.kai.queues import Queue
from kss_plugins.gang.kai.room import Room
from kss_plugins.gang.kai.victims import Victim

Judge: TypeAlias = Callable[[Step, Iterable[tuple[Queue, Amount]], bool], bool]
"""Accepts or refuses a solution by what the victims that are not placed again cost their queues.

The last argument says that the job's own department may yet lose more, which would speak for the solution.
"""


class Solution(NamedTuple):
    victims: list[Victim]
    """Those of the scenario that do not stay as they were."""
    evicted: list[Placement]
    """The pods of theirs that are lost or moved."""
    recorded: list[Victim]
    """What the search keeps for a larger part of the job: the victims, and those that stay where they are promised."""


@dataclass(slots=True)
class Trial:
    handle: Handle
    attempt: Attempt
    books: Books
    backlog: Backlog
    total: Amount
    job: Job
    judge: Judge
    _in_play: Mask | None = field(init=False)

    def __post_init__(self) -> None:
        """For a job that is all GPU pods, KAI leaves out the nodes that have neither GPU room nor a victim."""
        has_cpu_pods = any(need_of(leaf.pods[0]) == "cpu" for leaf in self.job.leaves.values() if leaf.pods)
        self._in_play = None if has_cpu_pods else self.books.rows_with_gpu_room()

    def counts_hold(self, victims: Sequence[Victim]) -> bool:
        """Whether what a count rules out is sure to fail. A victim that has been moved may get room that is taken."""
        return all(self.books.moved.isdisjoint(victim.pods) for victim in victims)

    def is_hopeless(self, step: Step, victims: Sequence[Victim], room: Room) -> bool:
        """By a count of GPUs, with the victims gone: the job does not fit, or victims that may not be lost do not."""
        if not self.counts_hold(victims):
            return False
        if not room.may_hold(step.bulk, self.job.gang.root.constraint):
            return True
        slack = int(room.free.sum()) - step.gpu_milli
        lost = {victim.job: victim for victim in _whole(victims) if victim.gpu_milli.sum() > slack}
        if not self._may_lose(step, lost.values(), victims):
            return True
        must_return = [victim for victim in _whole(victims) if not self._may_lose(step, [victim], victims)]
        pods = chain(step.everyone(), *(victim.pods for victim in must_return))
        return bool(must_return) and not room.may_hold_all(pods)

    def _may_lose(self, step: Step, lost: Iterable[Victim], victims: Sequence[Victim]) -> bool:
        """False if no solution that loses at least these would be accepted."""
        kin = any(self.job.queue and victim.queue.lineage[-1] in self.job.queue.lineage for victim in victims)
        return self.judge(step, [(victim.queue, victim.amount) for victim in lost], kin)

    def play(self, step: Step, victims: Sequence[Victim]) -> Solution | None:
        """A solution is left in the attempt, and anything else is undone."""
        start, named = self.attempt.checkpoint(), [placed for victim in victims for placed in victim.placements]
        times = Counter(chain.from_iterable(victim.pods for victim in victims))
        self.books.evict(named)
        self.attempt.evict_all(times, "")
        if len(times) < len(named):
            self._evict_again(victims)
        if self._take_turns(step, victims) and self.judge(step, self._losses(victims), False):
            # A pod that returns to its place undoes only one eviction.
            gone = {placed.pod: placed for placed in named if times[placed.pod] > 1 or not self.books.stays(placed.pod)}
            losers, recorded = (
                [victim for victim in victims if not pods.isdisjoint(victim.pods)]
                for pods in (gone.keys(), gone.keys() | self.books.promised.intersection(times))
            )
            return Solution(losers, list(gone.values()), recorded)
        self.attempt.rollback(start)
        return None

    def _evict_again(self, victims: Sequence[Victim]) -> None:
        """For a pod's second eviction, KAI refunds its queues again, and takes its job to have one pod fewer."""
        seen: set[Pod] = set()
        on_rollback = self.handle.cluster.on_rollback
        for victim, placed in ((each, placed) for each in victims for placed in each.placements):
            if placed.pod in seen:
                for queue in victim.queue.lineage:
                    on_rollback(partial(setattr, queue, "allocated", queue.allocated))
                    queue.allocated = minus(queue.allocated, held(placed))
                on_rollback(partial(setattr, victim.job, "overlooked", victim.job.overlooked))
                victim.job.overlooked += victim.job.placed > 0
            seen.add(placed.pod)

    def _take_turns(self, step: Step, victims: Sequence[Victim]) -> bool:
        """False once the scenario is sure to fail. Other waiting jobs only hold their queues back."""
        turns = {job: Turn(job.order(), job, job.step) for job in dict.fromkeys(v.job for v in victims) if job.step}
        turns[self.job] = Turn(self.job.order(), self.job, step)
        leaves = {job.queue for job in turns if job.queue}
        order = JobOrder(self.total, contenders(self.backlog.front(), leaves), turns.values())
        counts, rows = Counts(self.handle), self.rows_in_play(victims)
        by_count, lost = self.counts_hold(victims), list[Victim]()
        for _, job, its_step, line, _ in order:
            if line:
                order.skip_line()
                continue
            may_fit = not by_count or counts.room.may_hold(its_step.bulk, job.gang.root.constraint)
            if may_fit and Placer(self.handle, self.attempt, job, its_step, self.books).place(rows) is None:
                order.changed()
            elif job is self.job:
                return False
            elif by_count and not (job.placed or self.books.has_shares):
                lost += [victim for victim in _whole(victims) if victim.job is job][:1]
                if not self._may_lose(step, lost, victims):
                    return False
            del turns[job]
            if not turns:
                break
            if by_count and self.job in turns and not counts.room.may_hold(step.bulk, self.job.gang.root.constraint):
                return False  # Victims have taken the room back, and no later turn frees any.
        return True

    def rows_in_play(self, victims: Sequence[Victim]) -> Ints | None:
        if self._in_play is None:
            return None
        in_play = self._in_play.copy()
        for victim in victims:
            in_play[victim.rows] = True
        return np.flatnonzero(in_play)

    def _losses(self, victims: Sequence[Victim]) -> Iterable[tuple[Queue, Amount]]:
        """As KAI adds them up: a minimum's worth of each leaf's victims is one loss, and each further pod another."""
        by_job: dict[Job, list[Placement]] = {}
        for victim in victims:
            by_job.setdefault(victim.job, []).extend(victim.placements)
        placement_of = self.handle.cluster.placement_of
        for job, placements in by_job.items():
            assert job.queue
            if job.placed == job.size:
                continue
            core, extras = [], []
            for leaf in job.leaves.values():
                members = set(leaf.pods)
                own = [placed for placed in placements if placed.pod in members]
                core += own[: leaf.minimum]
                extras += [[placed] for placed in own[leaf.minimum :]]
            for together in (*extras, core):
                if lost := [held(placed) for placed in together if not placement_of(placed.pod)]:
                    yield job.queue, total(lost)


def _whole(victims: Iterable[Victim]) -> Iterable[Victim]:
    """Those that are either placed again or lost, and never in part."""
    return (victim for victim in victims if len(victim.pods) == 1 or not victim.job.is_elastic)
