"""Placing and evicting several pods as one."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from kss.cluster.node_info import Placement
from kss.cluster.table import Ints
from kss.cluster.transaction import Transaction
from kss.framework.cycle_state import CycleState
from kss.framework.outcomes import Evaluation
from kss.framework.reasons import NOT_TRIED, Reason
from kss.objects.pod import Pod, runs_of_twins
from kss.policy.hints import promise
from kss.scheduler.binding import Reservation
from kss.scheduler.bulk import fill_order
from kss.scheduler.cycle import Cycle


class _Eviction(NamedTuple):
    placement: Placement
    reason: str
    by: Pod | None


class GroupAttempt(Transaction):
    """The engine's side of `kss.framework.Attempt`."""

    def __init__(self, cycle: Cycle) -> None:
        super().__init__(cycle.cluster.undo_log)
        self.failure: Reason | None = None
        self._cycle = cycle
        self._cluster = cycle.cluster
        self._steps: list[Iterable[Reservation | _Eviction]] = []
        """Most attempts are only trials, so a step is a generator where that spares work."""

    def place(self, pod: Pod, among: Ints | None = None) -> Placement | None:
        return self._take(self._cycle.evaluate(pod, among, by_scorer=self._cycle.pods.observers.want_scores))

    def place_all(self, pods: Sequence[Pod], among: Ints | None = None) -> int:
        placed = 0
        for identical in runs_of_twins(pods):
            placed += (done := self._place_identical(identical, among))
            if done < len(identical):
                break
        return placed

    def evict(self, pod: Pod, reason: str, by: Pod | None = None) -> None:
        self.evict_all((pod,), reason, by)

    def evict_all(self, pods: Iterable[Pod], reason: str, by: Pod | None = None) -> None:
        self._cluster.on_rollback(partial(self._forget, len(self._steps), ()))
        self._steps.append(_Eviction(placement, reason, by) for placement in self._cluster.remove_all(pods))

    def commit(self) -> None:
        steps, self._steps = self._steps, []
        for reservation in self._finish_evictions(chain.from_iterable(steps)):
            self._cycle.pods.queue.remove(reservation.placement.pod)
            self._cycle.pods.finish_binding(reservation)
        super().commit()

    def _finish_evictions(self, steps: Iterable[Reservation | _Eviction]) -> Iterable[Reservation]:
        """Evict for real the pods that did not get their old devices back. Gives the reservations that are left."""
        evictions: dict[Pod, _Eviction] = {}
        reservations: dict[Pod, Reservation] = {}
        for step in steps:
            pod = step.placement.pod
            if isinstance(step, Reservation):
                reservations[pod] = step
            elif pod in reservations:
                reservations.pop(pod).unreserve()
            else:
                evictions[pod] = step
        for pod, eviction in list(evictions.items()):
            old, new = eviction.placement, reservations.get(pod)
            if new and new.placement.is_same_room(old):
                del evictions[pod], reservations[pod]
                self._cluster.remove(pod)
                self._cluster.put_back(old)
        for pod, eviction in evictions.items():
            self._cycle.pods.announce_evicted(*eviction)
            if pod not in reservations:
                self._cycle.pods.hand_back(pod)
        return reservations.values()

    def _place_identical(self, pods: Sequence[Pod], among: Ints | None) -> int:
        first = self._cycle.evaluate(pods[0], among, by_scorer=self._cycle.pods.observers.want_scores)
        done = self._take_in_bulk(first, pods) if first.node else 0
        done = done or int(self._take(first) is not None)
        while 0 < done < len(pods) and self.place(pods[done], among):
            done += 1
        return done

    def _take(self, evaluation: Evaluation) -> Placement | None:
        if evaluation.node is None:
            self.failure = evaluation.diagnosis.failure if evaluation.diagnosis else None
            return None
        before = self.checkpoint()
        reservation = self._cycle.assume(evaluation, evaluation.node)
        return reservation.placement if self._reserve([reservation], before) else None

    def _take_in_bulk(self, first: Evaluation, pods: Sequence[Pod]) -> int:
        cycle, profile, before = self._cycle, self._cycle.profile, self.checkpoint()
        if not (counts := fill_order(cycle, first, pods)):
            return 0
        plan, batches = cycle.planner.plan(first.pod), self._cluster.place_identical(pods, counts)
        nodes = [(node, self._cluster.infos[node.row]) for node, _ in counts]
        reservations = (
            Reservation(profile, Evaluation(each.pod, CycleState(first.state), first.rows, None, old), each, new)
            for (old, new), identical in zip(nodes, batches, strict=True)
            for each in identical
        )
        if all((idle := promise(each, "_reserves_nothing", "reserve")) and idle(first.pod) for each in profile.reserve):
            self._cluster.on_rollback(partial(self._forget, len(self._steps), ()))
            self._steps.append(reservations)
        # If these pods have changed their own plan, the later ones would have been judged otherwise.
        elif not self._reserve(list(reservations), before) or cycle.planner.plan(first.pod) is not plan:
            self.rollback(before)
            return 0
        return sum(map(len, batches))

    def _reserve(self, reservations: Sequence[Reservation], before: int) -> bool:
        """Run Reserve for pods that have taken their room. If one is refused, all go back to the checkpoint."""
        asked: list[Reservation] = []
        self._cluster.on_rollback(partial(self._forget, len(self._steps), asked))
        for reservation in reservations:
            asked.append(reservation)
            if not reservation.reserve():
                self.failure = reservation.refusal and Reason(reservation.refusal.status.message)
                self.rollback(before)
                return False
        self._steps.append(reservations)
        return True

    def _forget(self, steps_kept: int, reserved: Sequence[Reservation]) -> None:
        del self._steps[steps_kept:]
        for reservation in reversed(reserved):
            reservation.unreserve()


def bind_alone(cycle: Cycle, pod: Pod) -> Reason | None:
    """An attempt of one pod, which needs no transaction."""
    evaluation = cycle.evaluate(pod, by_scorer=cycle.pods.observers.want_scores)
    if evaluation.node is None:
        return evaluation.diagnosis.failure if evaluation.diagnosis else NOT_TRIED
    reservation = cycle.assume(evaluation, evaluation.node)
    if not reservation.reserve() and reservation.refusal:
        reservation.unreserve()
        cycle.cluster.remove(pod)
        return Reason(reservation.refusal.status.message)
    cycle.pods.finish_binding(reservation)
    return None
