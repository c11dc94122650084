"""Choosing among the nodes with the best score."""

from collections.abc import Sequence
from random import Random

import numpy as np

from kss.framework import Cluster, Ints
from kss.framework.plugin import TieBreak


class TieBreaker:
    def __init__(self, rule: TieBreak, cluster: Cluster, seed: int) -> None:
        self.rule = rule
        self._cluster = cluster
        self.random = Random(f"ties {seed}")
        self._ranks: dict[str, int] = {}
        self._column: Ints = np.zeros(0, np.int64)
        self._ranked_at = -1
        if rule == "rank":
            names = sorted(node.name for node in cluster)
            self.random.shuffle(names)
            self.set_ranking(names)

    def set_ranking(self, names: Sequence[str]) -> None:
        """For `rank`: the nodes from first choice to last. Any others follow, by name."""
        self._ranks = {name: rank for rank, name in enumerate(names)} if self.rule == "rank" else {}
        self._ranked_at = -1

    def choose(self, rows: Ints, totals: Ints | None) -> int:
        """Of two rows or more."""
        if self.rule == "chance":
            best = rows if totals is None else (totals == totals.item(totals.argmax())).nonzero()[0]
            drawn = self.random.choice(best.data) if len(best) > 1 else best.item()
            return drawn if totals is None else rows.item(drawn)
        ranks = self._rank_by_row().take(rows)
        if totals is None:
            return rows.item(ranks.argmin())
        is_whole = totals.dtype is ranks.dtype
        return rows.item((totals * self._size - ranks).argmax() if is_whole else np.lexsort((ranks, -totals)).item(0))

    def best_first(self, rows: Ints, scores: Ints) -> Ints:
        """The positions in `rows`, in the order of choice. Not for ties that are broken by chance."""
        return np.lexsort((self._rank_by_row()[rows], -scores))

    def _rank_by_row(self) -> Ints:
        table, ranks = self._cluster.table, self._ranks
        if self._ranked_at != table.node_version:
            nodes = sorted(self._cluster, key=lambda node: (ranks.get(node.name, len(ranks)), node.name))
            self._column, self._size = np.zeros(table.size, np.int64), np.array(table.size)
            self._column[[node.row for node in nodes]] = np.arange(len(nodes))
            self._ranked_at = table.node_version
        return self._column
