"""The sentences and tables of an autoscaling run, for the terminal and for pages alike."""

from collections.abc import Sequence
from datetime import datetime

from kss.report.page import Cell, Column, Table, number
from kss.report.units import COUNT, duration, request_time, share
from kss.serving.results import AutoscaleResult, AutoscaleSummary, ClassResult, RequestCounts, ServiceResult

_TENANTS_SHOWN = 10


COST_COLUMNS = [
    Column("GPU minutes", COUNT, "low"),
    Column("Idle GPU minutes", COUNT, "low"),
    Column("Cost", number(2), "low"),
    Column("Peak nodes", COUNT),
    Column("Score", number(3), "high"),
]


def cost_cells(summary: AutoscaleSummary) -> list[Cell]:
    return [summary.gpu_minutes, summary.idle_gpu_minutes, summary.total_cost, summary.peak_nodes, summary.score]


def describe_run(result: AutoscaleResult) -> str:
    start = datetime.fromisoformat(result.start)
    chosen = [f"policy {result.settings.policy}", f"seed {result.settings.seed}"]
    chosen += [f"{name}={value}" for name, value in result.options.items()]
    return f"{duration(result.duration_seconds)} from {start:%Y-%m-%d %H:%M %Z}; {', '.join(chosen)}."


def describe_score(result: AutoscaleResult) -> str:
    weights = result.score_weights
    return (
        f"The score weighs SLO attainment {weights['slo']:g}, the share completed {weights['completion']:g} "
        f"and the busy share of GPU time {weights['gpuUse']:g}."
    )


def verdict(service: ServiceResult) -> str:
    if service.slo_attainment is None:
        return f"{service.name} got no requests."
    return (
        f"{service.name} {'meets' if service.slo_met else 'misses'} its SLO: {share(service.slo_attainment)} of "
        f"requests were answered within {request_time(service.slo_seconds)} (target {service.slo_target * 100:g}%)."
    )


def run_tables(result: AutoscaleResult) -> list[Table]:
    services, summary = result.services, result.summary
    costs = Table(
        [*COST_COLUMNS[:-1], Column("Nodes launched", COUNT), Column("Spot interruptions", COUNT), COST_COLUMNS[-1]],
        [[*cost_cells(summary)[:-1], summary.nodes_launched, summary.spot_interruptions, summary.score]],
        "Cluster",
        describe_score(result),
    )
    tables = [_requests_table(services), _drops_table(services), _tenants_table(services), _replicas_table(services)]
    return [table for table in (*tables, costs) if table.rows]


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
    titles = ("Rate limit (429)", "Queue full (429)", "Timed out", "Replica lost", "Never served")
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
