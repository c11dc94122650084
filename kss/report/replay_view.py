"""`replay`'s result in the terminal."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from datetime import timedelta

from rich.console import RenderableType

from kss.report.kueue_tables import kueue_blocks
from kss.report.table import Column, Table, number
from kss.report.terminal import capped, counted, plugin_reports, stacked
from kss.report.units import GPU_HOURS, PERCENT, duration
from kss.sim.replay.hindsight import Hindsight
from kss.sim.replay.result import Figures, PodTimes, ReplayResult, Summary

_MOST_PODS_LISTED = 20
_GROUPS_SHOWN = 10
_REASONS_SHOWN = 8


def replay_view(result: ReplayResult) -> RenderableType:
    return stacked(_blocks(result))


def _blocks(result: ReplayResult) -> Iterator[str | Table]:
    summary = result.summary
    yield _headline(result)
    yield Table([Column("Measure"), Column("Value"), Column("")], list(_measures(summary)))
    if result.hindsight:
        yield _hindsight(result.hindsight)
    yield _groups("Priority", {str(each.priority): each for each in summary.by_priority}, summary)
    by_use = sorted(summary.by_tenant, key=lambda each: (-each.allocated_gpu_seconds, -each.jobs))
    yield _groups("Tenant", {each.tenant: each for each in by_use}, summary)
    if len(result.pods) <= _MOST_PODS_LISTED:
        yield _pods(result.pods)
    yield from kueue_blocks(result.queues, result.workloads, timed=True)
    yield from plugin_reports(result.reports)
    yield _pending([pod for pod in result.pods if pod.state == "pending"])


def _headline(result: ReplayResult) -> str:
    summary, settings = result.summary, result.settings
    states = {"finished": summary.finished_jobs, "still running": summary.running_jobs, "pending": summary.pending_jobs}
    tally = ", ".join(f"{count:,} {state}" for state, count in states.items() if count or state == "finished")
    never = f" ({summary.never_started_jobs:,} never started)" if summary.never_started_jobs else ""
    speedup = f", speedup {settings.speedup:g}" if settings.speedup != 1 else ""
    return (
        f"{counted(summary.jobs, 'job')} in {duration(summary.makespan_seconds)}: {tally}{never}. "
        f"Policy {settings.policy}, seed {settings.seed}, ties by {settings.tie_break}{speedup}."
    )


def _measures(summary: Summary) -> Iterator[tuple[str, str, str]]:
    if summary.mean_wait_seconds is not None:
        yield "Mean wait", duration(summary.mean_wait_seconds), f"p95 {duration(summary.p95_wait_seconds)}"
    if summary.jain_fairness is not None:
        yield "Mean latency", duration(summary.mean_latency_seconds), f"p95 {duration(summary.p95_latency_seconds)}"
        yield "Jain fairness", f"{summary.jain_fairness:.3f}", "1 if all latencies are equal"
    yield "Mean queue", f"{summary.mean_queue_depth:,.1f} jobs", f"peak {summary.peak_queue_depth:,}"
    if summary.peak_gpu_utilization or summary.stranded_gpu_seconds:
        yield "GPU utilization", PERCENT(summary.gpu_utilization), f"peak {PERCENT(summary.peak_gpu_utilization)}"
        yield "Stranded", f"{GPU_HOURS(summary.stranded_gpu_seconds)} GPU-hours", "idle while a job waited"
    if summary.cluster_cost:
        yield "Cost", f"{summary.total_cost:,.2f}", f"of {summary.cluster_cost:,.2f} for the nodes, used or not"
    if summary.evictions:
        yield "Evictions", counted(summary.evictions, "pod"), f"{summary.preemptions:,} by preemption"
        yield "Work lost", f"{GPU_HOURS(summary.lost_gpu_seconds)} GPU-hours", "run before an eviction"


def _hindsight(hindsight: Hindsight) -> Table:
    sides = hindsight.observed, hindsight.predicted
    rows = [
        ("Pods started", *(f"{side.started_pods:,}" for side in sides)),
        ("Mean wait", *(duration(side.mean_wait_seconds) for side in sides)),
        ("p95 wait", *(duration(side.p95_wait_seconds) for side in sides)),
        ("GPU utilization", *(PERCENT(side.gpu_utilization) for side in sides)),
        ("A pod's wait is off by", "", f"{duration(hindsight.mean_wait_error_seconds)} on average"),
    ]
    title = f"{counted(hindsight.pods, 'pod')} over the {duration(hindsight.until_seconds)} of the history"
    return Table([Column("Measure"), Column("What happened"), Column("kss predicts")], rows, title)


def _groups(title: str, groups: Mapping[str, Figures], summary: Summary) -> Table:
    figures = [
        (Column("Jobs", number()), "jobs", True),
        (Column("Never started", number()), "never_started_jobs", summary.never_started_jobs),
        (Column("Mean wait", duration), "mean_wait_seconds", True),
        (Column("Mean latency", duration), "mean_latency_seconds", True),
        (Column("p95 latency", duration), "p95_latency_seconds", True),
        (Column("GPU-hours", GPU_HOURS), "allocated_gpu_seconds", summary.allocated_gpu_seconds),
        (Column("Cost", number(2)), "total_cost", summary.total_cost),
        (Column("Evictions", number()), "evictions", summary.evictions),
    ]
    shown = {field: column for column, field, wanted in figures if wanted}
    rows = [(name, *(getattr(group, field) for field in shown)) for name, group in groups.items() if len(groups) > 1]
    return capped(Table([Column(title), *shown.values()], rows), _GROUPS_SHOWN)


def _pods(pods: Sequence[PodTimes]) -> Table:
    times = [Column(title, _moment) for title in ("Submitted", "Started", "Finished")]
    rows = [(f"{pod.namespace}/{pod.name}", pod.node, pod.submitted, pod.started, pod.finished) for pod in pods]
    return Table([Column("Pod"), Column("Node"), *times], rows)


def _moment(seconds: float | None) -> str:
    """Late in a long trace, a rounded time would be the same for a job's submit, start and finish."""
    return duration(seconds) if seconds is None or seconds < 120 else str(timedelta(seconds=round(seconds)))


def _pending(pods: Sequence[PodTimes]) -> Table:
    groups: dict[Hashable, list[PodTimes]] = {}
    for pod in pods:
        why = pod.why or ""
        # kube-scheduler's message counts nodes, and so differs between pods that wait for the same reasons.
        groups.setdefault(frozenset(re.findall(r"[^\W\d]+", why)) if why.startswith("0/") else why, []).append(pod)
    rows = [(len(group), f"{group[0].namespace}/{group[0].name}", group[0].why) for group in groups.values()]
    columns = [Column("Pods", number()), Column("Such as"), Column("Why")]
    return capped(Table(columns, sorted(rows, key=lambda row: -row[0]), "Pending at the end"), _REASONS_SHOWN)
