"""The table and the report of a comparison by filling."""

from collections.abc import Callable, Iterator, Sequence

from kss.experiments.compare.bound import KEPT_PERCENT
from kss.experiments.compare.result import FillComparison, FillRun
from kss.objects.gpu import WHOLE_GPU
from kss.report.comparison import parts
from kss.report.comparison.explorer import explorer_sections
from kss.report.comparison.parts import Measure
from kss.report.incomplete import qualified
from kss.report.kueue_section import queue_section
from kss.report.page import BarChart, Bars, Block, Chart, Line, LineChart, Page, Section
from kss.report.table import Column, Table, number
from kss.report.terminal import counted
from kss.report.units import PERCENT
from kss.sim.apply_result import FragmentationCauses
from kss.sim.curve import CurvePoint

_ARRIVED = "Arrived GPU demand (% of capacity)"
_ZOOM_FROM_PERCENT = 75

_CAUSES: dict[str, Callable[[FragmentationCauses], float]] = {
    "Too little GPU": lambda causes: causes.lacks_gpu,
    "Too little CPU": lambda causes: causes.lacks_cpu,
    "Too little of both": lambda causes: causes.lacks_both,
    "Wrong GPU model": lambda causes: causes.wrong_model,
    "Pod wants no GPU": lambda causes: causes.wants_no_gpu + causes.wants_no_gpu_lacks_cpu,
}
_MEANINGS = (
    ("Allocated", "What the bound pods request at the end, as a part of the cluster's capacity."),
    ("At 100% demand", "GPU allocated when the pods offered so far had asked for the whole capacity."),
    ("First refusal", "The GPU demand that had arrived when a pod first found no node, though an empty one would do."),
    ("GPUs fragmented", "The unallocated GPU that the next pod could not use, averaged over the typical pods."),
    ("Pods pending", "Pods that found no node. Pods differ in size, so fewer need not mean more GPU allocated."),
)


def _part(allocated: int, capacity: int) -> float | None:
    return allocated / capacity if capacity else None


def _allocated_at_capacity(run: FillRun) -> float | None:
    return next((point.allocated_percent for point in run.curve if point.arrived_percent == 100), None)


_GPU: Measure[FillRun] = Measure(
    Column("GPU allocated", number(2, "%", 100), "high"),
    lambda run: _part(run.summary.allocated_gpu_milli, run.summary.capacity_gpu_milli),
    "Most GPU allocated",
)
_CPU: Measure[FillRun] = Measure(
    Column("CPU allocated", PERCENT),
    lambda run: _part(run.summary.allocated_cpu_milli, run.summary.capacity_cpu_milli),
)
_MEMORY: Measure[FillRun] = Measure(
    Column("Memory allocated", PERCENT),
    lambda run: _part(run.summary.allocated_memory_bytes, run.summary.capacity_memory_bytes),
)
_MEASURES: Sequence[Measure[FillRun]] = (
    _GPU,
    Measure(Column("At 100% demand", number(2, "%"), "high"), _allocated_at_capacity, "Most at 100% demand"),
    # It is not ranked, because the best policy may have refused nothing and have no figure.
    Measure(Column("First refusal", number(1, "%")), lambda run: run.summary.first_refusal_percent),
    Measure(
        Column("GPUs fragmented", number(1), "low"),
        lambda run: run.summary.fragmented_gpu_milli / WHOLE_GPU if run.summary.capacity_gpu_milli else None,
        "Fewest GPUs fragmented",
    ),
    _CPU,
    _MEMORY,
    Measure(Column("Pods bound", number()), lambda run: run.summary.bound_pods),
    Measure(Column("Pods pending", number(), "low"), lambda run: run.summary.pending_pods, "Fewest pods pending"),
)


def fill_subject(comparison: FillComparison) -> str:
    summary = comparison.runs[0].summary
    pods, gpus = summary.bound_pods + summary.pending_pods, summary.capacity_gpu_milli // WHOLE_GPU
    demand = f", at {comparison.load:.0%} demand" if comparison.load else ""
    ties = parts.ties(comparison.runs)
    offered = counted(pods, "synthetic pod" if comparison.synthetic else "pod")
    return f"{offered} offered to {counted(summary.nodes, 'node')} with {counted(gpus, 'GPU')}{demand}. {ties}"


def fill_table(comparison: FillComparison) -> Table:
    runs = comparison.runs
    return parts.comparison_table(runs, [each for each in _MEASURES if any(each.of(run) is not None for run in runs)])


