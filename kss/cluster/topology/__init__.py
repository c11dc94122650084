"""The cluster as a graph: domains above the nodes, and the wiring inside them."""

from kss.cluster.topology.cluster_topology import Topology

__all__ = ["Topology"]
