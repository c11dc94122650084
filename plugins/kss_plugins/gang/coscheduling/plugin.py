"""Coscheduling at each extension point."""

import itertools
import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from pydantic import Field

from kss.framework import (
    WHOLE_GPU,
    CycleState,
    Diagnosis,
    Evaluation,
    Event,
    NodeInfo,
    Observer,
    PermitPlugin,
    Placement,
    PluginArgs,
    Pod,
    PostFilterPlugin,
    PreFilterPlugin,
    QueuedPod,
    QueueSortPlugin,
    Reason,
    ReservePlugin,
    Status,
    gang_directory,
)
from kss.objects.documents import Document
from kss.objects.gangs.gang import Gang
from kss_plugins.gang.coscheduling.group import Group
from kss_plugins.gang.coscheduling.heap import Item, ShiftingHeap
from kss_plugins.gang.coscheduling.orphans import Orphans
from kss_plugins.gang.coscheduling.retries import Retries
from kss_plugins.gang.membership import Declarations, act_on_pod_groups, has_finished

_GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
_FULL_TRIES = 4
"""A group's first tries are all made, futile or not: the nodes that it holds meanwhile turn other pods away."""

# At one instant, a group that was just created goes before a lone pod, and one that just failed goes after.
_CREATED, _LONE_POD, _FAILED = range(3)


