"""Cordoned nodes."""

from collections.abc import Hashable

from kss.framework import CycleState, Event, FilterPlugin, NodeInfo, Pod, PreFilterPlugin, Status, Taint
from kss_plugins.kube.node_memo import NodeMemo
from kss_plugins.kube.statuses import SKIP, SUCCESS

CORDON = Taint.model_construct(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
_CORDONED = Status.unresolvable("node(s) were unschedulable")


class NodeUnschedulable(PreFilterPlugin, FilterPlugin):
    """Keep a pod off cordoned nodes, unless it tolerates the cordon."""

    ignores_pods = True
    retry_on = frozenset({Event.NODE_CHANGED})

    def setup(self) -> None:
        cluster = self.handle.cluster
        self._any_cordoned = NodeMemo[None, bool](cluster, lambda _: any(info.node.unschedulable for info in cluster))

    def allows_bulk(self, pod: Pod) -> bool:
        return True

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        return SUCCESS if self._any_cordoned[None] else SKIP

    def filter_signature(self, pod: Pod) -> Hashable:
        return pod.spec.tolerates(CORDON)

    def filter(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        return SUCCESS if self.may_fit(pod, node) else _CORDONED

    def may_fit(self, pod: Pod, node: NodeInfo) -> bool:
        return not node.node.unschedulable or pod.spec.tolerates(CORDON)
