"""`plan`'s answers in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from kss.objects.keys import REGION, ZONE
from kss.report.table import Column, Table, number
from kss.report.terminal import capped, counted, stacked
from kss.sim.plan.losses import NODE
from kss.sim.plan.result import Copies, NodesNeeded, PlanResult, Resilience

_ROWS_SHOWN = 10
_NOUNS = {NODE: "node", ZONE: "zone", REGION: "region"}


def plan_view(result: PlanResult) -> RenderableType:
    return stacked(_blocks(result))


def _blocks(result: PlanResult) -> Iterator[str | Table]:
    summary, settings = result.summary, result.settings
    if result.new_nodes:
        yield from _new_nodes(result.new_nodes)
    pending = f", {summary.pending_pods:,} pending" if summary.pending_pods else ""
    yield (
        f"{counted(summary.bound_pods, 'pod')} bound on {counted(summary.nodes, 'node')}{pending}. "
        f"Policy {settings.policy}, seed {settings.seed}, ties by {settings.tie_break}."
    )
    if result.copies:
        yield from _copies(result.copies)
    for resilience in result.resilience:
        yield from _resilience(resilience)


def _new_nodes(needed: NodesNeeded) -> Iterator[str | Table]:
    goal = f"all but {counted(len(needed.unplaced), 'pod')}" if needed.unplaced else "every pod"
    sentences = [f"Add {counted(needed.count, 'node')} like {needed.template} to place {goal}."]
    if not needed.count:
        sentences = [f"Nodes like {needed.template} would not help." if needed.unplaced else "No new node is needed."]
    if needed.daemon_pods:
        sentences.append(f"That counts {counted(needed.daemon_pods, 'new DaemonSet pod')}.")
    if needed.hourly_cost:
        sentences.append(f"The added cost is {needed.hourly_cost:,.2f} an hour.")
    if not needed.fewer_ruled_out:
        sentences.append("One node fewer fails; not every smaller count was tried.")
    yield " ".join(sentences)
    rows = [(f"{pod.namespace}/{pod.name}", pod.message) for pod in needed.unplaced]
    yield capped(Table([Column("Pod"), Column("Why")], rows, "More such nodes do not help these"), _ROWS_SHOWN)


def _copies(copies: Copies) -> Iterator[str | Table]:
    size = f" of {copies.pods_each:,} pods" if copies.pods_each > 1 else ""
    amount = f"1 more copy{size} fits" if copies.count == 1 else f"{copies.count:,} more copies{size} fit"
    if copies.at_limit:
        yield f"At least {amount}. To count further, raise --max-copies."
    else:
        yield f"{amount}. What stops the next: {copies.runs_out}"
    if len(copies.reasons) > 1:
        yield Table([Column("Why the next is turned away"), Column("Nodes", number())], list(copies.reasons.items()))
    fullest = sorted(copies.by_node.items(), key=lambda item: -item[1])
    yield capped(Table([Column("Node"), Column("New pods", number())], fullest), _ROWS_SHOWN)


def _resilience(resilience: Resilience) -> Iterator[str | Table]:
    tried = len(resilience.losses)
    noun = _NOUNS.get(resilience.unit)
    what = counted(tried, noun) if noun else f"{counted(tried, 'value')} of {resilience.unit}"
    harmful = [loss for loss in resilience.losses if loss.unplaced or loss.blocked]
    harmful.sort(key=lambda loss: -len(loss.unplaced))
    if not harmful:
        yield f"The pods survive the loss of any one of the {what}."
        return
    if stranding := sum(bool(loss.unplaced) for loss in harmful):
        yield f"Of the {what}, {stranding:,} cannot be lost without leaving pods pending."
    if blocking := sum(bool(loss.blocked) for loss in harmful):
        yield f"Of the {what}, {blocking:,} cannot be drained, because a PodDisruptionBudget would block it."
    columns = [Column("Lost"), Column("Displaced", number()), Column("Pending", number()), Column("Such as")]
    rows = [
        (loss.domain, loss.displaced_pods, len(loss.unplaced), f"{pod.namespace}/{pod.name}: {pod.message}")
        for loss in harmful
        for pod in (loss.unplaced or loss.blocked)[:1]
    ]
    yield capped(Table(columns, rows), _ROWS_SHOWN)
