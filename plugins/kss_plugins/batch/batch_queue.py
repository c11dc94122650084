"""The queue of a batch system."""

from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any

from kss.framework import (
    Cluster,
    ClusterListener,
    Document,
    Evaluation,
    Event,
    Failure,
    GroupPlugin,
    NodeInfo,
    Observer,
    Placement,
    PluginArgs,
    Pod,
    QueuedPod,
    Reason,
)
from kss.framework.reasons import NOT_TRIED
from kss.objects.jobs import Job, job_of
from kss_plugins.batch.backlog import Backlog, BatchJob

_LOCAL_EVENTS = {Event.POD_REMOVED, Event.NODE_CHANGED}
_NOBODY: tuple[Any, ...] = ()
_CLUSTER_GPU_MILLI = "GPU milli free in the cluster"


class _GainedRoom(ClusterListener):
    """The nodes that may have more room than at the last pass."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.names: dict[str, None] = {}
        self.paused = False

    def pods_moved(self, identical: Sequence[Placement], node: NodeInfo, count: int) -> None:
        if count < 0 and not self.paused:
            self.names[node.name] = None

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if new is not None:
            self.names[new.name] = None
        elif old is not None:
            self.names.pop(old.name, None)

    def most(self, column: str) -> int:
        if column == _CLUSTER_GPU_MILLI:
            return self._cluster.free_gpu_milli
        cells = self._cluster.table.free_cells[column]
        return max([cells[self._cluster.node(name).row] for name in self.names])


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
        """Of the members of spread jobs, and of the lone pods that wait."""
        self._arrivals: dict[Pod, tuple[float, int]] = {}
        """Each lone pod's time and sequence number, which it keeps if it is evicted."""
        self._spread_jobs: dict[Job, BatchJob] = {}
        self._changed: dict[BatchJob, None] = {}
        self._sequence = count()
        self._objects_changed = False
        self.handle.cluster.listen(self._gained)
        self.handle.observe(self)

    def pod_submitted(self, pod: Pod) -> None:
        spread, now = job_of(pod), self.handle.clock.now
        if spread is None:
            if not self.args.spread_jobs_only:
                self._arrivals[pod] = now, next(self._sequence)
            return
        if spread not in self._spread_jobs:
            self._spread_jobs[spread] = BatchJob(spread.size, now, next(self._sequence), set(), [], [])
        job = self._jobs[pod] = self._spread_jobs[spread]
        if pod.node_name:
            job.members.add(pod)
        self._changed[job] = None

    def claim(self, pod: Pod) -> bool:
        if job := self._jobs.get(pod):
            self._backlog.remove(job)
            job.members.add(pod)
            job.waiting.append(pod)
        elif arrival := self._arrivals.get(pod):
            job = self._jobs[pod] = BatchJob(1, arrival[0], arrival[1], {pod}, [pod], [])
        else:
            return False
        self._changed[job] = None
        return True

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        if (pod := placement.pod) in self._arrivals:
            self._jobs.pop(pod, None)
        elif job := self._jobs.get(pod):
            job.running.append(pod)

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        if job := self._jobs.get(placement.pod):
            job.running.remove(placement.pod)
            job.broken = True

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        self._arrivals.pop(pod, None)
        job = self._jobs.pop(pod, None)
        if job is None:
            return
        if placement is not None:
            job.running.remove(pod)
        else:
            job.members.discard(pod)
            if pod in job.waiting:
                self._backlog.remove(job)
                job.waiting.remove(pod)
                self._changed[job] = None

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        self._objects_changed = True
        self.handle.request_pass()

    def schedule_groups(self) -> None:
        if not (self._changed or self._backlog.lines):
            self._gained.names.clear()
            return
        if self._objects_changed:
            # A filter that invalidates its answers ends the equivalence classes that it had a part in.
            self._objects_changed = False
            for line in self._backlog.lines.values():
                if line.demands is not None and self._equivalence_class(line.head.job) != line.key:
                    self._changed |= dict.fromkeys(ticket.job for ticket in line.tickets)
        changed = [job for job in self._changed if job.waiting]
        for job in changed:
            if job.broken:
                self._stop_survivors(job)
        self._changed.clear()
        self._gained.paused = True
        room, tried = self._gained.most if self._gained.names else None, self._enqueue(changed)
        for ticket in self._backlog.candidates(room, self._has_room, tried) if self._backlog.lines else ():
            if (failure := self._start(ticket.job)) is not None:
                self._note_failure(ticket.job, ticket.sort_key, *failure)
        self._gained.paused = False
        self._gained.names.clear()
        for job in changed:
            for pod in job.waiting:
                self.handle.keep_pending(pod, job)

    def _stop_survivors(self, job: BatchJob) -> None:
        if job.running:
            with self.handle.attempt() as attempt:
                for pod in job.running:
                    attempt.evict(pod, f"its job lost pod {job.waiting[0].key}")
                attempt.commit()
        job.broken = False

    def _enqueue(self, jobs: Sequence[BatchJob]) -> tuple[Any, ...]:
        """Add the complete jobs to the backlog. Gives the place up to which they have had their turn."""
        ready, tried = [], _NOBODY
        for job in jobs:
            if job.ticket:
                self._backlog.remove(job)
            if len(job.members) >= job.size:
                ready.append((self.handle.sort_key(QueuedPod(job.waiting[0], job.queued_at)), job.sequence, job))
        ready.sort()
        for key, sequence, job in ready:
            if self._backlog.lines:
                self._backlog.add(job, key, self._equivalence_class(job))
            # Most jobs start as they come, with nobody ahead of them.
            elif (failure := self._start(job)) is not None:
                self._note_failure(job, key, *failure)
                tried = (key, sequence + 0.5)
        return tried

    def _equivalence_class(self, job: BatchJob) -> Hashable:
        """Equal for jobs that fit or fail together. A job that is like no other stands for itself."""
        first, *others = map(self.handle.equivalence_class, job.waiting)
        if first is None or any(other != first for other in others):
            return job
        return first, len(job.waiting)

    def _has_room(self, job: BatchJob) -> bool:
        pod, cluster = job.waiting[0], self.handle.cluster
        return any(self.handle.may_fit(pod, cluster.node(name)) for name in self._gained.names)

    def _start(self, job: BatchJob) -> tuple[Reason, int] | None:
        """If it cannot start: why, and how many of its pods had found a node."""
        pods = job.waiting
        if len(pods) == 1:
            if (failure := self.handle.bind_alone(pods[0])) is not None:
                return failure, 0
        else:
            with self.handle.attempt() as attempt:
                if (placed := attempt.place_all(pods)) < len(pods):
                    return attempt.failure or NOT_TRIED, placed
                attempt.commit()
        job.waiting = []
        if job.ticket:
            self._backlog.remove(job)
        return None

    def _note_failure(self, job: BatchJob, sort_key: Any, failure: Reason, placed: int) -> None:
        pods, line, key = job.waiting, job.ticket and job.ticket.line, self._equivalence_class(job)
        if line is None or not (line.blocks or key == line.key):
            # It had no line yet, or a filter that skipped it now tells it from the rest, who must have their own turn.
            self._backlog.remove(job)
            line = self._backlog.add(job, sort_key, key)
        line.failure, line.placed = failure, placed
        demands = None
        if not line.blocks and line.key is not job and self._needs_room(pods[0], line.failure):
            demands = (*self.handle.demands(pods[0]), (_CLUSTER_GPU_MILLI, pods[0].gpu_milli * len(pods)))
        self._backlog.set_asleep(line, demands)

    def _needs_room(self, pod: Pod, failure: Reason) -> bool:
        """Whether only a change to a node itself, or a pod leaving it, can make that node fit."""
        if not isinstance(failure, Failure) or self.handle.filter_signature(pod) is None:
            return False
        return all(self.handle.plugin(rejection.plugin).retry_on <= _LOCAL_EVENTS for rejection in failure.rejections)
