"""Warnings about manifests that are accepted but probably do not say what was meant."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from kss.inputs.parsed import PLACEHOLDER, UNRENDERED
from kss.inputs.spelling import closest
from kss.objects.constraints import (
    Toleration,
)
from kss.objects.containers import Resources
from kss.objects.documents import Source, models_in
from kss.objects.gpu import (
    ALIBABA_COUNT,
    ALIBABA_INDEX,
    ALIBABA_MILLI,
    ALIBABA_MODEL,
    KAI_FRACTION,
    MIN_GPU_MEMORY,
    NVIDIA_GPU,
)
from kss.objects.jobs import JOB, JOB_SIZE, TENANT
from kss.objects.keys import CREATION_TIME, DELETION_TIME, DURATION, HOURLY_COST, SUBMIT_TIME
from kss.objects.model import CompleteModel, Model, ObjectMeta
from kss.objects.node import NodeManifest, NodeStatus
from kss.objects.notes import Notes
from kss.objects.pod_spec import PodSpec, PodStatus
from kss.objects.quantity import CPU, EPHEMERAL_STORAGE, MEMORY, PODS, parse_quantity

# Real fields that kss does not model, and that would pass for a slip or a misplaced field.
_UNMODELLED = frozenset({
    "ephemeralContainers", "hostname", "hostnameOverride", "generation", "resourceVersion", "name", "status",
    "volumeMounts", "volumeDevices", "resizePolicy", "restartPolicyRules", "restartPolicy", "hostIPC", "hostIP",
    "claims", "templateGeneration", "runtimeHandlers", "completionTime", "markUnschedulable", "displayName",
    "schedulingBackoff",
})  # fmt: skip
_HOMES = {
    **dict.fromkeys(
        (
            "nodeSelector", "nodeName", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName",
            "schedulerName", "schedulingGates", "runtimeClassName", "hostNetwork", "initContainers",
        ),
        "the pod's spec, beside containers",
    ),
    **dict.fromkeys(("nodeAffinity", "podAffinity", "podAntiAffinity"), "affinity"),
    **dict.fromkeys(("requests", "limits"), "a container's resources"),
    **dict.fromkeys(("labels", "annotations", "namespace"), "metadata"),
    **dict.fromkeys(("capacity", "allocatable"), "the node's status"),
    **dict.fromkeys(("taints", "unschedulable"), "the node's spec"),
    "resources": "a container",
    "replicas": "the workload's own spec",
}  # fmt: skip
_RESOURCES = (CPU, MEMORY, EPHEMERAL_STORAGE, PODS, NVIDIA_GPU)
_ANNOTATIONS = (
    SUBMIT_TIME, DURATION, HOURLY_COST, MIN_GPU_MEMORY, JOB, JOB_SIZE, TENANT, CREATION_TIME, DELETION_TIME,
    ALIBABA_COUNT, ALIBABA_MILLI, ALIBABA_MODEL, ALIBABA_INDEX,
    "kss.io/gpu-topology", "kss.io/nic-bandwidth", "kss.io/communication-share",
)  # fmt: skip
_TINY_MEMORY = re.compile(r"([0-9.]+)(m?)")
_HAMI_CARD_CHOICE = re.compile(r"nvidia\.com/(no)?use-gpu(type|uuid)")
_PLACES_SHOWN = 3

_Path = tuple[str | int, ...]
_Problems = Iterator[tuple[_Path, str]]


class Linter:
    """Looks over validated models. A slip that many objects repeat is reported for the first few."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._places: dict[str, set[Source]] = {}

    def check(self, model: Model, source: Source) -> None:
        found: list[tuple[_Path, str]] = []
        _collect(model, (), found)
        for path, problem in found:
            places, place = self._places.setdefault(problem, set()), source.at(*path)
            if len(places) < _PLACES_SHOWN or place in places:
                places.add(place)
                self._notes.add(f"{place}: {problem}")
            else:
                self._notes.add(f"In further objects too: {problem}")


def _collect(model: Model, path: _Path, found: list[tuple[_Path, str]]) -> None:
    """This runs for every part of every pod, so what depends on the class alone is worked out once."""
    kind = type(model)
    for key in model.__pydantic_extra__ or ():
        if problem := _stranger(kind, key):
            found.append((path, problem))
    rule, parts = _plan(kind)
    if rule:
        for below, problem in rule(model):
            found.append((path + below, problem))
    for field, alias in parts:
        value = getattr(model, field)
        if type(value) is tuple:
            for index, item in enumerate(value):
                if isinstance(item, Model):
                    _collect(item, (*path, alias, index), found)
        elif value is not None and isinstance(value, Model):
            _collect(value, (*path, alias), found)


