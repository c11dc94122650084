"""The half of the cycle that changes things: Reserve, Permit, PreBind, Bind and PostBind."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from kss.cluster.clock import Timer
from kss.cluster.node_info import NodeInfo, Placement
from kss.cluster.state import Cluster
from kss.framework.outcomes import Evaluation, Rejection
from kss.framework.plugin import Plugin
from kss.framework.status import SUCCESS, Code, Status
from kss.objects.pod import Pod
from kss.scheduler.blame import expect_status
from kss.scheduler.queue import Entry

if TYPE_CHECKING:
    from kss.scheduler.profile import Profile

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
    waits: dict[str, Timer] = field(default_factory=dict)
    wait_reasons: tuple[str, ...] = ()
    refusal: Rejection | None = None

    def reserve(self) -> bool:
        return self._all_accept(self.profile.reserve, "reserve")

    def unreserve(self) -> None:
        for plugin in reversed(self.profile.reserve):
            plugin.unreserve(self.evaluation.state, self.placement.pod, self.node)

    def bind(self) -> bool:
        if not self._all_accept(self.profile.pre_bind, "pre_bind"):
            return False
        for binder in self.profile.bind:
            if (status := self.ask(binder, "bind")) is SUCCESS:
                return True
            if status.code is not Code.SKIP:
                self.refusal = None if status.ok else Rejection(binder.name, status)
                return status.ok
        self.refusal = Rejection(self.profile.bind[-1].name, Status.error("every bind plugin skipped the pod"))
        return False

    def post_bind(self) -> None:
        for plugin in self.profile.post_bind:
            plugin.post_bind(self.evaluation.state, self.placement.pod, self.node)

    def ask(self, plugin: Plugin, point: str) -> Status:
        pod = self.placement.pod
        status = getattr(plugin, point)(self.evaluation.state, pod, self.node)
        return SUCCESS if status is SUCCESS else expect_status(status, plugin, point, pod)

    def _all_accept(self, plugins: Sequence[Plugin], point: str) -> bool:
        state, pod, node = self.evaluation.state, self.placement.pod, self.node
        for plugin in plugins:
            status = getattr(plugin, point)(state, pod, node)
            if status is not SUCCESS and expect_status(status, plugin, point, pod).code not in (
                Code.SUCCESS,
                Code.SKIP,
            ):
                self.refusal = Rejection(plugin.name, status)
                return False
        return True


def take_room(profile: Profile, cluster: Cluster, evaluation: Evaluation, node: NodeInfo) -> Reservation:
    """Put the pod on its chosen node and devices."""
    placement = cluster.place(evaluation.pod, node.name, profile.select_devices(evaluation.pod, node))
    return Reservation(profile, evaluation, placement, cluster.infos[node.row])


class WaitingRoom:
    """The pods that Permit holds.

    A pod that is allowed or rejected joins `decided`, and is dealt with between cycles. Doing so at once would
    nest: the Unreserve of one member of a gang rejects the next.
    """

    def __init__(self, cluster: Cluster, on_decided: Callable[[], None]) -> None:
        self.waiting: dict[Pod, Reservation] = {}
        self.decided: deque[Reservation] = deque()
        self._clock = cluster.clock
        self._on_decided = on_decided

    def admit(self, reservation: Reservation) -> bool:
        """Run Permit. True if the pod now waits; otherwise its `refusal` says whether it may be bound."""
        pod, timeouts = reservation.placement.pod, {}
        for plugin in reservation.profile.permit:
            status = reservation.ask(plugin, "permit")
            if status.code is Code.WAIT:
                timeouts[plugin.name] = min(status.timeout, _LONGEST_PERMIT_WAIT)
                reservation.wait_reasons += status.reasons
            elif not status.ok:
                reservation.refusal = Rejection(plugin.name, status)
                return False
        for name, timeout in timeouts.items():
            message = f"rejected due to timeout after waiting {timeout:g}s at plugin {name}"
            reservation.waits[name] = self._clock.after(timeout, partial(self.reject, pod, name, message))
            self.waiting[pod] = reservation
        return bool(timeouts)

    def allow(self, pod: Pod, plugin: str) -> None:
        reservation = self.waiting.get(pod)
        if reservation and plugin in reservation.waits:
            reservation.waits.pop(plugin).cancel()
            if not reservation.waits:
                self._decide(pod)

    def reject(self, pod: Pod, plugin: str, message: str) -> None:
        if pod in self.waiting:
            self.waiting[pod].refusal = Rejection(plugin, Status.unschedulable(message))
            self._decide(pod)

    def withdraw(self, pod: Pod) -> Reservation | None:
        """Take a pod out, decided or not, if it is here."""
        reservation = self.waiting.pop(pod, None)
        if reservation is None:
            reservation = next((held for held in self.decided if held.placement.pod is pod), None)
            if reservation is None:
                return None
            self.decided.remove(reservation)
        for timer in reservation.waits.values():
            timer.cancel()
        return reservation

    def _decide(self, pod: Pod) -> None:
        if reservation := self.withdraw(pod):
            self.decided.append(reservation)
            self._on_decided()
