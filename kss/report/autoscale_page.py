"""An autoscaling run as a report with charts."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial

from kss.report.autoscale_tables import describe_cost, describe_run, run_tables, verdict
from kss.report.costs import cost_headlines
from kss.report.incomplete import qualified
from kss.report.page import Headline, Headlines, Line, LineChart, Page, Section, Text
from kss.report.table import MISSING
from kss.report.units import HOUR, share
from kss.serving.results import AutoscaleResult, ServiceResult


def autoscale_page(result: AutoscaleResult) -> Page:
    summary, timeline = result.summary, result.timeline
    headlines = [
        *map(_attainment, result.services),
        *cost_headlines(
            summary.currency, summary.cost_per_month, summary.cost_per_request, summary.cost_per_million_tokens
        ),
        Headline("GPU minutes", f"{summary.gpu_minutes:,.0f}", f"{summary.idle_gpu_minutes:,.0f} idle"),
    ]
    texts = [Text(verdict(service)) for service in result.services] + [Text(describe_cost(summary))]
    texts += [Text(note.message, warning=True) for note in result.notes]
    label, x = time_axis(result, timeline.seconds)
    counts = {"Nodes, booting ones too": timeline.nodes, "Ready nodes": timeline.ready_nodes}
    lines = [Line(name, x, values, step=True) for name, values in counts.items()]
    lines.append(Line("Pending pods", x, timeline.pending_pods, step=True, dashed=True))
    sections = [
        Section("Summary", [Headlines(headlines), *texts, *run_tables(result)]),
        *(Section(each.name, list(_charts(each, n, label, x))) for n, each in enumerate(result.services, start=1)),
        Section("Nodes", [LineChart("nodes", "Nodes and pending pods", label, "Count", lines, counts=True)]),
    ]
    return Page("Autoscaling", qualified(describe_run(result), result.unemulated), sections)


def _attainment(service: ServiceResult) -> Headline:
    label = f"{service.name}: {'meets' if service.slo_met else 'misses'} its SLO"
    if service.slo_attainment is None:
        return Headline(service.name, MISSING, "no requests")
    outcome = f"in time; the target is {service.slo_target * 100:g}%"
    return Headline(label, share(service.slo_attainment), outcome)


def time_axis(result: AutoscaleResult, times: list[float]) -> tuple[str, list[float]]:
    """A label, and the times in a unit that suits the run."""
    start, duration = datetime.fromisoformat(result.start), result.duration_seconds
    if duration <= 2 * HOUR:
        return "Minutes", [time / 60 for time in times]
    if duration > 48 * HOUR:
        return "Days", [time / 24 / HOUR for time in times]
    return "Hour of the day", [start.hour + start.minute / 60 + time / HOUR for time in times]


def _charts(service: ServiceResult, number: int, label: str, x: list[float]) -> Iterator[LineChart]:
    timeline, line = service.timeline, partial(Line, x=x)

    def chart(name: str, title: str, unit: str, *lines: Line, caption: str = "", counts: bool = False) -> LineChart:
        # A picture is seen without its section's heading, so its title names the service.
        drawn = LineChart(f"service_{number}_{name}", f"{title}: {service.name}", label, unit, lines, caption)
        whole_run = (x[0], x[-1]) if len(x) > 1 else None
        return replace(drawn, x_range=whole_run, y_range=(0, 1.05 * (drawn.highest() or 1)), counts=counts)

    def against(limit: float | None, *lines: Line) -> list[Line]:
        return [*lines, line("Limit", y=[limit] * len(x), dashed=True)] if limit else list(lines)

    if timeline.slo_attainment:
        in_time = line("In time", y=[None if each is None else 100 * each for each in timeline.slo_attainment])
        target = line("Target", y=[100 * service.slo_target] * len(x), dashed=True)
        yield chart("slo", "Requests in time", "% of those that arrived", in_time, target)
    offered = line("Offered", y=timeline.offered_per_second)
    capacity = line("Capacity of ready replicas", y=timeline.capacity_per_second, step=True)
    dropped = [line("Dropped", y=timeline.dropped_per_second)] if service.dropped else []
    yield chart("load", "Load against capacity", "Requests a second", offered, capacity, *dropped)
    wanted = line("Asked for", y=timeline.replicas, step=True, dashed=True)
    ready = line("Ready", y=timeline.ready_replicas, step=True)
    yield chart("replicas", "Replicas", "Replicas", ready, wanted, counts=True)
    if llm := service.llm:
        first = against(llm.slo_time_to_first_token_seconds, line("Mean", y=timeline.time_to_first_token_seconds))
        yield chart("first_token", "Time to the first token", "Seconds", *first)
        between = against(llm.slo_time_between_tokens_seconds, line("Mean", y=timeline.time_between_tokens_seconds))
        yield chart("between_tokens", "Time between tokens", "Seconds", *between)
    waits = line("Mean", y=timeline.mean_wait_seconds), line("Worst", y=timeline.worst_wait_seconds)
    yield chart("wait", "Wait in the queue", "Seconds", *waits, caption="Of completed requests, by time of arrival.")
    yield chart("queue", "Queue depth", "Requests", line("Waiting", y=timeline.waiting), counts=True)
    if timeline.estimated_per_second:
        rates = (
            line("True", y=timeline.offered_per_second),
            line("Estimated", y=timeline.estimated_per_second, dashed=True),
        )
        yield chart("rate", "True against estimated rate", "Requests a second", *rates)
    if timeline.estimated_service_seconds:
        estimated = line("Estimated", y=timeline.estimated_service_seconds, dashed=True)
        measured = line("True", y=timeline.service_seconds)
        yield chart("inference_time", "True against estimated inference time", "Seconds", measured, estimated)
