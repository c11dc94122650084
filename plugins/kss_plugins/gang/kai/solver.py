"""Finds victims whose eviction lets a job in."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from kss.framework import Attempt, Handle, Pod
from kss_plugins.gang.kai.amounts import NOTHING, Amount, held, total
from kss_plugins.gang.kai.jobs import Job
from kss_plugins.gang.kai.order import JobOrder
from kss_plugins.gang.kai.placer import Placer
from kss_plugins.gang.kai.queues import Queue, QueueTree
from kss_plugins.gang.kai.victims import Victim

Judge: TypeAlias = Callable[[Sequence[tuple[Queue, Amount]]], bool]
"""Accepts or refuses a solution by what each victim that is not placed again costs its queue."""

_MOST_SOLUTIONS_JUDGED = 16


class Solver:
    """Takes victims in order until the job fits, then spares all that are not in its way."""

    def __init__(self, handle: Handle, tree: QueueTree, job: Job, reason: str, judge: Judge) -> None:
        assert job.step is not None
        assert job.queue is not None
        self._cluster = handle.cluster
        self._placer = Placer(handle)
        self._tree = tree
        self._job = job
        self._queue = job.queue
        self._pods = [pod for pods in job.step.pods.values() for pod in pods]
        self._over_limit = not job.queue.admits(job.step.least, preemptible=True)
        self._reason = reason
        self._judge = judge

    def solve(self, attempt: Attempt, victims: Iterable[Victim]) -> list[Victim] | None:
        """Leave a solution in the attempt, for the caller to commit, and return its victims."""
        start = attempt.checkpoint()
        free = self._cluster.table.free_gpu_milli.copy()
        taken: list[Victim] = []
        lifted: set[Victim] = set()
        kept_jobs: set[Job] = set()
        judged = 0
        for newest in victims:
            if newest.job in kept_jobs:
                continue
            taken.append(newest)
            np.add.at(free, newest.rows, newest.gpu_milli)
            # Counting GPUs rules out most sets of victims, at a fraction of the cost of evicting them.
            useful = self._placer.roomy_rows(self._job, free)
            if useful is None:
                continue
            lifting = [v for v in taken if v not in lifted and (self._over_limit or useful[v.rows].any())]
            if not lifting:
                continue
            self._evict(attempt, lifting)
            lifted.update(lifting)
            if obstacle := self._placer.place(self._job, attempt):
                if obstacle.final:
                    break
                continue
            chosen = self._in_the_way(attempt, taken, lifted)
            attempt.rollback(start)
            if chosen and self._play_out(attempt, chosen):
                return chosen
            attempt.rollback(start)
            lifted.clear()
            if (judged := judged + 1) == _MOST_SOLUTIONS_JUDGED:
                break
            # Without the last of these victims, the next solution is a different one.
            spared = chosen[-1] if chosen else newest
            taken.remove(spared)
            kept_jobs.add(spared.job)
            np.subtract.at(free, spared.rows, spared.gpu_milli)
        attempt.rollback(start)
        return None

    def _evict(self, attempt: Attempt, victims: Iterable[Victim]) -> None:
        for victim in victims:
            for placement in victim.placements:
                attempt.evict(placement.pod, self._reason, self._pods[0])

    def _in_the_way(self, attempt: Attempt, taken: Sequence[Victim], lifted: set[Victim]) -> list[Victim]:
        """With the job placed, put back what still fits, the most deserving first, and return the rest."""
        used = {placement.node for placement in self._job.placements()}
        doomed: set[Victim] = set()
        doomed_jobs: set[Job] = set()
        for victim in reversed(taken):
            near = victim in lifted and (self._over_limit or any(p.node in used for p in victim.placements))
            if victim.job in doomed_jobs or (near and not self._put_back(attempt, victim)):
                doomed.add(victim)
                if victim.is_core:
                    doomed_jobs.add(victim.job)
        return [victim for victim in taken if victim in doomed]

    def _put_back(self, attempt: Attempt, victim: Victim) -> bool:
        start = attempt.checkpoint()
        homes = ((placed.pod, victim.rows[index : index + 1]) for index, placed in enumerate(victim.placements))
        fits = all(attempt.place(pod, row) for pod, row in homes)
        if fits and self._queue.admits(NOTHING, preemptible=True):
            return True
        attempt.rollback(start)
        return False

    def _play_out(self, attempt: Attempt, victims: Sequence[Victim]) -> bool:
        """Evict for good, then give the job and its victims their turns in the usual order."""
        self._evict(attempt, victims)
        evicted: dict[Job, list[Pod]] = {}
        for victim in victims:
            evicted.setdefault(victim.job, []).extend(placed.pod for placed in victim.placements)
        order = JobOrder(self._tree, [self._job, *evicted])
        placement_of = self._cluster.placement_of
        for job in order:
            obstacle = self._placer.place(job, attempt)
            if job is self._job:
                if obstacle:
                    return False
            elif not obstacle and not all(map(placement_of, evicted[job])):
                order.add(job)
        gone = [(v.queue, [placed for placed in v.placements if not placement_of(placed.pod)]) for v in victims]
        return self._judge([(queue, total(map(held, lost))) for queue, lost in gone if lost])
