"""Best fit, by GPUs."""

from kss.framework import CPU, CycleState, Ints, NodeBatch, Pod, ScorePlugin
from kss_plugins.batch.ranking import lowest_wins


class FullestNode(ScorePlugin):
    """Prefer the node with the least GPU free, and among those the least CPU."""

    tie_break = "name"

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        cpu = nodes.free(CPU)
        cpu = cpu - cpu[cpu.argmin()]
        return lowest_wins(nodes.free_gpu_milli * (cpu[cpu.argmax()] + 1) + cpu)
