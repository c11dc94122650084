"""Kueue's queues and workloads as tables, for the terminal and for reports."""

from collections.abc import Iterator, Mapping, Sequence

from kss.objects.quantity import MEMORY
from kss.report.table import Cell, Column, Table, number
from kss.report.terminal import capped
from kss.report.units import duration
from kss.sim.kueue.records import AdmissionRecord, QueueFigures, WorkloadRecord

_MOST_WORKLOADS_LISTED = 20


def kueue_blocks(
    queues: Sequence[QueueFigures], workloads: Sequence[WorkloadRecord], *, timed: bool
) -> Iterator[Table]:
    yield capped(queue_table({"": queues}, timed=timed))
    if len(workloads) <= _MOST_WORKLOADS_LISTED:
        yield _workload_table(workloads, timed)


def queue_table(runs: Mapping[str, Sequence[QueueFigures]], *, timed: bool, folded: bool = False) -> Table:
    """A row for each queue or cohort in each run, with the amounts of its main resource over all flavors."""
    amounts = {"Quota": "nominal_quota"} | (
        {"Mean use": "mean_used", "Borrowed": "mean_borrowed"} if timed else {"Used": "used", "Borrowed": "borrowed"}
    )
    counts = {"Jobs": "workloads", "Pending": "pending", "Preempted": "preempted"}
    waits = {"Mean wait": "mean_wait_seconds", "p95 wait": "p95_wait_seconds"} if timed else {}
    resources = dict.fromkeys(resource_title(each.main_resource) for run in runs.values() for each in run)
    by_queue: dict[tuple[str, str], list[list[Cell]]] = {}
    for run, queues in runs.items():
        for queue in queues:
            row: list[Cell] = [queue_title(queue), *[run] * (len(runs) > 1)]
            row += [resource_title(queue.main_resource)] * (len(resources) > 1)
            row += [_total(queue, field) for field in amounts.values()]
            row += [getattr(queue, field) for field in (counts | waits).values()]
            by_queue.setdefault((queue.kind, queue.name), []).append(row)
    columns = [Column("Queue"), *[Column("Run")] * (len(runs) > 1), *[Column("Resource")] * (len(resources) > 1)]
    columns += [Column(title, _amount) for title in amounts]
    columns += [*(Column(title, number()) for title in counts), *(Column(title, duration) for title in waits)]
    title = f"Queues, in {next(iter(resources))}" if len(resources) == 1 else "Queues"
    return Table(columns, [row for rows in by_queue.values() for row in rows], title, folded=folded)


def queue_title(queue: QueueFigures) -> str:
    return queue.name if queue.kind == "ClusterQueue" else f"{queue.name} (cohort)"


def resource_title(resource: str | None) -> str:
    return "GiB of memory" if resource == MEMORY else resource or "no resource"


def scale_of(resource: str | None) -> float:
    return 2**-30 if resource == MEMORY else 1


def _workload_table(workloads: Sequence[WorkloadRecord], timed: bool) -> Table:
    rows: list[list[Cell]] = []
    for workload in workloads:
        for admission in workload.admissions or [None]:
            span = (admission.admitted, admission.ended) if admission else (None, None)
            times = span if timed else ()
            rows.append([f"{workload.namespace}/{workload.name}", workload.cluster_queue, *times, _outcome(admission)])
    times_shown = [Column("Admitted", duration), Column("Ended", duration)] if timed else []
    return Table([Column("Job"), Column("Queue"), *times_shown, Column("Outcome")], rows, "Admissions")


def _outcome(admission: AdmissionRecord | None) -> str:
    if admission is None:
        return "not admitted"
    if admission.preemptor:
        return f"preempted by {admission.preemptor} ({admission.reason})"
    flavors = ", ".join(dict.fromkeys(flavor for each in admission.pod_sets for flavor in each.flavors.values()))
    state = {None: "admitted", "Finished": "finished"}.get(admission.reason)
    return f"evicted ({admission.reason})" if state is None else f"{state} on {flavors}" if flavors else state


def _total(queue: QueueFigures, field: str) -> float:
    total: float = sum(getattr(quota, field) for quota in queue.quotas if quota.resource == queue.main_resource)
    return total * scale_of(queue.main_resource)


def _amount(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")
