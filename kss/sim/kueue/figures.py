"""From what Kueue did in a run to its part of the result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from kss.controllers.kueue.cluster_queue import ClusterQueue
from kss.controllers.kueue.controller import Kueue
from kss.controllers.kueue.job import Job
from kss.controllers.kueue.quota import FlavorResource, QuotaNode
from kss.controllers.kueue.waiting import message
from kss.controllers.kueue.workload import Admission, PodSetAdmission
from kss.objects.quantity import CPU
from kss.sim.kueue.records import (
    AdmissionRecord,
    AdmittedPodSet,
    DomainPods,
    QueueFigures,
    QuotaFigures,
    UseOverTime,
    WorkloadRecord,
)
from kss.sim.replay.steps import Floats, Steps

if TYPE_CHECKING:
    from kss.controllers.kueue.runner import UsageChange

_CHART_STEPS = 300


def workload_record(kueue: Kueue, job: Job) -> WorkloadRecord:
    why = None if job.running or job.is_finished else message(kueue, job)
    admissions = tuple(map(_admission, job.history))
    return WorkloadRecord(
        job.namespace, job.name, job.cluster_queue or None, job.shape.priority, job.submitted, why, admissions
    )


def _admission(admission: Admission) -> AdmissionRecord:
    preemptor = admission.preemptor.key if admission.preemptor else None
    pod_sets = tuple(map(_pod_set, admission.pod_sets))
    return AdmissionRecord(admission.admitted, admission.ended, admission.reason, preemptor, pod_sets)


def _pod_set(admitted: PodSetAdmission) -> AdmittedPodSet:
    domains = admitted.placement.domains.items() if admitted.placement else ()
    return AdmittedPodSet(admitted.name, admitted.pods, admitted.flavors, tuple(DomainPods(*each) for each in domains))


class QueueBooks:
    """Works out the figures of every queue and cohort, over the time from the first submission to the end."""

    def __init__(self, kueue: Kueue) -> None:
        cache, jobs, changes = kueue.cache, kueue.finder.jobs, kueue.runner.usage_changes
        self._nodes: list[QuotaNode] = [*cache.cohorts.values(), *cache.queues.values()]
        self._jobs: dict[str, list[Job]] = {}
        for job in jobs:
            self._jobs.setdefault(job.cluster_queue, []).append(job)
        self._changes: dict[str, list[UsageChange]] = {}
        for change in changes:
            self._changes.setdefault(change.queue, []).append(change)
        self._times = {queue: np.array([each.time for each in own]) for queue, own in self._changes.items()}
        self._heights: dict[tuple[str, FlavorResource], Floats] = {}
        self._preemptions = Counter(
            each.preemptor.cluster_queue for job in jobs for each in job.history if each.preemptor
        )
        self._start = min((job.submitted for job in jobs), default=0.0)
        self._end = changes[-1].time if changes and not any(job.running for job in jobs) else kueue.api.clock.now

    def figures(self) -> Iterator[QueueFigures]:
        """Each cohort is followed by what is in it."""
        members: dict[QuotaNode, list[QuotaNode]] = {node: [] for node in self._nodes}
        for node in self._nodes:
            for each in (node, *node.ancestors):
                members[each].append(node)
        position = {node: number for number, node in enumerate(self._nodes)}
        for node in sorted(members, key=lambda node: [position[each] for each in (*node.ancestors[::-1], node)]):
            yield self._of(node, members[node])

    def _of(self, node: QuotaNode, members: Sequence[QuotaNode]) -> QueueFigures:
        queues = [each.name for each in members if isinstance(each, ClusterQueue)]
        jobs = [job for queue in queues for job in self._jobs.get(queue, ())]
        waits = [job.history[0].admitted - job.submitted for job in jobs if job.history]
        nominal: Counter[FlavorResource] = Counter()
        for member in members:
            nominal.update({key: quota.nominal for key, quota in member.quotas.items()})
        resources = [resource for _, resource in nominal]
        main = next((each for each in resources if "/" in each), next(iter(resources), None))
        return QueueFigures(
            kind="ClusterQueue" if isinstance(node, ClusterQueue) else "Cohort",
            name=node.name,
            parent=node.parent and node.parent.name,
            workloads=len(jobs),
            pending=sum(not (job.running or job.is_finished) for job in jobs),
            mean_wait_seconds=round(float(np.mean(waits)), 3) if waits else None,
            p95_wait_seconds=round(float(np.percentile(waits, 95)), 3) if waits else None,
            preempted=sum(each.preemptor is not None for job in jobs for each in job.history),
            preemptions=sum(self._preemptions[queue] for queue in queues),
            main_resource=main,
            quotas=tuple(self._quota(node, key, amount, self._use(queues, [key])) for key, amount in nominal.items()),
            timeline=self._timeline(main, nominal, queues) if main else None,
        )

    def _quota(self, node: QuotaNode, key: FlavorResource, nominal: int, use: Steps) -> QuotaFigures:
        unit, quota = _unit(key[1]), node.quotas[key]
        borrowed = Steps(use.times, np.maximum(use.levels - nominal, 0))
        return QuotaFigures(
            flavor=key[0],
            resource=key[1],
            nominal_quota=nominal / unit,
            borrowing_limit=None if quota.borrowing_limit is None else quota.borrowing_limit / unit,
            lending_limit=None if quota.lending_limit is None else quota.lending_limit / unit,
            used=use.levels[-1] / unit,
            borrowed=borrowed.levels[-1] / unit,
            mean_used=round(self._means(use, 1)[0] / unit, 3),
            peak_used=use.levels.max() / unit,
            mean_borrowed=round(self._means(borrowed, 1)[0] / unit, 3),
            peak_borrowed=borrowed.levels.max() / unit,
        )

    def _timeline(self, resource: str, nominal: Counter[FlavorResource], queues: Sequence[str]) -> UseOverTime:
        keys, unit = [key for key in nominal if key[1] == resource], _unit(resource)
        use = self._use(queues, keys)
        if len(use.times) <= _CHART_STEPS:
            times, levels = use.times.tolist(), use.levels.tolist()
        else:
            times = np.linspace(self._start, self._end, _CHART_STEPS, endpoint=False).tolist()
            levels = self._means(use, _CHART_STEPS)
        used = [level / unit for level in (*levels, use.levels[-1])]
        return UseOverTime(resource, sum(nominal[key] for key in keys) / unit, [*times, self._end], used)

    def _use(self, queues: Sequence[str], keys: Sequence[FlavorResource]) -> Steps:
        used = [queue for queue in queues if queue in self._changes]
        starts = np.concatenate([np.zeros(0), *(self._times[queue] for queue in used)])
        heights = np.zeros(len(starts))
        for key in keys:
            heights += np.concatenate([np.zeros(0), *(self._height(queue, key) for queue in used)])
        return Steps.of(starts, np.full(len(starts), np.inf), heights)

    def _height(self, queue: str, key: FlavorResource) -> Floats:
        if (queue, key) not in self._heights:
            heights = [each.sign * each.usage.get(key, 0) for each in self._changes[queue]]
            self._heights[queue, key] = np.array(heights, dtype=np.float64)
        return self._heights[queue, key]

    def _means(self, steps: Steps, parts: int) -> list[float]:
        if self._end <= self._start:
            return [float(steps.levels[-1])] * parts
        edges = np.linspace(self._start, self._end, parts + 1)
        means: list[float] = (np.diff(steps.area_until(edges)) / np.diff(edges)).tolist()
        return means


def _unit(resource: str) -> int:
    return 1000 if resource == CPU else 1
