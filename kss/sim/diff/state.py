"""A cluster at rest, counted by the owners of its pods."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from kss.cluster.node_info import NodeInfo, Placement
from kss.cluster.physical import allocated_milli, capacity_milli
from kss.controllers.workloads import WorkloadController
from kss.framework.reasons import NOT_TRIED, Category, Reason
from kss.objects.gpu import WHOLE_GPU
from kss.objects.pod import Pod
from kss.sim.diff.result import Layout, Totals
from kss.sim.world import World


class OwnerKey(NamedTuple):
    namespace: str
    kind: str
    name: str


@dataclass
class OwnedPods:
    running: int = 0
    updated: int = 0
    pending: list[Pod] = field(default_factory=list)
    refused: list[Pod] = field(default_factory=list)
    not_yet_made: int = 0
    """Those that the controller creates only once others run, like a StatefulSet's next ordinal."""

    @property
    def short(self) -> int:
        """How many of the pods that it wants do not run."""
        return len(self.pending) + len(self.refused) + self.not_yet_made


class State:
    def __init__(self, world: World) -> None:
        self._workloads = world.controller(WorkloadController)
        self.placements: dict[str, Placement] = {}
        self.waiting: dict[str, Reason] = {}
        """By the pod's key, as are `placements`."""
        self.owners: dict[OwnerKey, OwnedPods] = defaultdict(OwnedPods)
        for placement in world.cluster.placements():
            if (pod := placement.pod) not in world.pending:
                self.placements[pod.key] = placement
                self._count_running(pod)
        for pod in world.pending:
            self._count_waiting(pod, world.why_pending(pod) or NOT_TRIED)
        self.totals = self._totals(list(world.cluster))
        self.layout = Layout([info.node for info in world.cluster], self.placements.values(), self.totals.pending_pods)

    def owner_of(self, pod: Pod) -> OwnerKey:
        owner = (self._workloads and self._workloads.owner_of(pod)) or pod.owner
        if owner is None or owner.kind == "Node":
            return OwnerKey(pod.namespace, "Pod", pod.name)
        return OwnerKey(pod.namespace, owner.kind, owner.name)

    def place_of(self, key: str) -> str | None:
        """A pod's node, `pending` or `refused`. None if there is no such pod."""
        if key in self.waiting:
            return "refused" if self.waiting[key].category is Category.REFUSED else "pending"
        return self.placements[key].node if key in self.placements else None

    def _count_running(self, pod: Pod) -> None:
        # A terminating pod holds its room, but its controller has written it off.
        if not pod.terminating:
            owned = self.owners[self.owner_of(pod)]
            owned.running += 1
            owned.updated += self._workloads is None or self._workloads.is_current(pod)

    def _count_waiting(self, pod: Pod, reason: Reason) -> None:
        owned = self.owners[self.owner_of(pod)]
        if reason.category is Category.WAITING_TURN:
            owned.not_yet_made += 1
        elif not pod.terminating:
            self.waiting[pod.key] = Reason(str(reason), reason.category)  # A lazy message would follow the World.
            (owned.refused if reason.category is Category.REFUSED else owned.pending).append(pod)

    def _totals(self, nodes: list[NodeInfo]) -> Totals:
        priced = [(info, info.node.hourly_cost) for info in nodes if info.node.hourly_cost is not None]
        used = [cost for info, cost in priced if not all(pod.is_daemon for pod in info.pods)]
        return Totals(
            nodes=len(nodes),
            running_pods=sum(each.running for each in self.owners.values()),
            pending_pods=sum(len(each.pending) for each in self.owners.values()),
            allocated_gpu_milli=allocated_milli(nodes),
            capacity_gpu_milli=capacity_milli(nodes),
            free_gpu_nodes=sum(is_free_gpu_node(info) and not info.node.unschedulable for info in nodes),
            hourly_cost=round(sum(cost for _, cost in priced), 6) if priced else None,
            used_hourly_cost=round(sum(used), 6) if priced else None,
        )


def allocated_gpu_milli(node: NodeInfo) -> int:
    return node.gpu.devices * WHOLE_GPU - node.free_gpu_milli


def is_free_gpu_node(node: NodeInfo) -> bool:
    return node.gpu.devices > 0 and not allocated_gpu_milli(node)
