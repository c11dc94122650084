"""Autoscaling scenarios side by side, in the terminal and as a report."""

from collections.abc import Iterator

from rich.console import RenderableType

from kss.experiments.scenarios import ScenarioComparison
from kss.report.autoscale_page import time_axis
from kss.report.autoscale_tables import COST_COLUMNS, COUNT, cost_cells, describe_score, seconds, share
from kss.report.page import BarChart, Bars, Cell, Column, Line, LineChart, Page, Section, Table, Text, number
from kss.report.terminal import stacked


def scenarios_view(comparison: ScenarioComparison) -> RenderableType:
    return stacked(_tables(comparison))


def scenarios_page(comparison: ScenarioComparison) -> Page:
    runs, names = comparison.runs, _names(comparison)
    notes = dict.fromkeys(note.message for note in comparison.all_notes())
    costs = BarChart(
        "cost", "Cost", "Cost", names, [Bars("Cost", [run.summary.total_cost for run in runs])], show=number(2)
    )
    idle = [run.summary.idle_gpu_minutes for run in runs]
    busy = [run.summary.gpu_minutes - run.summary.idle_gpu_minutes for run in runs]
    use = BarChart("gpu_time", "GPU time", "GPU minutes", names, [Bars("Busy", busy), Bars("Idle", idle)], stacked=True)
    warnings = [Text(note, warning=True) for note in notes]
    outcome = Section("Outcome", [*_tables(comparison), *warnings, costs, *([use] if any(idle + busy) else [])])
    services = enumerate(_service_keys(comparison), start=1)
    over_time = [Section(key[1], list(_charts(comparison, key, index))) for index, key in services]
    return Page("Autoscaling scenarios", f"{len(runs)} runs, seed {runs[0].settings.seed}.", [outcome, *over_time])


def _names(comparison: ScenarioComparison) -> list[str]:
    """Scenario names without the folder that they share, and with the policy if it varies."""
    runs = comparison.runs
    folders = {run.scenario.rstrip("/").rpartition("/")[0] for run in runs}
    shared = f"{folders.pop()}/" if len(folders) == 1 else ""
    policies_vary = len({run.policy for run in runs}) > 1
    return [run.scenario.removeprefix(shared) + (f" ({run.policy})" if policies_vary else "") for run in runs]


def _service_keys(comparison: ScenarioComparison) -> list[tuple[str, str]]:
    return list(dict.fromkeys((each.namespace, each.name) for run in comparison.runs for each in run.services))


def _tables(comparison: ScenarioComparison) -> Iterator[Table]:
    named = list(zip(_names(comparison), comparison.runs, strict=True))
    columns = [Column("Scenario"), Column("In time", share, "high"), Column("Dropped", COUNT, "low")]
    columns += [
        Column("Mean wait", seconds, "low"),
        Column("p99 latency", seconds, "low"),
        Column("Peak replicas", COUNT),
    ]
    for key in _service_keys(comparison):
        rows: list[list[Cell]] = [
            [
                name,
                each.slo_attainment,
                each.dropped,
                each.mean_wait_seconds,
                each.p99_latency_seconds,
                each.peak_replicas,
            ]
            for name, run in named
            for each in run.services
            if (each.namespace, each.name) == key
        ]
        yield Table(columns, rows, f"Service {key[1]}")
    scores = {describe_score(run) for run in comparison.runs}
    caption = scores.pop() if len(scores) == 1 else "The scenarios weigh their scores differently."
    rows = [[name, *cost_cells(run.summary)] for name, run in named]
    yield Table([Column("Scenario"), *COST_COLUMNS], rows, "Cluster", caption)


def _charts(comparison: ScenarioComparison, key: tuple[str, str], index: int) -> Iterator[LineChart]:
    longest = max(comparison.runs, key=lambda run: run.duration_seconds)
    replicas, waits = [], []
    for name, run in zip(_names(comparison), comparison.runs, strict=True):
        for service in run.services:
            if (service.namespace, service.name) == key:
                label, x = time_axis(longest, run.timeline.seconds)
                replicas.append(Line(name, x, service.timeline.ready_replicas, step=True))
                waits.append(Line(name, x, service.timeline.worst_wait_seconds))
    yield LineChart(f"service_{index}_replicas", "Ready replicas", label, "Replicas", replicas)
    yield LineChart(f"service_{index}_wait", "Worst wait in the queue", label, "Seconds", waits)
