"""JobSet."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Literal

from pydantic import Field

from kss.objects.gangs.gang import Subgroup
from kss.objects.gangs.workload import GangWorkload, Role
from kss.objects.model import Count, Model
from kss.objects.pod_spec import PodTemplate

JOB_SET_NAME = "jobset.sigs.k8s.io/jobset-name"
REPLICATED_JOB = "jobset.sigs.k8s.io/replicatedjob-name"
JOB_INDEX = "jobset.sigs.k8s.io/job-index"


class JobSpec(Model):
    parallelism: Count = 1
    completions: Count | None = None
    completion_mode: str = ""
    """Unused. It is declared so as not to pass for a misspelt `completions`."""
    template: PodTemplate

    @property
    def width(self) -> int:
        return self.parallelism if self.completions is None else min(self.parallelism, self.completions)


class JobTemplate(Model):
    spec: JobSpec


class ReplicatedJob(Model):
    name: str
    replicas: Count = 1
    template: JobTemplate

    @property
    def size(self) -> int:
        return self.replicas * self.template.spec.width


class StartupPolicy(Model):
    startup_policy_order: Literal["AnyOrder", "InOrder"] = "AnyOrder"
    """JobSet's webhook fills in this default before any scheduler sees the object."""


class JobSetSpec(Model):
    replicated_jobs: tuple[ReplicatedJob, ...] = Field(min_length=1)
    startup_policy: StartupPolicy = Field(default_factory=StartupPolicy)
    suspend: bool = False


class JobSet(GangWorkload):
    API_GROUP = "jobset.x-k8s.io"
    KIND = "JobSet"

    spec: JobSetSpec

    def roles(self) -> Iterator[Role]:
        for position, job in enumerate(self.spec.replicated_jobs):
            yield self._role(position, job)

    def part_of(self, labels: Mapping[str, str]) -> str:
        in_order = self.spec.startup_policy.startup_policy_order == "InOrder"
        return labels.get(REPLICATED_JOB, "") if in_order else ""

    def layout(self, part: str) -> Subgroup:
        return Subgroup(minimum=sum(job.size for job in self.spec.replicated_jobs if part in ("", job.name)))

    def part_before(self, part: str) -> str | None:
        names = [job.name for job in self.spec.replicated_jobs if job.size]
        return next((before for before, name in pairwise(names) if name == part), None)

    @property
    def suspended(self) -> bool:
        return self.spec.suspend

    def _role(self, position: int, job: ReplicatedJob) -> Role:
        width = job.template.spec.width
        return Role(
            job.template.spec.template,
            ("replicatedJobs", position, "template", "spec", "template"),
            job.size,
            lambda index: f"{self.name}-{job.name}-{index // width}-{index % width}",
            lambda index: {JOB_SET_NAME: self.name, REPLICATED_JOB: job.name, JOB_INDEX: str(index // width)},
        )
