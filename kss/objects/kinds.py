"""The one registry of the kinds that kss knows: where the API serves each, and what it is for."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pkgutil import resolve_name

from kss.objects.model import Kind


class Role(Enum):
    NODE = auto()
    POD = auto()
    WORKLOAD = auto()
    """Its controller makes pods."""
    REVISION = auto()
    """It holds a template that a workload has had."""
    RUNTIME = auto()
    """Workloads take their pod templates from it."""
    ADMISSION = auto()
    """The API server consults it when a pod is created."""
    SUPPORTING = auto()
    """kube-scheduler reads it."""
    DEVICES = auto()
    """Dynamic resource allocation reads it."""
    GANG = auto()
    """A gang scheduler reads it."""
    QUEUEING = auto()
    """Kueue reads it."""
    NODE_SCALING = auto()
    REPLICA_SCALING = auto()
    SETTINGS = auto()
    """It describes a run, and no cluster holds it."""


@dataclass(frozen=True)
class KindInfo:
    api_version: str
    """The version that kss writes and asks a server for. It reads any version of the group."""
    kind: str
    plural: str
    role: Role
    model_name: str = ""
    """As `module:Class`. It is imported on first use, since a run meets few kinds."""
    namespaced: bool = True
    fields: tuple[str, ...] = ()
    """For a kind whose model is a plugin's: the paths that bear on scheduling, against which spelling is checked."""

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def key(self) -> tuple[str, str]:
        return self.group, self.kind

    @property
    def is_built_in(self) -> bool:
        """Whether it is Kubernetes' own, and not a custom resource."""
        return "." not in self.group or self.group.endswith(".k8s.io")

    @cached_property
    def model(self) -> type[Kind] | None:
        model: type[Kind] | None = resolve_name(self.model_name) if self.model_name else None
        return model


class Kinds:
    def __init__(self, *kinds: KindInfo) -> None:
        self._by_key = {info.key: info for info in kinds}

    def add(self, info: KindInfo) -> None:
        self._by_key[info.key] = info

    def get(self, group: str, kind: str) -> KindInfo | None:
        return self._by_key.get((group, kind))

    def role_of(self, group: str, kind: str) -> Role | None:
        return info.role if (info := self._by_key.get((group, kind))) else None

    def with_role(self, *roles: Role) -> list[KindInfo]:
        return [info for info in self if info.role in roles]

    def __iter__(self) -> Iterator[KindInfo]:
        return iter(self._by_key.values())


def _workload(api_version: str, kind: str, model: str) -> KindInfo:
    return KindInfo(api_version, kind, f"{kind.lower()}s", Role.WORKLOAD, f"kss.workloads.kinds.{model}")


def _of_kueue(kind: str, plural: str, model: str, *, namespaced: bool = False) -> KindInfo:
    return KindInfo("kueue.x-k8s.io/v1beta2", kind, plural, Role.QUEUEING, f"kss.objects.kueue.{model}", namespaced)


def _own(kind: str, role: Role) -> KindInfo:
    return KindInfo("kss.io/v1alpha1", kind, "", role, namespaced=False)


def _in_spec(*names: str) -> tuple[str, ...]:
    return tuple(f"spec.{name}" for name in names)


_STORAGE = ("accessModes", "storageClassName", "volumeMode", "volumeAttributesClassName")
_ADMISSION, _GANGS, _KINDS = "kss.workloads.admission", "kss.objects.gangs", "kss.workloads.kinds"

