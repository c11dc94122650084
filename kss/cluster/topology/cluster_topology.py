"""What plugins and reports ask about distance."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from kss.cluster.node_info import Placement
from kss.cluster.state import Cluster
from kss.cluster.topology.hierarchy import Hierarchy
from kss.cluster.topology.node_wiring import bandwidth, wiring_of
from kss.cluster.topology.wiring import Wiring
from kss.objects.documents import Objects, Source
from kss.objects.gangs.topologies import KaiTopology, KueueTopology
from kss.objects.keys import ZONE, read_key
from kss.objects.node import Node

if TYPE_CHECKING:
    import networkx as nx

CLIQUE = "nvidia.com/gpu.clique"
UPLINK_BANDWIDTH = "kss.io/uplink-bandwidth"


class Topology:
    """Follows the cluster as its nodes change. Only `graph` needs networkx; the rest are tables."""

    def __init__(self, cluster: Cluster, objects: Objects) -> None:
        self.cluster = cluster
        self._declared = {item.name: item for item in (*objects.of(KaiTopology), *objects.of(KueueTopology))}
        self._wirings: dict[Node, Wiring | None] = {}
        self._hierarchies: dict[str, Hierarchy] = {}
        self._node_version = -1

    @property
    def names(self) -> list[str]:
        """Of the input's Topology objects."""
        return list(self._declared)

    def wiring(self, node: Node) -> Wiring | None:
        """How a node's GPUs are connected, if that is known."""
        if node not in self._wirings:
            self._wirings[node] = wiring_of(node)
        return self._wirings[node]

    def hierarchy(self, name: str = "") -> Hierarchy:
        """The domains of a Topology in `names`. The default is the first, or else the nodes' zones."""
        if self._node_version != self.cluster.table.node_version:
            self._node_version = self.cluster.table.node_version
            self._hierarchies.clear()
        name = name or next(iter(self._declared), "")
        if name not in self._hierarchies:
            if name:
                labels = self._declared[name].spec.labels
            else:
                labels = (ZONE,) if any(ZONE in node.labels for node in self.cluster) else ()
            self._hierarchies[name] = Hierarchy(name, labels, self.cluster, self.cluster.table.size)
        return self._hierarchies[name]

    @cached_property
    def uplinks(self) -> Mapping[str, float]:
        """By a level's label, the GB/s that a job gets between two of its domains, where the input gives one."""
        found: dict[str, float] = {}
        for name, item in self._declared.items():
            source = Source(f"Topology {name}")
            given = read_key(item.metadata.annotations, UPLINK_BANDWIDTH, _bandwidths, source) or {}
            if unknown := given.keys() - set(item.spec.labels):
                raise source.error(f"{UPLINK_BANDWIDTH}: {min(unknown)!r} is not one of its levels. Use a nodeLabel.")
            found |= given
        return found

    def graph(self) -> nx.Graph[str]:
        """A new graph of the cluster as it stands, from the domains down to each GPU, with the pods on it."""
        from kss.cluster.topology.graph import cluster_graph

        return cluster_graph(self)

    def bottleneck(self, placements: Iterable[Placement]) -> float | None:
        """GB/s of the slowest link in the best ring through some pods' GPUs. None for one GPU, or unknown wiring."""
        return self._bottleneck(self._gpus_by_node(placements))

    def _bottleneck(self, held: list[tuple[Node, Wiring, tuple[int, ...]]]) -> float | None:
        if not held or sum(len(gpus) for _, _, gpus in held) < 2:
            return None
        inside = [wiring.ring_bandwidth(gpus) for _, wiring, gpus in held if len(gpus) > 1]
        if len(held) == 1:
            return inside[0]
        cliques = {node.labels.get(CLIQUE) for node, _, _ in held}
        if len(cliques) == 1 and None not in cliques:
            return min([*inside, *(wiring.fabric_bandwidth for _, wiring, _ in held)])
        crossed = self._crossed_uplinks([node for node, _, _ in held])
        return min([*inside, *crossed, *(wiring.speeds.nic for _, wiring, _ in held)])

    def bottleneck_and_best(self, placements: Iterable[Placement]) -> tuple[float, float] | None:
        """With what the same pods could reach on idle nodes like theirs, all in one domain."""
        held = self._gpus_by_node(placements)
        total = sum(len(gpus) for _, _, gpus in held)
        if (bandwidth := self._bottleneck(held)) is None:
            return None
        best = bandwidth
        for wiring, has_fabric in {(wiring, CLIQUE in node.labels) for node, wiring, _ in held}:
            if total <= wiring.gpu_count:
                best = max(best, wiring.best_ring_bandwidth(total))
            else:
                best = max(best, wiring.fabric_bandwidth if has_fabric else wiring.speeds.nic)
        return bandwidth, best

    def _gpus_by_node(self, placements: Iterable[Placement]) -> list[tuple[Node, Wiring, tuple[int, ...]]]:
        """Empty if the wiring of any of the nodes is unknown."""
        gpus: dict[str, set[int]] = {}
        for placement in placements:
            if placement.gpus:
                gpus.setdefault(placement.node, set()).update(placement.gpus)
        held = []
        for name, indices in gpus.items():
            node = self.cluster.node(name).node
            if (wiring := self.wiring(node)) is None:
                return []
            held.append((node, wiring, tuple(sorted(indices))))
        return held

    def _crossed_uplinks(self, nodes: list[Node]) -> Iterable[float]:
        for item in self._declared.values() if self.uplinks else ():
            apart = False
            for label in item.spec.labels:
                apart = apart or len({node.labels.get(label) for node in nodes}) > 1
                if apart:
                    yield self.uplinks.get(label, math.inf)


def _bandwidths(text: str) -> dict[str, float]:
    pairs = [pair.rpartition("=") for pair in text.split(",")]
    if not all(label.strip() for label, _, _ in pairs):
        raise ValueError("write nodeLabel=GB/s pairs joined by commas, like example.com/rack=12.5")
    return {label.strip(): bandwidth(value) for label, _, value in pairs}
