"""A replay's figures, worked out from its ledger."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import TypeVar

import numpy as np

from kss.cluster.table import Ints
from kss.objects.gpu import WHOLE_GPU
from kss.objects.jobs import TENANT, tenant_of
from kss.objects.pod import Pod
from kss.sim.acceptance import size_of, smallest_first
from kss.sim.devices import with_handovers
from kss.sim.replay.ledger import Ledger
from kss.sim.replay.result import Figures, PriorityFigures, SizeFigures, Summary, TenantFigures, Timeline
from kss.sim.replay.steps import Floats, Steps

Key = TypeVar("Key", int, str)

_HOUR = 3600
_TIMELINE_POINTS = 2000
_NO_JOB = -1


@dataclass(frozen=True)
class _Rows:
    """Some of the jobs, with their stints and their waits."""

    jobs: Ints
    stints: Ints
    waits: Ints


class Metrics:
    """Whatever adds up over time is taken from the first submit to the last finish, or else to `cut_at`."""

    def __init__(self, ledger: Ledger, cut_at: float | None = None) -> None:
        self._jobs = jobs = ledger.jobs
        # One pass over each list, since fetching the objects from memory takes longer than reading them.
        self._submitted, self._started, self._finished, waiting, pending, running, ever_started = _columns(
            jobs, "submitted", "started", "finished", "is_waiting", "pending_pods", "running_pods", "ever_started"
        )
        self._pending, self._ever_started = (waiting > 0) | ((pending > 0) & (running == 0)), ever_started > 0

        stints = with_handovers(ledger.stints)
        self._stint_job = np.array([stint.job.index if stint.job else _NO_JOB for stint in stints], np.int64)
        self._stint_start, self._stint_end, milli_each, self._price, evicted, preempted, duration = _columns(
            stints, "start", "end", "milli_each", "hourly_price", "evicted", "preempted", "pod.duration"
        )
        self._milli = _floats([len(stint.gpus) for stint in stints]) * milli_each
        self._evicted, self._preempted = evicted > 0, preempted > 0
        # A service that is moved has served until then; only a job that must start again loses its work.
        self._lost = self._evicted & ~np.isnan(duration)

        wait_job, self._wait_start, self._wait_end = np.array(ledger.waits, np.float64).reshape(-1, 3).T
        self._wait_job = wait_job.astype(np.int64)

        spans = ledger.node_spans
        self._node_start, self._node_end = _floats(span.start for span in spans), _floats(span.end for span in spans)
        self._node_price = _floats(span.node.hourly_cost or 0 for span in spans)
        node_milli = _floats(0 if span.booting else span.node.gpu.card_count * WHOLE_GPU for span in spans)

        self._begin = float(self._submitted.min()) if jobs else 0.0
        self._end = self._last_finish() if cut_at is None else max(cut_at, self._begin)
        self.span = self._begin, self._end
        """The times between which nodes are paid for."""
        self._capacity = Steps.of(self._node_start, self._node_end, node_milli)
        self._allocated = Steps.of(self._stint_start, self._stint_end, self._milli)
        self._idle = self._capacity.excess_over(self._allocated)
        self._capacity_seconds = self._area(self._node_start, self._node_end, node_milli) / WHOLE_GPU

    def summary(self) -> Summary:
        everything = _Rows(*(np.arange(len(each)) for each in (self._jobs, self._stint_job, self._wait_job)))
        sizes = sorted(self._groups(lambda pod: size_of(pod.gpu)), key=lambda group: smallest_first(group[0]))
        return Summary(
            **dict(self._figures(everything)),
            makespan_seconds=self._end - self._begin,
            peak_gpu_utilization=self._peak_utilization(),
            cluster_cost=self._area(self._node_start, self._node_end, self._node_price) / _HOUR,
            by_priority=tuple(
                PriorityFigures(priority=priority, **dict(self._figures(rows)))
                for priority, rows in reversed(list(self._groups(lambda pod: pod.priority)))
            ),
            by_tenant=tuple(
                TenantFigures(tenant=tenant, **dict(self._figures(rows))) for tenant, rows in self._groups(tenant_of)
            ),
            by_size=tuple(SizeFigures(size=size, **dict(self._figures(rows))) for size, rows in sizes),
        )

    def timeline(self) -> Timeline:
        waiting = Steps.of(self._wait_start, self._wait_end)
        curves = (self._allocated, self._capacity, waiting)
        times = np.unique(np.concatenate([[self._begin, self._end], *(curve.times for curve in curves)]))
        times = times[times >= self._begin]
        if len(times) <= _TIMELINE_POINTS:
            levels = [curve.at(times) for curve in curves]
        else:
            times = np.unique(np.linspace(times[0], times[-1], _TIMELINE_POINTS))
            levels = [np.append(np.diff(each.area_until(times)) / np.diff(times), each.levels[-1]) for each in curves]
        paid = Steps.of(self._stint_start, self._stint_end, self._price).area_until(np.minimum(times, self._end))
        return Timeline(*(column.tolist() for column in (times, *levels, (paid - paid[0]) / _HOUR)))

    def _last_finish(self) -> float:
        """If nothing finishes, the last submit or start stands in."""
        times = _known(self._finished)
        if not len(times):
            times = _known(np.concatenate([self._submitted, self._started]))
        return float(times.max(initial=0))

    def _figures(self, rows: _Rows) -> Figures:
        jobs, stints = rows.jobs, rows.stints
        waits = _known(self._started[jobs] - self._submitted[jobs])
        latencies = _known((self._finished - self._submitted)[jobs][self._ever_started[jobs]])
        finished, pending = len(_known(self._finished[jobs])), int(self._pending[jobs].sum())
        start, end = self._stint_start[stints], self._stint_end[stints]
        gpu_seconds = self._area(start, end, self._milli[stints]) / WHOLE_GPU
        lost = stints[self._lost[stints]]
        wait_start, wait_end = self._wait_start[rows.waits], self._wait_end[rows.waits]
        queue = Steps.of(wait_start, wait_end)
        return Figures(
            jobs=len(jobs),
            finished_jobs=finished,
            running_jobs=len(jobs) - finished - pending,
            pending_jobs=pending,
            never_started_jobs=int((~self._ever_started[jobs]).sum()),
            mean_wait_seconds=_mean(waits),
            p95_wait_seconds=_p95(waits),
            mean_latency_seconds=_mean(latencies),
            p95_latency_seconds=_p95(latencies),
            jain_fairness=_jain(latencies),
            mean_queue_depth=_ratio(self._area(wait_start, wait_end, 1.0), self._end - self._begin),
            peak_queue_depth=int(queue.levels.max()),
            gpu_utilization=_ratio(gpu_seconds, self._capacity_seconds),
            allocated_gpu_seconds=gpu_seconds,
            stranded_gpu_seconds=self._idle_gpu_seconds(*queue.positive_intervals()),
            total_cost=self._area(start, end, self._price[stints]) / _HOUR,
            evictions=int(self._evicted[stints].sum()),
            preemptions=int(self._preempted[stints].sum()),
            lost_gpu_seconds=self._area(self._stint_start[lost], self._stint_end[lost], self._milli[lost]) / WHOLE_GPU,
        )

    def _groups(self, key_of: Callable[[Pod], Key]) -> Iterator[tuple[Key, _Rows]]:
        examples, kind_of_job = self._kinds
        keys: list[Key] = list(map(key_of, examples))
        numbers: dict[Key, int] = {key: number for number, key in enumerate(sorted(set(keys)))}
        group_of_job = np.append(np.array([numbers[key] for key in keys], np.int64)[kind_of_job], _NO_JOB)
        columns = (group_of_job[:-1], group_of_job[self._stint_job], group_of_job[self._wait_job])
        return zip(numbers, map(_Rows, *(_split(column, len(numbers)) for column in columns)), strict=True)

    @cached_property
    def _kinds(self) -> tuple[list[Pod], Ints]:
        """One pod for all the jobs that fall into the same groups, and which of those each job has."""
        kinds: dict[Hashable, tuple[int, Pod]] = {}
        numbers = []
        for job in self._jobs:
            pod = job.pod
            key = pod.gpu.devices, pod.gpu.milli, pod.priority, pod.namespace, pod.annotations.get(TENANT)
            numbers.append((kinds.get(key) or kinds.setdefault(key, (len(kinds), pod)))[0])
        return [pod for _, pod in kinds.values()], np.array(numbers, np.int64)

    def _peak_utilization(self) -> float:
        times = np.union1d(self._allocated.times, self._capacity.times)
        return float((self._allocated.at(times) / np.maximum(self._capacity.at(times), 1)).max())

    def _idle_gpu_seconds(self, starts: Floats, ends: Floats) -> float:
        return _sum(self._idle.area_until(self._clip(ends)) - self._idle.area_until(self._clip(starts))) / WHOLE_GPU

    def _area(self, starts: Floats, ends: Floats, heights: Floats | float) -> float:
        return _sum((self._clip(ends) - self._clip(starts)) * heights)

    def _clip(self, times: Floats) -> Floats:
        return times.clip(self._begin, self._end)


def _floats(values: Iterable[float | None]) -> Floats:
    """None becomes NaN."""
    return np.array(list(values), np.float64)


def _columns(items: Sequence[object], *names: str) -> Floats:
    """A row for each attribute. None becomes NaN."""
    values = np.fromiter(chain.from_iterable(map(attrgetter(*names), items)), np.float64, len(items) * len(names))
    return values.reshape(-1, len(names)).T


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _split(groups: Ints, count: int) -> list[Ints]:
    """The rows of each group, from 0 up to `count`."""
    order = groups.argsort(kind="stable")
    return np.split(order, groups[order].searchsorted(np.arange(count)))[1:]


def _sum(values: Floats) -> float:
    """Exactly rounded, so the same on every processor."""
    return math.fsum(values[values != 0].data)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _mean(values: Floats) -> float | None:
    return _sum(values) / len(values) if len(values) else None


def _p95(values: Floats) -> float | None:
    return float(np.percentile(values, 95)) if len(values) else None


def _jain(values: Floats) -> float | None:
    if not len(values):
        return None
    scaled = values / values.max() if values.any() else np.ones_like(values)
    return _sum(scaled) ** 2 / (len(scaled) * _sum(scaled**2))
