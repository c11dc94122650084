"""Cluster Autoscaler's scale-up: how many nodes each group would need, which one grows, and who shares that."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kss.controllers.nodes.cluster_autoscaler.groups import Group
from kss.controllers.nodes.node_groups import ClusterAutoscalerSpec, Expander
from kss.controllers.nodes.trial import Trial
from kss.objects.keys import HOSTNAME
from kss.objects.pod import Pod
from kss.objects.quantity import CPU, MEMORY

_MOST_NODES_AT_ONCE = 1000


@dataclass(frozen=True)
class Expansion:
    group: Group
    similar: Sequence[Group]
    nodes: int
    pods: Sequence[Pod]

    def waste(self) -> float:
        """The unused share of the new nodes' CPU plus that of their memory."""
        used = {CPU: sum(pod.cpu for pod in self.pods), MEMORY: sum(pod.memory for pod in self.pods)}
        capacity = self.group.offering.capacity
        return sum(1 - used[name] / (self.nodes * capacity.get(name, 0) or math.inf) for name in used)


_EXPANDER_COSTS: dict[Expander, Callable[[Expansion], float]] = {
    "least-waste": Expansion.waste,
    "random": lambda _: 0,
    "most-pods": lambda expansion: -len(expansion.pods),
    "least-nodes": lambda expansion: expansion.nodes,
    "price": lambda expansion: expansion.nodes * expansion.group.offering.price / len(expansion.pods),
    "priority": lambda expansion: -expansion.group.spec.priority,
}


def best_expansions(
    spec: ClusterAutoscalerSpec, groups: Iterable[Group], pods: Iterable[Pod], trial: Trial
) -> list[Expansion]:
    """Those that the expanders rank first. The caller picks one at random."""
    alike: dict[Hashable, list[Pod]] = {}
    for pod in pods:
        alike.setdefault((pod.spec, pod.gpu, pod.namespace, *pod.labels.items()), []).append(pod)
    suited = {
        group: [key for key, same in alike.items() if not trial.objections_to_new(same[0], group.offering)]
        for group in groups
        if group.room
    }
    options = []
    for group, keys in suited.items():
        others = (it for it in suited if spec.balance_similar_node_groups and it is not group)
        similar = [it for it in others if {*keys} <= {*suited[it]} and group.is_like(it, spec.balancing_ignore_labels)]
        room = min(sum(each.room for each in (group, *similar)), _MOST_NODES_AT_ONCE)
        nodes, placed = _Estimate(trial, group, room).of([alike[key] for key in keys])
        if nodes:
            options.append(Expansion(group, similar, nodes, placed))
    for expander in spec.expanders:
        costs = [_EXPANDER_COSTS[expander](option) for option in options]
        options = [option for option, cost in zip(options, costs, strict=True) if cost == min(costs)]
        if expander == "random":
            break
    return options


class _Estimate:
    """Packs pods onto new nodes of one group, largest first, as upstream's `BinpackingNodeEstimator` does."""

    def __init__(self, trial: Trial, group: Group, room: int) -> None:
        self._trial, self._offering, self._room = trial, group.offering, room
        self._nodes: list[str] = []
        self._rows: list[int] = []
        self._placed: dict[Pod, str] = {}
        self._next = 0

    def of(self, sets: Sequence[Sequence[Pod]]) -> tuple[int, list[Pod]]:
        """Each set is of identical pods. Returns how many nodes are used, and by which pods."""
        cpu, memory = (self._offering.node.allocatable.get(name) or math.inf for name in (CPU, MEMORY))
        start = self._trial.transaction.checkpoint()
        for pods in sorted(sets, key=lambda pods: -(pods[0].cpu / cpu + pods[0].memory / memory)):
            left = list(reversed(pods))
            for place in (self._place_in_turn, self._place_on_last):
                while left and (node := place(left[-1])):
                    self._placed[left.pop()] = node
        self._trial.transaction.rollback(start)
        return len({*self._placed.values()} & {*self._nodes}), list(self._placed)

    def _place_in_turn(self, pod: Pod) -> str | None:
        """Each search of the new nodes starts where the last one ended."""
        if not self._nodes:
            return None
        fitting = np.flatnonzero(np.isin(self._rows, self._trial.fleet.api.fit(pod).rows)).tolist()
        if not fitting:
            return None
        index = next((each for each in fitting if each >= self._next), fitting[0])
        self._next = index + 1
        return self._trial.cluster.place(pod, self._nodes[index]).node

    def _place_on_last(self, pod: Pod) -> str | None:
        trial = self._trial
        if self._nodes:
            if trial.place_on(pod, last := self._nodes[-1]):
                return last
            # Each new node changes the skew over hostnames, which may open a node that was closed.
            is_spread = any(each.topology_key == HOSTNAME for each in pod.spec.topology_spread_constraints)
            if is_spread and (node := trial.place_anywhere(pod)):
                return node
            if not trial.cluster.node(last).placements:
                return None
        if len(self._nodes) >= self._room:
            return None
        new = trial.set_node(self._offering, f"new node {len(self._nodes) + 1}")
        self._nodes.append(new.name)
        self._rows.append(new.row)
        return new.name if trial.place_on(pod, new.name) else None
