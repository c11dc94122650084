"""The simplest placement."""

import numpy as np

from kss.framework import MAX_SCORE, ClusterListener, CycleState, Ints, NodeBatch, NodeInfo, Pod, ScorePlugin


class FirstFit(ScorePlugin, ClusterListener):
    """Prefer the first feasible node: in the order of the input, and then in the order that nodes joined."""

    def setup(self) -> None:
        self._positions: dict[str, int] = {}
        self._by_row: Ints = np.zeros(0, np.int64)
        self._rows_are_in_order = True
        for node in self.handle.cluster:
            self.node_changed(None, node)
        self.handle.cluster.listen(self)

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if new is not None:
            if new.row >= len(self._by_row):
                self._by_row = np.resize(self._by_row, self.handle.cluster.table.size)
            self._by_row[new.row] = position = self._positions.setdefault(new.name, len(self._positions))
            self._rows_are_in_order &= position == new.row

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        return np.where(nodes.rows == self._pick(nodes), MAX_SCORE, 0)

    def _pick(self, nodes: NodeBatch) -> int:
        rows = nodes.rows
        return rows.item((rows if self._rows_are_in_order else self._by_row.take(rows)).argmin())
