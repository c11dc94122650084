"""What a trace reader is. Each format recognises its own files, mostly by their header."""

from collections.abc import Callable
from dataclasses import dataclass, field

from kss.inputs.text import TextFile
from kss.objects.documents import Document
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.pod import Pod

# No trace states it. This is the figure in Alibaba's own node manifests of 2023.
PODS_PER_NODE = 1001


@dataclass
class Trace:
    nodes: list[Node] = field(default_factory=list)
    pods: list[Pod] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    timing_notes: list[str] = field(default_factory=list)
    """Notes that bear only on a run in virtual time."""
    untimed_files: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TraceFormat:
    name: str
    recognises: Callable[[TextFile], bool]
    read: Callable[[list[TextFile], Notes], Trace]
    """Is given every file that the format recognised, so that it can join tables."""
    required: tuple[str, ...]
    """The columns that it needs, to tell the user what a near miss lacks."""
    optional: tuple[str, ...] = ()
