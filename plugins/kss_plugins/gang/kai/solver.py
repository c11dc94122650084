"""Finds victims whose eviction lets a job in."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import TypeAlias

import numpy as np

from kss.framework import Attempt, Handle, Mask, Pod
from kss_plugins.gang.kai.amounts import GPU, NOTHING, Amount, held, total
from kss_plugins.gang.kai.jobs import Job
from kss_plugins.gang.kai.order import JobOrder
from kss_plugins.gang.kai.placer import Placer
from kss_plugins.gang.kai.queues import Queue, QueueTree
from kss_plugins.gang.kai.room import Room
from kss_plugins.gang.kai.victims import Victim, room_without

Judge: TypeAlias = Callable[[Sequence[tuple[Queue, Amount]]], bool]
"""Accepts or refuses a solution by what each victim that is not placed again costs its queue."""

_PATIENCE_PODS = 256
"""The search ends once the solutions that were refused have involved this many pods."""


class _Outcome(Enum):
    SOLVED = auto()
    NO_ROOM = auto()
    REFUSED = auto()


class Solver:
    """Takes victims in order until the job fits, then spares all that are not in its way.

    Counting GPUs finds them at a fraction of the cost of trial evictions, which are needed only when something
    else is in the way: CPU, a taint, an affinity, a queue's limit.
    """

    def __init__(self, handle: Handle, tree: QueueTree, job: Job, reason: str, judge: Judge) -> None:
        assert job.step is not None
        assert job.queue is not None
        self._handle = handle
        self._cluster = handle.cluster
        self._placer = Placer(handle)
        self._tree = tree
        self._job = job
        self._queue = job.queue
        self._pods = [pod for pods in job.step.pods.values() for pod in pods]
        self._over_limit = not job.queue.admits(job.step.least, preemptible=True)
        self._slack = handle.cluster.free_gpu_milli - job.step.least[GPU]
        self._reason = reason
        self._judge = judge
        self.patience = _PATIENCE_PODS
        self._taken: list[Victim] = []
        self._free = handle.cluster.table.free_gpu_milli.copy()
        self._lifted: set[Victim] = set()
        self._counting_will_do = not self._over_limit

    def solve(self, attempt: Attempt, victims: Iterable[Victim]) -> list[Victim] | None:
        """Leave a solution in a fresh attempt, for the caller to commit, and return its victims."""
        kept: set[Job] = set()
        for newest in (victim for victim in victims if victim.job not in kept):
            self._taken.append(newest)
            np.add.at(self._free, newest.rows, newest.gpu_milli)
            if not (room := Room(self._handle, self._free)).may_hold(self._job):
                continue
            chosen = self._by_counting() if self._counting_will_do else []
            outcome = self._play_out(attempt, chosen) if chosen else _Outcome.NO_ROOM
            if outcome is _Outcome.NO_ROOM:
                self._counting_will_do = False
                if not (chosen := self._by_trial(attempt, room.useful_rows(self._job))):
                    continue
                outcome = self._play_out(attempt, chosen)
            if outcome is _Outcome.SOLVED:
                return self._rescue_last(attempt, chosen)
            # Without the last of these victims, the next solution is a different one.
            self._drop(chosen[-1])
            kept.add(chosen[-1].job)
            self.patience -= len(self._pods) + sum(len(victim.placements) for victim in chosen)
            if self.patience <= 0:
                break
        attempt.rollback()
        return None

    def _rescue_last(self, attempt: Attempt, chosen: list[Victim]) -> list[Victim]:
        """Let the most deserving victim, if it is lost, take the place of lesser jobs that were spared on its nodes.

        KAI clears such a node whole and refills it in job order, which comes to the same.
        """
        last = chosen[-1]
        if not (last.is_core and last.job.step) or last.job.placed:
            return chosen
        nodes, evicted = {placed.node for placed in last.placements}, set(chosen)
        spared = [victim for victim in self._taken[: self._taken.index(last)] if victim not in evicted]
        jobs = {victim.job for victim in spared if any(placed.node in nodes for placed in victim.placements)}
        lesser = [victim for victim in spared if victim.job in jobs]
        if not lesser or not room_without(self._handle, lesser).may_hold(last.job):
            return chosen
        start = attempt.checkpoint()

        def fits_without(victims: Sequence[Victim]) -> bool:
            attempt.rollback(start)
            self._evict(attempt, victims)
            return self._placer.place(last.job, attempt) is None

        if fits_without(lesser):
            gone = self._unspared(lambda v: v not in evicted and (v not in lesser or self._put_back(attempt, v)))
            if fits_without([victim for victim in gone if victim not in evicted]) and self._may_lose(gone):
                return gone
        attempt.rollback(start)
        return chosen

    def _drop(self, victim: Victim) -> None:
        """The later pieces of its job go too: a core must not be evicted from under an extra pod."""
        for piece in self._taken[self._taken.index(victim) :]:
            if piece.job is victim.job:
                self._taken.remove(piece)
                np.subtract.at(self._free, piece.rows, piece.gpu_milli)

    def _by_counting(self) -> list[Victim]:
        free = self._free.copy()

        def can_stay(victim: Victim) -> bool:
            np.subtract.at(free, victim.rows, victim.gpu_milli)
            if Room(self._handle, free).may_hold(self._job):
                return True
            np.add.at(free, victim.rows, victim.gpu_milli)
            return False

        return self._unspared(can_stay)

    def _by_trial(self, attempt: Attempt, useful: Mask) -> list[Victim]:
        """Empty if the job does not fit yet. The victims then stay lifted, for the next trial to build on."""
        lifting = [v for v in self._taken if v not in self._lifted and (self._over_limit or useful[v.rows].any())]
        self._evict(attempt, lifting)
        self._lifted.update(lifting)
        if not lifting or self._placer.place(self._job, attempt):
            return []
        used = {placement.node for placement in self._job.placements()}

        def can_stay(victim: Victim) -> bool:
            near = self._over_limit or any(placed.node in used for placed in victim.placements)
            return not (near and victim in self._lifted) or self._put_back(attempt, victim)

        chosen = self._unspared(can_stay)
        attempt.rollback()
        self._lifted.clear()
        return chosen

    def _unspared(self, can_stay: Callable[[Victim], bool]) -> list[Victim]:
        """Offer each victim its place back, the most deserving first. A job that loses its core loses all."""
        chosen: list[Victim] = []
        ended: set[Job] = set()
        for victim in reversed(self._taken):
            if victim.job in ended or not can_stay(victim):
                chosen.append(victim)
                if victim.is_core:
                    ended.add(victim.job)
        return chosen[::-1]

    def _evict(self, attempt: Attempt, victims: Iterable[Victim]) -> None:
        attempt.evict_all(
            (placed.pod for victim in victims for placed in victim.placements), self._reason, self._pods[0]
        )

    def _put_back(self, attempt: Attempt, victim: Victim) -> bool:
        start = attempt.checkpoint()
        homes = ((placed.pod, victim.rows[index : index + 1]) for index, placed in enumerate(victim.placements))
        fits = all(attempt.place(pod, row) for pod, row in homes)
        if fits and self._queue.admits(NOTHING, preemptible=True):
            return True
        attempt.rollback(start)
        return False

    def _play_out(self, attempt: Attempt, victims: Sequence[Victim]) -> _Outcome:
        """Evict, then give the job and its victims their turns in the usual order. Only a solution is kept."""
        if self._is_hopeless(victims):
            return _Outcome.REFUSED
        self._evict(attempt, victims)
        evicted: dict[Job, list[Pod]] = {}
        for victim in victims:
            evicted.setdefault(victim.job, []).extend(placed.pod for placed in victim.placements)
        order = JobOrder(self._tree, [self._job, *evicted])
        placement_of = self._cluster.placement_of
        failure = _Outcome.NO_ROOM
        for job in order:
            placed = self._placer.may_fit(job) and self._placer.place(job, attempt) is None
            if job is self._job and not placed:
                attempt.rollback()
                return failure
            if placed:
                failure = _Outcome.REFUSED  # A victim whose turn comes first may take the room back.
                if not all(map(placement_of, evicted.get(job, ()))):
                    order.add(job)
            elif failure is _Outcome.REFUSED and not self._may_lose(v for v in victims if v.job is job):
                attempt.rollback()
                return failure
        if self._may_lose(victims):
            return _Outcome.SOLVED
        attempt.rollback()
        return _Outcome.REFUSED

    def _is_hopeless(self, victims: Sequence[Victim]) -> bool:
        """Whether a count of GPUs shows that some victims would find no new place, and may not be lost."""
        slack = self._slack + sum(int(victim.gpu_milli.sum()) for victim in victims)
        if not self._judge([(victim.queue, victim.amount) for victim in victims if victim.gpu_milli.sum() > slack]):
            return True
        must_return = (victim for victim in victims if not self._judge([(victim.queue, victim.amount)]))
        pods = [placed.pod for victim in must_return for placed in victim.placements]
        return bool(pods) and not room_without(self._handle, victims).may_hold_all([*self._pods, *pods])

    def _may_lose(self, victims: Iterable[Victim]) -> bool:
        """The judge's verdict on the loss of those of their pods that have no place now."""
        placement_of = self._cluster.placement_of
        gone = [(v.queue, [placed for placed in v.placements if not placement_of(placed.pod)]) for v in victims]
        return self._judge([(queue, total(map(held, lost))) for queue, lost in gone if lost])
