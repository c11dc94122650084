"""A pass: the scheduler tries every pod that is ready at one instant, a cycle each."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from kss.framework.cycle_state import CycleState
from kss.framework.outcomes import Diagnosis, Evaluation, Preemption
from kss.objects.pod import Pod
from kss.scheduler.binding import take_room
from kss.scheduler.blame import blame
from kss.scheduler.profile import Profile
from kss.scheduler.queue import Entry
from kss.scheduler.retries import plan_retry

if TYPE_CHECKING:
    from kss.scheduler.scheduler import Scheduler

PASS_ORDER = 100
"""The clock order of a pass: it follows the arrivals and departures of its instant."""


class Passes:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._cluster = scheduler.cluster
        self._clock = scheduler.clock
        self._nominations = scheduler.nominations
        self._requested = False

    def request(self) -> None:
        if not self._requested:
            self._requested = True
            self._clock.at(self._clock.now, self._run, PASS_ORDER)

    def finish_now(self) -> None:
        """After a cycle that was run out of turn, deal with whatever it set off."""
        if self._requested:
            self._clock.run(self._clock.now)
        else:
            self._announce_end()

    def run_cycle(self, entry: Entry) -> None:
        scheduler, pod = self._scheduler, entry.pod
        profile = scheduler.profile_of(pod) or scheduler.default_profile
        evaluation = self._try_nominated_node(profile, pod) or profile.evaluate(pod, sample=True)
        if evaluation.node is not None:
            scheduler.queue.remove(pod)
            reservation = take_room(profile, self._cluster, evaluation, evaluation.node)
            reservation.entry = entry
            if not (reservation.reserve() and scheduler.waiting_room.admit(reservation)):
                scheduler.finish_binding(reservation)
        elif evaluation.diagnosis is not None:
            self._handle_failure(profile, entry, evaluation.state, evaluation.diagnosis)

    def _run(self) -> None:
        scheduler = self._scheduler
        try:
            self._drain_queue()
            while scheduler.group_plugins:
                moves = scheduler.moves
                for plugin in scheduler.group_plugins:
                    plugin.schedule_groups()
                if not self._drain_queue() and scheduler.moves == moves:
                    break
            self._requested = False
            self._announce_end()
        except Exception as error:
            blame(error)

    def _announce_end(self) -> None:
        for observer in self._scheduler.observers:
            observer.pass_finished()

    def _drain_queue(self) -> bool:
        """Try pods until none is ready. True if there were any."""
        scheduler, worked = self._scheduler, False
        while True:
            if scheduler.waiting_room.decided:
                scheduler.finish_binding(scheduler.waiting_room.decided.popleft())
            elif entry := scheduler.queue.pop():
                self.run_cycle(entry)
            else:
                return worked
            worked = True

    def _try_nominated_node(self, profile: Profile, pod: Pod) -> Evaluation | None:
        node = self._nominations.node_of.get(pod)
        if node is None or node not in self._cluster:
            return None
        evaluation = profile.evaluate(pod, np.array([self._cluster.node(node).row]))
        return evaluation if evaluation.node else None

    def _handle_failure(self, profile: Profile, entry: Entry, state: CycleState, diagnosis: Diagnosis) -> None:
        scheduler, pod = self._scheduler, entry.pod
        if pod not in scheduler.queue:  # It had its one try.
            scheduler.keep_pending(pod, diagnosis.failure)
            return
        failure, preemption = diagnosis.failure, None
        if scheduler.preempts:
            failure, preemption = profile.post_filter(state, pod, diagnosis)
        if preemption and preemption.victims:
            # It is not parked: that would put its line to sleep, though the next in line may preempt elsewhere.
            scheduler.keep_pending(pod, failure)
            self._preempt(pod, preemption)
            return
        scheduler.queue.park(entry, plan_retry(profile, pod, failure, scheduler.lowest_priority), failure)
        scheduler.keep_pending(pod, failure)
        if profile.post_filters:
            self._drop_idle_nomination(pod)

    def _preempt(self, pod: Pod, preemption: Preemption) -> None:
        for other in list(self._nominations.pods_on.get(preemption.node, ())):
            if other.priority < pod.priority:
                self._nominations.discard(other)
        self._nominations.add(pod, preemption.node)
        self._scheduler.queue.activate(pod)
        for victim in preemption.victims:
            self._scheduler.evict(victim, f"preempted by {pod.key} on node {preemption.node}", pod)

    def _drop_idle_nomination(self, pod: Pod) -> None:
        """As upstream, a nomination outlives a failure only while victims are still leaving."""
        node = self._nominations.node_of.get(pod)
        if node and node in self._cluster and not any(other.terminating for other in self._cluster.node(node).pods):
            self._nominations.discard(pod)
            self._scheduler.room_freed(node)
