"""The sentences and tables of an autoscaling run, for the terminal and for pages alike."""

from collections.abc import Sequence
from datetime import datetime

from kss.report.costs import money, unit_cost
from kss.report.table import Cell, Column, Table, number
from kss.report.units import COUNT, duration, request_time, share
from kss.serving.results import AutoscaleResult, AutoscaleSummary, ClassResult, RequestCounts, ServiceResult

_TENANTS_SHOWN = 10
_USUAL_WEIGHTS = {"slo": 1, "completion": 0, "gpuUse": 0}


def describe_run(result: AutoscaleResult) -> str:
    start = datetime.fromisoformat(result.start)
    warm_up = f", after a warm-up of {duration(result.warm_up_seconds)}" if result.warm_up_seconds else ""
    chosen = [f"policy {result.settings.policy}", f"seed {result.settings.seed}"]
    chosen += [f"{name}={value}" for name, value in result.options.items()]
    return f"{duration(result.duration_seconds)} from {start:%Y-%m-%d %H:%M %Z}{warm_up}; {', '.join(chosen)}."


def describe_slo(latency: float | None, first_token: float | None = None, between_tokens: float | None = None) -> str:
    limits = {
        "a first token within {}": first_token,
        "a mean of at most {} between tokens": between_tokens,
        "an answer within {}": latency,
    }
    return " and ".join(text.format(request_time(seconds)) for text, seconds in limits.items() if seconds)


def verdict(service: ServiceResult) -> str:
    if service.slo_attainment is None:
        return f"{service.name} got no requests."
    llm = service.llm
    of_tokens = (llm.slo_time_to_first_token_seconds, llm.slo_time_between_tokens_seconds) if llm else ()
    return (
        f"{service.name} {'meets' if service.slo_met else 'misses'} its SLO: {share(service.slo_attainment)} of "
        f"requests got {describe_slo(service.slo_seconds, *of_tokens)} (target {service.slo_target * 100:g}%)."
    )


def describe_cost(summary: AutoscaleSummary) -> str:
    show = money(summary.currency)
    rates = [f"{show(summary.cost_per_month)} a month"] if summary.cost_per_month is not None else []
    if unit := unit_cost(summary.cost_per_request, summary.cost_per_million_tokens):
        rates.append(f"{show(unit[0])} {unit[1]}")
    return f"The nodes cost {show(summary.total_cost)}" + (f", which is {' and '.join(rates)}." if rates else ".")


def cluster_table(runs: Sequence[AutoscaleResult], heading: str = "", names: Sequence[str] = ()) -> Table:
    """A row for each run. The score is shown only where the input gave it weights of its own."""
    columns = [Column("GPU minutes", COUNT, "low"), Column("Idle GPU minutes", COUNT, "low")]
    columns += [Column(title, COUNT) for title in ("Peak nodes", "Nodes launched", "Spot interruptions")]
    rows: list[list[Cell]] = [
        [each.gpu_minutes, each.idle_gpu_minutes, each.peak_nodes, each.nodes_launched, each.spot_interruptions]
        for each in (run.summary for run in runs)
    ]
    caption = ""
    if any(run.score_weights != _USUAL_WEIGHTS for run in runs):
        columns.append(Column("Score", number(3), "high"))
        rows = [[*row, run.summary.score] for row, run in zip(rows, runs, strict=True)]
        captions = set(map(_describe_score, runs))
        caption = captions.pop() if len(captions) == 1 else "The scenarios weigh their scores differently."
    if names:
        columns, rows = [Column(heading), *columns], [[name, *row] for name, row in zip(names, rows, strict=True)]
    return Table(columns, rows, "Cluster", caption)


def _describe_score(result: AutoscaleResult) -> str:
    weights = result.score_weights
    return (
        f"The score weighs SLO attainment {weights['slo']:g}, the share completed {weights['completion']:g} "
        f"and the busy share of GPU time {weights['gpuUse']:g}."
    )


def run_tables(result: AutoscaleResult) -> list[Table]:
    makers = (_requests_table, _tokens_table, _drops_table, _tenants_table, _load_table, _replicas_table)
    return [table for table in (*(make(result.services) for make in makers), cluster_table([result])) if table.rows]


