"""The workloads of a cluster, and which of them runs each pod."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from kss.objects.documents import Document
from kss.objects.kinds import KINDS, Role
from kss.objects.pod import FinishedPod, Pod
from kss.workloads.owners import Identity, Owners, controller_of, identity
from kss.workloads.registry import is_workload, workload_model
from kss.workloads.workload import Workload

_REMEMBERED_OWNERS = 20_000


class WorkloadIndex:
    def __init__(self, documents: Iterable[Document] = ()) -> None:
        self.owners = Owners(())
        self._parsed: dict[Identity, Workload] = {}
        self._marked: dict[str, dict[tuple[str, str], Identity]] = {}
        """By label, then by namespace and value."""
        self._children: dict[tuple[str, str, str], dict[Identity, None]] = defaultdict(dict)
        self._adopters: dict[str, dict[Identity, None]] = defaultdict(dict)
        """By namespace."""
        self._adoptions: dict[str, Identity | None] = {}
        self._runners: dict[tuple[str, str, str, str], Identity | None] = {}
        for document in filter(is_indexed, documents):
            self.add(document)

    def add(self, document: Document) -> None:
        """Add a workload, or replace the one of its name."""
        key = identity(document)
        old, owner = self.owners.documents.get(key), controller_of(document)
        # A child that is updated keeps its place, which is its age.
        self.remove(key, keeps_place=old is not None and controller_of(old) == owner)
        self.owners.add(document)
        if owner:
            self._children[owner.kind, document.namespace, owner.name][key] = None
        elif _model(key).adopts is not Workload.adopts and "deletionTimestamp" not in document.metadata:
            self._adopters[document.namespace][key] = None
        if _model(key).marker is not Workload.marker and (marker := self.parsed(key).marker):
            self._marked.setdefault(marker[0], {})[document.namespace, marker[1]] = key

    def remove(self, key: Identity, *, keeps_place: bool = False) -> None:
        self._runners.clear()
        self._adoptions.clear()
        self._parsed.pop(key, None)
        self._adopters[key[2]].pop(key, None)
        if (old := self.owners.documents.pop(key, None)) and not keeps_place and (owner := controller_of(old)):
            del self._children[owner.kind, old.namespace, owner.name][key]

    def __contains__(self, key: object) -> bool:
        return key in self.owners.documents

    def document(self, key: Identity) -> Document:
        return self.owners.documents[key]

    def parsed(self, key: Identity) -> Workload:
        if key not in self._parsed:
            self._parsed[key] = self.document(key).parse(_model(key))
        return self._parsed[key]

    def forget_parsed(self, key: Identity) -> None:
        self._parsed.pop(key, None)

    def children(self, key: Identity) -> list[Document]:
        return [self.document(child) for child in self._children.get(key[1:], ()) if child != key]

    def runner_of(self, pod: Pod | FinishedPod) -> Identity | None:
        """The workload that answers for a pod: its controller, or the one above that speaks for that."""
        if owner := pod.owner:
            reference = pod.namespace, owner.api_version, owner.kind, owner.name
            if reference not in self._runners:
                if len(self._runners) >= _REMEMBERED_OWNERS:
                    self._runners.clear()
                found = self.owners.find(pod.namespace, owner)
                self._runners[reference] = self.speaker_for(identity(found)) if found else None
            if runner := self._runners[reference]:
                return runner
        elif isinstance(pod, Pod) and (adopter := self.adopter_of(pod)):
            return adopter
        return self._by_marker(pod.namespace, pod.labels) if self._marked else None

    def adopter_of(self, pod: Pod) -> Identity | None:
        """For a pod that has no controller."""
        if not pod.labels or pod.terminating or not (adopters := self._adopters.get(pod.namespace)):
            return None
        if pod.key not in self._adoptions:
            self._adoptions[pod.key] = next((key for key in adopters if self.parsed(key).adopts(pod)), None)
        return self._adoptions[pod.key]

    def speaker_for(self, key: Identity) -> Identity:
        """The workload itself, unless the one above runs its pods through it."""
        document = self.document(key)
        owner, labels = controller_of(document), document.metadata.get("labels")
        if parent := owner and self.owners.find(document.namespace, owner):
            above: Identity | None = identity(parent)
        else:
            above = self._by_marker(document.namespace, labels) if isinstance(labels, dict) else None
        return above if above and document.kind in _model(above).SPEAKS_FOR else key

    def _by_marker(self, namespace: str, labels: Mapping[str, str]) -> Identity | None:
        found = (marked.get((namespace, str(labels[key]))) for key, marked in self._marked.items() if key in labels)
        return next((key for key in found if key in self), None)


def is_indexed(document: Document) -> bool:
    return is_workload(document) or KINDS.role_of(document.group, document.kind) is Role.REVISION


def _model(key: Identity) -> type[Workload]:
    return workload_model(key[0], key[1]) or Workload
