"""Placing and evicting several pods as one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

from kss.cluster.node_info import Placement
from kss.cluster.table import Ints
from kss.framework.cycle_state import CycleState
from kss.framework.outcomes import Evaluation
from kss.objects.pod import Pod, runs_of_twins
from kss.scheduler.binding import Reservation, take_room

if TYPE_CHECKING:
    from kss.scheduler.profile import Profile
    from kss.scheduler.scheduler import Scheduler

_FEWEST_IN_BULK = 3


class _Eviction(NamedTuple):
    placement: Placement
    reason: str
    by: Pod | None


class GroupAttempt:
    """The engine's side of `kss.framework.Attempt`."""

    def __init__(self, scheduler: Scheduler, profile: Profile) -> None:
        self.failure: object = None
        self._scheduler = scheduler
        self._profile = profile
        self._cluster = scheduler.cluster
        self._transaction = scheduler.cluster.transaction()
        self._steps: list[Reservation | _Eviction] = []

    def __enter__(self) -> Self:
        self._transaction.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._transaction.__exit__(*exception)

    def checkpoint(self) -> int:
        return self._transaction.checkpoint()

    def rollback(self, checkpoint: int = 0) -> None:
        self._transaction.rollback(checkpoint)

    def place(self, pod: Pod, among: Ints | None = None) -> Placement | None:
        return self._take(self._profile.evaluate(pod, among))

    def place_all(self, pods: Sequence[Pod], among: Ints | None = None) -> int:
        if len(pods) == 1:  # Most jobs.
            return 1 if self.place(pods[0], among) else 0
        placed = 0
        for twins in runs_of_twins(pods):
            done = self._place_twins(twins, among)
            placed += done
            if done < len(twins):
                break
        return placed

    def evict(self, pod: Pod, reason: str, by: Pod | None = None) -> None:
        self.evict_all((pod,), reason, by)

    def evict_all(self, pods: Iterable[Pod], reason: str, by: Pod | None = None) -> None:
        self._record([_Eviction(placement, reason, by) for placement in self._cluster.remove_all(pods)])

    def commit(self) -> None:
        evictions: dict[Pod, _Eviction] = {}
        reservations: dict[Pod, Reservation] = {}
        for step in self._steps:
            pod = step.placement.pod
            if isinstance(step, Reservation):
                reservations[pod] = step
            elif pod in reservations:
                reservations.pop(pod).unreserve()
            else:
                evictions[pod] = step
        for pod, eviction in list(evictions.items()):
            old, new = eviction.placement, reservations.get(pod)
            if new and (new.placement.node, new.placement.gpus) == (old.node, old.gpus):
                del evictions[pod], reservations[pod]
                self._cluster.remove(pod)
                self._cluster.put_back(old)
        self._steps.clear()
        for pod, eviction in evictions.items():
            self._scheduler.finish_eviction(*eviction, comes_back=True, placed_again=pod in reservations)
        for reservation in reservations.values():
            self._scheduler.finish_binding(reservation)
        self._transaction.commit()

    def _place_twins(self, pods: Sequence[Pod], among: Ints | None) -> int:
        evaluation = self._profile.evaluate(pods[0], among)
        done = self._take_in_bulk(evaluation, pods) if evaluation.node and self._may_go_in_bulk(pods) else 0
        if not done:
            if not self._take(evaluation):
                return 0
            done = 1
        while done < len(pods) and self.place(pods[done], among):
            done += 1
        return done

    def _may_go_in_bulk(self, twins: Sequence[Pod]) -> bool:
        scheduler = self._scheduler
        if len(twins) < _FEWEST_IN_BULK or scheduler.cache is None or scheduler.scores_every_pod:
            return False
        is_foreseeable = scheduler.tie_breaker.rule != "chance" and not scheduler.nominations.pods_on
        return is_foreseeable and self._profile.bulk.allows(twins[0])

    def _take(self, evaluation: Evaluation) -> Placement | None:
        if evaluation.node is None:
            self.failure = evaluation.diagnosis and evaluation.diagnosis.failure
            return None
        before = self.checkpoint()
        reservation = take_room(self._profile, self._cluster, evaluation, evaluation.node)
        return reservation.placement if self._reserve([reservation], before) else None

    def _take_in_bulk(self, first: Evaluation, pods: Sequence[Pod]) -> int:
        profile, cluster, before = self._profile, self._cluster, self.checkpoint()
        reservations: list[Reservation] = []
        for node, count in profile.bulk.plan(first, len(pods), self._scheduler.tie_breaker):
            twins = cluster.place_twins(pods[len(reservations) : len(reservations) + count], node.name)
            filled = cluster.infos[node.row]
            for placement in twins:
                state = CycleState(first.state)
                evaluation = Evaluation(placement.pod, state, first.rows, None, node, first.scores, first.totals)
                reservations.append(Reservation(profile, evaluation, placement, filled))
        return len(reservations) if self._reserve(reservations, before) else 0

    def _reserve(self, reservations: Sequence[Reservation], before: int) -> bool:
        """Run Reserve for pods that have taken their room. If one is refused, all go back to the checkpoint."""
        if self._profile.reserve:
            asked: list[Reservation] = []
            self._cluster.on_rollback(partial(_unreserve, asked))
            for reservation in reservations:
                asked.append(reservation)
                if not reservation.reserve():
                    self.failure = reservation.refusal and reservation.refusal.status.message
                    self.rollback(before)
                    return False
        self._record(reservations)
        return True

    def _record(self, steps: Sequence[Reservation | _Eviction]) -> None:
        self._cluster.on_rollback(partial(self._steps.__delitem__, slice(len(self._steps), None)))
        self._steps += steps


def _unreserve(reservations: Sequence[Reservation]) -> None:
    for reservation in reversed(reservations):
        reservation.unreserve()
