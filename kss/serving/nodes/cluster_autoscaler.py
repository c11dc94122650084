"""Cluster Autoscaler: each scan grows one node group for the pods that wait, or removes nodes long unneeded."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kss.errors import suggest
from kss.objects.documents import Source
from kss.objects.gpu import WHOLE_GPU
from kss.objects.keys import ZONE
from kss.objects.pod import Pod
from kss.objects.quantity import CPU, MEMORY
from kss.serving.nodes.fleet import Fleet, Machine
from kss.serving.nodes.offerings import Offering
from kss.serving.nodes.trial import Trial
from kss.serving.seeds import seeded_random
from kss.serving.specs.cluster_autoscaler import (
    NODE_GROUP,
    SAFE_TO_EVICT,
    SCALE_DOWN_DISABLED,
    ClusterAutoscalerSpec,
    Expander,
    NodeGroup,
)
from kss.serving.timers import Alarm

# More pods often follow a first one, and GPU nodes are dear, so a scan waits this long after the oldest.
_NEW_POD_SECONDS = 2
_NEW_GPU_POD_SECONDS = 30


@dataclass(frozen=True)
class _Expansion:
    group: NodeGroup
    offering: Offering
    nodes: int
    pods: Sequence[Pod]

    def waste(self) -> float:
        """The unused share of the new nodes' CPU plus that of their memory."""
        used = {CPU: sum(pod.cpu for pod in self.pods), MEMORY: sum(pod.memory for pod in self.pods)}
        return sum(1 - used[name] / (self.nodes * self.offering.capacity.get(name, 0) or math.inf) for name in used)


_EXPANDER_COSTS: dict[Expander, Callable[[_Expansion], float]] = {
    "least-waste": _Expansion.waste,
    "random": lambda _: 0,
    "most-pods": lambda expansion: -len(expansion.pods),
    "least-nodes": lambda expansion: expansion.nodes,
    "price": lambda expansion: expansion.nodes * expansion.offering.price / len(expansion.pods),
    "priority": lambda expansion: -expansion.group.priority,
}


