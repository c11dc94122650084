"""Taints and tolerations."""

from collections import Counter
from collections.abc import Hashable
from functools import cache

import numpy as np

from kss.framework import (
    MAX_SCORE,
    CycleState,
    Event,
    FilterPlugin,
    Ints,
    Node,
    NodeBatch,
    NodeInfo,
    Pod,
    PodSpec,
    PreFilterPlugin,
    PreScorePlugin,
    ScorePlugin,
    Status,
    Taint,
    scale_to_highest,
)
from kss_plugins.kube.node_memo import NodeMemo
from kss_plugins.kube.node_unschedulable import CORDON
from kss_plugins.kube.statuses import SKIP, SUCCESS

_SOFT = "PreferNoSchedule"
_TAINTS_NAMED = 5
_UNTOLERATED = Status.unresolvable("node(s) had untolerated taint(s)")


class TaintToleration(PreFilterPlugin, FilterPlugin, PreScorePlugin, ScorePlugin):
    """Keep a pod off nodes with taints that it does not tolerate, and avoid those with PreferNoSchedule ones."""

    ignores_pods = True
    retry_on = frozenset({Event.NODE_CHANGED})

    def setup(self) -> None:
        self._hard_taints = NodeMemo(self.handle.cluster, self._count_hard_taints)
        self._soft_taints = NodeMemo(self.handle.cluster, self._locate_soft_taints)
        self._tolerations = cache(tolerations_of)

    def allows_bulk(self, pod: Pod) -> bool:
        return True

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        return SUCCESS if self._hard_taints[None] else SKIP

    def filter_signature(self, pod: Pod) -> Hashable:
        return self._tolerations(pod.spec)

    def filter(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        return SUCCESS if tolerates_node(pod.spec, node.node) else _UNTOLERATED

    def may_fit(self, pod: Pod, node: NodeInfo) -> bool:
        return tolerates_node(pod.spec, node.node)

    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Status:
        return SUCCESS

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        soft_taints, top_marks = self._soft_taints[None]
        untolerated = [rows for taint, rows in soft_taints if not pod.spec.tolerates(taint)]
        if not untolerated:
            return top_marks[: len(nodes)]
        counts = np.bincount(np.concatenate(untolerated), minlength=len(top_marks))
        return scale_to_highest(counts[nodes.rows], reverse=True)

    def explain(self, pod: Pod) -> str | None:
        """Name the taints, which upstream's message does not."""
        named = [
            f"{taint.key}{'=' if taint.value else ''}{taint.value}:{taint.effect} ({nodes} of the nodes)"
            for taint, nodes in self._hard_taints[None]
            if taint.key != CORDON.key and not pod.spec.tolerates(taint)
        ]
        more = f" and {len(named) - _TAINTS_NAMED} more" if len(named) > _TAINTS_NAMED else ""
        return f"It does not tolerate {', '.join(named[:_TAINTS_NAMED])}{more}." if named else None

    def _count_hard_taints(self, _: None) -> list[tuple[Taint, int]]:
        """Each taint that keeps pods off, with how many nodes have it, the most common first."""
        taints = (taint for info in self.handle.cluster for taint in info.node.taints if taint.effect != _SOFT)
        counts = Counter((taint.key, taint.value, taint.effect) for taint in taints)
        return [
            (Taint(key=key, value=value, effect=effect), nodes) for (key, value, effect), nodes in counts.most_common()
        ]

    def _locate_soft_taints(self, _: None) -> tuple[list[tuple[Taint, Ints]], Ints]:
        """Each PreferNoSchedule taint with the rows that have it; and the scores of a pod that minds none."""
        found: dict[tuple[str, str], tuple[Taint, list[int]]] = {}
        for info in self.handle.cluster:
            for taint in info.node.taints:
                if taint.effect == _SOFT:
                    found.setdefault((taint.key, taint.value), (taint, []))[1].append(info.row)
        top_marks = np.full(self.handle.cluster.table.size, MAX_SCORE, np.int64)
        top_marks.flags.writeable = False
        return [(taint, np.array(rows)) for taint, rows in found.values()], top_marks


def tolerates_node(spec: PodSpec, node: Node) -> bool:
    """Whether no taint keeps the pod off the node."""
    return not node.taints or all(taint.effect == _SOFT or spec.tolerates(taint) for taint in node.taints)


def tolerations_of(spec: PodSpec) -> frozenset[str]:
    """Equal for specs that tolerate the same."""
    return frozenset(toleration.fingerprint for toleration in spec.tolerations)
