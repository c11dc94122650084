"""The binding cycle of an assumed pod: Reserve, Permit, PreBind, Bind and PostBind."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from kss.cluster.clock import Clock, Timer
from kss.framework import NodeInfo, Placement, Plugin, Pod, Reason
from kss.framework.outcomes import Evaluation, Rejection
from kss.framework.status import SUCCESS, Code, Status
from kss.policy.blame import expect_status
from kss.policy.profile import Profile
from kss.scheduler.queue import Entry

_LONGEST_PERMIT_WAIT = 15 * 60  # Upstream's cap, in seconds.


@dataclass(slots=True, eq=False)
class Reservation:
    """A pod that holds its room on a node and is not yet bound."""

    profile: Profile
    evaluation: Evaluation
    placement: Placement
    node: NodeInfo
    entry: Entry | None = None
    """Its place in the queue, should it have to go back."""
    refusal: Rejection | None = None

    def reserve(self) -> bool:
        state, pod, node = self.evaluation.state, self.placement.pod, self.node
        for plugin in self.profile.reserve:
            if (status := plugin.reserve(state, pod, node)) is not SUCCESS and self._refuses(plugin, "reserve", status):
                return False
        return True

    def unreserve(self) -> None:
        for plugin in reversed(self.profile.reserve):
            plugin.unreserve(self.evaluation.state, self.placement.pod, self.node)

    def bind(self) -> bool:
        state, pod, node = self.evaluation.state, self.placement.pod, self.node
        for plugin in self.profile.pre_bind:
            if (status := plugin.pre_bind(state, pod, node)) is not SUCCESS and self._refuses(
                plugin, "pre_bind", status
            ):
                return False
        for binder in self.profile.bind:
            if (status := binder.bind(state, pod, node)) is SUCCESS:
                return True
            if self._refuses(binder, "bind", status) or status.ok:
                return status.ok
        self.refusal = Rejection(self.profile.bind[-1].name, Status.error("every bind plugin skipped the pod"))
        return False

    def _refuses(self, plugin: Plugin, point: str, answer: Status) -> bool:
        if expect_status(answer, plugin, point, self.placement.pod).code not in (Code.SUCCESS, Code.SKIP):
            self.refusal = Rejection(plugin.name, answer)
        return self.refusal is not None


@dataclass(eq=False)
class _Wait(Reason):
    reservation: Reservation
    timers: dict[str, Timer]
    """By the plugins that have yet to allow the pod."""
    reasons: list[str]

    def __str__(self) -> str:
        return ": ".join([f"waiting on permit at {', '.join(self.timers)}", *self.reasons])


class WaitingPods:
    """The pods that Permit holds.

    A pod that is allowed or rejected joins `decided`, and is dealt with between cycles. Doing so at once would
    nest: the Unreserve of one member of a gang rejects the next.
    """

    def __init__(self, clock: Clock, on_decided: Callable[[], None]) -> None:
        self.waiting: dict[Pod, _Wait] = {}
        self.decided: deque[Reservation] = deque()
        self._clock = clock
        self._on_decided = on_decided

    def admit(self, reservation: Reservation) -> bool:
        """Run Permit. True if the pod now waits; otherwise its `refusal` says whether it may be bound."""
        pod, waits = reservation.placement.pod, {}
        for plugin in reservation.profile.permit:
            answer = plugin.permit(reservation.evaluation.state, pod, reservation.node)
            if expect_status(answer, plugin, "permit", pod).code is Code.WAIT:
                waits[plugin.name] = answer
            elif not answer.ok:
                reservation.refusal = Rejection(plugin.name, answer)
                return False
        for name, status in waits.items():
            wait = self.waiting.setdefault(pod, _Wait(reservation, {}, []))
            timeout = min(status.timeout, _LONGEST_PERMIT_WAIT)
            message = f"rejected due to timeout after waiting {timeout:g}s at plugin {name}"
            wait.timers[name] = self._clock.after(timeout, partial(self.reject, pod, name, message))
            wait.reasons += status.reasons
        return bool(waits)

    def allow(self, pod: Pod, plugin: str) -> None:
        if (wait := self.waiting.get(pod)) and plugin in wait.timers:
            wait.timers.pop(plugin).cancel()
            if not wait.timers:
                self._decide(pod)

    def reject(self, pod: Pod, plugin: str, message: str) -> None:
        if wait := self.waiting.get(pod):
            wait.reservation.refusal = Rejection(plugin, Status.unschedulable(message))
            self._decide(pod)

    def withdraw(self, pod: Pod) -> Reservation | None:
        """Take a pod out, decided or not, if it is here."""
        if wait := self.waiting.pop(pod, None):
            for timer in wait.timers.values():
                timer.cancel()
            return wait.reservation
        for reservation in self.decided:
            if reservation.placement.pod is pod:
                self.decided.remove(reservation)
                return reservation
        return None

    def _decide(self, pod: Pod) -> None:
        if reservation := self.withdraw(pod):
            self.decided.append(reservation)
            self._on_decided()
