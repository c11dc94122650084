"""A pod as the scheduler sees it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, make_dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from kss.objects.documents import Source
from kss.objects.gpu import ALIBABA_INDEX, NO_GPU, GpuRequest, format_indices, gpu_request
from kss.objects.keys import DURATION, SUBMIT_TIME, read_key
from kss.objects.model import ObjectMeta, OwnerReference
from kss.objects.pod_spec import PodManifest, PodSpec, PodStatus
from kss.objects.quantity import CPU, MEMORY
from kss.objects.times import format_timestamp, parse_duration, parse_timestamp


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Pod:
    """Light and immutable: pods of one template share their spec, labels and annotations.

    Pods compare by identity, and `dataclasses.replace` makes siblings. Where a pod runs is the cluster's
    knowledge; `node_name`, `held_gpus`, `nominated_node` and `start_time` only say what the input said.
    """

    name: str
    spec: PodSpec
    gpu: GpuRequest = NO_GPU
    namespace: str = "default"
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    submit_time: float | None = None
    """Seconds of virtual time."""
    duration: float | None = None
    """Seconds that it runs once started; None is for ever."""
    owner: OwnerReference | None = None
    """Its controller."""
    node_name: str = ""
    held_gpus: tuple[int, ...] = ()
    nominated_node: str = ""
    creation_time: float | None = None
    """Seconds since 1970, as is `start_time`."""
    start_time: float | None = None
    terminating: bool = False
    admitted: bool = False
    """It came out of an API server, so no quota or controller can still refuse it or hold it back."""

    # Copied from the spec, because plugins read these millions of times.
    requests: Mapping[str, int] = field(init=False)
    cpu: int = field(init=False)
    """Millicores."""
    memory: int = field(init=False)
    """Bytes."""
    gpu_milli: int = field(init=False)
    """Over all its devices."""
    priority: int = field(init=False)

    def __post_init__(self) -> None:
        requests, derive = self.spec.requests, object.__setattr__
        if self.node_name and self.gpu.indices:
            # A bound pod names the devices that it has, and must not insist on them once evicted.
            derive(self, "held_gpus", self.gpu.indices)
            derive(self, "gpu", self.gpu._replace(indices=()))
        derive(self, "requests", requests)
        derive(self, "cpu", requests.get(CPU, 0))
        derive(self, "memory", requests.get(MEMORY, 0))
        derive(self, "gpu_milli", self.gpu.total_milli)
        derive(self, "priority", self.spec.priority or 0)

    @classmethod
    def from_template(cls, metadata: ObjectMeta, spec: PodSpec, source: Source) -> "Pod":
        """Read the GPU request and the times out of a pod's or a template's annotations."""
        return pod_from_parts(metadata, spec, source)

    @classmethod
    def from_manifest(cls, manifest: PodManifest, source: Source) -> "Pod":
        return pod_from_parts(manifest.metadata, manifest.spec, source, manifest.status)

    def sibling(self, name: str, **changes: Any) -> "Pod":
        """As `dataclasses.replace` but quicker, for changes to anything but `spec`, `gpu` and `node_name`."""
        draft = _Draft(*_all_fields(self))
        draft.name = name
        for field_name, value in changes.items():
            setattr(draft, field_name, value)
        draft.__class__ = Pod
        return draft  # type: ignore[no-any-return]

    def timed_siblings(self) -> Callable[[str, float | None, float | None], "Pod"]:
        """Makes pods like this one from a name, a submit time and a duration, in half the time of `sibling`."""
        _, spec, gpu, namespace, labels, annotations, _, _, *rest = _all_fields(self)

        def make(name: str, submit_time: float | None, duration: float | None) -> Pod:
            draft = _Draft(name, spec, gpu, namespace, labels, annotations, submit_time, duration, *rest)
            draft.__class__ = Pod
            return draft  # type: ignore[no-any-return]

        return make

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def is_daemon(self) -> bool:
        return self.owner is not None and self.owner.kind == "DaemonSet"

    @property
    def belongs_to_node(self) -> bool:
        """A DaemonSet's pod or a static one, which cannot move."""
        return self.owner is not None and self.owner.kind in ("DaemonSet", "Node")

    def to_manifest(self) -> dict[str, Any]:
        """A manifest that reads back as this pod."""
        annotations = dict(self.annotations)
        for key, seconds in ((SUBMIT_TIME, self.submit_time), (DURATION, self.duration)):
            annotations.pop(key, None)
            if seconds is not None:
                annotations[key] = repr(seconds).removesuffix(".0")
        annotations.pop(ALIBABA_INDEX, None)
        if indices := self.held_gpus if self.node_name else self.gpu.indices:
            annotations[ALIBABA_INDEX] = format_indices(indices)
        metadata = {
            "name": self.name,
            "namespace": self.namespace,
            "labels": dict(self.labels),
            "annotations": annotations,
            "ownerReferences": [self.owner.to_dict()] if self.owner else None,
            "creationTimestamp": _timestamp(self.creation_time),
            "deletionTimestamp": _timestamp(self.start_time or 0) if self.terminating else None,
        }
        status = {"startTime": _timestamp(self.start_time), "nominatedNodeName": self.nominated_node}
        spec = self.spec.to_dict()
        spec.pop("nodeName", None)
        spec |= _present({"nodeName": self.node_name})
        body = {"metadata": _present(metadata), "spec": spec, "status": _present(status)}
        return {"apiVersion": "v1", "kind": "Pod", **_present(body)}

    def __repr__(self) -> str:
        return f"<Pod {self.key}>"


class FinishedPod(NamedTuple):
    """What its controller still reads of a pod that has ended."""

    namespace: str
    labels: Mapping[str, str]
    owner: OwnerReference | None
    succeeded: bool


_Draft = make_dataclass("_Draft", Pod.__slots__, slots=True, eq=False, repr=False)
"""A Pod that is not yet frozen."""
_all_fields = attrgetter(*Pod.__slots__)


def pod_from_parts(
    metadata: ObjectMeta, spec: PodSpec, source: Source, status: PodStatus | None = None, node_name: str = ""
) -> Pod:
    """`node_name` stands in for the spec's, so that pods on different nodes can share one spec."""
    annotations, where = metadata.annotations, source.at("metadata", "annotations")
    created, started = metadata.creation_timestamp, status.start_time if status else None
    if status and (status.resource_claim_statuses or status.extended_resource_claim_status):
        made = (*status.resource_claim_statuses, status.extended_resource_claim_status)
        spec = spec.with_claims({each.name: each.resource_claim_name for each in made if each})
    return Pod(
        metadata.name,
        spec,
        gpu_request(spec.requests, annotations, where, spec),
        metadata.namespace,
        metadata.labels,
        annotations,
        submit_time=read_key(annotations, SUBMIT_TIME, parse_duration, where),
        duration=read_key(annotations, DURATION, parse_duration, where),
        owner=metadata.controller,
        node_name=node_name or spec.node_name,
        nominated_node=status.nominated_node_name if status else "",
        creation_time=parse_timestamp(created) if created else None,
        start_time=parse_timestamp(started) if started else None,
        terminating=metadata.deletion_timestamp is not None,
        admitted=bool(metadata.uid),
    )


def runs_of_twins(pods: Iterable[Pod]) -> Iterator[list[Pod]]:
    """The pods in their order, cut wherever `spec` or `gpu` changes."""
    return (list(run) for _, run in groupby(pods, attrgetter("spec", "gpu")))


def _timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else format_timestamp(seconds)


def _present(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
