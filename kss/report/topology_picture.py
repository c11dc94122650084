"""A picture of the cluster's domains, or of the links inside one node, with each job in a colour."""

import warnings
from collections import Counter
from itertools import groupby
from pathlib import Path

import matplotlib
import networkx as nx
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Patch, Rectangle

from kss.cluster.topology.graph import node_vertex
from kss.files import replacing
from kss.report.escape import printable
from kss.report.palette import COLOURS
from kss.sim.topology import Device, TopologyNode, TopologyResult

_FREE, _OTHER_JOBS, _LINE, _NVLINK = "#e6e9ef", "#3b4554", "#aab2bf", "#5a9a00"
_GPUS_ACROSS = 96
_MOST_NODES_NAMED = 200
_LONGEST_NAME = 40
_HEIGHT_OF = {"node": 3, "numa": 2, "pcie-switch": 1, "gpu": 0, "nic": 0.4, "nvswitch": -1.2}


class _JobColours(dict[str, str]):
    """The jobs with the most GPUs each get a colour."""

    def __init__(self, nodes: list[TopologyNode]) -> None:
        sizes = Counter(job for node in nodes for device in node.gpus for job in device.jobs)
        super().__init__(zip((job for job, _ in sizes.most_common()), COLOURS, strict=False))
        self.legend = {"free": _FREE, **self, **({"other jobs": _OTHER_JOBS} if len(sizes) > len(self) else {})}

    def of(self, device: Device) -> str:
        return self.get(device.jobs[0], _OTHER_JOBS) if device.jobs else _FREE


def save_topology_picture(result: TopologyResult, path: Path, *, one_node: bool) -> None:
    colours = _JobColours(result.nodes)
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(dpi=130)
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        figure.set_size_inches((_draw_node if one_node else _draw_cluster)(axes, result, colours))
        handles = [Patch(color=colour) for colour in colours.legend.values()]
        axes.legend(handles, list(map(_short, colours.legend)), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        with replacing(path) as scratch:
            figure.savefig(scratch, format="png", bbox_inches="tight", pad_inches=0.25)


def _draw_cluster(axes: Axes, result: TopologyResult, colours: _JobColours) -> tuple[float, float]:
    """A line for each narrowest domain, and a square for each GPU. Returns the size in inches."""
    named = len(result.nodes) <= _MOST_NODES_NAMED
    line_height, across = (2.6, _GPUS_ACROSS // 2) if named else (1.3, 2 * _GPUS_ACROSS)
    squares, y, widest = [], 0.0, 1
    for domain, nodes in groupby(sorted(result.nodes, key=lambda node: node.domain), key=lambda node: node.domain):
        axes.text(-1, y + 0.45, _short(" / ".join(domain)), ha="right", va="center", size=9 if named else 5)
        x = 0
        for node in nodes:
            if x >= across:
                x, y = 0, y + line_height
            if named:
                axes.text(x, y + 1.15, _short(node.name), va="top", size=7, color=_OTHER_JOBS)
            squares += [Rectangle((x + i, y), 0.9, 0.9, color=colours.of(gpu), lw=0) for i, gpu in enumerate(node.gpus)]
            x += max(len(node.gpus), len(_short(node.name)) // 3 + 1 if named else 0) + 1
            widest = max(widest, x)
        y += line_height
    axes.add_collection(PatchCollection(squares, match_original=True))
    axes.set(xlim=(0, widest), ylim=(y, -0.5))
    inches = min(0.2 if named else 0.07, 200 / y)
    return widest * inches, (y + 0.5) * inches


def _draw_node(axes: Axes, result: TopologyResult, colours: _JobColours) -> tuple[float, float]:
    """The PCIe tree from the top, and NVLinks below the GPUs. Returns the size in inches."""
    node, graph = result.nodes[0], result.graph
    host = node_vertex(node.name)
    tree = nx.bfs_tree(nx.subgraph_view(graph, filter_edge=lambda a, b: graph[a][b]["link"] != "nvlink"), host)
    leaves = [vertex for vertex in nx.dfs_preorder_nodes(tree, host) if not tree.out_degree(vertex)]
    x = {vertex: float(position) for position, vertex in enumerate(leaves)}
    for vertex in nx.dfs_postorder_nodes(tree, host):
        if below := [x[child] for child in tree[vertex]]:
            x[vertex] = (min(below) + max(below)) / 2
    place = {vertex: (x.get(vertex, x[host]), _HEIGHT_OF[kind]) for vertex, kind in graph.nodes(data="kind")}
    for a, b, data in graph.edges(data=True):
        start, end = sorted((place[a], place[b]))
        is_nvlink = data["link"] == "nvlink"
        axes.add_patch(
            FancyArrowPatch(
                start,
                end,
                arrowstyle="-",
                connectionstyle=f"arc3,rad={0.45 if is_nvlink and start[1] == end[1] else 0}",
                color=_NVLINK if is_nvlink else _LINE,
                linewidth=1.3 * min(data.get("links", 1), 2) ** 1.4,
            )
        )
    fills = {f"{host}/GPU{index}": colours.of(device) for index, device in enumerate(node.gpus)}
    for vertex, label in graph.nodes(data="label"):
        fill = fills.get(vertex, "white")
        box = {"boxstyle": "round,pad=0.4", "facecolor": fill, "edgecolor": _LINE}
        ink = "black" if fill in ("white", _FREE) else "white"
        axes.text(*place[vertex], _short(label), ha="center", va="center", color=ink, bbox=box)
    captions = []
    for link, name in (("nvlink", "NVLink, in green,"), ("pcie", "PCIe")):
        if speeds := {data["bandwidth"] for *_, data in graph.edges(data=True) if data["link"] == link}:
            captions.append(f"{name} {' or '.join(f'{speed:g}' for speed in sorted(speeds))}")
    caption = "; ".join(captions)
    axes.text(-0.5, 3.5, f"GB/s each way: {caption}" if caption else "The wiring is unknown.", color=_OTHER_JOBS)
    axes.set(xlim=(-0.6, len(leaves) - 0.4), ylim=(-1.7, 3.7))
    return max(0.75 * len(leaves), 3), 4.8


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
