"""`percentageOfNodesToScore`: a large cluster is searched only until enough nodes fit."""

from itertools import chain, zip_longest

import numpy as np

from kss.cluster.state import Cluster
from kss.cluster.table import Ints, Mask
from kss.objects.keys import REGION, ZONE

_FEWEST_NODES = 100
_LOWEST_ADAPTIVE_PERCENTAGE = 5


def nodes_to_find(nodes: int, percentage: int) -> int:
    """How many feasible nodes are enough. A percentage of 0 adapts: 50% of 100 nodes, down to 10% of 5,000."""
    percentage = percentage or max(50 - nodes // 125, _LOWEST_ADAPTIVE_PERCENTAGE)
    return min(nodes, max(nodes * percentage // 100, _FEWEST_NODES))


class Sampler:
    """Each search starts where the last one stopped, and takes the zones in turn."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._start = 0
        self._order: Ints = np.zeros(0, np.int64)
        self._ordered_at = -1

    def take(self, feasible: Mask, enough: int) -> Ints:
        order = self._search_order()
        positions = feasible[order].nonzero()[0]
        if len(positions) <= enough:
            return order[positions]
        first = int(positions.searchsorted(self._start % len(order)))
        self._start = int(positions[(first + enough) % len(positions)])
        wrapped = first + enough - len(positions)
        window = positions[first : first + enough]
        return order[window if wrapped <= 0 else np.concatenate((window, positions[:wrapped]))]

    def _search_order(self) -> Ints:
        if self._ordered_at != self._cluster.table.node_version:
            zones: dict[tuple[str, str], list[int]] = {}
            for node in self._cluster:
                zones.setdefault((node.labels.get(REGION, ""), node.labels.get(ZONE, "")), []).append(node.row)
            rows = chain.from_iterable(zip_longest(*zones.values()))
            self._order = np.array([row for row in rows if row is not None], np.int64)
            self._ordered_at = self._cluster.table.node_version
        return self._order
