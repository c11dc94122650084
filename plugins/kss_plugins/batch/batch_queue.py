"""The queue of a batch system."""

from collections.abc import Hashable
from itertools import count

from kss.framework import (
    Cluster,
    ClusterListener,
    Evaluation,
    Event,
    Failure,
    GroupPlugin,
    Job,
    NodeInfo,
    Observer,
    Placement,
    PluginArgs,
    Pod,
    QueuedPod,
    job_of,
)
from kss_plugins.batch.backlog import Backlog, BatchJob, Ticket

_LOCAL_EVENTS = {Event.POD_REMOVED, Event.NODE_CHANGED}


class _GainedRoom(ClusterListener):
    """The nodes that may have more room than at the last pass."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.names: dict[str, None] = {}
        self.paused = False

    def pod_removed(self, placement: Placement, node: NodeInfo) -> None:
        if not self.paused:
            self.names[node.name] = None

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if new is not None:
            self.names[new.name] = None
        elif old is not None:
            self.names.pop(old.name, None)

    def most_free(self) -> int:
        return max([self._cluster.node(name).free_gpu_milli for name in self.names], default=-1)


class BatchQueue(GroupPlugin, Observer):
    """Start each job at the instant that it fits, with no backoff, in the order of the profile's queue sort.

    The pods of a spread job (`kss.io/job-size`) start together or not at all, and if one is evicted, all are.
    """

    class Args(PluginArgs):
        blocking: bool = False
        """Whether a job that does not fit holds up those behind it, instead of being passed over."""
        spread_jobs_only: bool = False
        """Whether to leave lone pods to kube-scheduler's own queue."""

    args: Args

    def setup(self) -> None:
        self._backlog = Backlog(blocking=self.args.blocking)
        self._gained = _GainedRoom(self.handle.cluster)
        self._jobs: dict[Pod, BatchJob] = {}
        self._spread_jobs: dict[Job, BatchJob] = {}
        self._changed: dict[BatchJob, None] = {}
        self._sequence = count()
        self.handle.cluster.listen(self._gained)
        self.handle.observe(self)

    def pod_submitted(self, pod: Pod) -> None:
        spread, now = job_of(pod), self.handle.clock.now
        if spread is None:
            if not self.args.spread_jobs_only:
                self._jobs[pod] = BatchJob(1, now, next(self._sequence), submitted_pods=1)
            return
        if spread not in self._spread_jobs:
            self._spread_jobs[spread] = BatchJob(spread.size, now, next(self._sequence))
        job = self._jobs[pod] = self._spread_jobs[spread]
        job.submitted_pods += 1
        self._changed[job] = None

    def claim(self, pod: Pod) -> bool:
        job = self._jobs.get(pod)
        if job is not None:
            self._backlog.remove(job)
            job.waiting.append(pod)
            self._changed[job] = None
        return job is not None

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        if job := self._jobs.get(placement.pod):
            job.running.append(placement.pod)

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        if job := self._jobs.get(placement.pod):
            job.running.remove(placement.pod)
            job.broken = True

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        job = self._jobs.pop(pod, None)
        if job is None:
            return
        if placement is not None:
            job.running.remove(pod)
        else:
            job.submitted_pods -= 1
            if pod in job.waiting:
                self._backlog.remove(job)
                job.waiting.remove(pod)
                self._changed[job] = None

    def schedule_groups(self) -> None:
        if not self._changed and not self._backlog:
            self._gained.names.clear()
            return
        changed = list(self._changed)
        for job in changed:
            if job.waiting:
                self._stop_survivors(job)
                self._enqueue(job, alone=len(changed) == 1)
        self._changed.clear()
        self._gained.paused = True
        for ticket in self._backlog.candidates(self._gained.most_free, self._has_room):
            self._try(ticket)
        self._gained.paused = False
        self._gained.names.clear()
        for job in changed:
            for pod in job.waiting:
                self.handle.keep_pending(pod, job)

    def _stop_survivors(self, job: BatchJob) -> None:
        if job.broken and job.running:
            with self.handle.attempt() as attempt:
                for pod in job.running:
                    attempt.evict(pod, f"its job lost pod {job.waiting[0].key}")
                attempt.commit()
        job.broken = False

    def _enqueue(self, job: BatchJob, *, alone: bool) -> None:
        self._backlog.remove(job)
        if job.submitted_pods >= job.size:
            pod = job.waiting[0]
            # Most jobs start as they come, and working out their line would be wasted.
            likeness = job if alone and not self._backlog.has_sleeper(pod.gpu_milli) else self._likeness(job)
            self._backlog.add(job, self.handle.sort_key(QueuedPod(pod, job.queued_at)), likeness)

    def _likeness(self, job: BatchJob) -> Hashable:
        """Equal for jobs that fit or fail together. A job that is like no other stands for itself."""
        first, *others = map(self.handle.retry_signature, job.waiting)
        if first is None or any(other != first for other in others):
            return job
        return first, len(job.waiting)

    def _has_room(self, job: BatchJob) -> bool:
        pod, cluster = job.waiting[0], self.handle.cluster
        if pod.gpu_milli * len(job.waiting) > cluster.free_gpu_milli:
            return False
        return any(self.handle.may_fit(pod, cluster.node(name)) for name in self._gained.names)

    def _try(self, ticket: Ticket) -> None:
        job, line, pods = ticket.job, ticket.line, ticket.job.waiting
        with self.handle.attempt() as attempt:
            placed = attempt.place_all(pods)
            if placed == len(pods):
                self._backlog.remove(job)
                job.waiting = []
                attempt.commit()
                return
        if not line.blocks and (likeness := self._likeness(job)) != line.key:
            # It had no line yet, or a filter that skipped it now tells it from the rest, who must have their own turn.
            self._backlog.remove(job)
            line = self._backlog.add(job, ticket.sort_key, likeness)
        line.failure, line.placed = attempt.failure, placed
        shared = not line.blocks and line.key is not job
        self._backlog.set_asleep(line, shared and self._needs_room(pods[0], attempt.failure))

    def _needs_room(self, pod: Pod, failure: object) -> bool:
        """Whether only a change to a node itself, or a pod leaving it, can make that node fit."""
        if not isinstance(failure, Failure) or self.handle.filter_signature(pod) is None:
            return False
        return all(self.handle.plugin(rejection.plugin).retry_on <= _LOCAL_EVENTS for rejection in failure.rejections)
