"""Kubeflow's PyTorchJob and MPIJob."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import Field, NonNegativeInt

from kss.objects.gangs.gang import Subgroup, segment_constraint_in
from kss.objects.gangs.workload import GangWorkload, Role, SegmentedTemplate, index_in, segment_size
from kss.objects.model import Model

JOB_NAME = "training.kubeflow.org/job-name"
JOB_ROLE = "training.kubeflow.org/job-role"
REPLICA_TYPE = "training.kubeflow.org/replica-type"
REPLICA_INDEX = "training.kubeflow.org/replica-index"


class ReplicaSpec(Model):
    replicas: NonNegativeInt = 1
    template: SegmentedTemplate


class SchedulingPolicy(Model):
    min_available: NonNegativeInt | None = None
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
    min_replicas: NonNegativeInt | None = None


class PyTorchJobSpec(TrainingSpec):
    pytorch_replica_specs: dict[Literal["Master", "Worker"], ReplicaSpec] = Field(min_length=1)
    elastic_policy: ElasticPolicy = Field(default_factory=ElasticPolicy)


class PyTorchJob(TrainingJob):
    KIND = "PyTorchJob"

    spec: PyTorchJobSpec

    def roles(self) -> Iterator[Role]:
        for kind, spec in sorted(self.spec.pytorch_replica_specs.items()):
            yield self._role("pytorchReplicaSpecs", kind, spec)

    def layout(self, part: str) -> Subgroup:
        specs = self.spec.pytorch_replica_specs
        masters = specs["Master"].replicas if "Master" in specs else 0
        children = [Subgroup("master", masters)] if masters else []
        if (workers := specs.get("Worker")) and workers.replicas:
            asked = self.spec.run_policy.scheduling_policy.min_available or self.spec.elastic_policy.min_replicas
            minimum = max(asked - masters, 1) if asked else workers.replicas
            children.append(Subgroup("worker", minimum, children=tuple(self._segments(workers))))
        return Subgroup(children=tuple(children))

    def subgroup_of(self, labels: Mapping[str, str]) -> str:
        role, workers = labels.get(REPLICA_TYPE, ""), self.spec.pytorch_replica_specs.get("Worker")
        if role == "worker" and workers and (size := segment_size(workers.template.metadata.annotations)):
            return f"worker-{index_in(labels, REPLICA_INDEX) // size}"
        return role

    def _segments(self, workers: ReplicaSpec) -> Iterator[Subgroup]:
        annotations = workers.template.metadata.annotations
        if size := segment_size(annotations):
            constraint = segment_constraint_in(self.metadata.annotations | annotations)
            for index, first in enumerate(range(0, workers.replicas, size)):
                yield Subgroup(f"worker-{index}", min(size, workers.replicas - first), constraint)


class MPIJobSpec(TrainingSpec):
    mpi_replica_specs: dict[Literal["Launcher", "Worker"], ReplicaSpec] = Field(min_length=1)
    launcher_creation_policy: Literal["AtStartup", "WaitForWorkersReady"] = "AtStartup"


class MPIJob(TrainingJob):
    KIND = "MPIJob"

    spec: MPIJobSpec

    def roles(self) -> Iterator[Role]:
        for kind, spec in sorted(self.spec.mpi_replica_specs.items()):
            yield self._role("mpiReplicaSpecs", kind, spec, numbered=kind == "Worker" or spec.replicas > 1)

    def layout(self, part: str) -> Subgroup:
        specs = self.spec.mpi_replica_specs
        minimum = self.spec.run_policy.scheduling_policy.min_available or sum(spec.replicas for spec in specs.values())
        if not self._launcher_is_late:
            return Subgroup(minimum=minimum)
        launchers = specs["Launcher"].replicas
        workers = Subgroup("worker", max(minimum - launchers, 1))
        return Subgroup(children=(workers, Subgroup("launcher", launchers, late=True)))

    def subgroup_of(self, labels: Mapping[str, str]) -> str:
        return labels.get(JOB_ROLE, "") if self._launcher_is_late else ""

    @property
    def _launcher_is_late(self) -> bool:
        return self.spec.launcher_creation_policy == "WaitForWorkersReady" and len(self.spec.mpi_replica_specs) == 2