class ClusterAutoscaler:
    def __init__(self, spec: ClusterAutoscalerSpec, source: Source, catalog: Sequence[Offering], fleet: Fleet) -> None:
        self._spec, self._fleet, self._clock = spec, fleet, fleet.clock
        self._groups = {
            group.name: (group, _offering(group, source.at("nodeGroups", index), catalog))
            for index, group in enumerate(spec.node_groups)
        }
        self._alarm = Alarm(self._clock, self._scan, spec.scan_interval)
        self._random = seeded_random(fleet.scheduler.seed, "expander")
        self._last_scale_up = -math.inf
        self._unneeded_since: dict[Machine, float] = {}
        for name, (_, offering) in self._groups.items():
            fleet.manage(NODE_GROUP, name, [offering])
        fleet.on_change.append(self._wake)

    def _wake(self) -> None:
        (self._alarm.move_to if self._fleet.is_warming_up else self._alarm.ring_by)(self._clock.now)

    def _scan(self) -> None:
        for group, offering in self._groups.values():
            for _ in range(min(group.min_size - len(self._fleet.of_pool(group.name)), self._fleet.in_stock(offering))):
                self._fleet.launch(offering)
        with Trial(self._fleet) as trial:
            trial.add_booting_nodes()
            homeless = [pod for pod in self._waiting_pods() if not trial.place_anywhere(pod)]
            expansion = self._choose_expansion(homeless, trial)
            if self._spec.scale_down_enabled:
                self._find_unneeded(trial)
        if expansion:
            for _ in range(expansion.nodes):
                self._fleet.launch(expansion.offering)
            self._last_scale_up = self._clock.now
            self._alarm.ring_by(self._clock.now)
        else:
            self._scale_down()

    def _has_come(self, time: float) -> bool:
        """Whether it is that time yet. If not, scan again then."""
        if time > self._clock.now:
            self._alarm.ring_by(time)
        return time <= self._clock.now

    def _waiting_pods(self) -> list[Pod]:
        since, delay = self._fleet.pending_since, self._spec.new_pod_scale_up_delay
        pods = [pod for pod in self._fleet.unschedulable() if not self._is_expendable(pod)]
        return pods if self._fleet.is_warming_up else [pod for pod in pods if self._has_come(since[pod] + delay)]

    def _is_expendable(self, pod: Pod) -> bool:
        return pod.priority < self._spec.expendable_pods_priority_cutoff

    def _choose_expansion(self, pods: Sequence[Pod], trial: Trial) -> _Expansion | None:
        if not pods:
            return None
        since = self._fleet.pending_since
        oldest_gpu_pod = min((since[pod] for pod in pods if pod.gpu.devices), default=-math.inf)
        ripe = max(min(since[pod] for pod in pods) + _NEW_POD_SECONDS, oldest_gpu_pod + _NEW_GPU_POD_SECONDS)
        if not (self._fleet.is_warming_up or self._has_come(ripe)):
            return None
        options = [option for group in self._groups.values() if (option := self._estimate(*group, pods, trial)).pods]
        for expander in self._spec.expanders:
            costs = [_EXPANDER_COSTS[expander](option) for option in options]
            options = [option for option, cost in zip(options, costs, strict=True) if cost == min(costs)]
        return options[int(self._random.integers(len(options)))] if options else None

    def _estimate(self, group: NodeGroup, offering: Offering, pods: Sequence[Pod], trial: Trial) -> _Expansion:
        """First fit, largest pods first, on as many new nodes as the group may have."""
        room = min(group.max_size - len(self._fleet.of_pool(group.name)), self._fleet.in_stock(offering))
        cpu, memory = (offering.node.allocatable.get(name) or math.inf for name in (CPU, MEMORY))
        nodes: list[str] = []
        placed = []
        start = trial.transaction.checkpoint()
        for pod in sorted(pods, key=lambda pod: -(pod.cpu / cpu + pod.memory / memory)):
            if any(trial.place_on(pod, node) for node in nodes):
                placed.append(pod)
            elif len(nodes) < room:
                before, node = trial.transaction.checkpoint(), trial.add_node(offering)
                if trial.place_on(pod, node):
                    nodes.append(node)
                    placed.append(pod)
                else:
                    trial.transaction.rollback(before)
        trial.transaction.rollback(start)
        return _Expansion(group, offering, len(nodes), placed)

    def _find_unneeded(self, trial: Trial) -> None:
        """Nodes that could all go together, each with the time since which that has been so."""
        machines = [each for each in self._fleet.machines.values() if each.pool in self._groups and not each.booting]
        unneeded = {}
        removable = [each for each in machines if self._is_underused(each) and self._may_be_drained(each)]
        for machine in sorted(removable, key=lambda each: self._unneeded_since.get(each, math.inf)):
            before = trial.transaction.checkpoint()
            if all(self._is_expendable(pod) or trial.place_anywhere(pod) for pod in trial.take_away([machine])):
                unneeded[machine] = self._unneeded_since.get(machine, self._clock.now)
            else:
                trial.transaction.rollback(before)
        self._unneeded_since = unneeded

    def _is_underused(self, machine: Machine) -> bool:
        pods = [pod for pod in self._fleet.cluster.node(machine.name).pods if not self._is_expendable(pod)]
        node = machine.node
        if node.gpu.devices:
            share = sum(pod.gpu.on(node.gpu).total_milli for pod in pods) / (node.gpu.devices * WHOLE_GPU)
            return share <= self._spec.scale_down_gpu_utilization_threshold
        limit = self._spec.scale_down_utilization_threshold
        return all(
            sum(pod.requests.get(name, 0) for pod in pods) <= limit * node.allocatable.get(name, 0)
            for name in (CPU, MEMORY)
        )

    def _may_be_drained(self, machine: Machine) -> bool:
        pods = [pod for pod in self._fleet.workload_pods(machine) if not self._is_expendable(pod)]
        is_pinned = machine.node.annotations.get(SCALE_DOWN_DISABLED) == "true"
        return not is_pinned and not any(map(self._fleet.is_protected, pods)) and all(map(_is_safe_to_evict, pods))

    def _scale_down(self) -> None:
        spec, fleet = self._spec, self._fleet
        spare = {name: len(fleet.of_pool(name)) - group.min_size for name, (group, _) in self._groups.items()}
        removals, drains = spec.max_scale_down_parallelism, spec.max_drain_parallelism
        quiet_at = self._last_scale_up + spec.scale_down_delay_after_add
        for machine in sorted(self._unneeded_since, key=lambda each: bool(fleet.workload_pods(each))):
            due = max(self._unneeded_since[machine] + spec.scale_down_unneeded_time, quiet_at)
            needs_drain = bool(fleet.workload_pods(machine))
            if spare[machine.pool] > 0 and self._has_come(due) and removals and drains >= needs_drain:
                spare[machine.pool] -= 1
                removals, drains = removals - 1, drains - needs_drain
                fleet.remove(machine, "its node was scaled down")


def _is_safe_to_evict(pod: Pod) -> bool:
    if SAFE_TO_EVICT in pod.annotations:
        return pod.annotations[SAFE_TO_EVICT] == "true"
    local = [volume for volume in pod.spec.volumes if "hostPath" in volume or "emptyDir" in volume]
    on_disk = [volume for volume in local if volume.get("emptyDir") != {"medium": "Memory"}]
    return pod.owner is not None and pod.namespace != "kube-system" and not on_disk


def _offering(group: NodeGroup, source: Source, catalog: Sequence[Offering]) -> Offering:
    of_type = [each for each in catalog if each.instance.name == group.instance_type]
    if not of_type:
        advice = suggest(group.instance_type, {each.instance.name for each in catalog})
        raise source.at("instanceType").error(f"{group.instance_type!r} is not in the InstanceCatalog. {advice}")
    for offering in of_type:
        if offering.is_spot == (group.capacity_type == "spot") and group.zone in ("", offering.node.labels.get(ZONE)):
            dressed = offering.in_pool(group.name, group.labels | {NODE_GROUP: group.name}, group.taints, {})
            return dressed if group.boot_time is None else replace(dressed, boot_seconds=group.boot_time)
    raise source.error(
        f"the InstanceCatalog does not offer {group.instance_type} as {group.capacity_type} in "
        f"{group.zone or 'any zone'}. Add spot or zones to it."
    )
