"""A sweep's report."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath
from statistics import fmean

from pydantic.alias_generators import to_snake

from kss.errors import suggest
from kss.experiments.sweep.estimates import Estimate, estimate
from kss.experiments.sweep.result import Run, SweepResult
from kss.experiments.sweep.spec import FigureSpec
from kss.report.incomplete import qualified
from kss.report.page import BarChart, Bars, Block, Line, LineChart, Page, Section, Text
from kss.report.service_sweep import service_sweep_page
from kss.report.sweep_tables import Case, Layout
from kss.report.table import Column, Table
from kss.report.units import size_name
from kss.sim.acceptance import smallest_first

_MOST_PLUGIN_FIGURES = 8
_CURVES = {
    "allocatedPercent": "GPU allocated (% of capacity)",
    "fragmentedPercent": "GPU fragmented (% of capacity)",
    "fragmentationRatio": "GPU fragmented (% of what is free)",
}


def sweep_page(result: SweepResult, figures: Sequence[FigureSpec] = ()) -> Page:
    failures = [(run.workload, run.policy, str(run.seed), run.error) for run in result.failures]
    failed = Table([Column("Workload"), Column("Policy"), Column("Seed"), Column("Why")], failures)
    if result.mode == "autoscale":
        return service_sweep_page(result, failed)
    layout = Layout(result)
    drawn = [_figure(layout, figure) for figure in figures or _usual_figures(layout)]
    if not figures:
        drawn = [block for block in drawn if not isinstance(block, Text)]  # Nobody asked for those that are missing.
    sections = [
        Section("Failed runs", [failed] if failures else []),
        Section("Warnings", [Text(note.message, warning=True) for note in result.notes]),
        Section("Figures", drawn),
        *(Section(layout.metric(metric).title, list(layout.tables(metric, "Mean"))) for metric in layout.metrics),
        Section("By size of pod", list(layout.size_tables())),
    ]
    subtitle = qualified(layout.headline(), result.unemulated)
    return Page(result.title, subtitle, [section for section in sections if section.blocks])


def _usual_figures(layout: Layout) -> Iterator[FigureSpec]:
    for metric in layout.metrics[:1]:
        yield FigureSpec(name="means", metric=metric)
        if layout.result.baseline:
            yield FigureSpec(name="differences", kind="differences", metric=metric)
    if any(run.curve for run in layout.result.runs):
        yield FigureSpec(name="allocation", kind="curve", metric="allocatedPercent", from_percent=80)
        yield FigureSpec(name="fragmentation", kind="curve", metric="fragmentedPercent")
    for number, metric in enumerate(layout.reported[:_MOST_PLUGIN_FIGURES], start=1):
        words = re.sub(r"[^a-z0-9]+", "-", to_snake(metric))[:40].strip("-")
        yield FigureSpec(name=f"metric-{number}-{words}".rstrip("-"), metric=metric)


def _figure(layout: Layout, figure: FigureSpec) -> Block:
    """A curve or a chart of pending pods shows the first workload that matches, at its highest load."""
    cases = list(
        dict.fromkeys(
            case
            for pattern in figure.workloads
            for case in layout.cases
            if case.workload and fnmatchcase(PurePath(case.workload).name, pattern)
        )
    )
    if not cases:
        return _missing(figure, "none of its workloads was run.")
    if figure.kind in ("bars", "differences"):
        return _bars(layout, figure, cases)
    case = max((each for each in cases if each.workload == cases[0].workload), key=lambda each: each.load or 0)
    runs: dict[str, list[Run]] = defaultdict(list)
    for run in layout.result.runs:
        if Case.of(run) == case and run.error is None:
            runs[run.policy].append(run)
    return (_curve if figure.kind == "curve" else _pending)(figure, layout.name(case), runs)


def _missing(figure: FigureSpec, why: str) -> Text:
    return Text(f"The figure {figure.name} is not drawn: {why}", warning=True)


def _bars(layout: Layout, figure: FigureSpec, cases: Sequence[Case]) -> Block:
    metric, paired = figure.metric or "".join(layout.metrics[:1]), figure.kind == "differences"
    grid: dict[str, list[Estimate | None]] = {}
    for policy in layout.policies:
        if any(estimates := [layout.estimate(case, policy, metric, paired=paired) for case in cases]):
            grid[policy] = estimates
    if not grid:
        known = {mean.metric for mean in layout.result.means}
        advice = "" if metric in known or not known else suggest(metric, known)
        return _missing(figure, f"there are no {figure.kind} of {metric!r}. {advice}".strip())
    series = [
        Bars(policy, [each.mean if each else None for each in row], [each.ci95 or 0 if each else 0 for each in row])
        for policy, row in grid.items()
    ]
    label = layout.metric(metric).title
    lowest = min(each.mean - (each.ci95 or 0) for row in grid.values() for each in row if each)
    # Allocations differ by a few points near the top, which bars from zero would hide.
    cut = not paired and metric.startswith("allocated") and metric.endswith("Percent") and lowest > 50
    captions = {
        "Whiskers are 95% confidence intervals over seeds.": layout.seeds > 1,
        "The axis does not start at zero.": cut,
    }
    return BarChart(
        figure.name,
        figure.title or (f"Difference from {layout.result.baseline}" if paired else label),
        f"Difference in {label}" if paired else label,
        [layout.name(case) for case in cases],
        series,
        " ".join(caption for caption, applies in captions.items() if applies),
        y_range=(5 * math.floor(lowest / 5 - 0.2), 100) if cut else None,
    )


def _curve(figure: FigureSpec, workload: str, runs: dict[str, list[Run]]) -> Block:
    metric = figure.metric or "allocatedPercent"
    if metric not in _CURVES:
        return _missing(figure, f"there is no curve of {metric!r}. {suggest(metric, _CURVES)}")
    lines = []
    for policy, own in runs.items():
        samples: dict[int, list[float]] = defaultdict(list)
        for point in (point for run in own for point in run.curve if point.arrived_percent >= figure.from_percent):
            samples[point.arrived_percent].append(point.model_dump()[metric])
        if percents := sorted(percent for percent, values in samples.items() if len(values) == len(own)):
            means = [estimate(samples[percent]) for percent in percents]
            low, high = ([each.mean + sign * (each.ci95 or 0) for each in means] for sign in (-1, 1))
            lines.append(Line(policy, percents, [each.mean for each in means], low, high))
    if not lines:
        return _missing(
            figure, f"it needs a --load, and a demand of {figure.from_percent}% or more that every seed reaches."
        )
    title = figure.title or f"{_CURVES[metric].partition(' (')[0]}: {workload}"
    caption = "Bands are 95% confidence intervals over seeds." if max(map(len, runs.values())) > 1 else ""
    return LineChart(figure.name, title, "Arrived GPU demand (% of capacity)", _CURVES[metric], lines, caption)


def _pending(figure: FigureSpec, workload: str, runs: dict[str, list[Run]]) -> Block:
    sizes = {size for own in runs.values() for run in own for size in run.pending_gpus}
    series = [
        Bars(
            size_name(size),
            [fmean(run.pending_gpus.get(size, 0) for run in own) for own in runs.values()],
        )
        for size in sorted(sizes, key=smallest_first)
    ]
    if not series:
        return _missing(figure, "no fill left a GPU pod pending.")
    title = figure.title or f"Pods that found no node, by size: {workload}"
    return BarChart(figure.name, title, "GPUs asked for", list(runs), series, "Means over seeds.", stacked=True)
