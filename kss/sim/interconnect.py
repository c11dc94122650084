"""The bandwidth that each multi-GPU job gets, and what a poor one costs it in time."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any

from kss.cluster.node_info import NodeInfo, Placement
from kss.framework.events import Observer
from kss.framework.gangs import gang_directory
from kss.framework.outcomes import Evaluation
from kss.objects.documents import Source
from kss.objects.keys import read_key
from kss.objects.pod import Pod
from kss.scheduler.scheduler import Scheduler

if TYPE_CHECKING:
    from kss.workloads.gangs.directory import GangDirectory

COMMUNICATION_SHARE = "kss.io/communication-share"


@dataclass(eq=False, slots=True)
class _Job:
    """A gang, or a pod that is in none."""

    namespace: str
    name: str
    minimum: int = 1
    submitted: int = 0
    pods: dict[Pod, None] = field(default_factory=dict)
    measured_at: int = -1
    slowest: float = 1.0
    """How many times longer its communication takes than it would on the best GPUs."""


class _Lookout(Observer):
    """Hears of nodes alone, and so costs a pod nothing."""

    def __init__(self, on_change: Callable[[NodeInfo | None, NodeInfo | None], None]) -> None:
        self._on_change = on_change

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        self._on_change(old, new)


class Interconnect(Observer):
    """Create it before any pod is submitted. It costs nothing unless the wiring of some node is known."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._cluster = scheduler.cluster
        self._handle = scheduler.default_profile.handle
        self._wired = any(self._handle.topology.wiring(node.node) for node in self._cluster)
        self._gang_jobs: dict[Hashable, _Job] = {}
        self._job_of: dict[Pod, _Job] = {}
        self._started: dict[_Job, None] = {}
        self._rows: dict[_Job, dict[str, Any]] = {}
        scheduler.observe(self if self._wired else _Lookout(self.node_changed))

    def slowdown(self, pod: Pod) -> float:
        """How many times its duration a pod that has just been bound will take."""
        if COMMUNICATION_SHARE not in pod.annotations:
            return 1.0
        share = read_key(pod.annotations, COMMUNICATION_SHARE, _share, Source(f"pod {pod.key}")) or 0.0
        if pod.gpu.devices and not self._is_wired(pod):
            message = f"{COMMUNICATION_SHARE} has no effect on nodes whose GPU wiring is unknown."
            self._scheduler.notes.add(f"{message} Annotate them with kss.io/gpu-topology.", pod)
        if (job := self._job_of.get(pod)) is None:
            return 1.0
        self._measure(job)
        return 1 + share * (job.slowest - 1)

    def report(self) -> dict[str, Any]:
        """Each job's bottleneck when it last started, in GB/s, for a result's `reports`."""
        self.pass_finished()
        if not (rows := list(self._rows.values())):
            return {}
        return {
            "meanBottleneckBandwidth": round(fmean(row["bandwidth"] for row in rows), 3),
            "bestConnectedPercent": round(100 * fmean(row["bandwidth"] >= row["bestBandwidth"] for row in rows), 3),
            "multiGpuJobs": rows,
        }

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if not self._wired and new and self._handle.topology.wiring(new.node):
            self._wired = True
            self._scheduler.observe(self)
            for pod in self._scheduler.pending:
                self.pod_submitted(pod)

    def pod_submitted(self, pod: Pod) -> None:
        if not pod.gpu.devices:
            return
        gang = None if self._gangs.is_alone(pod) else self._gangs.member(pod).gang
        if gang and gang.minimum > 1:
            if gang not in self._gang_jobs:
                self._gang_jobs[gang] = _Job(gang.namespace, gang.name, gang.minimum)
            job = self._gang_jobs[gang]
        elif pod.gpu.devices > 1:
            job = _Job(pod.namespace, pod.name)
        else:
            return
        job.pods[pod] = None
        job.submitted += 1
        self._job_of[pod] = job

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        if job := self._job_of.get(placement.pod):
            self._started[job] = None

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        self.pod_bound(placement, None)

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        if job := self._job_of.pop(pod, None):
            del job.pods[pod]

    def pass_finished(self) -> None:
        for job in self._started:
            self._measure(job)
        self._started.clear()

    @cached_property
    def _gangs(self) -> "GangDirectory":
        return gang_directory(self._handle)

    def _is_wired(self, pod: Pod) -> bool:
        placement = self._cluster.placement_of(pod)
        return placement is not None and bool(self._handle.topology.wiring(self._cluster.node(placement.node).node))

    def _measure(self, job: _Job) -> None:
        if job.measured_at == self._cluster.table.version or not job.pods:
            return
        job.measured_at, topology = self._cluster.table.version, self._handle.topology
        placements = list(filter(None, map(self._cluster.placement_of, job.pods)))
        if (both := topology.bottleneck_and_best(placements)) is None:
            job.slowest = 1.0
            self._rows.pop(job, None)
            return
        bandwidth, best = both
        job.slowest = best / bandwidth
        if len(placements) < min(job.minimum, job.submitted):
            return  # Part of a gang would look better connected than the whole.
        self._rows[job] = {
            "namespace": job.namespace,
            "name": job.name,
            "gpus": sum(len(placement.gpus) for placement in placements),
            "nodes": len({placement.node for placement in placements}),
            "bandwidth": float(bandwidth),
            "bestBandwidth": float(best),
        }


def _share(text: str) -> float:
    try:
        if 0 <= (share := float(text)) <= 1:
            return share
    except ValueError:
        pass
    raise ValueError("write the part of its time that the job spends communicating, from 0 to 1, like 0.3")
