"""`apply`'s result in the terminal."""

import re
from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from kss.objects.gpu import WHOLE_GPU
from kss.report.kueue_tables import kueue_blocks
from kss.report.table import Column, Table, number
from kss.report.terminal import capped, counted, plugin_reports, stacked
from kss.report.units import PERCENT, size_name
from kss.report.what_if_view import what_if_blocks
from kss.sim.apply_result import ApplyResult, ApplySummary, NodeResult, PodResult

_GIB = 2**30
_MOST_NODES_LISTED = 24
_MOST_PODS_LISTED = 40
_REASONS_SHOWN = 5

_PENDING_TITLES = {
    "neverFits": "Can never fit: no node would do, even if empty",
    "clusterFull": "Cluster full: they would fit if other pods left",
    "blocked": "Held back by something other than room",
    "refused": "Refused: the API server would not create them",
    "queued": "Queued: their jobs are not admitted yet",
    "waitingTurn": "Waiting for other pods of their workload",
}


def apply_view(result: ApplyResult) -> RenderableType:
    return stacked(_blocks(result))


def _blocks(result: ApplyResult) -> Iterator[str | Table]:
    yield _headline(result)
    yield _allocation(result.summary)
    if result.summary.fragmented_gpu_milli:
        yield _fragmentation(result.summary)
    if result.summary.first_refusal_percent is not None:
        yield _by_size(result.summary)
    if len(result.nodes) <= _MOST_NODES_LISTED:
        yield _nodes(result.nodes)
    if result.summary.bound_pods <= _MOST_PODS_LISTED:
        yield _placements(result.pods)
    if result.what_if:
        yield from what_if_blocks(result.what_if)
    yield from kueue_blocks(result.queues, result.workloads, timed=False)
    yield from plugin_reports(result.reports)
    evictions = [(f"{each.namespace}/{each.name}", each.node, each.reason) for each in result.evictions]
    yield capped(Table([Column("Pod"), Column("From"), Column("Why")], evictions, "Evicted"), 10)
    for state, title in _PENDING_TITLES.items():
        yield _pending([pod for pod in result.pods if pod.state == state], title)


def _headline(result: ApplyResult) -> str:
    summary, settings = result.summary, result.settings
    others = {"pending": summary.pending_pods, "departed": summary.departed_pods}
    rest = "".join(f", {count:,} {what}" for what, count in others.items() if count)
    load = f", load {result.load:g}" if result.load else ""
    return (
        f"{counted(summary.bound_pods, 'pod')} bound on {counted(summary.nodes, 'node')}{rest}. "
        f"Policy {settings.policy}, seed {settings.seed}, ties by {settings.tie_break}{load}."
    )


def _allocation(summary: ApplySummary) -> Table:
    amounts = [
        ("CPU (cores)", summary.allocated_cpu_milli, summary.capacity_cpu_milli, 1000),
        ("Memory (GiB)", summary.allocated_memory_bytes, summary.capacity_memory_bytes, _GIB),
        ("GPUs", summary.allocated_gpu_milli, summary.capacity_gpu_milli, WHOLE_GPU),
    ]
    columns = [
        Column("Resource"),
        Column("Allocated", number(2)),
        Column("Capacity", number(2)),
        Column("Used", number(2, "%", 100)),
    ]
    return Table(
        columns, [(name, used / unit, total / unit, used / total) for name, used, total, unit in amounts if total]
    )


def _fragmentation(summary: ApplySummary) -> Table:
    causes, free = summary.fragmentation_causes, summary.capacity_gpu_milli - summary.allocated_gpu_milli
    parts = [
        ("needs more, or larger pieces, of GPU than the node has free", causes.lacks_gpu),
        ("finds the GPU but not the CPU", causes.lacks_cpu),
        ("finds neither the GPU nor the CPU", causes.lacks_both),
        ("does not accept this GPU model", causes.wrong_model),
        ("wants no GPU", causes.wants_no_gpu + causes.wants_no_gpu_lacks_cpu),
    ]
    fragmented = summary.fragmented_gpu_milli
    return Table(
        [
            Column("The typical next pod cannot use it, because it"),
            Column("GPUs", number(2)),
            Column("Of free", PERCENT),
        ],
        [(why, milli / WHOLE_GPU, milli / free) for why, milli in sorted(parts, key=lambda part: -part[1]) if milli],
        f"Fragmented: {fragmented / WHOLE_GPU:,.2f} of the {free / WHOLE_GPU:,.2f} free GPUs "
        f"({PERCENT(fragmented / free)})",
    )


def _by_size(summary: ApplySummary) -> Table:
    columns = [Column("Pods that ask for"), Column("Offered", number()), Column("Accepted", PERCENT)]
    rows = [(size_name(s.size), s.offered, s.accepted / s.offered, s.first_refusal_percent) for s in summary.by_size]
    return Table([*columns, Column("Demand at the first refusal", number(1, "%"))], rows)


def _nodes(nodes: Sequence[NodeResult]) -> Table:
    rows = [
        (
            node.name,
            node.pods,
            f"{node.allocated_cpu_milli / 1000:g} of {node.capacity_cpu_milli / 1000:g}",
            f"{node.allocated_memory_bytes / _GIB:.4g} of {node.capacity_memory_bytes / _GIB:.4g}",
            node.gpu_model or None,
            " ".join(f"{(WHOLE_GPU - free) / 10:3.0f}" for free in node.free_gpu_milli) or None,
        )
        for node in nodes
    ]
    titles = ["CPU", "Memory (GiB)", "GPU model", "% of each GPU allocated"]
    return Table([Column("Node"), Column("Pods", number()), *map(Column, titles)], rows)


def _placements(pods: Sequence[PodResult]) -> Table:
    rows = [(f"{pod.namespace}/{pod.name}", pod.node, _devices(pod)) for pod in pods if pod.node]
    return Table([Column("Pod"), Column("Node"), Column("GPUs")], rows)


def _devices(pod: PodResult) -> str | None:
    indices = ", ".join(f"#{index}" for index in pod.gpus)
    if pod.gpu_milli < len(pod.gpus) * WHOLE_GPU:
        return f"{pod.gpu_milli / len(pod.gpus) / 10:g}% of {indices}"
    return indices or None


def _pending(pods: Sequence[PodResult], title: str) -> Table:
    groups: dict[str, list[PodResult]] = {}
    for pod in pods:
        groups.setdefault(_gist(pod.message or ""), []).append(pod)
    rows = [
        (len(group), f"{group[0].namespace}/{group[0].name}", gist)
        for gist, group in sorted(groups.items(), key=lambda item: -len(item[1]))
    ]
    return capped(Table([Column("Pods", number()), Column("Such as"), Column("Why")], rows, title), _REASONS_SHOWN)


def _gist(message: str) -> str:
    """The reasons in kube-scheduler's message, without the counts of nodes, which differ from pod to pod."""
    match = re.match(r"0/\d+ nodes are available: (.*?)\.(?: |$)", message)
    if match is None:
        return message
    return "; ".join(sorted(filter(None, re.split(r"(?:^|, )\d+ ", match[1]))))
