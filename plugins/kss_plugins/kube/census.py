"""Running counts of placed pods and of their affinity terms, for the plugins that look at a pod's neighbours."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import cache, partial
from typing import NamedTuple

from kss.framework import ClusterListener, Document, Handle, Ints, NodeInfo, Observer, Placement, Pod
from kss.objects.pod_spec import PodSpec
from kss_plugins.kube.domains import Domains, Sums, Tally
from kss_plugins.kube.node_memo import NodeMemo
from kss_plugins.kube.selections import Namespace, PodQuery, Selection, Selections


class Stance(Enum):
    """What an affinity term says of the pods that it selects."""

    NEEDS = auto()
    REFUSES = auto()
    PREFERS = auto()


class Term(NamedTuple):
    """One of a pod's affinity or anti-affinity terms."""

    stance: Stance
    selection: Selection
    topology_key: str
    weight: int
    """Negative for preferred anti-affinity, and 1 for a required term."""


class _Namespaces(Observer):
    def __init__(self, on_change: Callable[[str], None]) -> None:
        self._on_change = on_change

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        if (document := new or old) and (document.group, document.kind) == (Namespace.API_GROUP, Namespace.KIND):
            self._on_change(document.name)


class Census(ClusterListener):
    """One for a run. It keeps no counts until some pod needs them."""

    def __init__(self, handle: Handle) -> None:
        self._cluster = handle.cluster
        self._selections = Selections(handle)
        self._sums = Sums()
        self._counting = False
        self._held: dict[Selection, dict[tuple[Stance, str], Tally]] = {}
        self.holds_terms = False
        """Whether any pod that was ever placed had an affinity term."""
        self.terms = cache(self._find_terms)
        self.domains = NodeMemo(handle.cluster, partial(Domains.by_label, handle.cluster))
        self.subscribers: list[Callable[[], None]] = []
        """They hear when `holds_terms` becomes true, and when a term comes to select other pods."""
        handle.cluster.listen(self)
        handle.observe(_Namespaces(self._namespace_changed))

    def matching(self, *queries: PodQuery) -> Selection:
        """The pods that match all the queries, with counts that stay up to date."""
        if not self._counting:
            self._start_counting()
        return self._selections.matching(*queries)

    def selections_of(self, pod: Pod) -> list[Selection]:
        """Those that match the pod, of all that have been asked for."""
        return self._selections.cohort(pod).selections

    def selects(self, selection: Selection, pod: Pod) -> bool:
        return selection in self._selections.cohort(pod).selections

    def sums(self, tally: Tally, domains: Domains) -> Ints:
        return self._sums.of(tally, domains)

    def terms_about(self, pod: Pod) -> list[tuple[Stance, str, Tally]]:
        """The terms of placed pods that select this one: stance, topology key, and summed weights by node."""
        return [
            (stance, key, tally)
            for selection in self._selections.cohort(pod).selections
            if selection in self._held
            for (stance, key), tally in self._held[selection].items()
            if tally.by_row
        ]

    def pods_moved(self, identical: Sequence[Placement], node: NodeInfo, count: int) -> None:
        if self._counting:
            for placement in identical:
                self._count(placement.pod, node.row, 1 if count > 0 else -1)
        elif (
            count > 0 and (terms := identical[0].pod.spec.affinity) and (terms.pod_affinity or terms.pod_anti_affinity)
        ):
            self._start_counting()

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        self._sums.forget()

    def _namespace_changed(self, name: str) -> None:
        if self._selections.namespace_changed(name):
            self._tell_subscribers()

    def _tell_subscribers(self) -> None:
        for tell in self.subscribers:
            tell()

    def _start_counting(self) -> None:
        self._counting = True
        for info in self._cluster:
            for placement in info.placements:
                self._count(placement.pod, info.row, 1)

    def _count(self, pod: Pod, row: int, sign: int) -> None:
        cohort = self._selections.cohort(pod)
        cohort.placed.add(row, sign)
        for selection in cohort.selections:
            selection.placed.add(row, sign)
        if pod.spec.affinity is not None:
            for stance, selection, key, weight in self.terms(pod.spec, pod.namespace):
                if not self.holds_terms:
                    self.holds_terms = True
                    self._tell_subscribers()
                held = self._held.setdefault(selection, {})
                if (stance, key) not in held:
                    held[stance, key] = Tally()
                held[stance, key].add(row, sign * weight)

    def _find_terms(self, spec: PodSpec, namespace: str) -> tuple[Term, ...]:
        return tuple(self._each_term(spec, namespace))

    def _each_term(self, spec: PodSpec, namespace: str) -> Iterator[Term]:
        if spec.affinity is None:
            return
        sides = (spec.affinity.pod_affinity, Stance.NEEDS, 1), (spec.affinity.pod_anti_affinity, Stance.REFUSES, -1)
        for rules, required, sign in sides:
            if rules is not None:
                stated = [(required, term, 1) for term in rules.required]
                stated += [(Stance.PREFERS, each.pod_affinity_term, sign * each.weight) for each in rules.preferred]
                for stance, term, weight in stated:
                    yield Term(stance, self.matching(PodQuery.of_term(term, namespace)), term.topology_key, weight)
