"""What the reports of a fill and of a replay have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from kss.experiments.compare.result import Run
from kss.objects.notes import Note
from kss.report.page import Headline, Headlines, Text
from kss.report.table import Column, Table, number
from kss.report.units import GPU_HOURS, size_name, tie_rules
from kss.sim.acceptance import smallest_first
from kss.sim.tabular import numbers_in

RunT = TypeVar("RunT", bound=Run)

_MOST_NOTES = 20
_PODS_NAMED = 3
_PLUGIN_COLUMNS = {
    "meanBottleneckBandwidth": Column("Bottleneck GB/s", number(1), "high"),
    "bestConnectedPercent": Column("Best connected", number(1, "%"), "high"),
    "permitIdleGpuSeconds": Column("GPU-h held in Permit", GPU_HOURS, "low"),
    "powerKilowatts": Column("Power (kW)", number(1)),
    "meanPowerKilowatts": Column("Mean power (kW)", number(1)),
    "energyKilowattHours": Column("Energy (kWh)", number(1)),
}


@dataclass(frozen=True)
class Measure(Generic[RunT]):
    """A column of the comparison. With a `headline`, its best value opens the report."""

    column: Column
    of: Callable[[RunT], float | None]
    headline: str = ""


def comparison_table(runs: Sequence[RunT], measures: Sequence[Measure[RunT]], caption: str = "") -> Table:
    """The measures, then every number that a plugin reported."""
    reported = [numbers_in(run.reports) for run in runs]
    keys = list(dict.fromkeys(key for numbers in reported for key in numbers))
    columns = [
        Column("Policy"),
        *(measure.column for measure in measures),
        *(_PLUGIN_COLUMNS.get(key, Column(key, number(2))) for key in keys),
    ]
    rows = [
        (run.policy, *(measure.of(run) for measure in measures), *map(numbers.get, keys))
        for run, numbers in zip(runs, reported, strict=True)
    ]
    return Table(columns, rows, caption=caption)


def size_table(title: str, cells: Mapping[str, Mapping[str, float | None]], column: Column, caption: str = "") -> Table:
    """A figure by policy and size of pod. It has no rows if there is nothing to show."""
    sizes = sorted({size for row in cells.values() for size in row}, key=smallest_first)
    rows = [(policy, *map(row.get, sizes)) for policy, row in cells.items()]
    columns = [Column("Policy"), *(replace(column, title=size_name(size)) for size in sizes)]
    is_blank = all(cell is None for row in cells.values() for cell in row.values())
    return Table(columns, [] if is_blank else rows, title, caption)


def ties(runs: Sequence[Run]) -> str:
    return tie_rules((run.policy, run.tie_break) for run in runs)


def headlines(runs: Sequence[RunT], measures: Sequence[Measure[RunT]]) -> Headlines:
    """Each names who leads and how far the runner-up is behind, as the table shows them, and claims no more."""
    items = []
    for measure in measures:
        values = {run.policy: value for run in runs if (value := measure.of(run)) is not None}
        if not (measure.headline and measure.column.best and values):
            continue
        ranked = sorted(values, key=values.__getitem__, reverse=measure.column.best == "high")
        shown = {policy: measure.column.text(values[policy]) for policy in ranked}
        best = shown[ranked[0]]
        if (runner_up := next((policy for policy in ranked if shown[policy] != best), None)) is None:
            items.append(
                Headline(measure.column.title, best, ", ".join(values) if len(values) < 2 else "no difference")
            )
        else:
            leaders = ", ".join(policy for policy in values if shown[policy] == best)
            items.append(Headline(measure.headline, best, f"{leaders}, against {shown[runner_up]} for {runner_up}"))
    return Headlines(items)


def warnings(notes: Sequence[Note]) -> list[Text]:
    texts = [note.message + _pods(note) for note in notes[:_MOST_NOTES]]
    if len(notes) > _MOST_NOTES:
        texts.append(f"{len(notes) - _MOST_NOTES:,} more notes are in comparison.json.")
    return [Text(text, warning=True) for text in texts]


def method(runs: Sequence[Run], meanings: Sequence[tuple[str, str]]) -> list[Table]:
    settings = [(run.policy, str(run.seed), f"by {run.tie_break}") for run in runs]
    caption = "Each policy ran once. A small difference may not survive another seed: kss sweep runs many."
    return [
        Table([Column("Measure"), Column("Meaning")], meanings),
        Table([Column("Policy"), Column("Seed"), Column("Ties between nodes")], settings, caption=caption),
    ]


def policies(runs: Sequence[Run]) -> str:
    return f"{len(runs)} {'set-ups' if runs[0].queues else 'scheduling policies'}" if len(runs) > 1 else runs[0].policy


def _pods(note: Note) -> str:
    more = f" and {len(note.pods) - _PODS_NAMED:,} more" if len(note.pods) > _PODS_NAMED else ""
    return f" ({', '.join(note.pods[:_PODS_NAMED])}{more})" if note.pods else ""