# Within a role, they stand in an order in which a cluster accepts them.
# fmt: off
KINDS = Kinds(
    KindInfo("v1", "Node", "nodes", Role.NODE, namespaced=False),
    KindInfo("v1", "Pod", "pods", Role.POD),

    _workload("apps/v1", "Deployment", "deployment:Deployment"),
    _workload("apps/v1", "ReplicaSet", "replica_set:ReplicaSet"),
    _workload("v1", "ReplicationController", "replica_set:ReplicationController"),
    _workload("apps/v1", "StatefulSet", "stateful_set:StatefulSet"),
    _workload("apps/v1", "DaemonSet", "daemon_set:DaemonSet"),
    _workload("batch/v1", "Job", "job:Job"),
    _workload("batch/v1", "CronJob", "cron_job:CronJob"),
    _workload("jobset.x-k8s.io/v1alpha2", "JobSet", "job_set:JobSet"),
    _workload("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leader_worker_set:LeaderWorkerSet"),
    _workload("kubeflow.org/v1", "PyTorchJob", "pytorch_job:PyTorchJob"),
    _workload("kubeflow.org/v1", "TFJob", "tf_job:TFJob"),
    _workload("kubeflow.org/v1", "JAXJob", "jax_job:JAXJob"),
    _workload("kubeflow.org/v1", "XGBoostJob", "xgboost_job:XGBoostJob"),
    _workload("kubeflow.org/v1", "PaddleJob", "paddle_job:PaddleJob"),
    _workload("kubeflow.org/v2beta1", "MPIJob", "mpi_job:MPIJob"),
    _workload("trainer.kubeflow.org/v1alpha1", "TrainJob", "train_job:TrainJob"),
    _workload("ray.io/v1", "RayCluster", "ray:RayCluster"),
    _workload("ray.io/v1", "RayJob", "ray:RayJob"),
    _workload("ray.io/v1", "RayService", "ray:RayService"),
    _workload("batch.volcano.sh/v1alpha1", "Job", "volcano_job:VolcanoJob"),
    _workload("serving.kserve.io/v1beta1", "InferenceService", "inference_service:InferenceService"),
    _workload("workload.codeflare.dev/v1beta2", "AppWrapper", "app_wrapper:AppWrapper"),

    KindInfo("apps/v1", "ControllerRevision", "controllerrevisions", Role.REVISION,
             "kss.workloads.rollouts.history:ControllerRevision"),
    KindInfo("trainer.kubeflow.org/v1alpha1", "TrainingRuntime", "trainingruntimes", Role.RUNTIME,
             f"{_KINDS}.train_job:TrainingRuntime"),
    KindInfo("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", "clustertrainingruntimes", Role.RUNTIME,
             f"{_KINDS}.train_job:ClusterTrainingRuntime", namespaced=False),
    KindInfo("serving.kserve.io/v1alpha1", "ServingRuntime", "servingruntimes", Role.RUNTIME,
             f"{_KINDS}.inference_service:ServingRuntime"),
    KindInfo("serving.kserve.io/v1alpha1", "ClusterServingRuntime", "clusterservingruntimes", Role.RUNTIME,
             f"{_KINDS}.inference_service:ClusterServingRuntime", namespaced=False),

    KindInfo("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", Role.ADMISSION,
             "kss.objects.priority:PriorityClass", namespaced=False),
    KindInfo("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", Role.ADMISSION, f"{_ADMISSION}.defaults:RuntimeClass",
             namespaced=False),
    KindInfo("v1", "LimitRange", "limitranges", Role.ADMISSION, f"{_ADMISSION}.limit_ranges:LimitRange"),
    KindInfo("v1", "ResourceQuota", "resourcequotas", Role.ADMISSION, f"{_ADMISSION}.quotas:ResourceQuota"),
    KindInfo("kss.io/v1alpha1", "Admission", "", Role.ADMISSION, f"{_ADMISSION}.extended_resources:AdmissionSettings",
             namespaced=False),

    KindInfo("v1", "Namespace", "namespaces", Role.SUPPORTING, namespaced=False),
    KindInfo("storage.k8s.io/v1", "StorageClass", "storageclasses", Role.SUPPORTING, namespaced=False,
             fields=("provisioner", "volumeBindingMode", "allowedTopologies")),
    KindInfo("storage.k8s.io/v1", "CSIDriver", "csidrivers", Role.SUPPORTING, namespaced=False),
    KindInfo("storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities", Role.SUPPORTING),
    KindInfo("storage.k8s.io/v1", "CSINode", "csinodes", Role.SUPPORTING, namespaced=False),
    KindInfo("v1", "PersistentVolume", "persistentvolumes", Role.SUPPORTING, namespaced=False,
             fields=_in_spec(*_STORAGE, "capacity", "claimRef", "nodeAffinity")),
    KindInfo("v1", "PersistentVolumeClaim", "persistentvolumeclaims", Role.SUPPORTING,
             fields=_in_spec(*_STORAGE, "resources", "selector", "volumeName")),
    KindInfo("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", Role.SUPPORTING, namespaced=False),
    KindInfo("v1", "Service", "services", Role.SUPPORTING, fields=_in_spec("selector")),
    KindInfo("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", Role.SUPPORTING,
             fields=_in_spec("selector", "minAvailable", "maxUnavailable")),

    KindInfo("resource.k8s.io/v1", "DeviceClass", "deviceclasses", Role.DEVICES,
             "kss.objects.dra:DeviceClass", namespaced=False),
    KindInfo("resource.k8s.io/v1", "ResourceSlice", "resourceslices", Role.DEVICES,
             "kss.objects.dra:ResourceSlice", namespaced=False),
    KindInfo("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates", Role.DEVICES,
             "kss.objects.dra:ResourceClaimTemplate"),
    KindInfo("resource.k8s.io/v1", "ResourceClaim", "resourceclaims", Role.DEVICES,
             "kss.objects.dra:ResourceClaim"),
    KindInfo("resource.k8s.io/v1alpha3", "DeviceTaintRule", "devicetaintrules", Role.DEVICES,
             "kss.objects.dra:DeviceTaintRule", namespaced=False),

    KindInfo("scheduling.k8s.io/v1alpha2", "PodGroup", "podgroups", Role.GANG, "kss.objects.native_gangs:PodGroup"),
    KindInfo("scheduling.k8s.io/v1alpha2", "Workload", "workloads", Role.GANG, "kss.objects.native_gangs:Workload"),
    KindInfo("scheduling.x-k8s.io/v1alpha1", "PodGroup", "podgroups", Role.GANG,
             f"{_GANGS}.pod_groups:CoschedulingPodGroup"),
    KindInfo("scheduling.run.ai/v2alpha2", "PodGroup", "podgroups", Role.GANG, f"{_GANGS}.pod_groups:KaiPodGroup"),
    KindInfo("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups", Role.GANG,
             f"{_GANGS}.pod_groups:VolcanoPodGroup"),
    KindInfo("scheduling.run.ai/v2", "Queue", "queues", Role.GANG, f"{_GANGS}.queues:KaiQueue", namespaced=False),
    KindInfo("kai.scheduler/v1alpha1", "Topology", "topologies", Role.GANG, f"{_GANGS}.topologies:KaiTopology",
             namespaced=False),
    KindInfo("kai.scheduler/v1", "SchedulingShard", "schedulingshards", Role.GANG, f"{_GANGS}.shards:SchedulingShard",
             namespaced=False),
    KindInfo("kueue.x-k8s.io/v1beta2", "Topology", "topologies", Role.GANG, f"{_GANGS}.topologies:KueueTopology",
             namespaced=False),

    _of_kueue("ResourceFlavor", "resourceflavors", "queues:ResourceFlavor"),
    _of_kueue("Cohort", "cohorts", "queues:Cohort"),
    _of_kueue("ClusterQueue", "clusterqueues", "queues:ClusterQueue"),
    _of_kueue("LocalQueue", "localqueues", "queues:LocalQueue", namespaced=True),
    _of_kueue("WorkloadPriorityClass", "workloadpriorityclasses", "queues:WorkloadPriorityClass"),
    _of_kueue("Workload", "workloads", "workload:KueueWorkload", namespaced=True),
    _of_kueue("AdmissionCheck", "admissionchecks", "queues:AdmissionCheck"),
    KindInfo("config.kueue.x-k8s.io/v1beta2", "Configuration", "", Role.SETTINGS,
             "kss.objects.kueue.configuration:Configuration", namespaced=False),

    KindInfo("karpenter.sh/v1", "NodePool", "nodepools", Role.NODE_SCALING, namespaced=False),
    _own("ClusterAutoscaler", Role.NODE_SCALING),
    _own("InstanceCatalog", Role.NODE_SCALING),
    _own("NodeEvent", Role.NODE_SCALING),

    KindInfo("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", Role.REPLICA_SCALING),
    KindInfo("keda.sh/v1alpha1", "ScaledObject", "scaledobjects", Role.REPLICA_SCALING),
    _own("ReplicaScaler", Role.REPLICA_SCALING),
    _own("ServiceModel", Role.REPLICA_SCALING),

    _own("PowerTable", Role.SETTINGS),
    _own("RequestTrace", Role.SETTINGS),
    _own("Simulation", Role.SETTINGS),
    KindInfo("kss.io/v1alpha1", "ServerVersion", "", Role.SETTINGS, "kss.objects.server_version:ServerVersion",
             namespaced=False),
    _own("Snapshot", Role.SETTINGS),
    _own("SnapshotEnd", Role.SETTINGS),
    _own("Traffic", Role.SETTINGS),
)
# fmt: on
