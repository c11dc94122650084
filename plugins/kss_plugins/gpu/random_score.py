"""The paper's baseline."""

import numpy as np

from kss.framework import MAX_SCORE, CycleState, Ints, NodeBatch, Pod, ScorePlugin
from kss_plugins.gpu.paper import SimonArgs


class RandomScore(ScorePlugin):
    """Give the top score to one feasible node, drawn uniformly."""

    Args = SimonArgs
    tie_break = "rank"

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        scores = np.zeros(len(nodes), np.int64)
        scores[self.handle.random.randrange(len(nodes))] = MAX_SCORE
        return scores
