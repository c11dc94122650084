"""What an expander is given and what it returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from kss.inputs.lint import Linter
from kss.objects.documents import Document, Source
from kss.objects.model import Model, OwnerReference
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.objects.pod_spec import PodSpec, PodTemplate

ModelT = TypeVar("ModelT", bound=Model)


@dataclass(frozen=True)
class Workload:
    """A controller's object, and what the input already holds of its work."""

    document: Document
    linter: Linter
    notes: Notes
    timing_notes: Notes
    nodes: Sequence[Node] = ()
    pods: Sequence[Pod] = ()
    """Its unfinished pods, however many controllers lie between."""
    succeeded: int = 0
    failed: int = 0
    children: Sequence[Document] = ()
    """The objects that it controls directly, such as a Deployment's ReplicaSets."""
    orphans: Sequence[Pod] = ()
    """The pods of its namespace that have no controller."""

    @property
    def has_started(self) -> bool:
        return bool(self.pods or self.succeeded or self.failed)

    def parse(self, model: type[ModelT]) -> ModelT:
        """Validate the document, and warn of misspelt fields in it."""
        parsed = self.document.parse(model)
        self.linter.check(parsed, self.document.source)
        return parsed


@dataclass(frozen=True)
class Replicas:
    """Pods to make from one template. They are counted against the limit before any is made."""

    template: PodTemplate
    source: Source
    """Where the template is."""
    indices: Sequence[int]
    """One for each pod. Use a `range`, which costs nothing however long it is."""
    name: Callable[[int], str]
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    labels_of: Callable[[int], Mapping[str, str]] | None = None
    """Labels that differ between the pods."""
    annotations_of: Callable[[int], Mapping[str, str]] | None = None
    spec_of: Callable[[int, PodSpec], PodSpec] | None = None
    documents_of: Callable[[int], Iterable[Document]] | None = None
    """Objects that come with a pod, such as its claims."""
    owner: OwnerReference | None = None
    """The workload itself, unless given."""
    keeps_names: bool = False
    """Whether a name is an identity: if the input holds a pod of that name, that pod is this one."""


Expander = Callable[[Workload], Iterable[Replicas | Document]]
"""Yields the pods that are missing, and any objects that the controller would create on the way."""
