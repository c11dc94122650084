"""Which job a pod belongs to. This is what Kueue's integrations do, one for each kind."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from kss.controllers.api import Api
from kss.controllers.kueue.job import Job, Member
from kss.controllers.kueue.records import Records
from kss.controllers.kueue.routing import Router
from kss.controllers.kueue.shapes import Shapes
from kss.controllers.kueue.unemulated import note_bypass, note_job, note_pod
from kss.controllers.kueue.workload import Shape
from kss.errors import suggest
from kss.objects.documents import Document, Source
from kss.objects.jobs import TENANT, job_of
from kss.objects.keys import DURATION, SUBMIT_TIME, read_key, whole_number
from kss.objects.kueue import keys
from kss.objects.kueue.queues import WorkloadPriorityClass
from kss.objects.kueue.workload import KueueWorkload
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.objects.times import parse_timestamp
from kss.workloads import PodSet, workload_model
from kss.workloads.expansion import Expander
from kss.workloads.index import WorkloadIndex
from kss.workloads.owners import controller_of, identity
from kss.workloads.registry import is_workload, workloads_in

_KUBEFLOW_ROLES = {"launcher": 0, "chief": 0, "master": 1, "ps": 2, "worker": 3, "evaluator": 4}


class _Unit(NamedTuple):
    """What is admitted as one: an object, one of its replicas, a group of pods, or a pod."""

    identity: Hashable
    name: str
    labels: Mapping[str, str]
    owner: Document | None = None
    pods: int = 1


class JobFinder:
    def __init__(self, api: Api, router: Router, shapes: Shapes) -> None:
        self.router = router
        self.shapes = shapes
        self.records = Records(api.objects)
        self.jobs: list[Job] = []
        self._api = api
        self._index = WorkloadIndex(workloads_in(api.objects))
        # Loading has made the notes on these workloads already.
        self._expander = Expander(replace(api.scenario, objects=api.objects, notes=Notes(), timing_notes=Notes()))
        self._replica_labels: dict[Hashable, str] = {}
        self._live: dict[Hashable, Job] = {}

    def member(self, pod: Pod) -> Member | None:
        """Make a new pod a member of its job, which this may create. None if Kueue does not manage the pod."""
        if pod.is_daemon or not self.router.manages(pod.namespace):
            return None
        unit = self._unit_of_owner(pod) or self._unit_of_record(pod) or _unit_of_pod(pod)
        job = self._live.get(unit.identity) or self._new_job(unit, pod)
        if job is None:
            note_bypass(self._api.notes, pod)
            return None
        note_pod(self._api.notes, pod)
        job.members[pod.key] = member = Member(job, self.position(job, pod))
        return member

    def podless_jobs(self) -> list[Job]:
        """A Workload whose job is not in the input still waits for quota, and holds it."""
        jobs = []
        for record in self.records.unclaimed():
            jobs.append(job := self._add(record.namespace, _job_name(record), record.spec.queue_name, Shape(0, ())))
            if self._api.timed and (time := self.records.longest(record, SUBMIT_TIME)):
                job.submitted = max(job.submitted, self._api.to_virtual(time))
            self._take_from_record(job, record)
            job.is_podless, job.duration = True, self.records.longest(record, DURATION)
        return jobs

    def forget(self, job: Job) -> None:
        self._live.pop(job.identity, None)
        # A run may have a great many finished jobs.
        job.templates = ()
        job.members.clear()
        job.succeeded.clear()

    def follow(self, document: Document, *, exists: bool) -> None:
        if is_workload(document) and exists:
            self._index.add(document)
        elif is_workload(document):
            self._index.remove(identity(document))

    def jobs_of(self, document: Document) -> list[Job]:
        owner = identity(document)
        if owner in self._live:
            return [self._live[owner]]
        by_replica = _queued_as(document) == "replica"
        return [job for job in self._live.values() if job.owner and identity(job.owner) == owner] if by_replica else []

    def describe(self, owner: Document, pod: Pod | None = None) -> tuple[Shape, Sequence[PodSet]]:
        """The shape of an object as it stands, and its own pod sets. One of its pods may spare making an example."""
        templates, by_replica = self._templates(owner), _queued_as(owner) == "replica"
        labels, annotations = (owner.metadata.get(field) or {} for field in ("labels", "annotations"))
        where = owner.source.at("metadata")
        least = read_key(annotations, keys.MIN_PARALLELISM, _positive, where.at("annotations"))
        examples = [
            pod if pod and _is_made_from(each, pod) else self._expander.example(owner, each) for each in templates
        ]
        pod_sets = [
            self.shapes.pod_set(
                template.name,
                example,
                template.size if by_replica else template.count,
                least if "parallelism" in owner.body["spec"] else None,
            )
            for template, example in zip(templates, examples, strict=True)
        ]
        usual = next((each.priority for each in examples if each.spec.priority is not None), 0)
        return self.shapes.shape(self._priority(labels, usual, where.at("labels")), pod_sets), templates

    def _templates(self, owner: Document) -> list[PodSet]:
        """With Kueue's names, and in the order in which it gives them flavors."""
        templates = self._expander.pod_sets(owner)
        if owner.kind == "AppWrapper":
            return [replace(each, name=f"{owner.name}-{number}") for number, each in enumerate(templates)]
        if owner.group == "kubeflow.org":
            templates.sort(key=lambda each: _KUBEFLOW_ROLES.get(each.name, 0))
        return templates

    def _unit_of_owner(self, pod: Pod) -> _Unit | None:
        """The highest owner decides, so that a JobSet's Jobs are not queued a second time."""
        if (runner := self._index.runner_of(pod)) is None:
            return None
        nearest = self._index.document(runner)
        for document in reversed([nearest, *self._index.owners.chain(pod.namespace, controller_of(nearest))]):
            queued_as, labels = _queued_as(document), document.metadata.get("labels") or {}
            if queued_as == "children":
                continue
            if queued_as == "pod":
                return _unit_of_pod(pod)._replace(labels={**pod.labels, **labels})
            if queued_as == "whole":
                return _Unit(identity(document), document.name, labels, document)
            if runner not in self._replica_labels:
                self._replica_labels[runner] = self._expander.pod_sets(document)[0].replica_label
            replica = pod.labels.get(self._replica_labels[runner], "0")
            return _Unit((identity(document), replica), f"{document.name}-{replica}", labels, document)
        return None

    def _unit_of_record(self, pod: Pod) -> _Unit | None:
        """A dump may hold a job's pods and its Workload, but not the job."""
        if (record := self.records.of(pod)) is None:
            return None
        return _Unit((record.KIND, record.namespace, record.name), _job_name(record), pod.labels)

    def _new_job(self, unit: _Unit, pod: Pod) -> Job | None:
        record = self.records.claim(pod, unit.owner)
        named = unit.labels.get(keys.QUEUE_NAME) or (record.spec.queue_name if record else None)
        loose = None if named else self._loose_queue(pod)
        queue = named or loose or self.router.default_queue(pod.namespace)
        if queue is None:
            return None
        where = unit.owner.source.at("metadata", "labels") if unit.owner else Source(f"pod {pod.key}")
        job = self._live[unit.identity] = self._add(pod.namespace, unit.name, queue, Shape(0, ()))
        job.identity, job.owner, job.is_loose = unit.identity, unit.owner, bool(loose)
        job.max_seconds = read_key(unit.labels, keys.MAX_EXEC_TIME, _positive, where)
        if record:
            job.templates = self._templates(unit.owner) if unit.owner else ()
            self._take_from_record(job, record)
        elif unit.owner:
            job.shape, job.templates = self.describe(unit.owner, pod)
            job.created = (job.submitted, _created(unit.owner.metadata.get("creationTimestamp")))
        else:
            job.shape, job.awaited_pods = Shape(self._priority(unit.labels, pod.priority, where), ()), unit.pods
            job.created = (job.submitted, math.inf if pod.creation_time is None else pod.creation_time)
        if unit.owner:
            note_job(self._api.notes, self._api.objects, unit.owner, pod)
        return job

    def _add(self, namespace: str, name: str, queue: str, shape: Shape) -> Job:
        now = self._api.clock.now
        self.jobs.append(Job(namespace, name, queue, shape, (now, math.inf), len(self.jobs), submitted=now))
        return self.jobs[-1]

    def _loose_queue(self, pod: Pod) -> str | None:
        tenant = pod.annotations.get(TENANT, "")
        return pod.annotations.get(keys.LOOSE_QUEUE) or (tenant if self.router.knows(tenant) else None)

    def _take_from_record(self, job: Job, record: KueueWorkload) -> None:
        """Kueue edits the job that it runs, so only the Workload says what was asked for."""
        spec, source = record.spec, self.records.source(record)
        priority = spec.priority
        if priority is None:
            name = spec.priority_class_ref.name if spec.priority_class_ref else spec.priority_class_name
            priority = self._priority({keys.PRIORITY_CLASS: name}, 0, source.at("spec"))
        job.shape = self.shapes.shape(priority, self.records.pod_sets(record, self.shapes, self._api.notes))
        job.record, job.created = record, (job.submitted, _created(record.metadata.creation_timestamp))
        job.max_seconds, job.requeues = spec.maximum_execution_time_seconds, record.status.requeue_state.count
        if not spec.active:
            job.is_held_back, job.refusal = True, "The workload is deactivated"

    def _priority(self, labels: Mapping[str, str], usual: int, where: Source) -> int:
        if not (name := labels.get(keys.PRIORITY_CLASS)):
            return usual
        if found := self._api.objects.find(WorkloadPriorityClass, name):
            return found.value
        known = [each.name for each in self._api.objects.of(WorkloadPriorityClass)]
        raise where.error(
            f"the input has no WorkloadPriorityClass {name!r}. {suggest(name, known) if known else 'Add it.'}"
        )

    def position(self, job: Job, pod: Pod) -> int:
        pod_sets = job.shape.pod_sets
        if job.awaited_pods:
            return self._grow(job, pod)
        if len(pod_sets) == 1:
            return 0
        name = next((each.name for each in job.templates if each.holds(pod)), None) or pod.annotations.get(
            keys.ROLE_HASH
        )
        named = (position for position, each in enumerate(pod_sets) if each.name == name)
        alike = (position for position, each in enumerate(pod_sets) if each.spec.requests == pod.requests)
        return next(named, next(alike, 0))

    def _grow(self, job: Job, pod: Pod) -> int:
        """A group of pods has a pod set for each sort of pod in it."""
        pod_sets = list(job.shape.pod_sets)
        job.awaited_pods -= 1
        for position, each in enumerate(pod_sets):
            if self.shapes.pod_set(each.name, pod, each.count) is each:
                pod_sets[position] = self.shapes.pod_set(each.name, pod, each.count + 1)
                break
        else:
            position = len(pod_sets)
            pod_sets.append(self.shapes.pod_set(f"role-{position + 1}" if position else "main", pod, 1))
        job.shape = self.shapes.shape(job.shape.priority, pod_sets)
        return position


