"""What `diff` tells, the same in the terminal, in Markdown and on the page."""

import re
from collections import Counter
from collections.abc import Iterator

from kss.objects.gpu import WHOLE_GPU
from kss.report.table import Column, Table, number
from kss.report.terminal import capped, counted
from kss.sim.diff.result import Defragmentation, DiffResult, Owner, Regression, Totals
from kss.sim.nearest_miss import GPU_MILLI

_REGRESSIONS_SHOWN = 20


def verdict(result: DiffResult) -> str:
    found = len(result.regressions)
    if result.depends_on_ties:
        share = f"{len(result.seeds_with_regressions)} of {len(result.seeds)} seeds"
        return f"{counted(found, 'regression')} with {share}: the verdict depends on how the scheduler's ties fall."
    if found:
        return f"{counted(found, 'regression')}."
    return "No regressions." if result.pods else "No regressions, and no pod changes its place."


def what_was_done(result: DiffResult) -> str:
    actions = Counter(change.action for change in result.changes)
    done = [f"{counted(count, 'object')} {action}" for action, count in actions.items()]
    if result.drains:
        done.append(f"{sum(each.completed for each in result.drains)} of {counted(len(result.drains), 'node')} drained")
    seeds = f"seed {result.seeds[0]}" if len(result.seeds) == 1 else f"seeds {result.seeds[0]} to {result.seeds[-1]}"
    return "".join((", ".join(done), ". " if done else "", f"Policy {result.settings.policy}, {seeds}."))


def regressions(result: DiffResult) -> Iterator[tuple[str, list[str]]]:
    """Each as a heading, and the lines that explain it."""
    for each in result.regressions[:_REGRESSIONS_SHOWN]:
        seed = "" if each.seed == result.seeds[0] else f" (with seed {each.seed})"
        yield f"{each.title}: {each.message}{seed}.", list(filter(None, (_gist(each.cause), _nearest_miss(each))))
    if (more := len(result.regressions) - _REGRESSIONS_SHOWN) > 0:
        yield f"{more:,} more are in -o json.", []


def summary_blocks(result: DiffResult) -> Iterator[str | Table]:
    if result.defragmentation:
        yield from _plan(result.defragmentation)
    improved = [(each.title, each.message) for each in result.improvements]
    yield capped(Table([Column("Workload"), Column("How")], improved, "Better"), 10)
    touched = {each.title for each in result.changes if each.action != "unchanged"}
    yield _owners([each for each in result.owners if each.title in touched or _has_changed(each)])
    yield _totals(result.before, result.after)


def pods_table(result: DiffResult, *, why: bool = True) -> Table:
    columns = list(map(Column, ("Pod", "Before", "After", "Why") if why else ("Pod", "Before", "After")))
    rows = [
        (f"{pod.namespace}/{pod.name}", pod.before or "(new)", pod.after or "(gone)", _gist(pod.message))
        for pod in sorted(result.pods, key=lambda pod: pod.message is None)
    ]
    return Table(columns, [row[: len(columns)] for row in rows])


def _gist(cause: str | None) -> str | None:
    """kube-scheduler ends its message with what it tried after the filters, which seldom helps."""
    return cause and re.split(r" (?:no new claims to deallocate|preemption:)", cause)[0]


def _nearest_miss(regression: Regression) -> str | None:
    if (miss := regression.nearest_miss) is None:
        return None
    amounts = (
        f"{int(each) / WHOLE_GPU:g} GPU" if name == GPU_MILLI else f"{each} {name}" for name, each in miss.lacks.items()
    )
    return f"Nearest miss: {miss.node} lacks {' and '.join(amounts)}."


def _plan(plan: Defragmentation) -> Iterator[str | Table]:
    moves, nodes = counted(len(plan.moves), "move"), counted(len(plan.cordon), "GPU node")
    if not plan.moves:
        yield f"No moves were found that {f'make room for {plan.room_for}' if plan.room_for else 'free a GPU node'}."
        return
    if plan.room_for:
        yield f"With {moves}, {plan.room_for} {'starts' if plan.reached else 'still waits: other pods take the room'}."
    else:
        yield f"{moves.capitalize()} can free {nodes}{'' if plan.reached else ', which is short of the aim'}."
    rows = [
        (step, f"{each.namespace}/{each.name}", each.from_node, each.to_node) for step, each in enumerate(plan.moves, 1)
    ]
    columns = [Column("Step", number()), Column("Pod"), Column("From"), Column("To")]
    yield capped(Table(columns, rows, "Cordon the nodes under From, and make each move once the last pod runs"))


def _has_changed(owner: Owner) -> bool:
    was, now = owner.before, owner.after
    return (was.running, was.pending, was.running, False) != (now.running, now.pending, now.updated, now.refused)


def _owners(owners: list[Owner]) -> Table:
    rows = [
        (
            each.title,
            _change(each.before.running, each.after.running),
            _change(each.before.pending, each.after.pending) + (", some refused" if each.after.refused else ""),
            f"{each.after.updated} of {each.after.running}",
        )
        for each in owners
    ]
    return capped(Table(list(map(Column, ("Workload", "Running", "Pending", "Up to date"))), rows, "Pods by workload"))


def _change(before: int, after: int) -> str:
    return f"{after:,}" if before == after else f"{before:,} → {after:,}"


def _totals(before: Totals, after: Totals) -> Table:
    columns = list(zip(_figures(before), _figures(after), strict=True))
    rows = [(title, was, now) for (title, was), (_, now) in columns if was or now]
    return Table([Column("Figure"), Column("Before"), Column("After")], rows, "The cluster")


def _figures(totals: Totals) -> list[tuple[str, str | None]]:
    allocated, capacity = totals.allocated_gpu_milli / WHOLE_GPU, totals.capacity_gpu_milli / WHOLE_GPU
    return [
        ("Nodes", f"{totals.nodes:,}"),
        ("Running pods", f"{totals.running_pods:,}"),
        ("Pending pods", f"{totals.pending_pods:,}"),
        ("GPUs allocated", f"{allocated:,g} of {capacity:,g} ({allocated / capacity:.1%})" if capacity else None),
        ("Wholly free GPU nodes", f"{totals.free_gpu_nodes:,}" if capacity else None),
        ("Cost an hour", _price(totals.hourly_cost)),
        ("Cost an hour of the nodes in use", _price(totals.used_hourly_cost)),
    ]


def _price(cost: float | None) -> str | None:
    return None if cost is None else f"{cost:,.2f}"