@cache
def _plan(model: type[Model]) -> tuple[Callable[[Any], _Problems] | None, list[tuple[str, str]]]:
    """The rule for a class, and its fields that may hold models."""
    rule = next((rule for kind, rule in _RULES.items() if issubclass(model, kind)), None)
    parts = {
        name: alias for name, alias in _aliases(model).items() if any(models_in(model.model_fields[name].annotation))
    }
    if hasattr(model, "pod_sets"):
        del parts["status"]  # The workload's controller wrote that.
    return rule, list(parts.items())


def _in_resources(resources: Resources) -> _Problems:
    yield from _in_resource_list("requests", resources.requests)
    yield from _in_resource_list("limits", resources.limits)
    for name, request in resources.requests.items():
        limit = resources.limits.get(name, request)
        if limit != request and parse_quantity(request) > parse_quantity(limit):
            yield (), f"the {name} request, {request}, is above its limit, {limit}. A cluster would refuse the pod."
    gpus = resources.requests.get(NVIDIA_GPU) or resources.limits.get(NVIDIA_GPU)
    if gpus and parse_quantity(gpus).denominator > 1:
        yield (), f"{NVIDIA_GPU}: {gpus} is rounded up to whole GPUs. For a share, use the annotation {KAI_FRACTION}."


def _in_pod_spec(spec: PodSpec) -> _Problems:
    if any(map(PLACEHOLDER.search, spec.node_selector.values())):
        yield ("nodeSelector",), f"{UNRENDERED}."


def _in_node(node: NodeManifest) -> _Problems:
    for key in filter(node.metadata.annotations.__contains__, (SUBMIT_TIME, DURATION)):
        yield ("metadata", "annotations"), f"{key!r} has no effect on a node. A NodeEvent adds or removes one."


def _in_node_status(status: NodeStatus) -> _Problems:
    yield from _in_resource_list("capacity", status.capacity)
    yield from _in_resource_list("allocatable", status.allocatable or {})


def _in_metadata(metadata: ObjectMeta) -> _Problems:
    for problem in filter(None, map(_annotation_problem, metadata.annotations)):
        yield ("annotations",), problem
    for key in (SUBMIT_TIME, DURATION, HOURLY_COST):
        if key in metadata.labels:
            yield ("labels",), f"{key!r} has no effect as a label. Move it to annotations."


def _in_toleration(toleration: Toleration) -> _Problems:
    if not toleration.key and toleration.operator != "Exists":
        yield (), "a toleration without a key needs `operator: Exists`. A cluster would refuse it."


_RULES: dict[type[Model], Callable[[Any], _Problems]] = {
    Resources: _in_resources,
    PodSpec: _in_pod_spec,
    NodeManifest: _in_node,
    NodeStatus: _in_node_status,
    ObjectMeta: _in_metadata,
    Toleration: _in_toleration,
}


@cache
def _aliases(model: type[Model]) -> dict[str, str]:
    return {name: field.alias or name for name, field in model.model_fields.items()}


@lru_cache(maxsize=4096)
def _stranger(model: type[Model], key: str) -> str:
    if key in _UNMODELLED or model is PodStatus:
        return ""
    ignored = f"the unknown field {key!r} is ignored."
    if key in _HOMES and not closest(key, _aliases(model).values(), cutoff=0.9):
        return f"{ignored} It belongs in {_HOMES[key]}."
    is_complete = issubclass(model, CompleteModel)
    if meant := closest(key, _aliases(model).values(), cutoff=0.6 if is_complete else 0.8):
        return f"{ignored} Did you mean {meant!r}?"
    return f"{ignored} The fields here are {', '.join(_aliases(model).values())}." if is_complete else ""


def _in_resource_list(field: str, resources: Mapping[str, str]) -> _Problems:
    for problem in filter(None, map(_resource_name_problem, resources)):
        yield (field,), problem
    tiny = _TINY_MEMORY.fullmatch(resources.get(MEMORY, ""))
    if tiny and 0 < parse_quantity(tiny[0]) < 2**17:
        unit = "thousandths of a byte" if tiny[2] else "bytes"
        yield (field,), f"memory: {tiny[0]} is {tiny[1]} {unit}. Did you mean {tiny[1]}Mi?"


@lru_cache(maxsize=4096)
def _resource_name_problem(name: str) -> str:
    if name in _RESOURCES or name.startswith(("hugepages-", "attachable-volumes-")):
        return ""
    if "/" in name:
        meant = closest(name, _RESOURCES, cutoff=0.92)
    else:
        meant = NVIDIA_GPU if "gpu" in name.lower() else closest(name, _RESOURCES, cutoff=0.6)
    return f"{name!r} is taken as a resource of its own. Did you mean {meant!r}?" if meant else ""


@lru_cache(maxsize=4096)
def _annotation_problem(key: str) -> str:
    if _HAMI_CARD_CHOICE.fullmatch(key):
        return f"HAMi's {key} is not simulated, so any card may be chosen."
    meant = "" if key in _ANNOTATIONS else closest(key, _ANNOTATIONS, cutoff=0.85 if key.startswith("kss") else 0.92)
    return f"{key!r} has no effect. Did you mean {meant!r}?" if meant else ""
