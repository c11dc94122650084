"""What kss reads of objects besides the fields of their models. The allowlist lets these out too."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from kss.objects.containers import Resources
from kss.objects.model import ObjectMeta
from kss.objects.selectors import LabelSelector

Shape = type[BaseModel] | Mapping[str, Any]
"""A model, or the shape of each key that is read. `{}` is that of a plain value. A list has its items' shape."""

ANY_KEY = "*"
WHOLE: Shape = {"**": {}}
"""Everything below, at any depth."""
MANIFEST: Shape = {"***": {}}
"""A whole object inside another, of which what is read depends on its kind."""


def _plain(names: str) -> dict[str, Shape]:
    return {name: {} for name in names.split()}


ANNOTATIONS = re.compile(
    r"""
    (kss\.io | kai\.scheduler | kueue\.x-k8s\.io | karpenter\.sh | autoscaling\.keda\.sh | resource\.kubernetes\.io
        | cluster-autoscaler\.kubernetes\.io | (pv | volume(\.beta)? | storageclass(\.beta)?)\.kubernetes\.io
        | leaderworkerset\.sigs\.k8s\.io | (alpha\.)?jobset\.sigs\.k8s\.io | scheduling\.(x-)?k8s\.io
        | scheduling\.volcano\.sh) / .+
    | alibabacloud\.com/(gpu-.+ | creation-time | deletion-time | qos)
    | hami\.io/(node-nvidia-register | vgpu-devices-allocated | (gpu|node)-scheduler-policy
        | device-cordon | device-scoring-weights)
    | nvidia\.com/((no)?use-gpu(type|uuid) | numa-bind | vgpu-mode)
    | gpu-fraction(-num-devices)? | gpu-memory | pod-group-name | simon/pod-unscheduled
    | storage\.alpha\.kubernetes\.io/migrated-plugins | batch\.kubernetes\.io/job-completion-index
    | controller\.kubernetes\.io/pod-deletion-cost | deployment\.kubernetes\.io/.+
    | serving\.kserve\.io/(deploymentMode | stop)
    | kubernetes\.io/config\.mirror | volcano\.sh/(task-spec | preemptable)
    """,
    re.VERBOSE,
)

_SERVING, _KUBE = "kss.serving.specs", "kss_plugins.kube"
MODEL_MODULES = {
    "": ("kss.objects.node", f"{_KUBE}.volumes.models", f"{_KUBE}.peers"),
    "autoscaling": (f"{_SERVING}.hpa",),
    "karpenter.sh": ("kss.controllers.nodes.node_pool",),
    "keda.sh": (f"{_SERVING}.keda",),
    "kss.io": ("kss.schemas",),
    "policy": ("kss.framework.disruption_budgets",),
    "storage.k8s.io": (f"{_KUBE}.volumes.models",),
}
"""Where the models are that loading has no use for. A snapshot also keeps what its own run had no need to import."""

_DISKS = {
    "awsElasticBlockStore": _plain("volumeID readOnly"),
    "azureDisk": _plain("diskName diskURI"),
    "cinder": _plain("volumeID"),
    "gcePersistentDisk": _plain("pdName readOnly"),
    "iscsi": _plain("iqn lun targetPortal readOnly"),
    "portworxVolume": _plain("volumeID"),
    "rbd": _plain("monitors pool image readOnly"),
}
_CLAIM: dict[str, Shape] = {
    "metadata": ObjectMeta,
    "spec": {
        **_plain("accessModes storageClassName volumeMode volumeName volumeAttributesClassName"),
        "resources": {"requests": _plain("storage")},
        "selector": LabelSelector,
    },
}
_POD_VOLUME = {
    **_DISKS,
    "name": {},
    "emptyDir": _plain("medium"),
    "ephemeral": {"volumeClaimTemplate": _CLAIM},
    "hostPath": _plain("path"),
    "image": _plain("reference"),
    "persistentVolumeClaim": _plain("claimName readOnly"),
}
_POD_CLAIM = _plain("name resourceClaimName resourceClaimTemplateName")
_FRAMEWORKS = "sklearn xgboost tensorflow pytorch triton onnx huggingface pmml lightgbm paddle"
_PROBE = _plain("initialDelaySeconds")
_TRIGGER_SETTINGS = _plain(
    "query threshold activationThreshold ignoreNullValues value activationValue type mode queueLength "
    "activationQueueLength messageCount activationMessageCount lagThreshold activationLagThreshold listLength "
    "activationListLength scaleOnInFlight queueLengthStrategy excludeUnacknowledged allowIdleConsumers protocol "
    "timezone start end desiredReplicas"
)

OF_MODELS: dict[str, Mapping[str, Shape]] = {
    "Container": {"startupProbe": _PROBE, "readinessProbe": _PROBE, "volumeMounts": _plain("name mountPath")},
    "ContainerPort": _plain("name"),
    "ClaimTemplate": _CLAIM,
    "Placement": {"volumes": _POD_VOLUME, "resourceClaims": _POD_CLAIM, "schedulingGates": _plain("name")},
    "Component": {name: {"resources": Resources, "image": {}} for name in _FRAMEWORKS.split()},
    "JobVolume": {"volumeClaim": _CLAIM["spec"]},
    "WrappedObject": {"template": MANIFEST},
    "PodSpec": {
        "volumes": _POD_VOLUME,
        "activeDeadlineSeconds": {},
        "terminationGracePeriodSeconds": {},
        "restartPolicy": {},
    },
    "Sourced": _DISKS,
    # The other settings of a KEDA trigger say how to connect, and may hold a password.
    "Trigger": {"metadata": _TRIGGER_SETTINGS},
}
"""By the name of a model or of one of its bases. An entry takes the place of the field's own type."""

_CONDITIONS = {"conditions": _plain("type status")}

OF_KINDS: dict[tuple[str, str], list[Shape]] = {
    ("", "Node"): [{"status": _CONDITIONS}],
    ("", "ReplicationController"): [{"spec": {"selector": {ANY_KEY: {}}}}],
    ("apps", "StatefulSet"): [{"spec": _plain("serviceName")}],
    ("policy", "PodDisruptionBudget"): [{"status": {"disruptedPods": {ANY_KEY: {}}}}],
}
"""By API group and kind, on top of any model."""
