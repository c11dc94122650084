"""The simplest placement."""

import numpy as np

from kss.framework import MAX_SCORE, CycleState, Ints, NodeBatch, Pod, ScorePlugin


class FirstFit(ScorePlugin):
    """Prefer the first feasible node, in the order of the input."""

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        scores = np.zeros(len(nodes), np.int64)
        scores[nodes.rows.argmin()] = MAX_SCORE
        return scores
