"""A pod's spread constraints, tied to the counts and domains that they need."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from kss.framework import Handle, Ints, Mask, Pod
from kss.objects.constraints import TopologySpreadConstraint
from kss.objects.keys import HOSTNAME
from kss.objects.pod_spec import PodSpec
from kss.objects.selectors import LabelSelector
from kss_plugins.kube.census import Census
from kss_plugins.kube.domains import NO_DOMAIN, Domains, Tally
from kss_plugins.kube.node_affinity import node_selection
from kss_plugins.kube.node_labels import NodeLabels
from kss_plugins.kube.node_memo import NodeMemo
from kss_plugins.kube.selections import PodQuery
from kss_plugins.kube.taint_toleration import NodeTaints, tolerations_of


class Scope(NamedTuple):
    """How one constraint divides the nodes, and which of them count."""

    topology_key: str
    needed_keys: tuple[str, ...]
    """A node that lacks any of these labels does not count."""
    by_node: bool
    selection: Hashable | None
    """Set if only the nodes that the pod selects count; `tolerations` likewise."""
    tolerations: Hashable | None


class Rule(NamedTuple):
    scope: Scope
    peers: Tally
    selector: LabelSelector | None
    max_skew: int
    min_domains: int


class SpreadRules:
    """Turns constraints into rules, and counts for them."""

    def __init__(self, handle: Handle) -> None:
        self._cluster = handle.cluster
        self._census = handle.shared(Census)
        self._labels, self._taints = handle.shared(NodeLabels), handle.shared(NodeTaints)
        self._specs: dict[Scope, PodSpec] = {}
        """Of any pod with the scope's selection and tolerations."""
        self.domains = NodeMemo(handle.cluster, self._find_domains)
        self.labelled = NodeMemo(handle.cluster, self._find_labelled)

    def compile(
        self, pod: Pod, constraints: Sequence[TopologySpreadConstraint], *, needs_every_key: bool
    ) -> tuple[Rule, ...]:
        spec = pod.spec
        keys = tuple(each.topology_key for each in constraints) if needs_every_key else ()
        selects = spec.node_selector or (spec.affinity and spec.affinity.node_affinity)

        def rule(constraint: TopologySpreadConstraint) -> Rule:
            # A score by hostname counts the node's own pods, even if nodes share a hostname.
            by_node = constraint.topology_key == HOSTNAME and constraint.when_unsatisfiable == "ScheduleAnyway"
            selection = node_selection(spec) if selects and constraint.node_affinity_policy == "Honor" else None
            tolerations = tolerations_of(spec) if constraint.node_taints_policy == "Honor" else None
            selector = constraint.label_selector
            # Here alone in Kubernetes, an empty selector counts no pod.
            query = PodQuery(None if selector is None or selector.is_empty else selector, (pod.namespace,), None, False)
            scope = Scope(constraint.topology_key, keys, by_node, selection, tolerations)
            self._specs.setdefault(scope, spec)
            peers = self._census.matching(query).placed
            return Rule(scope, peers, selector, constraint.max_skew, constraint.min_domains or 1)

        return tuple(map(rule, constraints))

    def counts(self, rule: Rule) -> tuple[Domains, Ints]:
        """A rule's domains, and how many peers each has."""
        domains = self.domains[rule.scope]
        return domains, self._census.sums(rule.peers, domains)

    def _find_labelled(self, keys: tuple[str, ...]) -> Mask:
        labelled = self._cluster.table.present.copy()
        for key in keys:
            labelled &= self._census.domains[key].ids != NO_DOMAIN
        return labelled

    def _find_domains(self, scope: Scope) -> Domains:
        if scope.by_node:
            return Domains.by_node(self._cluster, scope.topology_key)
        counted, spec = self.labelled[scope.needed_keys].copy(), self._specs[scope]
        if scope.selection is not None:
            counted &= self._labels.selected_by(spec)
        if scope.tolerations is not None:
            counted &= self._taints.untolerated(spec, hard=True) == 0
        return self._census.domains[scope.topology_key].counting(counted)