def fill_details(comparison: FillComparison) -> list[Table]:
    """The bound, and how pods of each size fared."""
    sizes = {run.policy: run.summary.by_size for run in comparison.runs}
    accepted = {policy: {each.size: each.accepted / each.offered for each in row} for policy, row in sizes.items()}
    refusals = {policy: {each.size: each.first_refusal_percent for each in row} for policy, row in sizes.items()}
    tables = [
        *_bound_table(comparison),
        parts.size_table("Pods accepted, by size", accepted, Column("", PERCENT, "high")),
        parts.size_table(
            "Demand at the first refusal, by size", refusals, Column("", number(1, "%")), "A dash: none was refused."
        ),
    ]
    return [table for table in tables if table.rows]


def _bound_table(comparison: FillComparison) -> Iterator[Table]:
    if (bound := comparison.bound) is None:
        return
    leader = next(run for run in comparison.runs if run.policy == bound.policy)
    figures = [
        ("At 100% demand", _allocated_at_capacity(leader), bound.allocated_at_full_load_percent),
        ("At the end", 100 * (_GPU.of(leader) or 0), bound.allocated_percent),
    ]
    rows = [(when, got, most, max(most - got, 0)) for when, got, most in figures if got and most]
    columns = [Column("GPU allocated"), Column(bound.policy, number(2, "%")), Column("Bound", number(2, "%"))]
    caption = (
        f"The bound keeps the pods that {bound.policy} placed by {KEPT_PERCENT}% of demand and refuses none that fits. "
        "It sees the future and pools the nodes of a shape, so it may be out of reach."
    )
    yield Table([*columns, Column("Left to win", number(2))], rows, "How much is left to win", caption)


def fill_page(comparison: FillComparison) -> Page:
    runs = comparison.runs
    summary: list[Block] = [parts.headlines(runs, _MEASURES), fill_table(comparison), *fill_details(comparison)]
    summary += parts.warnings(comparison.notes)
    sections = [
        Section("Summary", summary),
        queue_section({run.policy: run.queues for run in runs}, clock=None),
        Section("Allocation and fragmentation", list(_charts(runs))),
        *explorer_sections(runs, clock=None),
        Section("Method", parts.method(runs, _MEANINGS)),
    ]
    subtitle = qualified(fill_subject(comparison), comparison.unemulated)
    return Page(f"Filling a cluster with {parts.policies(runs)}", subtitle, [each for each in sections if each.blocks])


def _charts(runs: Sequence[FillRun]) -> Iterator[Chart]:
    def curves(value: Callable[[CurvePoint], float], start: int = 0) -> list[Line]:
        shown = {run.policy: [point for point in run.curve if point.arrived_percent >= start] for run in runs}
        return [
            Line(name, [p.arrived_percent for p in points], list(map(value, points))) for name, points in shown.items()
        ]

    names = [run.policy for run in runs]
    if all(run.curve for run in runs):
        # Policies place alike until the cluster is nearly full, so the whole curve would hide their differences.
        zoomed = runs[0].curve[-1].arrived_percent >= 100
        allocated = curves(lambda point: point.allocated_percent, _ZOOM_FROM_PERCENT if zoomed else 0)
        caption = f"From {_ZOOM_FROM_PERCENT}% of demand on; comparison.json has the whole curve." if zoomed else ""
        yield LineChart("allocation", "GPU allocated", _ARRIVED, "% of capacity", allocated, caption)
        fragmented = curves(lambda point: point.fragmented_percent)
        yield LineChart("fragmentation", "GPU fragmented", _ARRIVED, "% of capacity", fragmented)
        ratios = curves(lambda point: point.fragmentation_ratio)
        yield LineChart("fragmentation_ratio", "Fragmentation ratio", _ARRIVED, "% of unallocated GPU", ratios)
    else:
        bars = [Bars(each.column.title, [100 * (each.of(run) or 0) for run in runs]) for each in (_GPU, _CPU, _MEMORY)]
        yield BarChart("allocation", "Allocated at the end", "% of capacity", names, bars, show=number(0, "%"))
    amounts = {
        cause: [of(run.summary.fragmentation_causes) / WHOLE_GPU for run in runs] for cause, of in _CAUSES.items()
    }
    if causes := [Bars(cause, gpus) for cause, gpus in amounts.items() if any(gpus)]:
        title = "Fragmented GPUs at the end" + (", by cause" if len(causes) > 1 else f": {causes[0].name}")
        caption = "Why the typical next pod could not use the GPU that a node has left."
        yield BarChart("fragmentation_causes", title, "GPUs", names, causes, caption, stacked=True)
