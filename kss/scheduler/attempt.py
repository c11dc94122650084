"""Placing and evicting several pods as one."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Self

from kss.cluster.node_info import Placement
from kss.cluster.table import Ints
from kss.objects.pod import Pod
from kss.scheduler.binding import Reservation, take_room

if TYPE_CHECKING:
    from kss.scheduler.profile import Profile
    from kss.scheduler.scheduler import Scheduler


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
        evaluation = self._profile.evaluate(pod, among)
        if evaluation.node is None:
            self.failure = evaluation.diagnosis and evaluation.diagnosis.failure
            return None
        before = self.checkpoint()
        reservation = take_room(self._profile, self._cluster, evaluation, evaluation.node)
        if self._profile.reserve:
            self._cluster.on_rollback(reservation.unreserve)
            if not reservation.reserve():
                self.failure = reservation.refusal and reservation.refusal.status.message
                self.rollback(before)
                return None
        self._record(reservation)
        return reservation.placement

    def evict(self, pod: Pod, reason: str, by: Pod | None = None) -> None:
        self._record(_Eviction(self._cluster.remove(pod), reason, by))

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

    def _record(self, step: Reservation | _Eviction) -> None:
        self._steps.append(step)
        self._cluster.on_rollback(self._steps.pop)
