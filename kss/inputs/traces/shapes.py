"""Rows of a trace to pods and nodes. Rows of one shape share what is validated."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kss.inputs import limits
from kss.inputs.formats import PODS_PER_NODE
from kss.inputs.tables import Table
from kss.objects import gpu
from kss.objects.documents import Source, validate
from kss.objects.jobs import JOB, JOB_SIZE, TENANT
from kss.objects.keys import HOURLY_COST
from kss.objects.kueue.keys import LOOSE_QUEUE
from kss.objects.model import ObjectMeta
from kss.objects.node import Node, NodeManifest
from kss.objects.observed import OBSERVED, Observed
from kss.objects.pod import Pod
from kss.objects.pod_spec import PodSpec
from kss.objects.quantity import CPU, MEMORY, PODS, format_amount

# For what a trace does not give: more than any pod asks, and far from overflowing a cluster's total.
AMPLE_CORES = 10_000
AMPLE_MEMORY_GIB = 16_384
_IMAGE = "registry.k8s.io/pause:3.10"
_KAI_QUEUE = "kai.scheduler/queue"

Labels = tuple[tuple[str, str], ...]


class PodShape(NamedTuple):
    """What one pod asks for. `gpus` is a share of one device or a whole number of them."""

    gpus: float
    cores: float = 0
    memory_gib: float = 0
    gpu_models: str = ""
    gpu_memory_gib: float = 0
    priority: int = 0
    tenant: str = ""
    queue: str = ""
    node_selector: Labels = ()
    labels: Labels = ()


class NodeShape(NamedTuple):
    gpus: int
    gpu_model: str = ""
    cores: float = AMPLE_CORES
    memory_gib: float = AMPLE_MEMORY_GIB
    gpu_memory_gib: float = 0
    hourly_cost: float | None = None
    labels: Labels = ()


class PodMaker:
    """Collects the pods of one file."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.pods: list[Pod] = []
        self._specs: dict[tuple[object, ...], PodSpec] = {}
        self._templates: dict[PodShape, Pod] = {}
        self._makers: dict[PodShape, Callable[[str, float | None, float | None], Pod]] = {}

    def add(
        self, line: int, name: str, shape: PodShape, submit: float | None, duration: float | None, members: int = 1
    ) -> None:
        """Add a job: one pod, or several like ones that start together."""
        if members > 1:
            self.add_each(line, name, [shape] * members, submit, duration)
            return
        if (make := self._makers.get(shape)) is None:
            make = self._makers[shape] = self._template(shape, line).timed_siblings()
        self.pods.append(make(name, submit, duration))

    def add_each(
        self,
        line: int,
        name: str,
        shapes: Sequence[PodShape],
        submit: float | None,
        duration: float | None,
        histories: Sequence[Observed] = (),
    ) -> None:
        """Add a job with a pod for each shape. `histories` tell what really became of them."""
        job = {JOB: name, JOB_SIZE: str(len(shapes))} if len(shapes) > 1 else {}
        last, shared = None, job
        for index, shape in enumerate(shapes):
            like = self._templates.get(shape) or self._template(shape, line)
            if like is not last:
                last, shared = like, {**like.annotations, **job}
            annotations = {**shared, OBSERVED: str(histories[index])} if histories else shared
            pod = f"{name}-{index}" if job else name
            self.pods.append(like.sibling(pod, annotations=annotations, submit_time=submit, duration=duration))

    def _template(self, shape: PodShape, line: int) -> Pod:
        source = Source(self.file, line)
        labels = dict(shape.labels) | ({_KAI_QUEUE: shape.queue} if shape.queue else {})
        metadata = ObjectMeta(labels=labels, annotations=_annotations(shape))
        self._templates[shape] = Pod.from_template(metadata, self._spec(shape, source), source)
        return self._templates[shape]

    def _spec(self, shape: PodShape, source: Source) -> PodSpec:
        key = (int(shape.gpus), shape.cores, shape.memory_gib, shape.priority, shape.node_selector)
        if key not in self._specs:
            devices = {gpu.NVIDIA_GPU: str(int(shape.gpus))} if shape.gpus >= 1 else {}
            resources = {"requests": _quantities(shape.cores, shape.memory_gib) | devices}
            if devices:
                resources["limits"] = devices
            spec: dict[str, object] = {"containers": [{"name": "main", "image": _IMAGE, "resources": resources}]}
            if shape.priority:
                spec["priority"] = shape.priority
            if shape.node_selector:
                spec["nodeSelector"] = dict(shape.node_selector)
            self._specs[key] = validate(PodSpec, spec, source)
        return self._specs[key]


