"""Nodes and pods in one line, through the same validation as a manifest."""

from collections.abc import Mapping
from typing import Any

from kss.objects.documents import Source, validate
from kss.objects.gpu import ALIBABA_MILLI, ALIBABA_MODEL, NVIDIA_GPU, NVIDIA_PRODUCT
from kss.objects.keys import HOSTNAME
from kss.objects.node import Node, NodeManifest
from kss.objects.pod import Pod
from kss.objects.pod_spec import PodManifest

Amount = str | float


def make_node(
    name: str = "node",
    *,
    cpu: Amount = 64,
    memory: Amount = "256Gi",
    gpus: int = 0,
    gpu_model: str | None = None,
    resources: Mapping[str, Amount] | None = None,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    **spec: Any,
) -> Node:
    """A node with room for 110 pods. Further keywords are fields of its spec, like `taints`."""
    allocatable = {"cpu": cpu, "memory": memory, "pods": 110, **({NVIDIA_GPU: gpus} if gpus else {})}
    labels = {HOSTNAME: name, **({NVIDIA_PRODUCT: gpu_model} if gpu_model else {}), **(labels or {})}
    body = {
        "metadata": {"name": name, "labels": labels, "annotations": annotations or {}},
        "spec": spec,
        "status": {"allocatable": {**allocatable, **(resources or {})}},
    }
    source = Source(f"make_node({name!r})")
    return Node.from_manifest(validate(NodeManifest, body, source), source)


def make_pod(
    name: str = "pod",
    *,
    cpu: Amount | None = 1,
    memory: Amount | None = "1Gi",
    gpus: float = 0,
    gpu_models: str = "",
    resources: Mapping[str, Amount] | None = None,
    namespace: str = "default",
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    **spec: Any,
) -> Pod:
    """A pod with one container. `gpus` below 1 is a share. Further keywords are fields of its spec, like `priority`."""
    requests = {"cpu": cpu, "memory": memory, NVIDIA_GPU: gpus if gpus >= 1 else None, **(resources or {})}
    requests = {resource: amount for resource, amount in requests.items() if amount is not None}
    annotations = dict(annotations or {})
    if 0 < gpus < 1:
        annotations[ALIBABA_MILLI] = str(round(gpus * 1000))
    if gpu_models:
        annotations[ALIBABA_MODEL] = gpu_models
    body = {
        "metadata": {"name": name, "namespace": namespace, "labels": labels or {}, "annotations": annotations},
        "spec": {"containers": [{"name": "main", "image": "app", "resources": {"requests": requests}}], **spec},
    }
    source = Source(f"make_pod({name!r})")
    return Pod.from_manifest(validate(PodManifest, body, source), source)
