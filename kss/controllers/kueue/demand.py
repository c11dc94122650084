"""What a shape asks of one ClusterQueue: the part of flavor assignment that does not depend on usage."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from kss.controllers.kueue.obstacles import Obstacle
from kss.controllers.kueue.quota import FlavorResource, Quota, QuotaNode
from kss.controllers.kueue.workload import PodSet, Shape, TopologyRequest
from kss.objects.gpu import ALIBABA_MODEL, NVIDIA_PRODUCT
from kss.objects.kueue.queues import ResourceFlavor, ResourceGroup
from kss.objects.pod_spec import PodSpec
from kss.objects.quantity import CPU, MEMORY, PODS


class Option(NamedTuple):
    """One flavor for the resources that a pod set needs of one group."""

    flavor: str
    mismatch: Obstacle | None
    needs: tuple[tuple[FlavorResource, Quota, int], ...]
    """With the amount for one pod."""


class PodSetDemand(NamedTuple):
    pod_set: PodSet
    topology: TopologyRequest | None
    groups: tuple[tuple[Option, ...], ...]


Needs = tuple[tuple[Quota, int], ...]


@dataclass(frozen=True, slots=True, eq=False)
class Demand:
    priority: int
    pod_sets: tuple[PodSetDemand, ...]
    least: tuple[Needs, ...] | None
    """The least that it could be admitted with, for each choice of flavors. None if a failure may take many cycles."""
    only: tuple[tuple[FlavorResource, Quota, int], ...] | None
    """What it needs in all, if it has no choice of flavors and no topology."""
    scarcest: Quota | None
    scarcest_amount: int
    """The first of `least`, if that leaves no choice. It is what rules most heads out."""


class Offer(NamedTuple):
    """What a ClusterQueue has for pod sets to choose from."""

    node: QuotaNode
    groups: Sequence[ResourceGroup]
    flavors: Mapping[str, ResourceFlavor]
    levels: Mapping[str, Sequence[str]]
    """Of each flavor that has a topology."""
    ignores_undeclared: bool

    def demand(self, shape: Shape) -> Demand:
        pod_sets = tuple(map(self._pod_set_demand, shape.pod_sets))
        least, only = _least(pod_sets), _only(pod_sets)
        scarcest = least[0][0] if only and least and least[0] else (None, 0)
        return Demand(shape.priority, pod_sets, least, only, *scarcest)

    def _pod_set_demand(self, pod_set: PodSet) -> PodSetDemand:
        only_topologies = all(flavor.name in self.levels for group in self.groups for flavor in group.flavors)
        implied = TopologyRequest("unconstrained") if only_topologies and self.groups else None
        topology = pod_set.topology or implied
        return PodSetDemand(pod_set, topology, tuple(self._groups(pod_set, topology)))

    def _groups(self, pod_set: PodSet, topology: TopologyRequest | None) -> Iterator[tuple[Option, ...]]:
        group_of = {resource: group for group in self.groups for resource in group.covered_resources}
        requests = {**pod_set.requests, PODS: 1} if PODS in group_of else pod_set.requests
        resources = sorted(requests, key=_fnv)
        done: set[str] = set()
        for resource in resources:
            group = group_of.get(resource)
            if group is None and requests[resource] and not self.ignores_undeclared:
                yield (Option("", Obstacle("resource", resource=resource), ()),)
            elif group is not None and resource not in done:
                done.update(group.covered_resources)
                wanted = {name: requests[name] for name in resources if name in group.covered_resources}
                yield tuple(self._option(flavor.name, pod_set, topology, wanted) for flavor in group.flavors)

    def _option(self, flavor: str, pod_set: PodSet, topology: TopologyRequest | None, wanted: dict[str, int]) -> Option:
        text = self._topology_mismatch(flavor, topology) or _node_mismatch(self.flavors[flavor], pod_set)
        needs = tuple(((flavor, name), self.node.quotas[flavor, name], amount) for name, amount in wanted.items())
        return Option(flavor, Obstacle("flavor", flavor, text=text) if text else None, needs)

    def _topology_mismatch(self, flavor: str, topology: TopologyRequest | None) -> str:
        levels = self.levels.get(flavor)
        if topology is None:
            return f'Flavor "{flavor}" supports only TopologyAwareScheduling' if levels else ""
        if levels is None:
            return f'Flavor "{flavor}" does not support TopologyAwareScheduling'
        if topology.mode != "unconstrained" and topology.level not in levels:
            return f'Flavor "{flavor}" does not contain the requested level'
        return ""


def _node_mismatch(flavor: ResourceFlavor, pod_set: PodSet) -> str:
    spec, labels = pod_set.spec, flavor.spec.node_labels
    tolerations = (*spec.tolerations, *flavor.spec.tolerations)
    for taint in flavor.spec.node_taints:
        if taint.effect != "PreferNoSchedule" and not any(toleration.tolerates(taint) for toleration in tolerations):
            return f"untolerated taint {{{taint.key} {taint.value} {taint.effect} <nil>}} in flavor {flavor.name}"
    model = labels.get(ALIBABA_MODEL) or labels.get(NVIDIA_PRODUCT)
    selects = _selects(spec, labels) and (model is None or pod_set.accepts_model(model))
    return "" if selects else f"flavor {flavor.name} doesn't match node affinity"


def _selects(spec: PodSpec, labels: Mapping[str, str]) -> bool:
    """Keys that the flavor does not have are ignored."""
    if any(labels.get(key, value) != value for key, value in spec.node_selector.items()):
        return False
    rules = spec.affinity.node_affinity if spec.affinity else None
    terms = rules.required.node_selector_terms if rules and rules.required else ()
    return not terms or any(
        all(expression.matches(labels) for expression in term.match_expressions if expression.key in labels)
        for term in terms
    )


def _least(pod_sets: Sequence[PodSetDemand]) -> tuple[Needs, ...] | None:
    scans = [(demand.pod_set.min_count, options) for demand in pod_sets for options in demand.groups]
    if len(scans) == 1:
        count, options = scans[0]
        return tuple(_total([(count, option)]) for option in options if option.mismatch is None)
    if any(len(options) > 1 for _, options in scans):
        return None
    if any(options[0].mismatch for _, options in scans):
        return ()
    return (_total([(count, options[0]) for count, options in scans]),)


def _only(pod_sets: Sequence[PodSetDemand]) -> tuple[tuple[FlavorResource, Quota, int], ...] | None:
    total: Counter[tuple[FlavorResource, Quota]] = Counter()
    for demand in pod_sets:
        if demand.topology or any(len(options) != 1 or options[0].mismatch for options in demand.groups):
            return None
        for (option,) in demand.groups:
            total.update({(key, quota): each * demand.pod_set.count for key, quota, each in option.needs})
    return tuple((key, quota, amount) for (key, quota), amount in total.items())


def _total(chosen: Sequence[tuple[int, Option]]) -> Needs:
    """With devices first, since they are the likeliest to be short."""
    total: Counter[Quota] = Counter()
    for pods, option in chosen:
        total.update({quota: each * pods for _, quota, each in option.needs})
    return tuple(sorted((+total).items(), key=lambda need: need[0].resource in (CPU, MEMORY)))


@cache
def _fnv(resource: str) -> int:
    """Kueue visits resources in the order of this hash (FNV-1a), which decides the one that a message blames."""
    value = 0xCBF29CE484222325
    for byte in resource.encode(errors="replace"):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value
