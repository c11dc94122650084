"""Job."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from kss.objects.model import Count, Model, ObjectMeta
from kss.objects.pod_spec import PodTemplate
from kss.workloads.owners import uid_of
from kss.workloads.pod_set import PodSet
from kss.workloads.workload import Condition, Context, Status, Workload

COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"

_BACKOFF_LIMIT = 6


class FailureRule(Model):
    action: str = ""
    on_pod_conditions: tuple[Condition, ...] = ()


class FailurePolicy(Model):
    rules: tuple[FailureRule, ...] = ()


class JobSpec(Model):
    parallelism: Count = 1
    completions: Count | None = None
    completion_mode: Literal["NonIndexed", "Indexed"] | None = None
    active_deadline_seconds: Count | None = None
    backoff_limit: Count | None = None
    backoff_limit_per_index: Count | None = None
    pod_failure_policy: FailurePolicy = Field(default_factory=FailurePolicy)
    suspend: bool = False
    template: PodTemplate

    @property
    def width(self) -> int:
        """How many pods run at once."""
        return self.parallelism if self.completions is None else min(self.parallelism, self.completions)


class JobTemplate(Model):
    metadata: ObjectMeta = Field(default_factory=ObjectMeta)
    spec: JobSpec


class JobStatus(Status):
    succeeded: Count = 0
    failed: Count = 0


class Job(Workload):
    API_GROUP = "batch"
    KIND = "Job"

    spec: JobSpec
    status: JobStatus = Field(default_factory=JobStatus)

    def pod_sets(self, context: Context) -> Iterator[PodSet]:
        spec, completions = self.spec, self.spec.completions
        note_deadline(spec.active_deadline_seconds, context)
        if completions is None:
            # In a work queue, the first success means that the work has run out.
            succeeded = max(self.status.succeeded, sum(pod.succeeded for pod in context.finished_pods))
            completions = succeeded + len(context.pods) if succeeded else spec.parallelism
        yield PodSet(
            "main",
            spec.template,
            spec.width,
            labels=job_labels(self.name, uid_of(context.document)),
            index_label=COMPLETION_INDEX if spec.completion_mode == "Indexed" else "",
            completions=completions,
            succeeded=lambda replica: self.status.succeeded,
            name_of=lambda slot: f"{self.name}-{slot.number}",
        )

    @property
    def spare_evictions(self) -> int | None:
        spec = self.spec
        for rule in spec.pod_failure_policy.rules:
            if any(each.type == "DisruptionTarget" for each in rule.on_pod_conditions) and rule.action != "Count":
                return 0 if rule.action == "FailJob" else None
        if spec.backoff_limit is None and spec.backoff_limit_per_index is not None:
            return None
        return max((_BACKOFF_LIMIT if spec.backoff_limit is None else spec.backoff_limit) - self.status.failed, 0)

    @property
    def suspended(self) -> bool:
        return self.spec.suspend

    @property
    def finished(self) -> bool:
        return self.status.has("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")


def job_labels(name: str, uid: str) -> dict[str, str]:
    """What the API server adds to a Job's template."""
    return {
        "batch.kubernetes.io/job-name": name,
        "batch.kubernetes.io/controller-uid": uid,
        "job-name": name,
        "controller-uid": uid,
    }


def note_deadline(seconds: int | None, context: Context) -> None:
    if seconds is not None:
        context.timing_notes.unemulated(
            "activeDeadlineSeconds",
            f"A {context.document.kind}'s activeDeadlineSeconds is not enforced: its pods run their whole time.",
        )
