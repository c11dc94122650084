"""The plugins of kube-scheduler."""

from kss_plugins.kube.balanced_allocation import NodeResourcesBalancedAllocation
from kss_plugins.kube.default_binder import DefaultBinder
from kss_plugins.kube.default_preemption import DefaultPreemption
from kss_plugins.kube.dynamic_resources import DynamicResources
from kss_plugins.kube.image_locality import ImageLocality
from kss_plugins.kube.inter_pod_affinity import InterPodAffinity
from kss_plugins.kube.node_affinity import NodeAffinity
from kss_plugins.kube.node_name import NodeName
from kss_plugins.kube.node_ports import NodePorts
from kss_plugins.kube.node_resources_fit import NodeResourcesFit
from kss_plugins.kube.node_unschedulable import NodeUnschedulable
from kss_plugins.kube.pod_topology_spread import PodTopologySpread
from kss_plugins.kube.priority_sort import PrioritySort
from kss_plugins.kube.scheduling_gates import SchedulingGates
from kss_plugins.kube.taint_toleration import TaintToleration
from kss_plugins.kube.volumes.binding import VolumeBinding
from kss_plugins.kube.volumes.limits import NodeVolumeLimits
from kss_plugins.kube.volumes.restrictions import VolumeRestrictions
from kss_plugins.kube.volumes.zone import VolumeZone

__all__ = [
    "DefaultBinder",
    "DefaultPreemption",
    "DynamicResources",
    "ImageLocality",
    "InterPodAffinity",
    "NodeAffinity",
    "NodeName",
    "NodePorts",
    "NodeResourcesBalancedAllocation",
    "NodeResourcesFit",
    "NodeUnschedulable",
    "NodeVolumeLimits",
    "PodTopologySpread",
    "PrioritySort",
    "SchedulingGates",
    "TaintToleration",
    "VolumeBinding",
    "VolumeRestrictions",
    "VolumeZone",
]
