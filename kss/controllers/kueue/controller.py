"""Kueue as a controller: it holds a job's pods back until the job is admitted, and evicts them when it is preempted."""

import math
from functools import partial
from typing import cast

from kss.cluster.node_info import NodeInfo, Placement
from kss.controllers.api import ARRIVAL_ORDER, CONTROLLER_ORDER, FINISH_ORDER, Api, Controller
from kss.controllers.kueue.admitter import Admitter
from kss.controllers.kueue.cache import Cache
from kss.controllers.kueue.deadlines import Deadlines
from kss.controllers.kueue.finder import JobFinder
from kss.controllers.kueue.foreign_pods import ForeignPods
from kss.controllers.kueue.job import Job, Member
from kss.controllers.kueue.restoring import inferred_admission, recorded_admission, starting_order
from kss.controllers.kueue.routing import Router
from kss.controllers.kueue.runner import Runner
from kss.controllers.kueue.settings import configuration_of
from kss.controllers.kueue.shapes import Shapes
from kss.controllers.kueue.unemulated import note_objects
from kss.controllers.kueue.upkeep import has_finished, host_replaced, still_needed
from kss.controllers.kueue.waiting import Waiting
from kss.controllers.kueue.workload import Admission
from kss.framework.outcomes import Evaluation
from kss.framework.reasons import Reason
from kss.objects.documents import Document
from kss.objects.kueue.keys import GROUP, QUEUE_NAME
from kss.objects.pod import Pod


