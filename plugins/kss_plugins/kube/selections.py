"""Which pods each selector matches, found without comparing every selector with every pod."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kss.framework import Handle, Kind, Pod
from kss.objects.constraints import PodAffinityTerm
from kss.objects.keys import NAMESPACE_NAME
from kss.objects.selectors import LabelSelector
from kss_plugins.kube.domains import Tally

_NO_NAMESPACE = (
    "A namespaceSelector is matched against a Namespace that the input lacks, and so sees none of its labels. "
    "Add `namespaces` to `kubectl get`."
)

# A namespace (None for any), then a label's key and value (both empty for any).
_Anchor = tuple[str | None, str, str]


class Namespace(Kind):
    KIND = "Namespace"


class PodQuery(NamedTuple):
    """The pods with some labels in some namespaces."""

    labels: LabelSelector | None
    """None matches no pod."""
    namespaces: tuple[str, ...]
    namespace_labels: LabelSelector | None = None
    with_terminating: bool = True

    @classmethod
    def of_term(cls, term: PodAffinityTerm, own_namespace: str) -> "PodQuery":
        names_none = not term.namespaces and term.namespace_selector is None
        return cls(term.label_selector, (own_namespace,) if names_none else term.namespaces, term.namespace_selector)

    @property
    def key(self) -> Hashable:
        return tuple(part.fingerprint if isinstance(part, LabelSelector) else part for part in self)

    def anchor_choices(self) -> Iterator[list[_Anchor]]:
        """Lists of anchors, such that a matching pod has exactly one anchor of each list."""
        namespaces = dict.fromkeys(self.namespaces if self.namespace_labels is None else [None])
        if self.labels is not None:
            needed = [(key, (value,)) for key, value in self.labels.match_labels.items()]
            listed = [(each.key, each.values) for each in self.labels.match_expressions if each.operator == "In"]
            for key, values in [*needed, *listed] or [("", ("",))]:
                yield [(namespace, key, value) for namespace in namespaces for value in dict.fromkeys(values)]
        else:
            yield []


@dataclass(slots=True, eq=False)
class Selection:
    """The pods that match all of some queries."""

    queries: Sequence[PodQuery]
    placed: Tally = field(default_factory=Tally)
    """How many of them each node has."""


@dataclass(slots=True, eq=False)
class Cohort:
    """Pods that no selector can tell apart."""

    example: Pod
    placed: Tally = field(default_factory=Tally)
    selections: list[Selection] = field(default_factory=list)
    """Those that match it."""


class Selections:
    """Links each cohort to the selections that match it, when either is first seen."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._cohorts: dict[Hashable, Cohort] = {}
        self._last: Cohort | None = None
        self._selections: dict[Hashable, Selection] = {}
        self._cohorts_at: defaultdict[_Anchor, list[Cohort]] = defaultdict(list)
        self._selections_at: defaultdict[_Anchor, list[Selection]] = defaultdict(list)
        self._namespaces = {each.name: each.metadata.labels for each in handle.objects.of(Namespace)}

    def cohort(self, pod: Pod) -> Cohort:
        if cohort := self._last:  # Pods come in runs, which share their labels.
            like = cohort.example
            if like.labels is pod.labels and like.namespace == pod.namespace and like.terminating is pod.terminating:
                return cohort
        key = (pod.namespace, pod.terminating, *pod.labels.items())
        cohort = self._cohorts.get(key)
        if cohort is None:
            cohort = self._cohorts[key] = Cohort(pod)
            for label in (("", ""), *pod.labels.items()):
                for anchor in ((pod.namespace, *label), (None, *label)):
                    self._cohorts_at[anchor].append(cohort)
                    for selection in self._selections_at.get(anchor, ()):
                        self._link(cohort, selection)
        self._last = cohort
        return cohort

    def matching(self, *queries: PodQuery) -> Selection:
        key = tuple(query.key for query in queries)
        selection = self._selections.get(key)
        if selection is None:
            selection = self._selections[key] = Selection(queries)
            for anchor in min((choice for query in queries for choice in query.anchor_choices()), key=self._crowding):
                self._selections_at[anchor].append(selection)
                for cohort in self._cohorts_at.get(anchor, ()):
                    self._link(cohort, selection)
        return selection

    def namespace_changed(self, name: str) -> bool:
        """Match the namespace's pods anew. False if no selector looks at the labels of namespaces."""
        self._namespaces = {each.name: each.metadata.labels for each in self._handle.objects.of(Namespace)}
        affected = [each for each in self._selections.values() if any(query.namespace_labels for query in each.queries)]
        for cohort in self._cohorts_at.get((name, "", ""), ()):
            for selection in affected:
                if selection in cohort.selections:
                    cohort.selections.remove(selection)
                    for row, count in cohort.placed.by_row.items():
                        selection.placed.add(row, -count)
                self._link(cohort, selection)
        return bool(affected)

    def _crowding(self, anchors: list[_Anchor]) -> int:
        return sum(len(self._cohorts_at.get(each, ())) + len(self._selections_at.get(each, ())) for each in anchors)

    def _link(self, cohort: Cohort, selection: Selection) -> None:
        if all(self._matches(query, cohort.example) for query in selection.queries):
            cohort.selections.append(selection)
            for row, count in cohort.placed.by_row.items():
                selection.placed.add(row, count)

    def _matches(self, query: PodQuery, pod: Pod) -> bool:
        if query.labels is None or not query.labels.matches(pod.labels):
            return False
        if pod.terminating and not query.with_terminating:
            return False
        selector = query.namespace_labels
        return pod.namespace in query.namespaces or (
            selector is not None and selector.matches(self._namespace_labels(pod, selector))
        )

    def _namespace_labels(self, pod: Pod, selector: LabelSelector) -> Mapping[str, str]:
        keys = {*selector.match_labels, *(expression.key for expression in selector.match_expressions)}
        if pod.namespace not in self._namespaces and keys - {NAMESPACE_NAME}:
            self._handle.notes.add(_NO_NAMESPACE)
        return {**self._namespaces.get(pod.namespace, {}), NAMESPACE_NAME: pod.namespace}
