"""Pods that name their node."""

from collections.abc import Hashable

from kss.framework import CycleState, Event, FilterPlugin, NodeInfo, Pod, PreFilterPlugin, Status
from kss_plugins.kube.statuses import SKIP, SUCCESS

_OTHER_NODE = Status.unresolvable("node(s) didn't match the requested node name")


class NodeName(PreFilterPlugin, FilterPlugin):
    """Keep a pod that names a node off all others."""

    ignores_pods = True
    retry_on = frozenset({Event.NODE_CHANGED})

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        return SUCCESS if pod.node_name else SKIP

    def filter_signature(self, pod: Pod) -> Hashable:
        return pod.node_name

    def filter(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        return SUCCESS if pod.node_name in ("", node.name) else _OTHER_NODE
