"""Trying the removal of one node after another, each on the cluster that the ones before it would leave."""

from collections.abc import Sequence
from dataclasses import replace

from kss.controllers.nodes.trial import Trial
from kss.objects.constraints import Taint
from kss.objects.node import Node
from kss.objects.pod import Pod

_TO_BE_DELETED = Taint(key="ToBeDeletedByClusterAutoscaler", effect="NoSchedule")


class Removals:
    """Changing a node costs far more than moving a pod, so nodes are only taken out once a pod could tell."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._cluster = trial, trial.cluster
        self._shunned: dict[int, str] = {}
        """By row, the nodes that count as removed and are still in the cluster."""

    def remove(self, node: Node, pods: Sequence[Pod]) -> bool:
        """Move these pods to other nodes and remove theirs. If one finds no place, nothing changes."""
        transaction, row = self._trial.transaction, self._cluster.node(node.name).row
        before = transaction.checkpoint()
        if moved := self._move_by_counting(pods, row):
            self._shunned[row] = node.name
            return True
        transaction.rollback(before)
        return moved is None and self._drain(node, pods)

    def _move_by_counting(self, pods: Sequence[Pod], source: int) -> bool | None:
        """None if more than a node's free room decides whether one of them fits."""
        cluster = self._cluster
        for pod in pods:
            fit = self._trial.fleet.api.fit(pod)
            if fit.demands is None:
                return None
            row = next((row for row in fit.rows.tolist() if row != source and row not in self._shunned), None)
            if row is None:
                return False
            cluster.remove(pod)
            cluster.place(pod, cluster.infos[row].name)
        return True

    def _drain(self, node: Node, pods: Sequence[Pod]) -> bool:
        trial, cluster = self._trial, self._cluster
        while self._shunned:
            cluster.remove_node(self._shunned.popitem()[1])
        before = trial.transaction.checkpoint()
        # While it drains, the node is still a domain of topology spread, and an empty one.
        cluster.remove_node(node.name)
        cluster.add_node(replace(node, taints=(*node.taints, _TO_BE_DELETED)))
        if all(trial.place_anywhere(pod, but=node.name) for pod in pods):
            cluster.remove_node(node.name)
            return True
        trial.transaction.rollback(before)
        return False
