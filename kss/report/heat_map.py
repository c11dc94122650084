"""The nodes of a heat map, in groups by pool and GPU model."""

from collections.abc import Iterable, Sequence

from kss.controllers.nodes.node_groups import NODE_GROUP
from kss.controllers.nodes.node_pool import NODE_POOL
from kss.objects.node import Node
from kss.report.escape import printable

MOST_LABELLED_NODES = 16
"""Up to this many, each node has a row, with room for its pods' names."""

_POOL_LABELS = (
    NODE_POOL,
    NODE_GROUP,
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
    "kai.scheduler/node-pool",
)


def grouped_gpu_nodes(nodes: Iterable[Node]) -> list[Node]:
    """Within a group they keep their order."""
    return sorted((node for node in nodes if node.gpu.devices), key=_group)


def node_data(nodes: Sequence[Node]) -> list[dict[str, object]]:
    return [
        {
            "name": printable(node.name),
            "model": printable(node.gpu.model),
            "gpus": node.gpu.card_count,
            "group": printable(_group(node)),
        }
        for node in nodes
    ]


def _group(node: Node) -> str:
    pool = next((node.labels[key] for key in _POOL_LABELS if key in node.labels), "")
    return " · ".join(filter(None, (pool, node.gpu.model)))
