"""The findings of `apply`'s experiments in the terminal."""

from collections.abc import Iterator

from kss.objects.gpu import WHOLE_GPU, format_indices
from kss.report.table import Column, Table, number
from kss.report.terminal import capped, counted
from kss.sim.what_if.records import Descheduling, Findings, GpuState, Inflation

_MOVES_SHOWN = 15


def what_if_blocks(findings: Findings) -> Iterator[str | Table]:
    rows = [
        (
            step,
            before.allocated_gpu_milli / WHOLE_GPU,
            after.allocated_gpu_milli / WHOLE_GPU,
            before.fragmented_gpu_milli / WHOLE_GPU,
            after.fragmented_gpu_milli / WHOLE_GPU,
        )
        for step, before, after in _steps(findings)
    ]
    titles = ("Allocated before", "Allocated after", "Fragmented before", "Fragmented after")
    yield Table([Column("What if"), *(Column(title, number(2)) for title in titles)], rows, caption="In GPUs.")
    if findings.descheduling:
        yield from _moves(findings.descheduling)


def _steps(findings: Findings) -> Iterator[tuple[str, GpuState, GpuState]]:
    yield from map(_inflation, findings.inflations[:1])
    if change := findings.new_workload:
        yield "The new workload is typical", change.before, change.after
    if moved := findings.descheduling:
        yield f"Descheduled by {moved.policy}", moved.before, moved.after
    yield from map(_inflation, findings.inflations[1:])


def _inflation(inflation: Inflation) -> tuple[str, GpuState, GpuState]:
    label = f"Inflated: {inflation.placed_pods:,} of {counted(inflation.offered_pods, 'clone')} placed"
    return label, inflation.before, inflation.after


def _moves(descheduling: Descheduling) -> Iterator[str | Table]:
    moves = descheduling.moves
    lost = [move for move in moves if move.to_node is None]
    moved = [move for move in moves if move.to_node and not move.stayed]
    admitted = f" Then {counted(len(descheduling.admitted), 'pending pod')} found a node."
    yield (
        f"{counted(len(moves), 'pod')} evicted, of at most {descheduling.most_evictions:,}: {len(moved):,} moved, "
        f"{len(moves) - len(moved) - len(lost):,} came back to the same place, {len(lost):,} found no node."
        + (admitted if descheduling.admitted else "")
    )
    rows = [(f"{m.namespace}/{m.name}", _spot(m.from_node, m.from_gpus), _spot(m.to_node, m.to_gpus)) for m in moved]
    yield capped(Table([Column("Pod"), Column("From"), Column("To")], rows, "Pods to move"), _MOVES_SHOWN)
    rows = [(f"{m.namespace}/{m.name}", _spot(m.from_node, m.from_gpus), m.message or "") for m in lost]
    yield capped(Table([Column("Pod"), Column("From"), Column("Why")], rows, "Not placed again"), _MOVES_SHOWN)


def _spot(node: str | None, gpus: tuple[int, ...]) -> str:
    return f"{node}, GPU {format_indices(gpus)}" if gpus else str(node)
