"""The cluster as one networkx graph.

Every vertex has a `kind` and a `label`. Every edge has a `link`, and a `bandwidth` in GB/s where one is known.
"""

from __future__ import annotations

from functools import cache
from itertools import combinations
from pathlib import Path

import networkx as nx

from kss.cluster.node_info import NodeInfo
from kss.cluster.physical import free_by_card
from kss.cluster.topology.cluster_topology import CLIQUE, Topology
from kss.cluster.topology.wiring import PciePath, Wiring
from kss.objects.gpu import WHOLE_GPU
from kss.objects.keys import HOSTNAME

ROOT = "cluster"
_HOST = ""


def node_vertex(name: str) -> str:
    return f"node:{name}"


def cluster_graph(topology: Topology) -> nx.Graph[str]:
    graph: nx.Graph[str] = nx.Graph()
    graph.add_node(ROOT, kind="cluster", label="cluster")
    labels = [label for label in topology.hierarchy().labels if label != HOSTNAME]
    for node in topology.cluster:
        above, path = ROOT, "domain:"
        for label in labels if all(label in node.labels for label in labels) else ():
            path += f"/{node.labels[label]}"
            graph.add_node(path, kind="domain", label=node.labels[label], level=label)
            known = {"bandwidth": topology.uplinks[label]} if label in topology.uplinks else {}
            graph.add_edge(above, path, link="network", **known)
            above = path
        _add_node(graph, above, node, topology.wiring(node.node))
    return graph


def write_graphml(graph: nx.Graph[str], path: Path) -> None:
    """XML cannot hold control characters, so those in names are written as escapes."""

    def legal(text: str) -> str:
        return text if text.isprintable() else text.encode("unicode_escape").decode()

    copy = nx.relabel_nodes(graph, legal)
    for _, data in copy.nodes(data=True):
        data.update({key: legal(value) for key, value in data.items() if isinstance(value, str)})
    nx.write_graphml_xml(copy, path, named_key_ids=True)


def _add_node(graph: nx.Graph[str], domain: str, node: NodeInfo, wiring: Wiring | None) -> None:
    host = node_vertex(node.name)

    def vertex(part: str) -> str:
        return f"{host}/{part}" if part else host

    inside = _inside(wiring) if wiring else _unwired(node.gpu.card_count)
    graph.add_nodes_from((vertex(part), {**data, "node": node.name}) for part, data in inside.nodes(data=True))
    graph.add_edges_from((vertex(a), vertex(b), data) for a, b, data in inside.edges(data=True))
    graph.add_node(host, kind="node", label=node.name, node=node.name, pods=" ".join(pod.key for pod in node.pods))
    graph.add_edge(domain, host, link="network", **({"bandwidth": float(wiring.speeds.nic)} if wiring else {}))
    for index, free in enumerate(free_by_card(node)):
        holders = " ".join(each.pod.key for each in node.placements if index in node.gpu.cards_of(each.gpus))
        graph.add_node(vertex(f"GPU{index}"), pods=holders, allocatedMilli=WHOLE_GPU - free)
    if clique := node.labels.get(CLIQUE):
        graph.add_node(f"clique:{clique}", kind="nvlink-domain", label=clique)
        if wiring and wiring.switched and wiring.gpu_count > 1:
            graph.add_edge(
                vertex("NVSwitch"), f"clique:{clique}", link="nvlink", bandwidth=float(wiring.fabric_bandwidth)
            )
        else:
            graph.add_edge(host, f"clique:{clique}", link="nvlink")


def _unwired(gpu_count: int) -> nx.Graph[str]:
    graph: nx.Graph[str] = nx.Graph()
    for gpu in range(gpu_count):
        graph.add_node(f"GPU{gpu}", kind="gpu", label=f"GPU{gpu}")
        graph.add_edge(_HOST, f"GPU{gpu}", link="unknown")
    return graph


@cache
def _inside(wiring: Wiring) -> nx.Graph[str]:
    """The PCIe tree below the host, with NVLinks across it."""
    graph: nx.Graph[str] = nx.Graph()
    gpus = range(wiring.gpu_count)

    def hang(name: str, kind: str, above: str) -> str:
        graph.add_node(name, kind=kind, label=name)
        link = {"link": "host"} if kind == "numa" else {"link": "pcie", "bandwidth": float(wiring.speeds.pcie)}
        graph.add_edge(above, name, **link)
        return name

    numa = [hang(f"NUMA{wiring.numa[gpu]}", "numa", _HOST) for gpu in gpus]
    port = list(numa)
    for number, behind in enumerate(_pcie_switches(wiring)):
        for gpu in behind:
            port[gpu] = hang(f"PCIe{number}", "pcie-switch", numa[behind[0]])
    for gpu in gpus:
        hang(f"GPU{gpu}", "gpu", port[gpu])
    for nic in wiring.nics:
        nearest = nic.paths.index(max(nic.paths))
        hang(nic.name, "nic", (port if nic.paths[nearest] >= PciePath.PXB else numa)[nearest])
    if wiring.switched:
        graph.add_node("NVSwitch", kind="nvswitch", label="NVSwitch")
    for a, b in combinations(gpus, 2):
        if links := wiring.nvlinks[a][b]:
            ends = [(f"GPU{a}", "NVSwitch"), (f"GPU{b}", "NVSwitch")] if wiring.switched else [(f"GPU{a}", f"GPU{b}")]
            graph.add_edges_from(ends, link="nvlink", links=links, bandwidth=float(wiring.bandwidth(a, b)))
    return graph


def _pcie_switches(wiring: Wiring) -> list[list[int]]:
    """The GPUs behind each switch: those that reach another GPU, or a network card, without the host bridge."""
    near: nx.Graph[int] = nx.Graph()
    near.add_edges_from(
        (a, b) for a, b in combinations(range(wiring.gpu_count), 2) if wiring.pcie[a][b] >= PciePath.PXB
    )
    near.add_nodes_from(gpu for nic in wiring.nics for gpu, path in enumerate(nic.paths) if path >= PciePath.PXB)
    return sorted(sorted(component) for component in nx.connected_components(near))