class Kueue(Controller):
    def __init__(self, api: Api) -> None:
        super().__init__(api)
        self.deadlines = Deadlines(api, self._evict, self._touch)
        self._members: dict[str, Member] = {}
        self._touched: dict[Job, None] = {}
        """The jobs to look at before the next cycle."""
        self._foreign = ForeignPods(self._has_domain)
        self._is_due = self._has_begun = self._objects_changed = self._nodes_changed = False
        self.runner = Runner(api)
        self.finder = JobFinder(api, *self._configure())
        for pod in api.pods():
            self.pod_submitted(pod)
            if placement := api.cluster.placement_of(pod):
                self.pod_bound(placement, None)
        self._request_sync()

    def job_of(self, pod: Pod) -> Job | None:
        member = self._members.get(pod.key)
        return member.job if member else None

    def admit(self, pod: Pod) -> Pod | Reason:
        member = self._members.get(pod.key) or self._join(pod)
        if member is None:
            return pod
        return self.runner.admitted(pod, member) or Waiting(self, member.job)

    def replaces(self, pod: Pod) -> bool | None:
        """A job that Kueue suspends has lost no pod, as far as its own controller counts."""
        job = self.job_of(pod)
        return True if job and job.owner and not job.running else None

    def pod_submitted(self, pod: Pod) -> None:
        if pod.node_name and pod.key not in self._members:
            self._join(pod)

    def pod_updated(self, old: Pod, new: Pod) -> None:
        """Members are known by name, so nothing changes."""

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        member = self._members.get(placement.pod.key)
        if self.cache.levels:
            self._foreign.add(placement.pod, placement.node)
        if member:
            member.node = placement.node
            job = member.job
            job.ready_pods += 1
            if job.is_ready and job in self.deadlines.unready:
                self.deadlines.pods_ready(job)
                if self.deadlines.settings.block_admission:
                    self._request_sync()

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        self._leave_node(placement.pod)
        if member := self._members.get(placement.pod.key):
            member.node = ""
            member.job.ready_pods -= 1
            if member.job.running:
                self._touch(member.job)

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        self._leave_node(pod)
        if member := self._members.pop(key := pod.key, None):
            job = member.job
            del job.members[key]
            job.give_up_place(member)
            if self.api.has_succeeded(pod):
                job.succeeded[member.position] = job.succeeded.get(member.position, 0) + 1
            elif member.node:
                job.ready_pods -= 1
            self._touch(job)

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if self.cache.levels:
            self._nodes_changed = True
            self._request_sync()

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        document = new or old
        assert document is not None
        self.finder.follow(document, exists=new is not None)
        if self.runner.is_writing:
            return
        if document.group.endswith(GROUP) or (document.group, document.kind) == ("", "Namespace"):
            self._objects_changed = True
            self._request_sync()
        elif old:
            for job in self.finder.jobs_of(old):
                job.edited_from = new and (job.edited_from or old)
                job.owner = new or job.owner
                self._touch(job)

    def _configure(self) -> tuple[Router, Shapes]:
        objects = self.api.objects
        configuration = configuration_of(objects)
        note_objects(self.api.notes, objects)
        self.cache = Cache(objects, configuration, [info.node for info in self.api.cluster])
        self.admitter = Admitter(self.cache, self.api.clock)
        self.deadlines.settings = configuration.pods_ready
        self.runner.configure(self.cache)
        shapes = Shapes(configuration.resources, objects, self.api.notes)
        return Router(objects, configuration, self.cache.queues), shapes

    def _join(self, pod: Pod) -> Member | None:
        if member := self.finder.member(pod):
            self._members[pod.key] = member
            if not member.job.running:
                self._touch(member.job)
        return member

    def _leave_node(self, pod: Pod) -> None:
        if self._foreign.remove(pod, self.cache.topologies):
            self.admitter.retry_topologies()
            self._request_sync()

    def _touch(self, job: Job) -> None:
        self._touched[job] = None
        self._request_sync()

    def _request_sync(self) -> None:
        if not self._is_due:
            self._is_due = True
            self.api.clock.at(self.api.clock.now, self._sync, CONTROLLER_ORDER)

    def _sync(self) -> None:
        """Take in all that this instant has brought, and then admit."""
        self._is_due = False
        if not self._has_begun:
            self._begin()
        if self._objects_changed:
            self._reconfigure()
        elif self._nodes_changed:
            self._rebuild_topologies()
        touched, self._touched = self._touched, {}
        for job in sorted((job for job in touched if job.was_running), key=starting_order):
            self._restore(job)
        self._foreign.count(self.cache.topologies)
        for job in touched:
            self._review(job)
        self._admit_jobs()

    def _begin(self) -> None:
        self._has_begun = True
        for job in self.finder.podless_jobs():
            if job.submitted > self.api.clock.now:
                self.api.expect(job.submitted)
                self.api.clock.at(job.submitted, partial(self._touch, job), ARRIVAL_ORDER)
            else:
                self._touched[job] = None

    def _reconfigure(self) -> None:
        self._objects_changed = False
        self.finder.router, _ = self._configure()
        live = [job for job in self.finder.jobs if not job.is_finished and job.submitted <= self.api.clock.now]
        for job in sorted(live, key=lambda job: -job.victim_order[1]):
            admission, job.admission, job.is_queued = job.admission, None, False
            if admission and admission.queue in self.cache.queues:
                self.cache.admit(job, admission)
            if admission and (reason := self.finder.router.drain_reason(job)):
                admission.ended, admission.reason = self.api.clock.now, reason
                self._evict(job, reason)
            self._touched[job] = None
        self._recount_foreign_pods()

    def _rebuild_topologies(self) -> None:
        self._nodes_changed = False
        self.cache.set_nodes([info.node for info in self.api.cluster])
        self._recount_foreign_pods()
        self.admitter.retry_topologies()
        self._touched.update(dict.fromkeys(self.deadlines.unready))

    def _recount_foreign_pods(self) -> None:
        self._foreign = ForeignPods(self._has_domain)
        for placement in self.api.cluster.placements() if self.cache.levels else ():
            self._foreign.add(placement.pod, placement.node)

    def _has_domain(self, pod: Pod) -> bool:
        member = self._members.get(pod.key)
        return bool(member and member.domain)

    def _restore(self, job: Job) -> None:
        now, recorded = self.api.clock.now, job.record.status.admission if job.record else None
        job.cluster_queue = recorded.cluster_queue if recorded else self.finder.router.route(job)[0]
        if job.cluster_queue not in self.cache.queues:
            return
        if recorded:
            self.cache.admit(job, recorded_admission(job, recorded, self.cache, now))
        else:
            self.cache.admit(job, inferred_admission(job, self.cache, self.api.cluster, now))
        job.awaited_pods = 0
        self._start(job)
        if reason := self.finder.router.drain_reason(job):
            self._evict(job, reason)

    def _review(self, job: Job) -> None:
        if job.is_finished:
            return
        if has_finished(job, self.api):
            self._finish(job)
            return
        if job.edited_from:
            self._follow_edit(job, job.edited_from)
        if job.running:
            self._keep_up(job)
        if not (job.admission or job.is_queued or job.is_held_back or job.awaited_pods):
            self._enqueue(job)

    def _enqueue(self, job: Job) -> None:
        job.cluster_queue, job.refusal = self.finder.router.route(job)
        if not job.refusal:
            job.is_queued = True
            job.reorder(sticky=False)
            self.admitter.enqueue(job)
            if not job.history:
                self.deadlines.note_progress()

    def _withdraw(self, job: Job, reason: str) -> None:
        """Take a job out of its queue, or give back its quota."""
        if job.admission:
            admission = self.admitter.release(job)
            admission.ended, admission.reason = self.api.clock.now, reason
        elif job.is_queued:
            self.admitter.dequeue(job)
        job.is_queued = False
        self._stop(job)

    def _evict(self, job: Job, reason: str) -> None:
        self._withdraw(job, reason)
        self._touch(job)

    def _finish(self, job: Job) -> None:
        job.is_finished = True
        self._withdraw(job, "Finished" if job.succeeded or job.is_podless else "Deleted")
        self.finder.forget(job)
        self.deadlines.note_progress()

    def _follow_edit(self, job: Job, before: Document) -> None:
        """Kueue stops a job that no longer matches its Workload, and queues it anew."""
        assert job.owner is not None
        job.edited_from = None
        shape, templates = self.finder.describe(job.owner)
        queue = (job.owner.metadata.get("labels") or {}).get(QUEUE_NAME, job.local_queue)
        if shape is self.finder.describe(before)[0] and queue == job.local_queue:
            return
        job.is_resized = False
        self._withdraw(job, "OutOfSync")
        job.shape, job.templates, job.local_queue, job.record = shape, templates, queue, None
        job.created, job.timed_out = (self.api.clock.now, job.created[1]), None
        for member, pod in self.runner.pods(job):
            member.position = self.finder.position(job, pod)

    def _keep_up(self, job: Job) -> None:
        """Pods of a running job have ended, or lost their node."""
        assert job.admission is not None
        if shrunk := still_needed(job, self.finder.shapes):
            job.shape, usage, pod_sets = shrunk
            self.admitter.amend(job, usage, pod_sets)
            self.runner.note_usage(job)
        if not job.is_ready:
            self.deadlines.pod_lost(job)
            moved = host_replaced(job, self.cache)
            if moved is None:
                self._withdraw(job, "NodeFailures")
                return
            if moved != job.admission.pod_sets:
                self.admitter.amend(job, job.admission.usage, moved)
                self.runner.reassign(job)
        self.runner.release_pods(job)

    def _admit_jobs(self) -> None:
        """With `blockAdmission`, each job waits until the pods of those before it are ready."""
        admitter, deadlines = self.admitter, self.deadlines
        while True:
            admitter.settle(int(not deadlines.unready) if deadlines.settings.block_admission else math.inf)
            changed, admitter.changed = cast("dict[Job, None]", admitter.changed), {}
            if not changed:
                break
            for job in changed:
                job.is_queued = job.admission is None
                self._stop(job)
            for job in changed:
                if job.admission:
                    self._start(job)
        for preemptor in admitter.circles.stopped:
            message = f"Kueue preempts in a circle for {preemptor.key}. Here, that job waits instead."
            self.api.notes.unemulated("PreemptionLoop", message)
        admitter.circles.stopped.clear()

    def _start(self, job: Job) -> None:
        admission = job.admission
        assert admission is not None
        self.runner.start(job)
        self.deadlines.started(job)
        if job.is_ready:
            self.deadlines.pods_ready(job)
        if job.is_podless and job.duration is not None and self.api.timed:
            self.api.expect(end := self.api.clock.now + job.duration)
            self.api.clock.at(end, partial(self._end_podless, job, admission), FINISH_ORDER)

    def _stop(self, job: Job) -> None:
        if job.running:
            self.deadlines.stopped(job)
            self.runner.stop(job)

    def _end_podless(self, job: Job, admission: Admission) -> None:
        if job.admission is admission:
            self._finish(job)
            self._request_sync()