def make_nodes(table: Table, name_column: str, shapes: Sequence[NodeShape]) -> list[Node]:
    limits.NODES.check(len(table), table.name)
    templates: dict[NodeShape, Node] = {}
    for row, shape in enumerate(shapes):
        if shape not in templates:
            templates[shape] = node_of(shape, Source(table.name, table.line(row)))
    return [
        templates[shape].renamed(name) for name, shape in zip(unique_names(table, name_column), shapes, strict=True)
    ]


def unique_names(table: Table, column: str) -> list[str]:
    names = table.names(column)
    if names:
        table.refuse_totals(column, names[-1])
    if len(set(names)) < len(names):
        first: dict[str, int] = {}
        row = next(row for row, name in enumerate(names) if first.setdefault(name, row) != row)
        earlier = table.line(first[names[row]])
        raise table.error(row, column, f"{names[row]!r} is also on line {earlier}. Rename or remove one of them")
    return names


def gpu_amounts(table: Table, column: str) -> list[float]:
    amounts = table.numbers(column)
    for amount in dict.fromkeys(amounts):
        if amount > 1 and not amount.is_integer():
            problem = f"{amount:g} is neither a share of one GPU, like 0.5, nor a whole number. Round it"
            raise table.error(amounts.index(amount), column, problem)
    return amounts


def node_of(shape: NodeShape, source: Source) -> Node:
    limits.GPUS_PER_NODE.check(shape.gpus, source)
    resources = _quantities(shape.cores, shape.memory_gib) | {PODS: str(PODS_PER_NODE)}
    labels = dict(shape.labels)
    if shape.gpus:
        resources[gpu.NVIDIA_GPU] = str(shape.gpus)
        if shape.gpu_model:
            labels[gpu.NVIDIA_PRODUCT] = shape.gpu_model
        if shape.gpu_memory_gib:
            labels[gpu.NVIDIA_MEMORY] = str(_mebibytes(shape.gpu_memory_gib))
    annotations = {} if shape.hourly_cost is None else {HOURLY_COST: repr(shape.hourly_cost)}
    body = {"metadata": {"labels": labels, "annotations": annotations}, "status": {"capacity": resources}}
    return Node.from_manifest(validate(NodeManifest, body, source), source)


def _annotations(shape: PodShape) -> dict[str, str]:
    annotations = {key: value for key, value in ((TENANT, shape.tenant), (LOOSE_QUEUE, shape.queue)) if value}
    if 0 < shape.gpus < 1:
        annotations |= {gpu.ALIBABA_COUNT: "1", gpu.ALIBABA_MILLI: str(max(round(shape.gpus * gpu.WHOLE_GPU), 1))}
    if shape.gpus and shape.gpu_models:
        annotations[gpu.ALIBABA_MODEL] = "|".join(model.strip() for model in re.split("[|,;]", shape.gpu_models))
    if shape.gpus and shape.gpu_memory_gib:
        annotations[gpu.MIN_GPU_MEMORY] = format_amount(MEMORY, _mebibytes(shape.gpu_memory_gib) * 2**20)
    return annotations


def _quantities(cores: float, memory_gib: float) -> dict[str, str]:
    amounts = {CPU: round(cores * 1000), MEMORY: _mebibytes(memory_gib) * 2**20}
    return {name: format_amount(name, amount) for name, amount in amounts.items() if amount}


def _mebibytes(gibibytes: float) -> int:
    return math.ceil(round(gibibytes * 1024, 3))
