"""The terminal views of `kss topology`."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from rich.console import RenderableType
from rich.text import Text
from rich.tree import Tree

from kss.objects.gpu import WHOLE_GPU
from kss.report.escape import printable
from kss.report.table import Column, Table, number
from kss.report.terminal import counted, stacked
from kss.sim.topology import Device, TopologyNode, TopologyResult

_MOST_NODES_LISTED = 64
_MOST_JOBS_NAMED = 3


def cluster_view(result: TopologyResult) -> RenderableType:
    lists_nodes = len(result.nodes) <= _MOST_NODES_LISTED

    def branch(name: str, nodes: Sequence[TopologyNode], depth: int) -> Tree:
        is_last = depth == len(result.levels) or not nodes[0].domain
        tree = Tree(_line(name, _usage(nodes), _jobs(nodes) if is_last and not lists_nodes else ""))
        if (depth and is_last) or not result.levels:
            width = max(len(node.name) for node in nodes)
            for node in nodes if lists_nodes else ():
                clique = f"NVLink domain {node.clique}" if node.clique else ""
                cells = "".join(map(_cell, node.gpus))
                tree.add(_line(node.name.ljust(width), cells, node.wiring or "", clique, _jobs([node])))
            return tree
        for path, members in groupby(nodes, key=lambda node: node.domain[depth : depth + 1]):
            label = f"{result.levels[depth].rpartition('/')[2]} {path[0]}" if path else "outside the topology"
            tree.children.append(branch(label, list(members), depth + 1))
        return tree

    return branch("cluster", sorted(result.nodes, key=lambda node: (not node.domain, node.domain)), 0)


def node_view(node: TopologyNode) -> RenderableType:
    names = [f"GPU{index}" for index in range(len(node.gpus))]
    place = f" in {'/'.join(node.domain)}" if node.domain else ""
    heading = f"{node.name}{place}: {_usage([node]).partition(', ')[2]}, wiring {node.wiring or 'unknown'}."
    holders = [", ".join(device.jobs) or None for device in node.gpus]
    if node.inside is None:
        advice = "To see its links, annotate it with kss.io/gpu-topology: a preset, or `nvidia-smi topo -m`."
        return stacked(
            [heading, Table([Column("GPU"), Column("Held by")], list(zip(names, holders, strict=True))), advice]
        )
    rows = zip(names, node.inside.links, node.inside.numa, holders, strict=True)
    matrix = Table(
        [Column(title) for title in ("", *names, "NUMA", "Held by")],
        [[name, *links, str(numa), holder] for name, links, numa, holder in rows],
    )
    choices = Table(
        [Column("A pod that asks for", number()), Column("Gets GPUs"), Column("Bottleneck (GB/s)", number(1))],
        [[len(each.gpus), ", ".join(map(str, each.gpus)), each.bandwidth] for each in node.inside.next_choices],
        "The device plugin's next choice",
    )
    return stacked([heading, matrix, choices])


def _line(name: str, *details: str) -> Text:
    return Text.assemble((printable(name), "bold"), *(f"  {printable(detail)}" for detail in details if detail))


def _cell(device: Device) -> str:
    return "■" if device.allocated_milli == WHOLE_GPU else "▪" if device.allocated_milli else "·"


def _usage(nodes: Sequence[TopologyNode]) -> str:
    devices = [device for node in nodes for device in node.gpus]
    allocated = sum(device.allocated_milli for device in devices) / WHOLE_GPU
    return f"{counted(len(nodes), 'node')}, {allocated:,g} of {counted(len(devices), 'GPU')} allocated"


def _jobs(nodes: Sequence[TopologyNode]) -> str:
    jobs = Counter(job for node in nodes for device in node.gpus for job in device.jobs)
    named = ", ".join(job for job, _ in jobs.most_common(_MOST_JOBS_NAMED))
    return named if len(jobs) <= _MOST_JOBS_NAMED else f"{named} and {len(jobs) - _MOST_JOBS_NAMED:,} more"
