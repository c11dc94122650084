"""The tables of several autoscaling scenarios, for the terminal and for pages alike."""

from collections.abc import Iterator

from kss.experiments.scenarios import ScenarioComparison
from kss.report.autoscale_tables import COST_COLUMNS, cost_cells, describe_score
from kss.report.page import Cell, Column, Table
from kss.report.units import COUNT, request_time, share
from kss.serving.results import ServiceResult

_LONGEST_NAME = 24


def scenario_names(comparison: ScenarioComparison) -> list[str]:
    """Short enough for a table's row and a chart's legend. The first table spells out what they stand for."""
    full = _descriptions(comparison)
    values = [", ".join(item.rpartition("=")[2] for item in name.split(", ")) for name in full]
    # Values alone, such as `none, none`, stop making sense once the scenarios set different options.
    same_options = len({tuple(item.rpartition("=")[0] for item in name.split(", ")) for name in full}) == 1
    if max(map(len, full)) <= _LONGEST_NAME:
        return full
    if same_options and max(map(len, values)) <= 1.5 * _LONGEST_NAME:
        return values
    return [f"Scenario {number}" for number in range(1, len(full) + 1)]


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
    names, descriptions = scenario_names(comparison), _descriptions(comparison)
    if names != descriptions:
        yield Table([Column("Scenario"), Column("Stands for")], list(zip(names, descriptions, strict=True)))
    named = list(zip(names, comparison.runs, strict=True))
    columns = [Column("Scenario"), Column("In time", share, "high"), Column("Dropped", COUNT, "low")]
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
    yield Table([Column("Scenario"), *COST_COLUMNS], rows, "Cluster", caption)


def _service_cells(each: ServiceResult) -> list[Cell]:
    return [each.slo_attainment, each.dropped, each.mean_wait_seconds, each.p99_latency_seconds, each.peak_replicas]
