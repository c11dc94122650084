"""`kss topology`: the cluster's graph, with the pods on it once they are scheduled."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from kss.cluster.node_info import NodeInfo
from kss.cluster.physical import free_by_card
from kss.cluster.topology import Topology
from kss.cluster.topology.cluster_topology import CLIQUE
from kss.cluster.topology.node_wiring import GPU_TOPOLOGY, read_wiring
from kss.cluster.topology.presets import PRESETS
from kss.cluster.topology.wiring import Wiring
from kss.errors import InputError, suggest
from kss.files import check_folder, replacing
from kss.framework.gangs import gang_directory
from kss.inputs.text import read_text
from kss.objects.gpu import NVIDIA_GPU, WHOLE_GPU, GpuHardware
from kss.objects.keys import HOSTNAME
from kss.objects.node import Node
from kss.objects.notes import Note
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.fill import Fill
from kss.sim.given import Inputs, as_scenario
from kss.sim.results import Record, Result, RunSettings, from_notes

_USUAL_GPU_COUNT = 8


class Device(Record):
    allocated_milli: int
    jobs: list[str]
    """The gangs, and the pods in none, that hold it."""


class Choice(Record):
    """What the device plugin would give the next pod that asks for this many GPUs."""

    gpus: tuple[int, ...]
    bandwidth: float


class Inside(Record):
    links: list[list[str]]
    """Between each pair of GPUs, as `nvidia-smi topo -m` writes it."""
    numa: list[int]
    next_choices: list[Choice]


class TopologyNode(Record):
    name: str
    domain: tuple[str, ...]
    """Its value for each level; empty if it lacks one of the labels."""
    clique: str | None
    wiring: str | None
    gpus: list[Device]
    inside: Inside | None = None
    """Only when one node was asked for."""


class TopologyResult(Result):
    settings: RunSettings
    levels: list[str]
    nodes: list[TopologyNode]
    notes: list[Note]
    unemulated: list[str] = from_notes()
    graph: Any = Field(default=None, exclude=True, repr=False)
    """The networkx graph."""


def topology(
    inputs: Inputs, settings: Settings | None = None, *, node: str | None = None, out: str | Path | None = None
) -> TopologyResult:
    """Schedule as `apply` does, and describe the cluster or one `node`. `out` is a folder for `topology.graphml`."""
    scenario = as_scenario(inputs)
    if not scenario.nodes:
        raise InputError("there are no nodes in the input. Add a file of nodes with -f.")
    if node is not None and node not in (names := [each.name for each in scenario.nodes]):
        raise InputError(f"there is no node {node!r}. {suggest(node, names)}")
    check_folder(out, "topology.graphml", inputs=scenario.sources)
    fill = Fill(scenario, settings or Settings())
    fill.settle(scenario.pods)
    scheduler = fill.scheduler
    scheduler.release_waiting()
    if scheduler.pending:
        scheduler.notes.add("Pending pods are not shown. `kss apply` says why they wait.", *scheduler.pending)
    layout = scheduler.default_profile.handle.topology
    levels = [label for label in layout.hierarchy().labels if label != HOSTNAME]
    graph = layout.graph()
    if node is not None:
        graph.remove_nodes_from([vertex for vertex in graph if graph.nodes[vertex].get("node") != node])
    if out is not None:
        from kss.cluster.topology.graph import write_graphml

        with replacing(Path(out, "topology.graphml")) as scratch:
            write_graphml(graph, scratch)
    nodes = [
        _describe(fill, layout, levels, info, node is not None) for info in fill.cluster if node in (None, info.name)
    ]
    return TopologyResult(
        settings=RunSettings.of(scheduler), levels=levels, nodes=nodes, notes=list(scheduler.notes), graph=graph
    )


def lone_node(wiring: str) -> Scenario:
    """One idle node, wired by a preset or by a file that holds the output of `nvidia-smi topo -m`."""
    is_file = wiring not in PRESETS and (wiring == "-" or Path(wiring).exists() or Path(wiring).suffix)
    text = read_text(wiring).text if is_file else wiring
    try:
        count = read_wiring(text, _USUAL_GPU_COUNT).gpu_count
    except InputError as error:
        raise InputError(f"--wiring {wiring}: {error}") from None
    return Scenario(nodes=[Node("node", {NVIDIA_GPU: count}, {}, {GPU_TOPOLOGY: text}, GpuHardware(count))])


def _describe(fill: Fill, layout: Topology, levels: list[str], node: NodeInfo, in_full: bool) -> TopologyNode:
    def job_of(pod: Pod) -> str:
        gang = gang_directory(fill.scheduler.default_profile.handle).member(pod).gang
        return gang.key if gang.minimum > 1 else pod.key

    wiring = layout.wiring(node.node)
    jobs = [(job_of(placed.pod), node.gpu.cards_of(placed.gpus)) for placed in node.placements]
    inside = None
    if wiring and in_full:
        gpus = range(node.gpu.devices)
        links = [[wiring.link(a, b) for b in gpus] for a in gpus]
        inside = Inside(links=links, numa=list(wiring.numa[: len(gpus)]), next_choices=list(_choices(wiring, node)))
    return TopologyNode(
        name=node.name,
        domain=tuple(map(node.labels.__getitem__, levels)) if node.labels.keys() >= set(levels) else (),
        clique=node.labels.get(CLIQUE),
        wiring=wiring.name if wiring else None,
        gpus=[
            Device(allocated_milli=WHOLE_GPU - free, jobs=sorted({job for job, held in jobs if index in held}))
            for index, free in enumerate(free_by_card(node))
        ],
        inside=inside,
    )


def _choices(wiring: Wiring, node: NodeInfo) -> Iterator[Choice]:
    idle = tuple(index for index, free in enumerate(node.gpu_free) if free == WHOLE_GPU)
    for count in (2, 3, 4, 8):
        if count <= len(idle):
            gpus = wiring.choose(idle, count)
            yield Choice(gpus=gpus, bandwidth=wiring.ring_bandwidth(gpus))
