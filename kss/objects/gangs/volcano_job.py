"""Volcano's Job."""

from collections.abc import Iterator, Mapping

from pydantic import Field

from kss.objects.gangs.gang import Subgroup
from kss.objects.gangs.pod_groups import NetworkTopology, VolcanoPodGroupSpec
from kss.objects.gangs.workload import GangWorkload, Role
from kss.objects.model import Count, Model
from kss.objects.pod_spec import PodTemplate

JOB_NAME = "volcano.sh/job-name"
TASK = "volcano.sh/task-spec"


class Task(Model):
    name: str = ""
    replicas: Count = 0
    min_available: Count | None = None
    template: PodTemplate


class VolcanoJobSpec(Model):
    tasks: tuple[Task, ...] = Field(min_length=1)
    min_available: Count = 0
    queue: str = ""
    priority_class_name: str = ""
    network_topology: NetworkTopology | None = None
    scheduler_name: str = ""
    """Unused. It is declared so as not to pass for a misplaced field of a pod."""


class VolcanoJob(GangWorkload):
    API_GROUP = "batch.volcano.sh"
    KIND = "Job"

    spec: VolcanoJobSpec

    def roles(self) -> Iterator[Role]:
        for position, (name, task) in enumerate(self._named_tasks()):
            yield self._role(position, name, task)

    def subgroup_of(self, labels: Mapping[str, str]) -> str:
        return labels.get(TASK, "")

    def layout(self, part: str) -> Subgroup:
        minimums = {
            name: task.replicas if task.min_available is None else task.min_available
            for name, task in self._named_tasks()
        }
        return VolcanoPodGroupSpec(
            min_member=self.spec.min_available or sum(minimums.values()),
            min_task_member=minimums,
            network_topology=self.spec.network_topology,
        ).layout()

    @property
    def queue(self) -> str:
        return self.spec.queue

    @property
    def priority_class(self) -> str:
        return self.spec.priority_class_name

    def _named_tasks(self) -> list[tuple[str, Task]]:
        return [(task.name or f"default{position}", task) for position, task in enumerate(self.spec.tasks)]

    def _role(self, position: int, name: str, task: Task) -> Role:
        return Role(
            task.template,
            ("tasks", position, "template"),
            task.replicas,
            lambda index: f"{self.name}-{name}-{index}",
            lambda index: {JOB_NAME: self.name, TASK: name},
        )