def _unit_of_pod(pod: Pod) -> _Unit:
    if name := pod.labels.get(keys.POD_GROUP_NAME) or pod.annotations.get(keys.POD_GROUP_NAME):
        where = Source(f"pod {pod.key}")
        if not (total := read_key(pod.annotations, keys.POD_GROUP_TOTAL_COUNT, _positive, where)):
            raise where.error(f"a pod of a group needs the annotation {keys.POD_GROUP_TOTAL_COUNT}. Add it.")
        return _Unit((pod.namespace, name), name, pod.labels, pods=total)
    if spread := job_of(pod):
        return _Unit((pod.namespace, spread.name), spread.name, pod.labels, pods=spread.size)
    return _Unit(pod.key, pod.name, pod.labels)


def _queued_as(document: Document) -> str | None:
    model = workload_model(document.group, document.kind)
    return model.queued_as if model else None


def _is_made_from(template: PodSet, pod: Pod) -> bool:
    """A pod that the input holds may predate its template, or carry what an earlier admission added."""
    is_new = not (pod.admitted or pod.node_name)
    return is_new and template.holds(pod) and pod.spec.node_selector == template.template.spec.node_selector


def _job_name(record: KueueWorkload) -> str:
    owner = record.metadata.controller
    return owner.name if owner else record.name


def _created(timestamp: str | None) -> float:
    return parse_timestamp(timestamp) if timestamp else math.inf


def _positive(text: str) -> int:
    if not (number := whole_number(text)):
        raise ValueError("write a whole number, 1 or more")
    return number
