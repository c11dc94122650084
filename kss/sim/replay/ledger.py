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
    waiting_since: float
    minimum: int = 1
    started: float | None = None
    """When it last stopped waiting."""
    finished: float | None = None
    ever_started: bool = False
    pending_pods: int = 1
    running_pods: int = 0
    finished_pods: int = 0
    is_waiting: bool = True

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
    claims: tuple["ClaimUse", ...] = ()
    end: float = math.inf
    evicted: bool = False
    preempted: bool = False
    """Evicted to make room for another pod."""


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
        self._group_of = membership.group_of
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
        now, group = self._clock.now, self._group_of(pod)
        job = None if group is None else self._groups.get(group.key)
        if pod.owner and pod.belongs_to_node:
            job = None
        elif job:
            self._add_pending(job)
        else:
            job = JobRun(pod, len(self.jobs), now, now)
            self.jobs.append(job)
            if group is not None:
                self._groups[group.key], job.minimum = job, group.minimum
        self.pods[pod] = run = PodRun(pod, job, now)
        self.runs.append(run)

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        pod, name, cards, milli, _, _, claims = placement
        run, node, now = self.pods[pod], self._cluster.node(name).node, self._clock.now
        price = hourly_price(pod, node) if node.hourly_cost else 0.0
        run.stint = stint = Stint(pod, name, cards, milli, price, job := run.job, now, claims)
        if node.gpu.pieces:
            stint.gpus, stint.milli_each = node.gpu.on_cards(cards, milli)
        self.stints.append(stint)
        if job:
            job.pending_pods -= 1
            job.running_pods += 1
            # Pods that an elastic gang has above its minimum do not hold it up.
            if job.is_waiting and (not job.pending_pods or job.running_pods + job.finished_pods >= job.minimum):
                self._end_wait(job)
                job.started, job.ever_started = now, True

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        run = self.pods[placement.pod]
        assert run.stint is not None
        run.stint.end, run.stint.evicted, run.stint.preempted = self._clock.now, True, by is not None
        run.stint = None
        run.evictions += 1
        if run.job:
            run.job.running_pods -= 1
            self._add_pending(run.job)

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        run = self.pods[pod]
        run.finished = now = self._clock.now
        if run.stint:
            run.stint.end = now
        if (job := run.job) is None:
            return
        if run.stint:
            job.running_pods -= 1
            job.finished_pods += 1
        else:
            job.pending_pods -= 1
            if job.is_waiting and not job.pending_pods:
                self._end_wait(job)
        if not (job.pending_pods or job.running_pods):
            job.finished = now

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

    def _add_pending(self, job: JobRun) -> None:
        job.pending_pods += 1
        job.finished = None
        if not job.is_waiting and job.running_pods + job.finished_pods < job.minimum:
            job.is_waiting, job.waiting_since, job.started = True, self._clock.now, None

    def _end_wait(self, job: JobRun) -> None:
        job.is_waiting = False
        if self._clock.now > job.waiting_since:
            self.waits.append((job.index, job.waiting_since, self._clock.now))
