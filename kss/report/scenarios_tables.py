"""The tables of several autoscaling scenarios, for the terminal and for pages alike."""

from collections.abc import Iterator
from typing import NamedTuple

from kss.experiments.scenarios import ScenarioComparison
from kss.report.autoscale_tables import cluster_table
from kss.report.costs import money, unit_cost
from kss.report.table import Cell, Column, Table
from kss.report.terminal import counted
from kss.report.units import COUNT, request_time, share
from kss.serving.results import AutoscaleResult, ServiceResult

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


def meets_slo(run: AutoscaleResult) -> bool:
    return all(service.slo_met and service.requests for service in run.services)


def conclusion(comparison: ScenarioComparison) -> str:
    named = zip(scenario_names(comparison).short, comparison.runs, strict=True)
    met = [(run.summary.cost_per_month or 0, name, run) for name, run in named if meets_slo(run)]
    if not met:
        return "No scenario meets the SLO."
    cost, name, run = min(met, key=lambda each: each[0])
    return (
        f"The SLO is met in {len(met):,} of {counted(len(comparison.runs), 'scenario')}. The cheapest of those is "
        f"{name}, at {money(run.summary.currency)(cost)} a month. This is one seed: `kss sweep` tries several."
    )


def _slo_table(comparison: ScenarioComparison, names: Names) -> Table:
    summaries = [run.summary for run in comparison.runs]
    by_tokens = all(each.cost_per_million_tokens for each in summaries)
    units = [
        unit_cost(each.cost_per_request, each.cost_per_million_tokens if by_tokens else None) for each in summaries
    ]
    show, per = money(summaries[0].currency), next((unit[1] for unit in units if unit), "a request")
    columns = [Column(names.heading), Column("SLO"), Column("In time", share, "high"), Column("Cost", show)]
    rows: list[list[Cell]] = [
        [
            name,
            "meets" if meets_slo(run) else "misses",
            each.slo_attainment,
            each.total_cost,
            each.cost_per_month,
            unit and unit[0],
        ]
        for name, run, each, unit in zip(names.short, comparison.runs, summaries, units, strict=True)
    ]
    return Table([*columns, Column("A month", show), Column(per.capitalize(), show)], rows, "SLO and cost")


def scenario_tables(comparison: ScenarioComparison) -> Iterator[Table]:
    names = scenario_names(comparison)
    if names.numbered:
        key_rows = list(zip(names.short, _descriptions(comparison), strict=True))
        yield Table([Column(names.heading), Column("Stands for")], key_rows)
    yield _slo_table(comparison, names)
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
    yield cluster_table(comparison.runs, names.heading, names.short)


def _service_cells(each: ServiceResult) -> list[Cell]:
    return [each.slo_attainment, each.dropped, each.mean_wait_seconds, each.p99_latency_seconds, each.peak_replicas]