def _tokens_table(services: Sequence[ServiceResult]) -> Table:
    rows: list[list[Cell]] = []
    for name, llm in ((service.name, service.llm) for service in services if service.llm):
        for what, times, limit, late in (
            (
                "To the first",
                llm.time_to_first_token_seconds,
                llm.slo_time_to_first_token_seconds,
                llm.late_first_tokens,
            ),
            ("Between", llm.time_between_tokens_seconds, llm.slo_time_between_tokens_seconds, llm.late_between_tokens),
        ):
            if times:
                rows.append([name, what, times.mean, times.p50, times.p95, times.p99, limit, late if limit else None])
    times_shown = [Column(title, request_time) for title in ("Mean", "p50", "p95", "p99", "Limit")]
    columns = [Column("Service"), Column("Time"), *times_shown, Column("Requests over it", COUNT)]
    return Table(columns, rows, "Tokens")


def _load_table(services: Sequence[ServiceResult]) -> Table:
    rows: list[list[Cell]] = [
        [service.name, load.name, "a trace" if load.source == "trace" else "rates", load.burstiness]
        for service in services
        for load in service.loads
    ]
    columns = [Column("Service"), Column("Traffic"), Column("Made from"), Column("Burstiness", number(1))]
    return Table(columns, rows, "Load", "A burstiness of 1 is a Poisson process. Real traffic is often burstier.")


def _requests_table(services: Sequence[ServiceResult]) -> Table:
    named: list[tuple[str, ClassResult]] = []
    for service in services:
        named.append((service.name, service))
        named += [(f"{service.name} / {each.name}", each) for each in service.classes if len(service.classes) > 1]
    columns = [Column("Service"), Column("Requests", COUNT), Column("Dropped", COUNT), Column("In time", share)]
    columns += [Column(title, request_time) for title in ("Mean wait", "p99 wait", "p50 latency", "p99 latency")]
    rows = [
        [
            *(name, each.requests, each.dropped, each.slo_attainment),
            *(each.mean_wait_seconds, each.p99_wait_seconds, each.p50_latency_seconds, each.p99_latency_seconds),
        ]
        for name, each in named
    ]
    return Table(columns, rows, "Requests", "Waits and latencies are of the completed requests.")


def _drops_table(services: Sequence[ServiceResult]) -> Table:
    titles = ("Rate limit (429)", "Queue full (429)", "Timed out", "Replica lost", "No replica", "Too long")
    rows = [[service.name, *service.dropped_by.model_dump().values()] for service in services if service.dropped]
    return Table([Column("Service"), *(Column(title, COUNT) for title in titles)], rows, "Why requests were dropped")


def _tenants_table(services: Sequence[ServiceResult]) -> Table:
    tenants: list[tuple[str, RequestCounts]] = [(each.name, tenant) for each in services for tenant in each.tenants]
    busiest = sorted(tenants, key=lambda pair: -pair[1].requests)[:_TENANTS_SHOWN]
    columns = [Column("Service"), Column("Tenant"), Column("Requests", COUNT), Column("Rejected", COUNT)]
    rows: list[list[Cell]] = [
        [name, each.name, each.requests, each.rejected, each.slo_attainment] for name, each in busiest
    ]
    caption = f"The busiest of {len(tenants):,}; the JSON result has all." if len(tenants) > len(busiest) else ""
    return Table([*columns, Column("In time", share)], rows, "Tenants", caption)


def _replicas_table(services: Sequence[ServiceResult]) -> Table:
    columns = [Column("Service"), Column("Scaler"), Column("Peak", COUNT), Column("Mean ready", number(1))]
    columns += [Column("Longest backlog", request_time), Column("GPU minutes", COUNT), Column("Partly placed", COUNT)]
    rows: list[list[Cell]] = [
        [
            *(each.name, each.scaler, each.peak_replicas, each.mean_ready_replicas),
            *(each.longest_backlog_seconds, each.gpu_minutes, each.partly_placed_gpu_minutes),
        ]
        for each in services
    ]
    if any(each.partly_placed_gpu_minutes for each in services):
        return Table(columns, rows, "Replicas", "Partly placed: GPU minutes held by replicas that lacked some pods.")
    return Table(columns[:-1], [row[:-1] for row in rows], "Replicas")
