"""Cluster Autoscaler's scale-down: which nodes are unneeded, what keeps one, and when it goes."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from kss.cluster.node_info import NodeInfo
from kss.controllers.nodes.cluster_autoscaler.removals import Removals
from kss.controllers.nodes.fleet import Fleet
from kss.controllers.nodes.machine import Machine
from kss.controllers.nodes.node_groups import (
    SAFE_LOCAL_VOLUMES,
    SAFE_TO_EVICT,
    SCALE_DOWN_DISABLED,
    ClusterAutoscalerSpec,
)
from kss.controllers.nodes.trial import Trial
from kss.controllers.timers import Alarm
from kss.framework.disruption_budgets import Budget
from kss.objects.gpu import WHOLE_GPU
from kss.objects.pod import Pod
from kss.objects.quantity import CPU, MEMORY

_EVICTION_SECONDS = 120
"""A drain that takes longer is called off."""
_SYSTEM_POD_SECONDS = 3600
_KNOWN_CONTROLLERS = ("ReplicationController", "ReplicaSet", "StatefulSet", "Job")
_KNOWN_OWNERS = (*_KNOWN_CONTROLLERS, "Deployment", "CronJob", "LeaderWorkerSet", "JobSet")
"""Here the last four may own a pod directly; in a cluster, a known controller stands between."""


class ScaleDown:
    def __init__(self, spec: ClusterAutoscalerSpec, fleet: Fleet, alarm: Alarm) -> None:
        self._spec, self._fleet, self._alarm = spec, fleet, alarm
        self._minimum = {group.name: group.min_size for group in spec.node_groups}
        self._unneeded_since: dict[Machine, float] = {}
        self._is_eligible_as: dict[NodeInfo, bool] = {}

    def find_unneeded(self, trial: Trial) -> None:
        """Nodes that could all go together, each with the time since which that has been so."""
        fleet, since = self._fleet, self._unneeded_since
        machines, removals = self._eligible_machines(), Removals(trial)
        unneeded: dict[Machine, float] = {}
        evicted: Counter[Budget] = Counter()
        for machine in sorted(machines, key=lambda it: (bool(self._pods_to_move(it)), since.get(it, math.inf))):
            pods = self._pods_to_move(machine)
            if all(self._is_movable(pod, evicted) for pod in pods) and removals.remove(machine.node, pods):
                unneeded[machine] = since.get(machine, fleet.clock.now)
                evicted.update(budget for pod in pods for budget in fleet.budgets.selecting(pod))
        self._unneeded_since = unneeded

    def remove_due(self, last_scale_up: float) -> None:
        spec, fleet = self._spec, self._fleet
        spare = self._spare()
        under_way = sum(machine.leaving for machine in self._members())
        removals, drains = spec.max_scale_down_parallelism - under_way, spec.max_drain_parallelism - under_way
        quiet_at = last_scale_up + spec.scale_down_delay_after_add
        for machine in sorted(self._unneeded_since, key=lambda each: bool(self._pods_to_move(each))):
            due = max(self._unneeded_since[machine] + spec.scale_down_unneeded_time, quiet_at)
            needs_drain = bool(self._pods_to_move(machine))
            has_turn = removals > 0 and (drains > 0 or not needs_drain)
            if spare[machine.pool] > 0 and self._alarm.has_come(due) and has_turn:
                spare[machine.pool] -= 1
                removals, drains = removals - 1, drains - needs_drain
                fleet.remove(machine, "its node was scaled down")
                if machine in fleet:
                    fleet.clock.after(_EVICTION_SECONDS, partial(fleet.keep, machine))

    def _eligible_machines(self) -> list[Machine]:
        """Few nodes change between scans, so each verdict is kept for as long as the node's snapshot is current."""
        spare, known, cluster = self._spare(), self._is_eligible_as, self._fleet.cluster
        settled = (it for it in self._members() if spare[it.pool] > 0 and not (it.booting or it.leaving))
        nodes = {cluster.node(machine.name): machine for machine in settled}
        self._is_eligible_as = {node: known[node] if node in known else self._is_eligible(node) for node in nodes}
        return [nodes[node] for node, is_eligible in self._is_eligible_as.items() if is_eligible]

    def _spare(self) -> dict[str, int]:
        """How many nodes each group may lose."""
        sizes = Counter(machine.pool for machine in self._members() if not machine.leaving)
        return {name: sizes[name] - minimum for name, minimum in self._minimum.items()}

    def _members(self) -> list[Machine]:
        return [machine for machine in self._fleet.machines.values() if machine.pool in self._minimum]

    def _pods_to_move(self, machine: Machine) -> list[Pod]:
        pods = self._fleet.workload_pods(machine)
        return [pod for pod in pods if not (pod.terminating or self._spec.is_expendable(pod))]

    def _is_eligible(self, info: NodeInfo) -> bool:
        spec, node = self._spec, info.node
        if node.annotations.get(SCALE_DOWN_DISABLED) == "true":
            return False
        pods = [pod for pod in info.pods if not spec.is_expendable(pod)]
        if node.gpu.devices:
            milli = {pod: pod.gpu.on(node.gpu).total_milli for pod in pods}
            return self._utilization(milli, node.gpu.devices * WHOLE_GPU) <= spec.scale_down_gpu_utilization_threshold
        return spec.scale_down_utilization_threshold >= max(
            self._utilization({pod: pod.requests.get(name, 0) for pod in pods}, node.allocatable.get(name, 0))
            for name in (CPU, MEMORY)
        )

    def _utilization(self, requests: Mapping[Pod, int], allocatable: int) -> float:
        ignores = self._spec.ignore_daemon_sets_utilization
        ignored = sum(amount for pod, amount in requests.items() if ignores and pod.is_daemon)
        return (sum(requests.values()) - ignored) / max(allocatable - ignored, 1)

    def _is_movable(self, pod: Pod, evicted: Counter[Budget]) -> bool:
        """The first rule that applies decides, so the order matters."""
        spec, fleet, safe = self._spec, self._fleet, pod.annotations.get(SAFE_TO_EVICT)
        if safe == "true":
            return True
        if pod.owner is None or (spec.skip_nodes_with_custom_controller_pods and pod.owner.kind not in _KNOWN_OWNERS):
            return False
        budgets = fleet.budgets.selecting(pod)
        if spec.skip_nodes_with_system_pods and pod.namespace == "kube-system" and not budgets:
            return self._alarm.has_come(fleet.started_at(pod) + _SYSTEM_POD_SECONDS)
        if safe == "false" or (spec.skip_nodes_with_local_storage and _has_local_storage(pod)):
            return False
        return all(fleet.evictions.allowed(budget) > evicted[budget] for budget in budgets)


def _has_local_storage(pod: Pod) -> bool:
    excused = pod.annotations.get(SAFE_LOCAL_VOLUMES, "").split(",")
    return any(_is_on_disk(volume) and volume.get("name") not in excused for volume in pod.spec.volumes)


def _is_on_disk(volume: dict[str, Any]) -> bool:
    scratch = volume.get("emptyDir")
    in_memory = isinstance(scratch, dict) and scratch.get("medium") == "Memory"
    return "hostPath" in volume or ("emptyDir" in volume and not in_memory)
