"""The history of a replay, from which every figure is worked out afterwards."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kss.cluster.node_info import NodeInfo, Placement
from kss.cluster.pricing import hourly_price
from kss.cluster.state import Cluster
from kss.framework.events import Observer
from kss.framework.outcomes import Evaluation
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.sim.replay.membership import Membership

if TYPE_CHECKING:
    from kss.dra.ledger import ClaimUse


@dataclass(slots=True, eq=False)
class JobRun:
    """What counts once in waits and latencies: a pod, or all the pods of a spread job or gang."""

    pod: Pod
    """Its first pod, whose priority and tenant it has."""
    index: int
    submitted: float
    minimum: int = 1
    started: float | None = None
    """When it last stopped waiting."""
    finished: float | None = None
    ever_started: bool = False
    pending_pods: int = 0
    running_pods: int = 0
    finished_pods: int = 0
    waiting_since: float = 0.0
    is_waiting: bool = False

    @property
    def latency(self) -> float | None:
        return None if self.finished is None else self.finished - self.submitted


@dataclass(slots=True, eq=False)
class Stint:
    """One stay of a pod on a node."""

    pod: Pod
    node: str
    gpus: tuple[int, ...]
    """Cards, as the figures count them."""
    milli_each: float
    hourly_price: float
    job: JobRun | None
    start: float
    end: float = math.inf
    evicted: bool = False
    preempted: bool = False
    """Evicted to make room for another pod."""
    claims: tuple["ClaimUse", ...] = ()


@dataclass(slots=True, eq=False)
class PodRun:
    pod: Pod
    job: JobRun | None
    """None for a DaemonSet's pod or a static one, which belongs to its node."""
    submitted: float
    stint: Stint | None = None
    """Its last, unless it was evicted from that."""
    finished: float | None = None
    evictions: int = 0


@dataclass(slots=True, eq=False)
class NodeSpan:
    """The time for which a node was in the cluster, unchanged."""

    node: Node
    start: float
    end: float = math.inf
    booting: bool = False
    """It is paid for, but takes no pods yet."""


class Ledger(Observer):
    def __init__(self, cluster: Cluster, membership: Membership) -> None:
        self._membership = membership
        self._cluster = cluster
        self._clock = cluster.clock
        self.runs: list[PodRun] = []
        """In the order of submission."""
        self.pods: dict[Pod, PodRun] = {}
        self.jobs: list[JobRun] = []
        self.stints: list[Stint] = []
        self.waits: list[tuple[int, float, float]] = []
        """A job's index, and a time from which and to which it waited."""
        self.node_spans = [NodeSpan(info.node, self._clock.now) for info in cluster]
        self._open_spans = {span.node.name: span for span in self.node_spans}
        self._groups: dict[Hashable, JobRun] = {}

    def pod_submitted(self, pod: Pod) -> None:
        job = self._job_for(pod)
        self.pods[pod] = run = PodRun(pod, job, self._clock.now)
        self.runs.append(run)
        self._count(job, 1, 0)

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        pod, name, devices, milli_each, _, _, claims = placement
        run, node = self.pods[pod], self._cluster.node(name).node
        cards, milli = node.gpu.on_cards(devices, milli_each) if node.gpu.pieces else (devices, milli_each)
        price = hourly_price(pod, node) if node.hourly_cost else 0.0
        run.stint = Stint(pod, name, cards, milli, price, run.job, self._clock.now, math.inf, False, False, claims)
        self.stints.append(run.stint)
        self._count(run.job, -1, 1)

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        run = self.pods[placement.pod]
        assert run.stint is not None
        run.stint.end, run.stint.evicted, run.stint.preempted = self._clock.now, True, by is not None
        run.stint = None
        run.evictions += 1
        self._count(run.job, 1, -1)

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        run = self.pods[pod]
        run.finished = self._clock.now
        if run.stint is None:
            self._count(run.job, -1, 0)
        else:
            run.stint.end = run.finished
            self._count(run.job, 0, -1, 1)

    def pod_updated(self, old: Pod, new: Pod) -> None:
        self._rename(old, new)

    def bound_pod_updated(self, old: Placement, new: Placement) -> None:
        self._rename(old.pod, new.pod)

    def node_launched(self, node: Node) -> None:
        self._open_spans[node.name] = NodeSpan(node, self._clock.now, booting=True)
        self.node_spans.append(self._open_spans[node.name])

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if (node := old or new) and (span := self._open_spans.pop(node.name, None)):
            span.end = self._clock.now
        if new is not None:
            self._open_spans[new.name] = NodeSpan(new.node, self._clock.now)
            self.node_spans.append(self._open_spans[new.name])

    def close(self) -> None:
        """End the books: whoever still waits, waits for ever."""
        self.waits += [(job.index, job.waiting_since, math.inf) for job in self.jobs if job.is_waiting]

    def _rename(self, old: Pod, new: Pod) -> None:
        self.pods[new] = run = self.pods.pop(old)
        run.pod = new
        if run.job and run.job.pod is old:
            run.job.pod = new

    def _job_for(self, pod: Pod) -> JobRun | None:
        if pod.belongs_to_node:
            return None
        group = self._membership.group_of(pod)
        if group is not None and group.key in self._groups:
            return self._groups[group.key]
        job = JobRun(pod, len(self.jobs), self._clock.now)
        self.jobs.append(job)
        if group is not None:
            self._groups[group.key], job.minimum = job, group.minimum
        return job

    def _count(self, job: JobRun | None, pending: int, running: int, finished: int = 0) -> None:
        """Add to the job's pending, running and finished pods."""
        if job is None:
            return
        now, was_waiting = self._clock.now, job.is_waiting
        job.pending_pods += pending
        job.running_pods += running
        job.finished_pods += finished
        # Pods that an elastic gang has above its minimum do not hold it up.
        job.is_waiting = is_waiting = job.pending_pods > 0 and job.running_pods + job.finished_pods < job.minimum
        if is_waiting and not was_waiting:
            job.waiting_since, job.started = now, None
        elif was_waiting and not is_waiting:
            if now > job.waiting_since:
                self.waits.append((job.index, job.waiting_since, now))
            if running > 0:
                job.started, job.ever_started = now, True
        job.finished = None if job.pending_pods or job.running_pods else now
