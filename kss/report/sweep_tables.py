"""A sweep's means as tables, for the terminal and for pages alike."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from kss.experiments.metrics import reported_metrics
from kss.experiments.sweep.estimates import Estimate
from kss.experiments.sweep.result import FULL_LOAD, Coordinates, Mean, SweepResult
from kss.report.table import Column, Table
from kss.report.terminal import counted
from kss.report.units import size_name, tie_rules
from kss.sim.acceptance import smallest_first

_PLUS_MINUS = "\N{PLUS-MINUS SIGN}"


class Metric(NamedTuple):
    title: str
    best: Literal["high", "low"] | None = None
    digits: int = 2


METRICS = {
    "allocatedPercent": Metric("GPU allocated (%)", "high"),
    FULL_LOAD: Metric("GPU allocated at 100% demand (%)", "high"),
    "fragmentedPercent": Metric("GPU fragmented (%)", "low"),
    "firstRefusalPercent": Metric("Demand at the first refusal (%)", "high"),
    "pendingPods": Metric("Pods pending", "low", 1),
    "meanWaitSeconds": Metric("Mean wait (s)", "low", 1),
    "meanLatencySeconds": Metric("Mean latency (s)", "low", 1),
    "p95LatencySeconds": Metric("p95 latency (s)", "low", 1),
    "gpuUtilization": Metric("GPU utilization", "high", 3),
    "jainFairness": Metric("Jain fairness", "high", 3),
    "totalCost": Metric("Cost", "low"),
    "neverStartedJobs": Metric("Never started", "low", 1),
}
_ENERGY = {
    "powerKilowatts": Metric("Power (kW)", "low", 1),
    "meanPowerKilowatts": Metric("Mean power (kW)", "low", 1),
    "energyKilowattHours": Metric("Energy (kWh)", "low", 1),
}
_BY_SIZE = {
    "acceptedPercent": Metric("Accepted, {} (%)", "high", 1),
    "firstRefusalPercent": Metric("First refusal, {} (% of demand)", "high", 1),
    "meanWaitSeconds": Metric("Mean wait, {} (s)", "low", 1),
}


class Case(NamedTuple):
    """What policies are compared on."""

    workload: str | None
    load: float | None
    speedup: float | None

    @staticmethod
    def of(record: Coordinates | Mean) -> "Case":
        return Case(record.workload, record.load, record.speedup)


class Layout:
    """A result's means, by case and policy."""

    def __init__(self, result: SweepResult) -> None:
        self.result = result
        self.policies = list(dict.fromkeys(run.policy for run in result.runs))
        self.cases = list(dict.fromkeys([*map(Case.of, result.runs), *map(Case.of, result.means)]))
        self._means = {(Case.of(mean), mean.policy, mean.metric): mean for mean in result.means}
        self._names = _short_names(list(dict.fromkeys(run.workload for run in result.runs)))
        self._demand_varies = len({case[1:] for case in self.cases}) > 1
        self.seeds = len({run.seed for run in result.runs})
        measured = {mean.metric for mean in result.means}
        nonzero = {mean.metric for mean in result.means if mean.value.mean}
        self.metrics = [name for name in METRICS if name in nonzero] or [name for name in METRICS if name in measured]
        """Those worth showing, the chief one first."""
        self.reported = reported_metrics((run.metrics(), run.reports) for run in result.runs)
        self.metrics += self.reported
        sizes = sorted({name.partition(".")[2] for name in measured if self._size_metric(name)}, key=smallest_first)
        self.by_size = {kind: [f"{kind}.{size}" for size in sizes if f"{kind}.{size}" in measured] for kind in _BY_SIZE}

    def metric(self, name: str) -> Metric:
        if by_size := self._size_metric(name):
            return by_size._replace(title=by_size.title.format(size_name(name.partition(".")[2])))
        return METRICS.get(name) or _ENERGY.get(name) or Metric(name, digits=self._digits(name))

    def _size_metric(self, name: str) -> Metric | None:
        return _BY_SIZE.get(name.partition(".")[0]) if "." in name and name not in self.reported else None

    def _digits(self, name: str) -> int:
        """Enough for three figures of a plugin's metric, whose scale is not known."""
        largest = max((abs(mean.value.mean) for mean in self.result.means if mean.metric == name), default=0)
        return min(max(2 - math.floor(math.log10(largest)), 2), 12) if largest else 2

    def estimate(self, case: Case, policy: str, metric: str, *, paired: bool) -> Estimate | None:
        mean = self._means.get((case, policy, metric))
        return None if mean is None else mean.difference if paired else mean.value

    def name(self, case: Case) -> str:
        name = "mean of all" if case.workload is None else self._names[case.workload]
        if not self._demand_varies:
            return name
        return f"{name}, load {case.load:g}" if case.load else f"{name}, speed-up {case.speedup:g}"

    def headline(self) -> str:
        runs, failed = self.result.runs, len(self.result.failures)
        parts = [
            counted(len(self._names), "workload"),
            "1 policy" if len(self.policies) == 1 else f"{len(self.policies)} policies",
            counted(self.seeds, "seed"),
            *(f"load {load:g}" for load in dict.fromkeys(run.load for run in runs) if load),
        ]
        ties = tie_rules((run.policy, run.tie_break) for run in runs if run.tie_break)
        ending = f" {failed:,} failed, and no mean counts them." if failed else ""
        return f"{counted(len(runs), self.result.mode)}: {', '.join(parts)}. {ties}{ending}"

    def tables(self, metric: str, title: str) -> Iterator[Table]:
        """One metric in every case: the means, then the differences from the baseline."""
        across = {self.name(case): (case, metric) for case in self.cases}
        return self._tables(title, "Workload", across, len(self.policies) > len(self.cases))

    def overview(self) -> Iterator[Table]:
        """Every metric if there is one case, else the chief metric and the plugins' own."""
        if len(self.cases) > 1:
            shown = dict.fromkeys([*self.metrics[:1], *self.reported])
            return (table for metric in shown for table in self.tables(metric, self.metric(metric).title))
        case = self.cases[0]
        across = {self.metric(metric).title: (case, metric) for metric in self.metrics}
        return self._tables(self.name(case), "Measure", across, len(self.policies) > len(across))

    def size_tables(self) -> Iterator[Table]:
        """Each metric by size of pod, over all workloads at the highest load or speed-up."""
        case = max(self.cases, key=lambda each: (each.workload is None, each.load or each.speedup or 0))
        for metrics in self.by_size.values():
            across = {self.metric(metric).title: (case, metric) for metric in metrics}
            yield from self._tables(self.name(case), "Measure", across, policies_down=False)

    def _tables(
        self, title: str, corner: str, lines: Mapping[str, tuple[Case, str]], policies_down: bool
    ) -> Iterator[Table]:
        def table(policies: Sequence[str], title: str, caption: str, *, paired: bool) -> Table:
            rows: list[Sequence[str | None]] = [["Policy" if policies_down else corner, *policies]]
            for name, (case, metric) in lines.items():
                estimates = (self.estimate(case, policy, metric, paired=paired) for policy in policies)
                digits = self.metric(metric).digits
                seeds = len({run.seed for run in self.result.runs if case.workload in (None, run.workload)})
                rows.append([name, *(_text(each, digits, seeds, signed=paired) for each in estimates)])
            (first, *titles), *body = zip(*rows, strict=True) if policies_down else rows
            return Table([Column(str(first)), *(Column(str(each), str) for each in titles)], body, title, caption)

        if not lines:
            return
        caption = f"{_PLUS_MINUS} gives the 95% interval over seeds." if self.seeds > 1 else ""
        yield table(self.policies, title, caption, paired=False)
        if (baseline := self.result.baseline) is not None:
            others = [policy for policy in self.policies if policy != baseline]
            yield table(others, f"Difference from {baseline}", "", paired=True)


def _text(estimate: Estimate | None, digits: int, seeds: int, *, signed: bool) -> str | None:
    if estimate is None:
        return None
    mean = f"{estimate.mean:{'+' if signed else ''}z,.{digits}f}"
    interval = "" if estimate.ci95 is None else f" {_PLUS_MINUS}{estimate.ci95:,.{digits}f}"
    return mean + interval + (f" ({estimate.samples} of {seeds} seeds)" if estimate.samples < seeds else "")


def _short_names(paths: Sequence[str]) -> dict[str, str]:
    """Paths without their suffix and the leading words that they share, if they stay distinct."""
    stems = [os.path.splitext(path.rstrip("/"))[0] for path in paths]  # noqa: PTH122 (keeps the spelling)
    shared = "".join(letters[0] for letters in takewhile(lambda each: len(set(each)) == 1, zip(*stems, strict=False)))
    start = max(shared.rfind(mark) for mark in ("/_-" if len(paths) > 1 else "/")) + 1
    short = [stem[start:] for stem in stems]
    return dict(zip(paths, short if all(short) and len(set(short)) == len(short) else paths, strict=True))