class Coscheduling(QueueSortPlugin, PreFilterPlugin, PostFilterPlugin, ReservePlugin, PermitPlugin, Observer):
    """Hold a gang's pods on their nodes until enough of them have one, then bind them together."""

    class Args(PluginArgs):
        permit_waiting_time_seconds: int = Field(default=60, ge=0)
        pod_group_backoff_seconds: int = Field(default=0, ge=0)
        pod_group_reject_percentage: int = Field(default=10, ge=0, le=100)

    args: Args
    retry_on = frozenset[Event]()  # Retries says when a group is worth another try.

    def setup(self) -> None:
        self._gangs = gang_directory(self.handle)
        self._declarations = Declarations()
        self._groups: dict[Gang, Group] = {}
        self._group_of: dict[Pod, Group] = {}
        self._times: dict[str, list[float]] = {}
        """By the key of a pod, the time of its group."""
        self._orphans = Orphans(self.handle)
        self._regrouped: list[Pod] = []
        self._sequence = itertools.count()
        self._idle_milli_seconds = 0.0
        self._retries = Retries(self.handle, self.args.pod_group_reject_percentage, self._activate)
        act_on_pod_groups(self.handle)
        self.handle.observe(self)

    def pod_submitted(self, pod: Pod) -> None:
        if self._gangs.is_alone(pod):
            return
        gang, subgroup = self._gangs.member(pod)
        self._declarations.add(pod, gang)
        if gang.missing:
            self._orphans.add(pod)
        elif gang.minimum > 1 or gang.root.children or gang.min_resources or _GROUP_LABEL in pod.labels:
            group = self._group_of[pod] = self._groups.get(gang) or self._new_group(gang, pod)
            group.members[pod] = subgroup
            group.untried.add(pod)
            self._times[pod.key] = group.time
            group.ungated += not pod.spec.scheduling_gates
            self._retries.joined(group)

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        if group := self._group_of.get(placement.pod):
            group.assign(placement.pod)

    def pod_rejected(self, pod: Pod, reason: Reason) -> None:
        if group := self._group_of.get(pod):
            group.untried.discard(pod)

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        if group := self._group_of.get(placement.pod):
            group.unassign(placement.pod)

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        self._declarations.remove(pod)
        self._orphans.discard(pod)
        if group := self._group_of.pop(pod, None):
            if not has_finished(placement, self.handle.clock.now):  # One that has finished is not waited for again.
                group.unassign(pod)
                group.ungated -= not pod.spec.scheduling_gates
            group.assigned.discard(pod)
            group.untried.discard(pod)
            del group.members[pod]
            self._times.pop(pod.key, None)
            if not group.members:
                del self._groups[group.gang]
                self._retries.forget(group)

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        """Pods whose PodGroup or workload has changed start afresh in a new group. Those in Permit lose their nodes."""
        document = new or old
        assert document
        for pod in self._declarations.pods_of(document):
            group = self._group_of.get(pod)
            if group and group.gang is self._gangs.member(pod).gang:
                continue
            in_permit = group is not None and pod in group.waiting
            if group and in_permit:
                del group.waiting[pod]
                self.handle.reject(pod, self, f"{document.kind} {document.name} has changed")
            self.pod_deleted(pod, None)
            self.pod_submitted(pod)
            self.handle.invalidate(self)
            if not in_permit and (placement := self.handle.cluster.placement_of(pod)):
                self.pod_bound(placement, None)
            elif in_permit:
                self._regrouped.append(pod)
            else:
                self.handle.activate(pod)

    def pass_finished(self) -> None:
        """A pod that was sent back from Permit is in the queue only after the next pass."""
        pods, self._regrouped = self._regrouped, []
        self.handle.activate(*pods)

    def sort_key(self, queued: QueuedPod) -> tuple[int, tuple[float, ...], str]:
        pod = queued.pod
        if group := self._group_of.get(pod):
            group.offered.add(group.members[pod])
            return -pod.priority, tuple(group.time), pod.key
        return -pod.priority, (queued.queued_at, _LONE_POD, 0), ""

    @property
    def _heap_moves(self) -> tuple[Callable[..., None], Callable[..., Item]]:
        """For the queue to use on its active pods, in place of `heappush` and `heappop`."""
        heap = ShiftingHeap(lambda key: (key[0], self._times.get(key[2]) or list(key[1]), key[2]))
        return heap.push, heap.pop

    def pre_signature(self, pod: Pod) -> Hashable:
        return (self._group_of.get(pod),)

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        if (group := self._group_of.get(pod)) is None:
            return Status.skip()
        gang, now = group.gang, self.handle.clock.now
        if now < group.backed_off_until:
            return Status.unresolvable(f"PodGroup {gang.key} failed recently")
        if group.ungated < gang.first_minimum:
            return Status.unresolvable(
                f"PodGroup {gang.key} has {group.ungated} of the {gang.first_minimum} pods it needs"
            )
        if group.failures > _FULL_TRIES and (why := self._retries.why_futile(group)):
            return Status.unresolvable(f"PodGroup {gang.key} {why}")
        if gang.min_resources and now >= group.resources_checked_until:
            if gap := group.resource_gap(self.handle.cluster):
                return Status.unresolvable(f"the cluster lacks {gap} of the minResources of PodGroup {gang.key}")
            group.resources_checked_until = now + self.args.permit_waiting_time_seconds
        return Status.success()

    def post_filter(self, state: CycleState, pod: Pod, diagnosis: Diagnosis) -> Status:
        if (group := self._group_of.get(pod)) is None:
            return Status.unschedulable()
        found_no_node = diagnosis.failure.pre_filter is None
        if found_no_node or group.stranded is None:
            group.stranded = pod
        # A gang that is nearly there keeps its nodes until the timeout.
        if 100 * group.shortfall <= self.args.pod_group_reject_percentage * group.gang.minimum:
            if not found_no_node:
                self._retries.wait(group)
            return Status.unschedulable()
        self._retries.wait(group, diagnosis.failure if found_no_node else None)
        now, backoff = self.handle.clock.now, self.args.pod_group_backoff_seconds
        if backoff and group.ungated >= group.gang.minimum and now >= group.backed_off_until:
            group.backed_off_until = now + backoff
            self.handle.clock.after(backoff, lambda: self._activate(group))
        self._give_up(group, f"{pod.name} found none")
        return Status.unschedulable(f"PodGroup {group.gang.key} is {group.shortfall} pod(s) short, so all of it waits")

    def reserve(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        return Status.success()

    def permit(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        if (group := self._group_of.get(pod)) is None:
            return Status.unschedulable("PodGroup not found") if pod in self._orphans else Status.success()
        group.untried.discard(pod)
        group.assign(pod)
        if group.stranded is pod or not group.shortfall:
            group.stranded = None
        if group.shortfall:
            group.waiting[pod] = self.handle.clock.now
            if len(group.assigned) == 1:
                self._activate(group)
            timeout = group.gang.timeout or self.args.permit_waiting_time_seconds
            return Status.wait(timeout, f"PodGroup {group.gang.key} needs nodes for {group.gang.minimum} pods at once")
        group.time[:] = group.created
        self._retries.started(group)
        for waiter in self._end_waits(group):
            self.handle.allow(waiter, self)
        return Status.success()

    def unreserve(self, state: CycleState, pod: Pod, node: NodeInfo) -> None:
        if (group := self._group_of.get(pod)) and pod in group.assigned:
            group.unassign(pod)
            self._retries.wait(group)
            cause = f"{group.stranded.name} found none" if group.stranded else f"{pod.name} lost its own"
            self._give_up(group, cause)

    def explain(self, pod: Pod) -> str | None:
        if (group := self._group_of.get(pod)) is None:
            return "its PodGroup does not exist." if pod in self._orphans else None
        needed, placed = group.shortfall, 0
        with self.handle.attempt() as attempt:
            for member in sorted(group.members.keys() - group.assigned, key=lambda member: member.key):
                if placed < needed and not attempt.place(member):
                    progress = f"after {placed} of {needed} pods were placed"
                    return f"gang {group.gang.name}: member {member.name} found no node {progress}: {attempt.failure}"
                placed += 1
        return None

    def report(self) -> Mapping[str, Any]:
        return {"permitIdleGpuSeconds": self._idle_milli_seconds / WHOLE_GPU}

    def _new_group(self, gang: Gang, pod: Pod) -> Group:
        age = next(self._sequence) + 2.0**40 if gang.creation_time is None else gang.creation_time
        group = self._groups[gang] = Group(gang, (self.handle.clock.now, _CREATED, age))
        if any(part.constraint for part in gang.root.walk()):
            message = "Coscheduling ignores topology constraints. The kai policy keeps them."
            self.handle.notes.unemulated("topologyConstraint", message, pod)
        return group

    def _activate(self, group: Group) -> None:
        idle = [member for member in group.members if member not in group.assigned and member not in group.untried]
        self.handle.random.shuffle(idle)  # Upstream goes through a Go map.
        group.untried.update(idle)
        self.handle.activate(*idle)

    def _give_up(self, group: Group, cause: str) -> None:
        message = f"PodGroup {group.gang.key} gave up its nodes, because {cause}"
        if group.waiting:
            self._retries.released(group)
            group.failures += 1
        for waiter in self._end_waits(group):
            self.handle.reject(waiter, self, message)
        group.resources_checked_until = -math.inf
        group.time[:] = self.handle.clock.now, _FAILED, next(self._sequence)

    def _end_waits(self, group: Group) -> list[Pod]:
        waiting, group.waiting = group.waiting, {}
        for pod, since in waiting.items():
            placement = self.handle.cluster.placement_of(pod)
            self._idle_milli_seconds += (placement.gpu_milli if placement else 0) * (self.handle.clock.now - since)
        return list(waiting)
