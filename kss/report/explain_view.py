"""`explain`'s result in the terminal."""

from collections.abc import Hashable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from kss.objects.gpu import WHOLE_GPU
from kss.objects.quantity import CPU, MEMORY, PODS, parse_quantity
from kss.report.escape import printable
from kss.report.kueue_verdicts import verdict_parts
from kss.report.table import Column, Table, number
from kss.report.terminal import capped, counted, stacked
from kss.sim.explain import ExplainResult, NodeVerdict, PodVerdict
from kss.sim.nearest_miss import GPU_MILLI

_MOST_PODS_SHOWN = 20
_FEW_NODES = 12
_NAMES_SHOWN = 3
_LEADERS_SHOWN = 4


def explain_view(result: ExplainResult) -> RenderableType:
    if not (result.pods or result.workloads):
        return Text("No pod is pending.")
    alike: dict[Hashable, list[PodVerdict]] = {}
    queued = {key for workload in result.workloads if workload.message for key in workload.pods}
    judged = [pod for pod in result.pods if f"{pod.namespace}/{pod.name}" not in queued]
    for pod in sorted(judged, key=lambda pod: pod.message is None):
        key = (id(pod.nodes), pod.message, pod.details, pod.preemption, str(pod.nearest_miss))
        alike.setdefault(key, []).append(pod)
    groups = list(alike.values())
    fitting = sum(pod.message is None for pod in result.pods)
    parts: list[RenderableType] = [
        Text(
            printable(
                f"{counted(len(result.pods), 'pending pod')}, each judged alone under policy "
                f"{result.settings.policy}: {fitting:,} would be placed."
            )
        )
    ]
    parts += verdict_parts(result.workloads)
    for pods in groups[:_MOST_PODS_SHOWN]:
        heading = Text(printable(f"== {_heading(pods)}"), "bold green" if pods[0].message is None else "bold red")
        parts += [Text(), heading, stacked(_blocks(pods))]
    if hidden := sum(map(len, groups[_MOST_PODS_SHOWN:])):
        parts += [Text(), Text(f"{counted(hidden, 'more pod')} not shown. Name one, or use -o json.")]
    return Group(*parts)


def _heading(pods: Sequence[PodVerdict]) -> str:
    pod = pods[0]
    if feasible := sum(node.feasible for node in pod.nodes):
        ending = f"and would go to {pod.node}" if pod.message is None else "but must wait"
        outcome = f"fits on {feasible:,} of {counted(len(pod.nodes), 'node')}, {ending}"
    elif pod.nodes:
        outcome = "fits only by preemption" if pod.preemption else "fits on no node"
    else:
        outcome = "stays pending"
    return f"{pod.namespace}/{pod.name} {outcome}"


def _blocks(pods: Sequence[PodVerdict]) -> Iterator[str | Table]:
    pod = pods[0]
    if pod.message is not None:
        yield pod.message
    yield _leaders(pod)
    yield _refusals(pod.nodes)
    if pod.nearest_miss:
        lacks = " and ".join(_shortage(*each) for each in pod.nearest_miss.lacks.items())
        yield f"Nearest miss: {pod.nearest_miss.node} lacks {lacks}."
    if pod.preemption:
        yield f"Preemption would evict {', '.join(pod.preemption.victims)} from {pod.preemption.node}."
    yield from (text for text in pod.details if text != pod.message)
    if len(pods) > 1:
        yield f"The same goes for {_some([f'{each.namespace}/{each.name}' for each in pods[1:]], _NAMES_SHOWN)}."


def _leaders(pod: PodVerdict) -> Table:
    scored = [node for node in pod.nodes if node.scores]
    leaders = sorted(scored, key=lambda node: (node.name != pod.node, -(node.total or 0)))[:_LEADERS_SHOWN]
    if not leaders:
        return Table([], [])
    rows: list[list[str | float | None]] = [
        [plugin, *(node.scores[plugin] for node in leaders)] for plugin in leaders[0].scores
    ]
    rows.append(["Total", *(node.total for node in leaders)])
    tied = sum(node.total == leaders[0].total for node in scored)
    return Table(
        [Column("Weighted score"), *(Column(node.name, number()) for node in leaders)],
        rows,
        caption=f"{tied:,} nodes tie for the lead." if tied > 1 else "",
    )


def _refusals(nodes: Sequence[NodeVerdict]) -> Table:
    groups: dict[tuple[str | None, str], list[str]] = {}
    for node in nodes:
        if not node.feasible:
            groups.setdefault((node.plugin, ", ".join(node.reasons)), []).append(node.name)
    shown = len(nodes) if len(nodes) <= _FEW_NODES else _NAMES_SHOWN
    rows = [
        (plugin, why, len(names), _some(names, shown))
        for (plugin, why), names in sorted(groups.items(), key=lambda group: -len(group[1]))
    ]
    return capped(Table([Column("Turned down by"), Column("Why"), Column("Nodes", number()), Column("Which")], rows))


def _some(names: Sequence[str], shown: int) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")


def _shortage(resource: str, quantity: str) -> str:
    if resource == GPU_MILLI:
        return f"{int(quantity) / WHOLE_GPU:g} GPU"
    if resource == PODS:
        return f"room for {counted(int(quantity), 'pod')}"
    if resource == MEMORY and not quantity.endswith(("Mi", "Gi", "Ti")) and parse_quantity(quantity) > 2**20:
        quantity = f"{-(-parse_quantity(quantity) // 2**20)}Mi"
    return f"{quantity} {'CPU' if resource == CPU else resource}"
