"""The table and the report of a comparison in virtual time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from kss.experiments.compare.result import ReplayComparison, ReplayRun
from kss.objects.gpu import WHOLE_GPU
from kss.report.comparison import parts
from kss.report.comparison.explorer import explorer_sections
from kss.report.comparison.parts import Measure
from kss.report.incomplete import qualified
from kss.report.kueue_section import queue_section
from kss.report.page import BarChart, Bars, Block, Chart, Line, LineChart, Page, Section
from kss.report.table import Column, Table, number
from kss.report.terminal import counted
from kss.report.units import GPU_HOURS, HOUR, PERCENT, TimeUnit, duration
from kss.sim.replay.result import Figures, Timeline

_MOST_GROUPS = 8

_MEANINGS = (
    ("GPU utilization", "Allocated GPU time, over capacity times makespan."),
    ("Wait, latency", "From a job's submission to its start, and to its finish. A gang or spread job counts once."),
    ("Jain fairness", "Jain's index over the latencies of finished jobs: 1 if all are equal."),
    ("Makespan", "From the first submission to the last finish, or to the end of the window."),
    ("Stranded", "GPU time that lay idle while at least one job waited."),
    ("Cost", "What the jobs pay: each pod's part of its node's GPUs (or else CPUs), at the node's price."),
    ("Lost", "GPU time of runs that an eviction cut short and that had to start again."),
    ("Never started", "Jobs that got no node. They have no wait or latency, so those measures leave them out."),
)


def replay_subject(comparison: ReplayComparison) -> str:
    run = comparison.runs[0]
    gpus = round(max(run.timeline.capacity_gpu_milli) / WHOLE_GPU) if run.timeline else 0
    clauses = [f"{counted(run.summary.jobs, 'job')} replayed" + (f" on {counted(gpus, 'GPU')}" if gpus else "")]
    if comparison.speedup != 1:
        clauses.append(f"arriving {comparison.speedup:,g} times as fast")
    unit = TimeUnit.suiting([comparison.start, comparison.until])
    if comparison.start:
        clauses.append(f"from {unit.show(comparison.start)}")
    if comparison.until is not None:
        clauses.append(f"until {unit.show(comparison.until)}")
    return f"{', '.join(clauses)}. {parts.ties(comparison.runs)}"


def replay_table(comparison: ReplayComparison) -> Table:
    runs = comparison.runs
    caption = ""
    if not _finish_alike(runs):
        caption = "The policies finished different numbers of jobs, so times and costs are not ranked."
    return parts.comparison_table(runs, _measures(runs), caption)


def replay_details(comparison: ReplayComparison) -> list[Table]:
    """How jobs of each size fared."""
    sizes = {run.policy: run.summary.by_size for run in comparison.runs}
    waits = {policy: {each.size: each.mean_wait_seconds for each in row} for policy, row in sizes.items()}
    best: Literal["low"] | None = "low" if _finish_alike(comparison.runs) else None
    tables = [parts.size_table("Mean wait, by size", waits, Column("", duration, best))]
    if any(run.summary.never_started_jobs for run in comparison.runs):
        started = {
            policy: {each.size: 1 - each.never_started_jobs / each.jobs for each in row}
            for policy, row in sizes.items()
        }
        tables.append(parts.size_table("Jobs that started, by size", started, Column("", PERCENT, "high")))
    return [table for table in tables if table.rows]


def replay_page(comparison: ReplayComparison) -> Page:
    runs = comparison.runs
    clock = TimeUnit.suiting(run.timeline.time[-1] for run in runs if run.timeline)
    summary: list[Block] = [
        parts.headlines(runs, _measures(runs)),
        replay_table(comparison),
        *parts.warnings(comparison.notes),
    ]
    sections = [
        Section("Summary", summary),
        Section("Use, waiting and cost", list(_charts(runs, clock))),
        queue_section({run.policy: run.queues for run in runs}, clock),
        Section("Who waits", [*_who_waits(runs), *replay_details(comparison)]),
        *explorer_sections(runs, clock),
        Section("Method", parts.method(runs, _MEANINGS)),
    ]
    title = f"Replaying a workload under {parts.policies(runs)}"
    subtitle = qualified(replay_subject(comparison), comparison.unemulated)
    return Page(title, subtitle, [section for section in sections if section.blocks])


def _finish_alike(runs: Sequence[ReplayRun]) -> bool:
    return len({(run.summary.finished_jobs, run.summary.never_started_jobs) for run in runs}) == 1


def _measures(runs: Sequence[ReplayRun]) -> list[Measure[ReplayRun]]:
    def time(title: str, of: Callable[[ReplayRun], float | None], headline: str = "") -> Measure[ReplayRun]:
        return Measure(Column(title, TimeUnit.suiting(map(of, runs)).show, "low"), of, headline)

    of_jobs_served: list[Measure[ReplayRun]] = [
        time("Mean wait", lambda run: run.summary.mean_wait_seconds),
        time("Mean latency", lambda run: run.summary.mean_latency_seconds, "Lowest mean latency"),
        time("p95 latency", lambda run: run.summary.p95_latency_seconds),
        Measure(Column("Jain fairness", number(3), "high"), lambda run: run.summary.jain_fairness, "Fairest"),
        time("Makespan", lambda run: run.summary.makespan_seconds),
    ]
    if any(run.summary.total_cost for run in runs):
        of_jobs_served.append(
            Measure(Column("Cost", number(2), "low"), lambda run: run.summary.total_cost, "Lowest cost")
        )
    if not _finish_alike(runs):
        # A policy that leaves the hard jobs out would otherwise look the best.
        of_jobs_served = [replace(measure, column=replace(measure.column, best=None)) for measure in of_jobs_served]
    unless_zero: list[Measure[ReplayRun]] = [
        Measure(Column("Preempted", number(), "low"), lambda run: run.summary.preemptions),
        Measure(Column("Lost GPU-h", GPU_HOURS, "low"), lambda run: run.summary.lost_gpu_seconds),
        Measure(Column("Not finished", number(), "low"), lambda run: run.summary.jobs - run.summary.finished_jobs),
    ]
    return [
        Measure(
            Column("GPU utilization", PERCENT, "high"),
            lambda run: run.summary.gpu_utilization,
            "Highest GPU utilization",
        ),
        *of_jobs_served,
        Measure(Column("Stranded GPU-h", GPU_HOURS, "low"), lambda run: run.summary.stranded_gpu_seconds),
        *(measure for measure in unless_zero if any(map(measure.of, runs))),
        Measure(
            Column("Never started", number(), "low"),
            lambda run: run.summary.never_started_jobs,
            "" if _finish_alike(runs) else "Fewest jobs never started",
        ),
    ]


def _charts(runs: Sequence[ReplayRun], clock: TimeUnit) -> Iterator[Chart]:
    def over_time(values: Callable[[Timeline], Sequence[float]]) -> list[Line]:
        return [
            Line(run.policy, [time / clock.seconds for time in run.timeline.time], values(run.timeline), step=True)
            for run in runs
            if run.timeline
        ]

    x_label, names = f"Time ({clock.name})", [run.policy for run in runs]
    yield LineChart(
        "utilization", "GPU utilization", x_label, "% of GPUs allocated", over_time(_utilization), y_range=(0, 103)
    )
    waiting = over_time(lambda line: line.waiting_jobs)
    yield LineChart("queue_depth", "Queue depth", x_label, "Jobs waiting", waiting, counts=True)

    unit = TimeUnit.suiting(seconds for run in runs for seconds in run.latency_percentiles_seconds)
    latencies = [
        Line(run.policy, [seconds / unit.seconds for seconds in percentiles], range(len(percentiles)))
        for run in runs
        if (percentiles := run.latency_percentiles_seconds)
    ]
    caption = "Further to the left is faster." if _finish_alike(runs) else "Each policy finished different jobs."
    caption = caption if latencies else "No job finished."
    yield LineChart(
        "latency", "Latency", f"Submission to finish ({unit.name})", "% of finished jobs", latencies, caption
    )

    if any(costs := [run.summary.total_cost for run in runs]):
        unit_of_cost, caption = "Cost", "In the currency of the nodes' prices."
    else:
        costs = [run.summary.allocated_gpu_seconds / HOUR for run in runs]
        unit_of_cost, caption = "GPU-hours", "In GPU time, as no job ran on a node with a price."
    show = number(0 if max(costs) >= 1000 else 2)
    yield BarChart("cost", "Cost of the jobs", unit_of_cost, names, [Bars(unit_of_cost, costs)], caption, show=show)


def _utilization(timeline: Timeline) -> list[float]:
    levels = zip(timeline.allocated_gpu_milli, timeline.capacity_gpu_milli, strict=True)
    return [100 * allocated / capacity if capacity else 0 for allocated, capacity in levels]


def _who_waits(runs: Sequence[ReplayRun]) -> list[Block]:
    groupings: dict[str, list[dict[str, Figures]]] = {
        "priority": [{str(group.priority): group for group in run.summary.by_priority} for run in runs],
        "tenant": [{group.tenant: group for group in run.summary.by_tenant} for run in runs],
    }
    charts: list[Block] = []
    tables: list[Block] = []
    for kind, by_run in groupings.items():
        first = by_run[0]
        if len(first) < 2:
            continue
        largest = sorted(first, key=lambda name: -first[name].jobs)[:_MOST_GROUPS]
        names = [name for name in first if name in largest and all(name in groups for groups in by_run)]
        groups = {run.policy: [groups[name] for name in names] for run, groups in zip(runs, by_run, strict=True)}
        caption = f"The {len(names)} with the most jobs, of {len(first):,}." if len(names) < len(first) else ""
        charts.append(_wait_chart(kind, names, groups, caption))
        tables.append(_group_table(kind, names, groups, caption))
    return charts + tables


def _wait_chart(kind: str, names: list[str], groups: dict[str, list[Figures]], caption: str) -> BarChart:
    waits = {policy: [group.mean_wait_seconds for group in each] for policy, each in groups.items()}
    unit = TimeUnit.suiting(wait for each in waits.values() for wait in each)
    bars = [Bars(policy, [wait and wait / unit.seconds for wait in each]) for policy, each in waits.items()]
    if any(group.never_started_jobs for each in groups.values() for group in each):
        caption = f"Jobs that never started have no wait here; the table counts them. {caption}".strip()
    return BarChart(f"wait_by_{kind}", f"Mean wait by {kind}", unit.name.title(), names, bars, caption, kind.title())


def _group_table(kind: str, names: list[str], groups: dict[str, list[Figures]], caption: str) -> Table:
    columns = [
        *map(Column, (kind.title(), "Policy")),
        *(Column(title, number()) for title in ("Jobs", "Never started")),
        *(Column(title, duration) for title in ("Mean wait", "Mean latency", "p95 latency")),
        Column("GPU-h", GPU_HOURS),
    ]
    rows = [
        (
            *(name, policy, group.jobs, group.never_started_jobs),
            *(
                group.mean_wait_seconds,
                group.mean_latency_seconds,
                group.p95_latency_seconds,
                group.allocated_gpu_seconds,
            ),
        )
        for index, name in enumerate(names)
        for policy, group in ((policy, each[index]) for policy, each in groups.items())
    ]
    return Table(columns, rows, f"By {kind}", caption, folded=True)
