"""Topology spread and pod affinity, over the nodes that exist and those that are only planned."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from kss.cluster.node_info import NodeInfo
from kss.controllers.api import Api
from kss.controllers.nodes.karpenter.census import Census, labels_key
from kss.controllers.nodes.karpenter.demands import Demand, Term
from kss.controllers.nodes.karpenter.pools import Pool
from kss.controllers.nodes.karpenter.requirements import ANY, Requirements, Values, narrowed, requirements_of
from kss.controllers.nodes.karpenter.topology_group import TopologyGroup
from kss.objects.constraints import PodAffinityTerm, Taint
from kss.objects.keys import HOSTNAME, NAMESPACE_NAME
from kss.objects.model import Kind
from kss.objects.pod import Pod


class _Planned(NamedTuple):
    pod: Pod
    node: Requirements
    taints: Sequence[Taint]


class Topology:
    """For one round of planning. `pods` are those to be placed, so they do not count where they now are."""

    def __init__(
        self,
        api: Api,
        census: Census,
        pools: Sequence[Pool],
        nodes: Callable[[], Sequence[NodeInfo]],
        pods: Sequence[Pod],
    ) -> None:
        self._api, self._census, self._pools, self._nodes, self._moving = api, census, pools, nodes, set(pods)
        self._groups: dict[Hashable, TopologyGroup] = {}
        self._repulsions: dict[Hashable, TopologyGroup] = {}
        """These count the pods that have an anti-affinity, and bind the pods that it selects."""
        self._planned: list[_Planned] = []
        self._binding: dict[Hashable, list[TopologyGroup]] = {}
        for pod in pods:
            self._repulsions_of(pod, census.demand(pod))
        for pod, node in census.repelling.items():
            for group in () if pod in self._moving else self._repulsions_of(pod, census.demand(pod)):
                self._count(group, api.cluster.node(node))

    def binding(self, pod: Pod, demand: Demand) -> list[TopologyGroup]:
        """The rules that a pod must keep: its own, and those of the pods that repel it."""
        if not (demand.terms or self._repulsions):
            return []
        key = (demand, labels_key(pod))
        if key not in self._binding:
            own = [self._group(pod, demand, term) for term in demand.terms]
            self._binding[key] = own + [group for group in self._repulsions.values() if group.selects(pod)]
        return self._binding[key]

    def narrow(
        self, pod: Pod, demand: Demand, node: Requirements, rank: Callable[[str, str], float] = lambda *_: 0
    ) -> Requirements | TopologyGroup:
        """What a node must be to take the pod, or the rule that it cannot keep. `rank` orders a label's values."""
        result = node
        for group in self.binding(pod, demand):
            key = group.key
            required, possible = demand.alternatives[0].get(key, ANY), node.get(key, ANY)
            domains = group.domains_for(pod, required, possible, partial(rank, key))
            result = narrowed(result, {key: Values.among(*domains)})
            if result[key].is_impossible:
                return group
        return result

    def suits(self, pod: Pod, demand: Demand, node: NodeInfo) -> bool:
        groups, labels = self.binding(pod, demand), labels_of(node)
        if any(group.key not in labels for group in groups):
            return False
        place = {group.key: Values.among(labels[group.key]) for group in groups}
        return not isinstance(self.narrow(pod, demand, place), TopologyGroup)

    def record(self, pod: Pod, demand: Demand, node: Requirements, taints: Sequence[Taint]) -> None:
        self._planned.append(planned := _Planned(pod, node, taints))
        for group in self._groups.values():
            _record(group, planned)
        for group in self._repulsions_of(pod, demand):
            group.record(node)

    def _group(self, pod: Pod, demand: Demand, term: Term) -> TopologyGroup:
        key = (pod.namespace, term.relation, term.rule.fingerprint, isinstance(term.rule, PodAffinityTerm) or demand)
        if key not in self._groups:
            self._groups[key] = group = self._empty_group(pod, demand, term)
            if group.key != HOSTNAME:
                nodes = (node for node in self._nodes() if group.key in node.labels and _includes(group, node))
                group.register(node.labels[group.key] for node in nodes)
            for other, name in self._census.selected(group.selects):
                if other not in self._moving and not other.terminating:
                    self._count(group, self._api.cluster.node(name))
            for planned in self._planned:
                _record(group, planned)
        return self._groups[key]

    def _repulsions_of(self, pod: Pod, demand: Demand) -> list[TopologyGroup]:
        groups = []
        for term in demand.repulsions:
            if (key := (pod.namespace, term.rule.fingerprint)) not in self._repulsions:
                self._repulsions[key] = self._empty_group(pod, demand, term)
            groups.append(self._repulsions[key])
        return groups

    def _empty_group(self, pod: Pod, demand: Demand, term: Term) -> TopologyGroup:
        """Each domain that a pool could launch in counts, whether or not it has a node."""
        group = TopologyGroup(term, demand, self._namespaces(pod, term))
        for pool in self._pools:
            if group.admits_taints(pool.taints):
                group.register(pool.domains(group.key))
        return group

    def _namespaces(self, pod: Pod, term: Term) -> set[str]:
        rule = term.rule
        if not isinstance(rule, PodAffinityTerm) or not (rule.namespaces or rule.namespace_selector):
            return {pod.namespace}
        if (selector := rule.namespace_selector) is None:
            return set(rule.namespaces)
        labels: dict[str, dict[str, str]] = {each.namespace: {} for each in self._api.pods()}
        labels |= {it.name: it.parse(Kind).metadata.labels for it in self._api.objects.documents("", "Namespace")}
        selected = (name for name, own in labels.items() if selector.matches({**own, NAMESPACE_NAME: name}))
        return {*rule.namespaces, *selected}

    def _count(self, group: TopologyGroup, node: NodeInfo) -> None:
        if (domain := labels_of(node).get(group.key)) is not None and _includes(group, node):
            group.counts[domain] += 1


def labels_of(node: NodeInfo) -> Mapping[str, str]:
    return node.labels if HOSTNAME in node.labels else {**node.labels, HOSTNAME: node.name}


def _includes(group: TopologyGroup, node: NodeInfo) -> bool:
    return group.includes(lambda: requirements_of(node.labels), node.node.taints)


def _record(group: TopologyGroup, planned: _Planned) -> None:
    if group.selects(planned.pod) and group.includes(lambda: planned.node, planned.taints):
        group.record(planned.node)
