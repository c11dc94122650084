"""Warnings about manifests that are accepted but probably do not say what was meant."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache, lru_cache

from kss.inputs.parsed import UNRENDERED
from kss.objects.constraints import (
    Affinity,
    NodeAffinityRules,
    PodAffinityRules,
    PodAffinityTerm,
    PreferredNodeTerm,
    PreferredPodTerm,
    Toleration,
    TopologySpreadConstraint,
)
from kss.objects.containers import Resources
from kss.objects.documents import Source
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
from kss.objects.model import Model, ObjectMeta
from kss.objects.node import NodeManifest, NodeStatus
from kss.objects.notes import Notes
from kss.objects.pod_spec import PodSpec, PodStatus, PodTemplate
from kss.objects.quantity import CPU, EPHEMERAL_STORAGE, MEMORY, PODS, parse_quantity
from kss.objects.selectors import LabelSelector, NodeSelector, NodeSelectorTerm, Requirement

# Real fields that kss does not model, and that would pass for a slip or a misplaced field.
_UNMODELLED = frozenset({
    "ephemeralContainers", "hostname", "hostnameOverride", "generation", "resourceVersion", "name", "status",
    "volumeMounts", "volumeDevices", "resizePolicy", "restartPolicyRules", "restartPolicy", "hostIPC", "hostIP",
    "claims", "templateGeneration", "runtimeHandlers", "completionTime", "markUnschedulable", "displayName",
})  # fmt: skip
# kss models every field of these, so any stranger in them is a mistake.
_COMPLETE_MODELS = (
    Resources, Toleration, Affinity, NodeAffinityRules, PreferredNodeTerm, PodAffinityRules, PodAffinityTerm,
    PreferredPodTerm, TopologySpreadConstraint, LabelSelector, NodeSelector, NodeSelectorTerm, Requirement, PodTemplate,
)  # fmt: skip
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
TEMPLATE_ACTION = re.compile(r"\{\{-?\s*(\$?\.[A-Z]|include |template )")
"""Helm's, as they survive inside quotes."""
_TINY_MEMORY = re.compile(r"([0-9.]+)(m?)")
_HAMI_CARD_CHOICE = re.compile(r"nvidia\.com/(no)?use-gpu(type|uuid)")
_PLACES_SHOWN = 3


class Linter:
    """Looks over validated models. A slip that many objects repeat is reported for the first few."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._places: dict[str, int] = {}

    def check(self, model: Model, source: Source) -> None:
        for path, problem in _problems(model):
            count = self._places[problem] = self._places.get(problem, 0) + 1
            if count <= _PLACES_SHOWN:
                self._notes.add(f"{source.at(*path)}: {problem}")
            else:
                self._notes.add(f"In further objects too: {problem}")


def _problems(model: Model) -> Iterator[tuple[tuple[str | int, ...], str]]:
    for key in model.model_extra or ():
        if problem := _stranger(type(model), key):
            yield (), problem
    if isinstance(model, Resources):
        for field, resources in (("requests", model.requests), ("limits", model.limits)):
            yield from (((field,), problem) for problem in _resource_problems(resources))
        yield from (((), problem) for problem in _refused_requests(model))
    elif isinstance(model, PodSpec):
        if any(map(TEMPLATE_ACTION.search, model.node_selector.values())):
            yield ("nodeSelector",), f"{UNRENDERED}."
    elif isinstance(model, NodeManifest):
        yield from (
            (("metadata", "annotations"), f"{key!r} has no effect on a node. A NodeEvent adds or removes one.")
            for key in (SUBMIT_TIME, DURATION)
            if key in model.metadata.annotations
        )
    elif isinstance(model, NodeStatus):
        for field, resources in (("capacity", model.capacity), ("allocatable", model.allocatable or {})):
            yield from (((field,), problem) for problem in _resource_problems(resources))
    elif isinstance(model, ObjectMeta):
        yield from ((("annotations",), problem) for key in model.annotations if (problem := _annotation_problem(key)))
        for key in filter(model.labels.__contains__, (SUBMIT_TIME, DURATION, HOURLY_COST)):
            yield ("labels",), f"{key!r} has no effect as a label. Move it to annotations."
    elif isinstance(model, Toleration) and not model.key and model.operator != "Exists":
        yield (), "a toleration without a key needs `operator: Exists`. A cluster would refuse it."
    for field, alias in _aliases(type(model)).items():
        value = getattr(model, field)
        if isinstance(value, Model):
            yield from (((alias, *path), problem) for path, problem in _problems(value))
        elif type(value) is tuple and value and isinstance(value[0], Model):
            for index, item in enumerate(value):
                yield from (((alias, index, *path), problem) for path, problem in _problems(item))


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
    is_complete = model in _COMPLETE_MODELS
    if meant := closest(key, _aliases(model).values(), cutoff=0.6 if is_complete else 0.8):
        return f"{ignored} Did you mean {meant!r}?"
    return f"{ignored} The fields here are {', '.join(_aliases(model).values())}." if is_complete else ""


def _resource_problems(resources: Mapping[str, str]) -> Iterator[str]:
    for name in resources:
        if problem := _resource_name_problem(name):
            yield problem
    tiny = _TINY_MEMORY.fullmatch(resources.get(MEMORY, ""))
    if tiny and 0 < parse_quantity(tiny[0]) < 2**17:
        unit = "thousandths of a byte" if tiny[2] else "bytes"
        yield f"memory: {tiny[0]} is {tiny[1]} {unit}. Did you mean {tiny[1]}Mi?"


def _refused_requests(resources: Resources) -> Iterator[str]:
    for name, request in resources.requests.items():
        limit = resources.limits.get(name, request)
        if limit != request and parse_quantity(request) > parse_quantity(limit):
            yield f"the {name} request, {request}, is above its limit, {limit}. A cluster would refuse the pod."
    gpus = resources.requests.get(NVIDIA_GPU) or resources.limits.get(NVIDIA_GPU)
    if gpus and parse_quantity(gpus).denominator > 1:
        yield f"{NVIDIA_GPU}: {gpus} is rounded up to whole GPUs. For a share, use the annotation {KAI_FRACTION}."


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


def closest(name: str, known: Collection[str], cutoff: float) -> str:
    """The known name that `name` is probably a slip for, or "". `cutoff` is the likeness needed, up to 1."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name[:200].lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[close[0]] if close else ""
