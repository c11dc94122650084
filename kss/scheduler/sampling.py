"""`percentageOfNodesToScore`: a large cluster is searched only until enough nodes fit."""

from bisect import bisect_left
from functools import cache
from itertools import chain, zip_longest

import numpy as np

from kss.framework import Cluster, Ints, Mask
from kss.objects.keys import REGION, ZONE
from kss.policy.profile import Profile

_FEWEST_NODES = 100
_LOWEST_ADAPTIVE_PERCENTAGE = 5
_FIRST_REACH = 3
"""Where most nodes fit, a look at this many times the nodes wanted spares one at them all."""


@cache
def nodes_to_find(nodes: int, percentage: int) -> int:
    """How many feasible nodes are enough. A percentage of 0 adapts: 50% of 100 nodes, down to 10% of 5,000."""
    percentage = percentage or max(50 - nodes // 125, _LOWEST_ADAPTIVE_PERCENTAGE)
    return min(nodes, max(nodes * percentage // 100, _FEWEST_NODES))


class Sampler:
    """Each search starts where the last one stopped, and takes the zones in turn."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._start = 0
        self._twice_round: Ints = np.zeros(0, np.int64)
        """The order of the search, repeated so that one which wraps round is a slice too."""
        self._ordered_at = -1
        self._nodes = self._next = 0
        self._last_feasible, self._found = cluster.table.present, self._twice_round
        self._positions: Ints | None = None

    def take(self, feasible: Mask, profile: Profile) -> Ints | None:
        """The first feasible rows of a search that stops early, or None if the profile looks at every node."""
        if self._ordered_at != self._cluster.table.node_version:
            self._put_in_order()
        nodes = self._nodes
        enough = nodes_to_find(nodes, profile.percentage_of_nodes_to_score) if profile.scorers else 1
        if enough >= nodes:
            return None
        if feasible is self._last_feasible:
            return self._take_again(enough)
        start, self._last_feasible, self._positions = self._start % nodes, feasible, None
        for reach in (_FIRST_REACH * enough, nodes) if _FIRST_REACH * enough < nodes else (nodes,):
            searched = self._twice_round[start : start + reach]
            found = feasible.take(searched).nonzero()[0]
            if len(found) > enough:
                self._start = (start + found.item(enough)) % nodes
                break
        return searched.take(found[:enough])

    def _take_again(self, enough: int) -> Ints:
        """While the same nodes are feasible, each search is the next slice of one list."""
        if self._positions is None:
            self._positions = self._last_feasible.take(self._twice_round).nonzero()[0]
            self._found = self._twice_round.take(self._positions)
            self._next = bisect_left(self._positions.data, self._start % self._nodes)
        first, count = self._next, len(self._positions) // 2
        if count > enough:
            self._start, self._next = self._positions.item(first + enough) % self._nodes, (first + enough) % count
        return self._found[first : first + min(enough, count)]

    def _put_in_order(self) -> None:
        zones: dict[tuple[str, str], list[int]] = {}
        for node in self._cluster:
            zones.setdefault((node.labels.get(REGION, ""), node.labels.get(ZONE, "")), []).append(node.row)
        rows = [row for row in chain.from_iterable(zip_longest(*zones.values())) if row is not None]
        self._twice_round = np.array(rows * 2, np.int64)
        self._nodes, self._last_feasible = len(rows), self._cluster.table.present
        self._ordered_at = self._cluster.table.node_version
