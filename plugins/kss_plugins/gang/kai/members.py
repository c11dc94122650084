"""Which pods are KAI's, and which job each belongs to, as pods and objects come and go."""

import math
from collections import defaultdict
from collections.abc import Iterable

from kss.framework import Evaluation, Handle, Observer, Placement, Pod, gang_directory
from kss.objects.documents import Document
from kss.objects.gangs.gang import Member
from kss.objects.gangs.queues import KaiQueue
from kss.objects.priority import PriorityClass
from kss_plugins.gang.kai.jobs import Job
from kss_plugins.gang.kai.ledger import Ledger
from kss_plugins.gang.kai.reasons import misfit
from kss_plugins.gang.kai.terms import DEFAULT_QUEUE
from kss_plugins.gang.kai.unemulated import Unemulated
from kss_plugins.gang.membership import Declarations, act_on_pod_groups, has_finished

_SCHEDULER_NAME = "kai-scheduler"


class Members(Observer):
    def __init__(self, handle: Handle, ledger: Ledger) -> None:
        self._handle = handle
        self._ledger = ledger
        self._gangs = gang_directory(handle)
        self._declarations = Declarations()
        self._unemulated = Unemulated(handle)
        self._latest_timestamp = -math.inf
        self._undated: dict[Job, None] = {}
        self.touched: defaultdict[Job, list[Pod]] = defaultdict(list)
        """The jobs that have changed, each with its newly pending pods, until the scheduler has dealt with them."""
        act_on_pod_groups(handle)
        handle.observe(self)

    def claim(self, pod: Pod) -> None:
        if job := self._ledger.job_of(pod) or self._adopt(pod, self._gangs.member(pod)):
            job.obstacle = None
            self.touched[job].append(pod)

    def why_in_no_job(self, pod: Pod) -> str | None:
        return misfit(self._gangs.member(pod))

    def date_new_jobs(self) -> None:
        """The run is taken to begin at the latest moment that the input mentions."""
        offset = self._handle.clock.now - self._latest_timestamp
        for job in self._undated:
            if job.placed and job.terms.last_start_time is not None:
                job.started = offset + job.terms.last_start_time
            if since := [time for time in (job.gang.creation_time, job.terms.last_eviction_time) if time is not None]:
                job.waiting_since = offset + max(since)
        self._undated.clear()

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        if evaluation is None and not self._ledger.job_of(placement.pod):
            self._take_in_bound(placement.pod)

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        self._declarations.remove(pod)
        self._ledger.terminating.pop(pod, None)
        if job := self._ledger.job_of(pod):
            self._ledger.drop(pod, has_finished(placement, self._handle.clock.now))
            self.touched.setdefault(job, [])

    def bound_pod_updated(self, old: Placement, new: Placement) -> None:
        job, since = self._ledger.job_of(old.pod), self._ledger.terminating.get(old.pod)
        self._take_in_bound(new.pod, is_ours=job is not None or since is not None)
        self.pod_deleted(old.pod, None)
        if since is not None and new.pod.terminating:
            self._ledger.terminating[new.pod] = since
        self._inherit(job, new.pod)

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        document = new or old
        assert document
        if (document.group, document.kind) in {(model.API_GROUP, model.KIND) for model in (KaiQueue, PriorityClass)}:
            self._ledger.recount()
            for job in self._ledger.jobs.values():
                self.touched.setdefault(job, [])
            self._handle.request_pass()
        self._regroup(self._declarations.pods_of(document))

    def _regroup(self, pods: Iterable[Pod]) -> None:
        for pod in pods:
            job = self._ledger.job_of(pod)
            if job and self._gangs.member(pod).gang is job.gang:
                continue
            self.pod_deleted(pod, None)
            if self._handle.cluster.placement_of(pod):
                self._take_in_bound(pod, is_ours=job is not None)
            else:
                self.claim(pod)
            self._inherit(job, pod)
            self._handle.request_pass()

    def _inherit(self, before: Job | None, pod: Pod) -> None:
        """A job whose declaration has changed keeps its place in the queue, and its past."""
        job = self._ledger.job_of(pod)
        if before and job and job is not before and job.size == 1 and job.gang.key == before.gang.key:
            job.age, job.started, job.waiting_since = before.age, before.started, before.waiting_since
            for name in job.leaves.keys() & before.leaves.keys():
                job.leaves[name].set_finished(before.leaves[name].finished)
            self._undated.pop(job, None)

    def _take_in_bound(self, pod: Pod, is_ours: bool = False) -> None:
        """A pod that came with a node counts if KAI would have placed it."""
        member = self._gangs.member(pod)
        self._declarations.add(pod, member.gang)
        if not (is_ours or pod.spec.scheduler_name == _SCHEDULER_NAME or member.gang.minimum > 1):
            is_ours = self._ledger.terms.read(member.gang, pod).queue != DEFAULT_QUEUE
            if not is_ours:
                return
        if pod.terminating:
            self._ledger.terminating[pod] = self._handle.clock.now
        elif not misfit(member) and (job := self._adopt(pod, member)):
            self.touched.setdefault(job, [])
        self._handle.request_pass()

    def _adopt(self, pod: Pod, member: Member) -> Job | None:
        self._declarations.add(pod, member.gang)
        known = self._ledger.jobs.get(member.gang)
        if not (known and member.subgroup in known.leaves) and (problem := misfit(member)):
            self._handle.keep_pending(pod, problem)
            return None
        self._unemulated.note(pod, member.gang)
        job = self._ledger.add(pod, member)
        if job.size == 1:
            self._undated[job] = None
        for stamp in job.gang.creation_time, job.terms.last_start_time, pod.creation_time, pod.start_time:
            if stamp and stamp > self._latest_timestamp:
                self._latest_timestamp = stamp
        return job
