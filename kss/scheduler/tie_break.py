"""Choosing among the nodes with the best score."""

from collections.abc import Iterable, Sequence
from random import Random

import numpy as np

from kss.cluster.state import Cluster
from kss.cluster.table import Ints
from kss.framework.plugin import Plugin, TieBreak


def wished_rule(plugins: Iterable[Plugin | type[Plugin]]) -> TieBreak:
    wishes = {plugin.tie_break for plugin in plugins}
    return "rank" if "rank" in wishes else "name" if "name" in wishes else "chance"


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
        if totals is not None:
            best = (totals == totals.item(totals.argmax())).nonzero()[0]
            if len(best) == 1 or self.rule == "chance":
                return rows.item(self.random.choice(best.data) if len(best) > 1 else best.item())
            rows = rows.take(best)
        if self.rule == "chance":
            return self.random.choice(rows.data)
        return rows.item(self._rank_by_row().take(rows).argmin())

    def best_first(self, rows: Ints, scores: Ints) -> Ints:
        """The positions in `rows`, in the order of choice. Not for ties that are broken by chance."""
        return np.lexsort((self._rank_by_row()[rows], -scores))

    def _rank_by_row(self) -> Ints:
        table, ranks = self._cluster.table, self._ranks
        if self._ranked_at != table.node_version:
            nodes = sorted(self._cluster, key=lambda node: (ranks.get(node.name, len(ranks)), node.name))
            self._column = np.zeros(table.size, np.int64)
            self._column[[node.row for node in nodes]] = np.arange(len(nodes))
            self._ranked_at = table.node_version
        return self._column
