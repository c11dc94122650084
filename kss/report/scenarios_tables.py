"""The tables of several autoscaling scenarios, for the terminal and for pages alike."""

from collections.abc import Iterator
from typing import NamedTuple

from kss.experiments.scenarios import ScenarioComparison
from kss.report.autoscale_tables import COST_COLUMNS, cost_cells, describe_score
from kss.report.page import Cell, Column, Table
from kss.report.units import COUNT, request_time, share
from kss.serving.results import ServiceResult

_LONGEST_NAME = 36


class Names(NamedTuple):
    """What the runs are called: short enough for a table's row and a chart's legend."""

    heading: str
    short: list[str]
    numbered: bool = False


def scenario_names(comparison: ScenarioComparison) -> Names:
    full = _descriptions(comparison)
    if max(map(len, full)) <= _LONGEST_NAME:
        return Names("Scenario", full)
    choices = [[item.rpartition("=") for item in name.split(", ")] for name in full]
    headings = {", ".join(option or "input" for option, _, _ in each) for each in choices}
    values = [", ".join(value for _, _, value in each) for each in choices]
    # Values alone make sense only if every scenario sets the same options.
    if len(headings) == 1 and max(map(len, values)) <= _LONGEST_NAME:
        return Names(headings.pop(), values)
    return Names("Scenario", [f"Scenario {number}" for number in range(1, len(full) + 1)], numbered=True)


def _descriptions(comparison: ScenarioComparison) -> list[str]:
    """Each scenario without the folder that they share, and with the policy if it varies."""
    runs = comparison.runs
    folders = {run.scenario.rstrip("/").rpartition("/")[0] for run in runs}
    shared = f"{folders.pop()}/" if len(folders) == 1 else ""
    policies_vary = len({run.policy for run in runs}) > 1
    return [run.scenario.removeprefix(shared) + (f" ({run.policy})" if policies_vary else "") for run in runs]


def service_keys(comparison: ScenarioComparison) -> list[tuple[str, str]]:
    return list(dict.fromkeys((each.namespace, each.name) for run in comparison.runs for each in run.services))


def scenario_tables(comparison: ScenarioComparison) -> Iterator[Table]:
    names = scenario_names(comparison)
    if names.numbered:
        key_rows = list(zip(names.short, _descriptions(comparison), strict=True))
        yield Table([Column(names.heading), Column("Stands for")], key_rows)
    named = list(zip(names.short, comparison.runs, strict=True))
    columns = [Column(names.heading), Column("In time", share, "high"), Column("Dropped", COUNT, "low")]
    columns += [
        Column("Mean wait", request_time, "low"),
        Column("p99 latency", request_time, "low"),
        Column("Peak replicas", COUNT),
    ]
    for key in service_keys(comparison):
        rows: list[list[Cell]] = [
            [name, *_service_cells(each)]
            for name, run in named
            for each in run.services
            if (each.namespace, each.name) == key
        ]
        yield Table(columns, rows, f"Service {key[1]}")
    scores = {describe_score(run) for run in comparison.runs}
    caption = scores.pop() if len(scores) == 1 else "The scenarios weigh their scores differently."
    rows = [[name, *cost_cells(run.summary)] for name, run in named]
    yield Table([Column(names.heading), *COST_COLUMNS], rows, "Cluster", caption)


def _service_cells(each: ServiceResult) -> list[Cell]:
    return [each.slo_attainment, each.dropped, each.mean_wait_seconds, each.p99_latency_seconds, each.peak_replicas]
