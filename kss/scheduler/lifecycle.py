"""The scheduler's record of pods: each step from pending to bound, and back or out, and who hears of it."""

import math
from collections.abc import Callable

from kss.framework import Cluster, Event, Placement, Plugin, Pod, Reason
from kss.framework.outcomes import Evaluation, Preemption, unavailable_message
from kss.framework.status import SUCCESS
from kss.objects.notes import Notes
from kss.policy.blame import expect_status
from kss.policy.profile import Profile
from kss.scheduler.binding import Reservation, WaitingPods
from kss.scheduler.nominations import Nominations
from kss.scheduler.observers import Observers
from kss.scheduler.queue import RetryPlan, SchedulingQueue

PASS_ORDER = 100
"""The clock order of a pass, which tries every ready pod: it follows its instant's arrivals and departures."""

_POD_BOUND, _POD_REMOVED = Event.POD_BOUND, Event.POD_REMOVED  # Looking up an enum's member is slow.


class Lifecycle:
    queue: SchedulingQueue
    """Set once the profiles have started, since one of their plugins sorts it."""

    def __init__(
        self,
        cluster: Cluster,
        notes: Notes,
        profile_of: Callable[[Pod], Profile | None],
        run_pass: Callable[[], None],
        evicted: Callable[[Pod], None] | None,
    ) -> None:
        self.cluster, self.notes = cluster, notes
        self.observers = Observers()
        self.nominations = Nominations()
        self.waiting_pods = WaitingPods(cluster.clock, self.request_pass)
        self.pending: dict[Pod, Reason | None] = {}
        self.gated: set[Pod] = set()
        """The pending pods that PreEnqueue has turned away."""
        self.held: set[Pod] = set()
        """The pending pods that no plugin may see yet."""
        self.non_preempting: set[Pod] = set()
        self.lowest_priority = math.inf
        """Of all the pods that have been bound."""
        self.moves = 0
        """How many bindings and evictions there have been."""
        self.last_move = cluster.clock.now
        self.is_pass_due = False
        self._profile_of, self._run_pass, self._evicted = profile_of, run_pass, evicted or self.delete

    def request_pass(self) -> None:
        if not self.is_pass_due:
            self.is_pass_due = True
            self.cluster.clock.at(self.cluster.clock.now, self._run_pass, PASS_ORDER)

    def why_pending(self, pod: Pod) -> Reason | None:
        """None for a pod not yet tried."""
        return self.waiting_pods.waiting.get(pod) or self.queue.shared_reason(pod) or self.pending.get(pod)

    def offer(self, pod: Pod) -> Profile | None:
        """Run PreEnqueue for a pod that has become pending. Gives its profile, unless it is gated or claimed."""
        self.pending[pod] = None
        profile = self._profile_of(pod)
        if profile is None:
            message = f"no profile has the schedulerName {pod.spec.scheduler_name!r}"
            self.notes.add(f"Some pods stay pending because {message}. Add one, or use --policy.", pod)
            self.keep_pending(pod, Reason(message))
            return None
        if pod.terminating:
            self.keep_pending(pod, Reason("it is being deleted, so it is not scheduled"))
            return None
        for gate in profile.pre_enqueue:
            status = gate.pre_enqueue(pod)
            if status is not SUCCESS and not expect_status(status, gate, "pre_enqueue", pod).ok:
                self.gated.add(pod)
                self.keep_pending(pod, Reason(status.message))
                return None
        for plugin in profile.groups:
            if plugin.claim(pod):
                self.request_pass()
                return None
        return profile

    def enqueue(self, pod: Pod, hold: Reason | None = None) -> None:
        if hold is not None:
            self.held.add(pod)
            self.pending[pod] = hold
        elif self.offer(pod):
            self.queue.add(pod)

    def activate(self, pod: Pod) -> None:
        if pod in self.queue:
            self.queue.activate(pod)
        elif pod in self.gated:
            self.gated.remove(pod)
            self.enqueue(pod)

    def keep_pending(self, pod: Pod, reason: Reason) -> None:
        self.pending[pod] = reason
        for tell in self.observers.pod_rejected:
            tell(pod, reason)

    def finish_binding(self, reservation: Reservation) -> None:
        if reservation.refusal or not reservation.bind():
            self._send_back(reservation)
            return
        placement, evaluation = reservation.placement, reservation.evaluation
        self.pending.pop(placement.pod, None)
        if self.nominations.pods_on:
            self._drop_nomination(placement.pod, placement.node)
        self.announce_bound(placement, evaluation)
        for plugin in reservation.profile.post_bind:
            plugin.post_bind(evaluation.state, placement.pod, reservation.node)

    def announce_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        self.moves, self.last_move = self.moves + 1, self.cluster.clock.now
        if placement.pod.priority < self.lowest_priority:
            self.lowest_priority = placement.pod.priority
        for tell in self.observers.pod_bound:
            tell(placement, evaluation)
        if self.queue.awaiting[_POD_BOUND]:
            self.queue.wake(_POD_BOUND, self.cluster.node(placement.node))

    def withdraw(self, pod: Pod) -> None:
        """Take a pending pod out of the queue or out of Permit, and end any gate or hold."""
        if reservation := self.waiting_pods.withdraw(pod):
            self.give_up_room(reservation)
        self.gated.discard(pod)
        self.held.discard(pod)
        self.queue.remove(pod)

    def release_waiting(self) -> None:
        """Free the room of the pods that still wait in Permit, because the run is over."""
        for pod in list(self.waiting_pods.waiting):
            self.pending[pod] = self.why_pending(pod)
            self.withdraw(pod)

    def update(self, old: Pod, new: Pod, *, hold: Reason | None = None) -> None:
        """Replace a pod with one of the same key, or with itself to hold or release it. A bound one keeps its place."""
        if old in self.pending:
            self._update_pending(old, new, hold)
        elif new is not old:
            self._update_bound(old, new)

    def _update_pending(self, old: Pod, new: Pod, hold: Reason | None) -> None:
        is_unseen = old in self.held or old in self.gated
        if new is old and hold is None and not is_unseen:
            return
        # Hearing of an update is the only way for a group plugin to learn that it has lost a pod.
        is_claimed = not (is_unseen or old in self.queue)
        self.withdraw(old)
        if new is not old:
            del self.pending[old]
            self._rename(old, new)
        if hold is not None:
            self._drop_nomination(new, None)
        for tell in self.observers.pod_updated if new is not old or is_claimed else ():
            tell(old, new)
        self.enqueue(new, hold)
        self.queue.wake(Event.POD_SUBMITTED, None)

    def _update_bound(self, old: Pod, new: Pod) -> None:
        before = self.cluster.remove(old)
        self.cluster.put_back(after := before._replace(pod=new))
        self._rename(old, new)
        for observer in self.observers:
            observer.bound_pod_updated(before, after)
        self.room_freed(after.node)
        self.queue.wake(_POD_BOUND, self.cluster.node(after.node))

    def delete(self, pod: Pod) -> None:
        """End a pod, bound or pending. One that is already gone is no error."""
        placement = None
        if pod in self.pending:
            self.withdraw(pod)
            del self.pending[pod]
            self._drop_nomination(pod, None)
            if (profile := self._profile_of(pod)) and profile.groups:
                self.request_pass()
        elif self.cluster.placement_of(pod):
            placement = self.cluster.remove(pod)
            self.room_freed(placement.node)
            for tell in self.observers.pod_left:
                tell(placement)
        else:
            return
        self.non_preempting.discard(pod)
        for tell in self.observers.pod_deleted:
            tell(pod, placement)

    def evict(self, pod: Pod, reason: str, by: Pod | None = None) -> None:
        if reservation := self.waiting_pods.withdraw(pod):
            self._send_back(reservation, Reason(reason))
        else:
            self.announce_evicted(self.cluster.remove(pod), reason, by)
            self.hand_back(pod)

    def announce_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        self.moves, self.last_move = self.moves + 1, self.cluster.clock.now
        for observer in self.observers:
            observer.pod_left(placement)
            observer.pod_evicted(placement, reason, by)
        self.room_freed(placement.node)

    def hand_back(self, pod: Pod) -> None:
        """Hold an evicted pod, and have whoever runs the cluster delete it or release it."""
        self.pending[pod] = None
        self.held.add(pod)
        self._evicted(pod)

    def preempt(self, pod: Pod, preemption: Preemption) -> None:
        for other in list(self.nominations.pods_on.get(preemption.node, ())):
            if other.priority < pod.priority:
                self.nominations.discard(other)
        self.nominations.add(pod, preemption.node)
        self.queue.activate(pod)
        for victim in preemption.victims:
            self.evict(victim, f"preempted by {pod.key} on node {preemption.node}", pod)

    def drop_idle_nomination(self, pod: Pod) -> None:
        """As upstream, a nomination outlives a failure only while victims are still leaving."""
        node = self.nominations.node_of.get(pod)
        if node and node in self.cluster and not any(other.terminating for other in self.cluster.node(node).pods):
            self._drop_nomination(pod, None)

    def give_up_room(self, reservation: Reservation) -> None:
        reservation.unreserve()
        self.room_freed(self.cluster.remove(reservation.placement.pod).node)

    def room_freed(self, node: str) -> None:
        if self.queue.awaiting[_POD_REMOVED]:
            self.queue.wake(_POD_REMOVED, self.cluster.node(node))
        if self.pending or self.observers.pass_finished:
            self.request_pass()

    def _send_back(self, reservation: Reservation, reason: Reason | None = None) -> None:
        """Return a reserved pod to the queue. Its backoff must pass, or a gang could retry for ever in one instant."""
        self.give_up_room(reservation)
        pod, events = reservation.placement.pod, Plugin.retry_on
        if reason is None:
            assert reservation.refusal is not None
            reason = Reason(unavailable_message(1, dict.fromkeys(reservation.refusal.status.reasons, 1)))
            events = reservation.profile.plugins[reservation.refusal.plugin].retry_on
        self.queue.park(reservation.entry or self.queue.new_entry(pod), RetryPlan(events, after_backoff=True), reason)
        self.keep_pending(pod, reason)

    def _rename(self, old: Pod, new: Pod) -> None:
        if node := self.nominations.discard(old):
            self.nominations.add(new, node)
        if old in self.non_preempting:
            self.non_preempting ^= {old, new}

    def _drop_nomination(self, pod: Pod, bound_to: str | None) -> None:
        promised = self.nominations.discard(pod)
        if promised is not None and promised != bound_to and promised in self.cluster:
            self.room_freed(promised)
