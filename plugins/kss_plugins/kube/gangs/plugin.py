"""The GangScheduling plugin, with the pod group cycle that upstream builds into the scheduler."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from kss.framework import (
    Category,
    Evaluation,
    Failure,
    GroupPlugin,
    Ints,
    NodeInfo,
    Observer,
    Placement,
    Pod,
    QueuedPod,
    Reason,
)
from kss.objects.documents import Document
from kss.objects.native_gangs import GROUP, PodGroupSpec
from kss_plugins.kube.gangs.groups import Group, Groups
from kss_plugins.kube.gangs.mismatches import mismatch
from kss_plugins.kube.gangs.parked import Parked
from kss_plugins.kube.gangs.placement import Outcome, best_domain, domains, fullness, place_members
from kss_plugins.kube.gangs.preemption import select_victims

_SHORT = (
    "pod group is unschedulable, waiting for minCount pods from a gang to be scheduled, "
    "one or more plugins asked to wait and no plugin rejected pod"
)
_TOO_FEW = Reason("waiting for minCount pods from a gang to appear in scheduling queue")
_IN_A_DOMAIN = "placement-based pod group scheduling limitation"
_AS_A_GROUP = "workload aware preemption enabled"
_NO_PERMIT = "Kubernetes 1.35 holds a gang's pods in Permit one by one. kss tries each gang whole, as 1.36 does."
_NO_LONE = "In Kubernetes 1.37 a lone pod evicts a group of mode `all` whole. In kss it takes single pods, as in 1.36."


class GangScheduling(GroupPlugin, Observer):
    """Try the pods of a native PodGroup in one cycle, and bind them only if `minCount` fit.

    A group takes the turn of its first pod in the queue. It is tried again when room is freed or a node changes.
    """

    resubmits = False

    def setup(self) -> None:
        features = self.handle.features
        self._groups = Groups(self.handle)
        self._is_on = features.enabled("GenericWorkload")
        self._has_minimums = features.enabled("GangScheduling")
        self._has_domains = features.enabled("TopologyAwareWorkloadScheduling")
        self._preempts_whole = features.enabled("WorkloadAwarePreemption")
        self._parked = Parked(self.handle.cluster)
        self._lowest_priority = math.inf
        self._round = 0
        self._newly_claimed: list[tuple[Group, Pod]] = []
        self._is_deaf = False
        if self._is_on:
            self.handle.notes.acts_on(GROUP, "PodGroup", "Workload")

    def claim(self, pod: Pod) -> bool:
        group = self._groups.of(pod) if self._is_on else None
        if group is not None:
            group.waiting[pod] = self.handle.new_turn(pod)
            self._newly_claimed.append((group, pod))
            self._wake([group])
        return group is not None

    def schedule_groups(self) -> None:
        """Groups are tried in their turns, among the other pods. Those that have had none are told why."""
        claimed, self._newly_claimed = self._newly_claimed, []
        for group, pod in claimed:
            if pod in group.waiting and (refusal := self._refusal(group)):
                self.handle.keep_pending(pod, refusal)

    def explain(self, pod: Pod) -> str | None:
        group = self._groups.of(pod) if self._is_on else None
        if group is None or pod not in group.waiting:
            return None
        if refusal := self._refusal(group) or self._mismatch(group):
            return str(refusal)
        spec = self._groups.spec(group.key) or PodGroupSpec()
        outcome = self._try(group, spec)
        needed = self._needed(group, spec)
        if len(outcome.placed) >= needed:
            return None
        return f"Its group {group.key.name} needs nodes for {needed} more pods at once, and {len(outcome.placed)} fit."

    def pod_submitted(self, pod: Pod) -> None:
        if group := self._groups.of(pod):
            group.members.add(pod)
            self._wake([group])

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        if group := self._groups.of(placement.pod):
            group.bound.add(placement.pod)
            group.waiting.pop(placement.pod, None)
        if placement.pod.priority < self._lowest_priority:
            self._lowest_priority = placement.pod.priority
            self._wake(list(self._parked.places))  # Some may now have victims.
        self._wake([*self._parked.awaiting_company, *([group] if group and group in self._parked.places else [])])

    def pod_left(self, placement: Placement) -> None:
        if group := self._groups.of(placement.pod):
            group.bound.discard(placement.pod)
        if not self._is_deaf:
            self._offer_room()

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        if group := self._groups.of(pod):
            group.members.discard(pod)
            group.waiting.pop(pod, None)
            if not group.members:
                del self._groups.by_key[group.key]
                self._parked.discard(group)
            elif group.is_mismatched:
                self._wake([group])

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        self._offer_room()

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        if document := new or old:
            is_a_group = document.group == GROUP and document.kind in ("PodGroup", "Workload")
            if is_a_group:
                self._wake(self._groups.named(document.namespace, document.name))
            else:
                self._offer_room()

    def _wake(self, groups: Iterable[Group]) -> None:
        for group in groups:
            self._parked.discard(group)
            if group.waiting and not group.has_turn and not self._refusal(group):
                group.has_turn = True
                self.handle.at_turn(self._turn(group), partial(self._schedule, group))

    def _offer_room(self) -> None:
        self._round += 1
        self._wake_next(self._round, None)

    def _wake_next(self, round_: int, after: Any) -> None:
        """Wake parked groups one after another, for as long as the cluster has GPUs for the next."""
        while round_ == self._round and (group := self._parked.next_hopeful(after)):
            after = self._parked.places[group]
            self._wake([group])
            if group.has_turn and group.waiting:
                self.handle.at_turn(self._turn(group), partial(self._wake_next, round_, after))
                return

    def _turn(self, group: Group) -> QueuedPod:
        return min(group.waiting.values(), key=self.handle.sort_key)

    def _refusal(self, group: Group) -> Reason | None:
        """Why the group's pods stay out of the queue."""
        if not self._has_minimums:
            return None
        spec = self._groups.spec(group.key)
        if spec is None:
            return Reason(f'waiting for pods\'s pod group "{group.key.name}" to appear in scheduling queue')
        gang = spec.scheduling_policy.gang
        return _TOO_FEW if gang and len(group.members) < gang.min_count else None

    def _mismatch(self, group: Group) -> Reason | None:
        if not self.handle.features.at_least("1.37") or (spec := self._groups.spec(group.key)) is None:
            return None
        return mismatch(group, spec, self._groups.priority(spec))

    def _needed(self, group: Group, spec: PodGroupSpec) -> int:
        gang = spec.scheduling_policy.gang if self._has_minimums else None
        return max(gang.min_count - len(group.bound), 1) if gang else 1

    def _topology_key(self, spec: PodGroupSpec) -> str | None:
        topology = spec.scheduling_constraints.topology
        return topology[0].key if topology and self._has_domains else None

    def _schedule(self, group: Group) -> None:
        group.has_turn = False
        if not group.waiting or self._refusal(group):
            return
        handle, spec = self.handle, self._groups.spec(group.key) or PodGroupSpec()
        odd_one = self._mismatch(group)
        group.is_mismatched = odd_one is not None
        if odd_one:
            for pod in group.waiting:
                handle.keep_pending(pod, odd_one)
            return
        self._note_gaps(spec)
        among, needed, pods = self._choose_domain(group, spec), self._needed(group, spec), _in_order(group)
        why_not = _IN_A_DOMAIN if among is not None else _AS_A_GROUP if self._preempts_whole else None
        with handle.attempt() as attempt:
            outcome = place_members(handle, attempt, pods, among, no_preemption=why_not)
            if len(outcome.placed) < needed and self._preempts_whole:
                attempt.rollback()
                if victims := self._victims(group, spec):
                    attempt.evict_all(
                        victims, f"preempted by pod group {group.key.namespace}/{group.key.name}", pods[0]
                    )
                    among = self._choose_domain(group, spec)
                    outcome = place_members(handle, attempt, pods, among, no_preemption=why_not)
            if is_bound := len(outcome.placed) >= needed:
                attempt.commit()
        if not is_bound:
            self._evict_in_vain(outcome)
        self._park(group, spec, outcome, pods)
        if is_bound and self._preempts_whole:
            self._wake([group])  # Members beyond the minimum preempt in later cycles.

    def _park(self, group: Group, spec: PodGroupSpec, outcome: Outcome, pods: Sequence[Pod]) -> None:
        reasons = outcome.failures.values()
        is_full = any(reason.category is Category.CLUSTER_FULL for reason in reasons)
        short = Reason(_SHORT, Category.CLUSTER_FULL if is_full else Category.BLOCKED)
        for pod in pods:
            if pod in group.waiting:
                self.handle.keep_pending(pod, outcome.failures.get(pod, short))
        rejections = (each for reason in reasons if isinstance(reason, Failure) for each in reason.rejections)
        if group.waiting:
            may_preempt = max(self._groups.priority(spec), pods[0].priority) > self._lowest_priority
            least = (
                0 if may_preempt else sum(sorted(pod.gpu_milli for pod in group.waiting)[: self._needed(group, spec)])
            )
            awaits_company = not outcome.evictions and any(each.about == "other" for each in rejections)
            place = self.handle.sort_key(self._turn(group)), group.number
            self._parked.add(group, place, least, awaits_company=awaits_company)

    def _evict_in_vain(self, outcome: Outcome) -> None:
        """Members that preempt for themselves evict even if the gang then fails. It must not retry on that account."""
        self._is_deaf = True
        with self.handle.attempt() as attempt:
            for victim, pod, node in outcome.evictions:
                attempt.evict(victim, f"preempted by {pod.key} on node {node}", pod)
            attempt.commit()
        self._is_deaf = False

    def _try(self, group: Group, spec: PodGroupSpec) -> Outcome:
        among = self._choose_domain(group, spec)
        with self.handle.attempt() as attempt:
            return place_members(self.handle, attempt, _in_order(group), among, no_preemption="")

    def _choose_domain(self, group: Group, spec: PodGroupSpec) -> Ints | None:
        """The best domain that will do, or else the first, to report its failures. None without a constraint."""
        if (key := self._topology_key(spec)) is None:
            return None
        handle, pods = self.handle, _in_order(group)
        hosts = [placement.node for pod in group.bound if (placement := handle.cluster.placement_of(pod))]
        every, fitting = domains(handle, key, hosts), dict[int, tuple[int, int]]()
        for index, rows in enumerate(every):
            with handle.attempt() as attempt:
                placed = place_members(handle, attempt, pods, rows, no_preemption="").placed
                if len(placed) >= self._needed(group, spec):
                    fitting[index] = len(placed) + len(hosts), fullness(handle, rows, placed)
        if fitting:
            return every[list(fitting)[best_domain(handle, list(fitting.values()))]]
        return every[0] if every else handle.cluster.batch().rows[:0]

    def _victims(self, group: Group, spec: PodGroupSpec) -> list[Pod]:
        handle = self.handle
        if not handle.is_enabled("DefaultPreemption", "postFilter"):
            return []
        if self._topology_key(spec) and not handle.features.at_least("1.37"):
            return []
        if any(pod.spec.preemption_policy == "Never" for pod in group.waiting):
            return []

        def fits() -> bool:
            outcome = self._try(group, spec)
            return len(outcome.placed) >= self._needed(group, spec)

        return select_victims(handle, self._groups, self._groups.priority(spec), group.members, fits)

    def _note_gaps(self, spec: PodGroupSpec) -> None:
        features = self.handle.features
        if self._has_minimums and not features.at_least("1.36"):
            self.handle.notes.unemulated("GangPermit", _NO_PERMIT)
        if features.at_least("1.37") and spec.is_disrupted_whole:
            self.handle.notes.unemulated("disruptionMode", _NO_LONE)


def _in_order(group: Group) -> list[Pod]:
    return sorted(group.waiting, key=lambda pod: -pod.priority)
