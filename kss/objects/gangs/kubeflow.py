"""Kubeflow's PyTorchJob and MPIJob."""

from collections.abc import Iterator, Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from kss.objects.gangs.gang import Subgroup, segment_constraint_in
from kss.objects.gangs.workload import GangWorkload, Role, SegmentedTemplate, index_in, segment_size
from kss.objects.model import Count, Model, StrictModel
from kss.objects.quantity import ResourceList

JOB_NAME = "training.kubeflow.org/job-name"
JOB_ROLE = "training.kubeflow.org/job-role"
REPLICA_TYPE = "training.kubeflow.org/replica-type"
REPLICA_INDEX = "training.kubeflow.org/replica-index"


class ReplicaSpec(Model):
    replicas: Count = 1
    template: SegmentedTemplate


class ReplicaSpecs(StrictModel):
    worker: ReplicaSpec | None = Field(default=None, alias="Worker")

    @model_validator(mode="after")
    def _has_a_role(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("there are no replicas. Add a Worker.")
        return self


class SchedulingPolicy(Model):
    min_available: Count | None = None
    min_resources: ResourceList = Field(default_factory=dict)
    schedule_timeout_seconds: Count | None = None
    queue: str = ""


class RunPolicy(Model):
    scheduling_policy: SchedulingPolicy = Field(default_factory=SchedulingPolicy)
    suspend: bool = False


class TrainingSpec(Model):
    run_policy: RunPolicy = Field(default_factory=RunPolicy)


class TrainingJob(GangWorkload):
    API_GROUP = "kubeflow.org"

    spec: TrainingSpec

    @property
    def suspended(self) -> bool:
        return self.spec.run_policy.suspend

    @property
    def queue(self) -> str:
        return self.spec.run_policy.scheduling_policy.queue

    @property
    def min_resources(self) -> Mapping[str, str]:
        return self.spec.run_policy.scheduling_policy.min_resources

    @property
    def timeout(self) -> int | None:
        return self.spec.run_policy.scheduling_policy.schedule_timeout_seconds

    def _role(self, field: str, kind: str, spec: ReplicaSpec, *, numbered: bool = True) -> Role:
        role = kind.lower()
        labels = {JOB_NAME: self.name, REPLICA_TYPE: role, JOB_ROLE: role}
        return Role(
            spec.template,
            (field, kind, "template"),
            spec.replicas,
            lambda index: f"{self.name}-{role}-{index}" if numbered else f"{self.name}-{role}",
            lambda index: labels | {REPLICA_INDEX: str(index)},
        )


class ElasticPolicy(Model):
    min_replicas: Count | None = None
    max_replicas: Count | None = None
    """Unused. It is declared so as not to pass for a misspelt `minReplicas`."""


class PyTorchReplicaSpecs(ReplicaSpecs):
    master: ReplicaSpec | None = Field(default=None, alias="Master")


class PyTorchJobSpec(TrainingSpec):
    pytorch_replica_specs: PyTorchReplicaSpecs
    elastic_policy: ElasticPolicy = Field(default_factory=ElasticPolicy)


class PyTorchJob(TrainingJob):
    KIND = "PyTorchJob"

    spec: PyTorchJobSpec

    def roles(self) -> Iterator[Role]:
        specs = self.spec.pytorch_replica_specs
        if specs.master:
            yield self._role("pytorchReplicaSpecs", "Master", specs.master)
        if specs.worker:
            yield self._role("pytorchReplicaSpecs", "Worker", specs.worker)

    def layout(self, part: str) -> Subgroup:
        specs = self.spec.pytorch_replica_specs
        masters = _count(specs.master)
        children = [Subgroup("master", masters)] if masters else []
        if (workers := specs.worker) and workers.replicas:
            asked = self.spec.run_policy.scheduling_policy.min_available or self.spec.elastic_policy.min_replicas
            minimum = max(asked - masters, 1) if asked else workers.replicas
            children.append(Subgroup("worker", minimum, children=tuple(self._segments(workers))))
        return Subgroup(children=tuple(children))

    def subgroup_of(self, labels: Mapping[str, str]) -> str:
        role, workers = labels.get(REPLICA_TYPE, ""), self.spec.pytorch_replica_specs.worker
        if role == "worker" and workers and (size := segment_size(workers.template.metadata.annotations)):
            return f"worker-{index_in(labels, REPLICA_INDEX) // size}"
        return role

    def _segments(self, workers: ReplicaSpec) -> Iterator[Subgroup]:
        annotations = workers.template.metadata.annotations
        if size := segment_size(annotations):
            constraint = segment_constraint_in(self.metadata.annotations | annotations)
            for index, first in enumerate(range(0, workers.replicas, size)):
                yield Subgroup(f"worker-{index}", min(size, workers.replicas - first), constraint)


class MPIReplicaSpecs(ReplicaSpecs):
    launcher: ReplicaSpec | None = Field(default=None, alias="Launcher")


class MPIJobSpec(TrainingSpec):
    mpi_replica_specs: MPIReplicaSpecs
    launcher_creation_policy: Literal["AtStartup", "WaitForWorkersReady"] = "AtStartup"


class MPIJob(TrainingJob):
    KIND = "MPIJob"

    spec: MPIJobSpec

    def roles(self) -> Iterator[Role]:
        """The workers are created first. Version 1 has a bare pod for a launcher; later ones have a Job's pod."""
        specs = self.spec.mpi_replica_specs
        if specs.worker:
            yield self._role("mpiReplicaSpecs", "Worker", specs.worker)
        if specs.launcher:
            is_bare = self.api_version.endswith("/v1") and specs.launcher.replicas == 1
            yield self._role("mpiReplicaSpecs", "Launcher", specs.launcher, numbered=not is_bare)

    def layout(self, part: str) -> Subgroup:
        specs = self.spec.mpi_replica_specs
        launchers = _count(specs.launcher)
        minimum = self.spec.run_policy.scheduling_policy.min_available or launchers + _count(specs.worker)
        if not self._launcher_is_late:
            return Subgroup(minimum=minimum)
        workers = Subgroup("worker", max(minimum - launchers, 1))
        return Subgroup(children=(workers, Subgroup("launcher", launchers, late=True)))

    def subgroup_of(self, labels: Mapping[str, str]) -> str:
        return labels.get(JOB_ROLE, "") if self._launcher_is_late else ""

    @property
    def _launcher_is_late(self) -> bool:
        specs = self.spec.mpi_replica_specs
        has_both = _count(specs.launcher) > 0 and _count(specs.worker) > 0
        return has_both and self.spec.launcher_creation_policy == "WaitForWorkersReady"


def _count(spec: ReplicaSpec | None) -> int:
    return spec.replicas if spec else 0
