"""The plugins of kube-scheduler."""

from kss_plugins.kube.default_binder import DefaultBinder
from kss_plugins.kube.node_affinity import NodeAffinity
from kss_plugins.kube.node_resources_fit import NodeResourcesFit
from kss_plugins.kube.priority_sort import PrioritySort

__all__ = ["DefaultBinder", "NodeAffinity", "NodeResourcesFit", "PrioritySort"]
