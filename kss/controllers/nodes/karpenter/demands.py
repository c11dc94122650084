"""What a pod asks of a node. Karpenter takes each preference as a rule, and drops them one by one if no node suits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from kss.controllers.nodes.karpenter.requirements import Requirements, narrowed, requirements_of
from kss.objects.constraints import (
    Affinity,
    NodeAffinityRules,
    PodAffinityRules,
    PodAffinityTerm,
    Taint,
    TopologySpreadConstraint,
)
from kss.objects.pod import Pod
from kss.objects.pod_spec import PodSpec
from kss.objects.selectors import NodeSelectorTerm


class Relation(StrEnum):
    SPREAD = "topology spread"
    AFFINITY = "pod affinity"
    ANTI_AFFINITY = "pod anti-affinity"


class Term(NamedTuple):
    """A rule about other pods."""

    relation: Relation
    rule: PodAffinityTerm | TopologySpreadConstraint


@dataclass(frozen=True, eq=False)
class Demand:
    spec: PodSpec
    required_nodes: tuple[NodeSelectorTerm, ...]
    """Any one will do, but only the first is tried until it is dropped."""
    required_terms: tuple[Term, ...]
    preferred_nodes: tuple[NodeSelectorTerm, ...]
    preferred_affinities: tuple[Term, ...]
    preferred_spreads: tuple[Term, ...]
    minds_soft_taints: bool = True

    @classmethod
    def of(cls, spec: PodSpec) -> "Demand":
        affinity = spec.affinity or Affinity()
        nodes = affinity.node_affinity or NodeAffinityRules()
        required: list[Term] = []
        preferred: list[Term] = []
        for relation, given in (
            (Relation.AFFINITY, affinity.pod_affinity),
            (Relation.ANTI_AFFINITY, affinity.pod_anti_affinity),
        ):
            rules = given or PodAffinityRules()
            required += (Term(relation, rule) for rule in rules.required)
            heaviest_first = sorted(rules.preferred, key=lambda each: -each.weight)
            preferred += (Term(relation, each.pod_affinity_term) for each in heaviest_first)
        spreads: dict[str, list[Term]] = {"DoNotSchedule": [], "ScheduleAnyway": []}
        for constraint in spec.topology_spread_constraints:
            spreads[constraint.when_unsatisfiable].append(Term(Relation.SPREAD, constraint))
        return cls(
            spec,
            nodes.required.node_selector_terms if nodes.required else (),
            (*spreads["DoNotSchedule"], *required),
            tuple(each.preference for each in sorted(nodes.preferred, key=lambda each: -each.weight)),
            tuple(preferred),
            tuple(spreads["ScheduleAnyway"]),
        )

    @cached_property
    def alternatives(self) -> list[Requirements]:
        """The nodes that the pod requires, with one entry for each term."""
        terms = self.required_nodes or (NodeSelectorTerm(),)
        return [requirements_of(self.spec.node_selector, term.match_expressions) for term in terms]

    @cached_property
    def requirements(self) -> Requirements:
        """Of the preferred node terms, only the heaviest counts."""
        preferred = self.preferred_nodes[0].match_expressions if self.preferred_nodes else ()
        return narrowed(self.alternatives[0], requirements_of({}, preferred))

    @property
    def terms(self) -> tuple[Term, ...]:
        return (*self.required_terms, *self.preferred_affinities, *self.preferred_spreads)

    @property
    def repulsions(self) -> list[Term]:
        """The terms that also keep other pods away from this one."""
        return [term for term in self.required_terms if term.relation is Relation.ANTI_AFFINITY]

    @property
    def names_a_node(self) -> bool:
        return any(term.match_fields for term in self.required_nodes)

    @cached_property
    def plain_spec(self) -> PodSpec:
        """Without the rules that Karpenter judges in its own way. The profile's filters judge what is left."""
        spec = self.spec
        has_rules = spec.affinity or spec.topology_spread_constraints or spec.node_selector
        return spec.changed(affinity=None, topology_spread_constraints=(), node_selector={}) if has_rules else spec

    def plain(self, pod: Pod) -> Pod:
        return pod if self.plain_spec is pod.spec else replace(pod, spec=self.plain_spec)

    def untolerated(self, taints: Sequence[Taint]) -> Taint | None:
        minded = (taint for taint in taints if self.minds_soft_taints or taint.effect != "PreferNoSchedule")
        return next((taint for taint in minded if not self.spec.tolerates(taint)), None)

    def relaxations(self, *, soft_taints: bool) -> Iterator["Demand"]:
        """This demand, and then ever weaker ones, in the order of upstream's `Preferences.Relax`."""
        demand = self
        yield demand
        while demand._relaxed:
            yield (demand := demand._relaxed)
        if soft_taints:
            yield replace(demand, minds_soft_taints=False)

    @cached_property
    def _relaxed(self) -> "Demand | None":
        if len(self.required_nodes) > 1:
            return replace(self, required_nodes=self.required_nodes[1:])
        if self.preferred_affinities:
            return replace(self, preferred_affinities=self.preferred_affinities[1:])
        if self.preferred_nodes:
            return replace(self, preferred_nodes=self.preferred_nodes[1:])
        return replace(self, preferred_spreads=self.preferred_spreads[1:]) if self.preferred_spreads else None
