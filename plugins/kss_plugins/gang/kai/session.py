"""What one cycle decides. KAI calls it a session.

A job that needs the room of pods that have yet to leave, terminating ones or its own victims, is not bound. It is
promised that room until the cycle ends, which KAI calls pipelining, and takes its turn again in the next. Promises
are placements in a trial, which is undone at the end, before the evictions are made.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple, Self

import numpy as np

from kss.framework import Attempt, Handle, Placement, Pod
from kss_plugins.gang.kai.books import Books, OpenTrial
from kss_plugins.gang.kai.jobs import Job, Obstacle, Step
from kss_plugins.gang.kai.ledger import Ledger
from kss_plugins.gang.kai.placer import Placer
from kss_plugins.gang.kai.trial import Solution

PROMISED = Obstacle("it waits for the room of pods that are terminating", lacks_room=True)


class _Eviction(NamedTuple):
    pods: Sequence[Pod]
    reason: str
    by: Pod


class Session:
    """A `with` block. Its decisions are carried out at the end, but only after `commit`."""

    def __init__(self, handle: Handle, ledger: Ledger, terminating: Sequence[Pod]) -> None:
        self._handle = handle
        self._ledger = ledger
        self._terminating = terminating
        self._stack = ExitStack()
        self._trial: tuple[Attempt, Books] | None = None
        self._bindings: list[tuple[Job, list[Placement]]] = []
        self._evictions: list[_Eviction] = []
        self._committed = False
        self.has_evicted = False
        self.promised_jobs: dict[Job, None] = {}

    def __enter__(self) -> Self:
        if self._terminating:
            attempt, books = self.trial()
            books.note_terminating(list(filter(None, map(self._handle.cluster.placement_of, self._terminating))))
            attempt.evict_all(self._terminating, "")
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()
        self._ledger.set_leaving((pod for eviction in self._evictions for pod in eviction.pods), False)
        if self._committed:
            for job, placements in self._bindings:
                self._bind(job, placements)
            self._evict_in_fact()

    def commit(self) -> None:
        self._committed = True

    def trial(self) -> tuple[Attempt, Books]:
        if self._trial is None:
            has_shares = bool(self._ledger.sharers) or any(pod.gpu.is_share for pod in self._terminating)
            self._trial = self._stack.enter_context(self._handle.attempt()), Books(self._handle.cluster, has_shares)
            self._handle.shared(OpenTrial).books = self._trial[1]
            self._stack.callback(setattr, self._handle.shared(OpenTrial), "books", None)
        return self._trial

    def allocate(self, job: Job, step: Step) -> Obstacle | None:
        """Bind a step, or promise it its room."""
        if self._trial is None:
            was_running = job.placed > 0
            with self._handle.attempt() as attempt:
                if (obstacle := Placer(self._handle, attempt, job, step).place()) is None:
                    attempt.commit()
                    self._note_start(job, was_running)
            return obstacle
        attempt, books = self._trial
        if obstacle := Placer(self._handle, attempt, job, step, books, may_bind=True).place():
            return obstacle
        placements = list(filter(None, map(self._handle.cluster.placement_of, step.everyone())))
        if books.promised.isdisjoint(step.everyone()) and not _rests_on_promises(job, books.promised):
            self._bindings.append((job, placements))
        else:
            self.promised_jobs[job] = None
            books.put_off(placements)
        return None

    def accept(self, solution: Solution, reason: str, by: Pod) -> None:
        """Keep a solution that is in the trial."""
        pods = [placed.pod for placed in solution.evicted]
        self.trial()[1].keep(solution.evicted)
        self._ledger.set_leaving((pod for pod in pods if not self._handle.cluster.placement_of(pod)), True)
        self._evictions.append(_Eviction(pods, reason, by))

    def _bind(self, job: Job, placements: Sequence[Placement]) -> None:
        cluster, was_running = self._handle.cluster, job.placed > 0
        with self._handle.attempt() as attempt:
            if all(attempt.place(placed.pod, np.array([cluster.node(placed.node).row])) for placed in placements):
                attempt.commit()
                self._note_start(job, was_running)

    def _evict_in_fact(self) -> None:
        """A victim that had only been promised its place has nothing to lose."""
        for pods, reason, by in self._evictions:
            if bound := [pod for pod in pods if self._handle.cluster.placement_of(pod)]:
                self.has_evicted = True
                with self._handle.attempt() as attempt:
                    attempt.evict_all(bound, reason, by)
                    attempt.commit()

    def _note_start(self, job: Job, was_running: bool) -> None:
        if not was_running:
            job.started = self._handle.clock.now


def _rests_on_promises(job: Job, promised: set[Pod]) -> bool:
    """Whether some leaf has its minimum only with pods that are not bound."""
    unbound = {leaf: len(leaf.placed.keys() & promised) for leaf in job.leaves.values()}
    return any(count and len(leaf.placed) - count < leaf.minimum for leaf, count in unbound.items())
