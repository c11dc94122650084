"""Job and CronJob."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from pydantic import Field

from kss.inputs.documents import name_of
from kss.inputs.owners import owned_document, reference_to
from kss.inputs.workloads.replicas import Expander, Replicas, Workload
from kss.objects.documents import Document, Source
from kss.objects.model import Count, Kind, Model, ObjectMeta
from kss.objects.pod_spec import PodTemplate

COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"

_FINAL_CONDITIONS = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")


class JobSpec(Model):
    parallelism: Count = 1
    completions: Count | None = None
    completion_mode: Literal["NonIndexed", "Indexed"] = "NonIndexed"
    suspend: bool = False
    template: PodTemplate


class _Condition(Model):
    type: str = ""
    status: str | bool = ""


class _JobStatus(Model):
    succeeded: int = 0
    conditions: tuple[_Condition, ...] = ()


class _Job(Kind):
    spec: JobSpec
    status: _JobStatus = Field(default_factory=_JobStatus)


class _JobTemplate(Model):
    metadata: ObjectMeta = Field(default_factory=ObjectMeta)
    spec: JobSpec


class _CronJobSpec(Model):
    suspend: bool = False
    job_template: _JobTemplate


class _CronJobStatus(Model):
    last_schedule_time: str = ""


class _CronJob(Kind):
    spec: _CronJobSpec
    status: _CronJobStatus = Field(default_factory=_CronJobStatus)


def _job(workload: Workload) -> Iterator[Replicas]:
    job = workload.parse(_Job)
    if not any(each.type in _FINAL_CONDITIONS and str(each.status) == "True" for each in job.status.conditions):
        succeeded = max(job.status.succeeded, workload.succeeded)
        yield from _running_pods(workload, job.name, job.spec, workload.document.source.at("spec"), succeeded)


def _running_pods(workload: Workload, name: str, spec: JobSpec, source: Source, succeeded: int) -> Iterator[Replicas]:
    if spec.suspend:
        workload.notes.add(f"Job {name!r} is suspended, so it has no pods. Remove spec.suspend to schedule them.")
        return
    if spec.completions is None:
        # In a work queue, the first success means that the work has run out.
        wanted = 0 if succeeded else spec.parallelism
    else:
        wanted = min(spec.parallelism, spec.completions - succeeded)
        if 0 < wanted < spec.completions - succeeded:
            workload.timing_notes.add(
                f"Job {name!r} needs {spec.completions - succeeded} completions, {wanted} at a time. "
                f"Only the first {wanted} are run."
            )
    if wanted > 0 and "activeDeadlineSeconds" in (spec.model_extra or ()):
        workload.timing_notes.add(
            "A Job's activeDeadlineSeconds is not enforced: its pods run for their whole duration."
        )
    active = sum(not pod.terminating for pod in workload.pods)
    yield Replicas(
        spec.template,
        source.at("template"),
        range(succeeded + active, succeeded + wanted),
        lambda index: f"{name}-{index}",
        labels={"batch.kubernetes.io/job-name": name, "job-name": name},
        labels_of=(lambda index: {COMPLETION_INDEX: str(index)}) if spec.completion_mode == "Indexed" else None,
    )


def _cron_job(workload: Workload) -> Iterator[Replicas | Document]:
    """One run of a CronJob that is about to be applied. One that a cluster has run before is between runs."""
    cron_job, document = workload.parse(_CronJob), workload.document
    if workload.children or workload.has_started or cron_job.status.last_schedule_time:
        return
    if cron_job.spec.suspend:
        workload.notes.add(f"CronJob {cron_job.name!r} is suspended, so it has no pods.")
        return
    workload.timing_notes.add(f"CronJob {cron_job.name!r} is run once. Its schedule is not followed.")
    template = cron_job.spec.job_template
    raw_spec = template.spec.to_dict()
    job = owned_document(document, "batch/v1", "Job", f"{cron_job.name}-0", raw_spec)
    job.body["metadata"] |= {"labels": template.metadata.labels, "annotations": template.metadata.annotations}
    yield job
    source = document.source.at("spec", "jobTemplate", "spec")
    for replicas in _running_pods(workload, name_of(job), template.spec, source, succeeded=0):
        yield replace(replicas, owner=reference_to(job))


EXPANDERS: dict[tuple[str, str], Expander] = {("batch", "Job"): _job, ("batch", "CronJob"): _cron_job}
