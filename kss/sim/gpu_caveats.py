"""Ways of sharing GPUs that a run does not follow, or counts in a way that could mislead."""

from kss.cluster.node_info import NodeInfo
from kss.cluster.state import Cluster
from kss.framework.events import Observer
from kss.objects import hami
from kss.objects.gpu import NVIDIA_COUNT, NVIDIA_REPLICAS
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.objects.replicas import tells_cards

_UNKNOWN_CARDS = (
    "A node shares its GPUs, but no label says how many cards it has, so the figures count each replica as one. "
    f"Label it with {NVIDIA_COUNT} or {NVIDIA_REPLICAS}."
)
_MIG_MODE = "HAMi's cards in the mode `mig` are shared here by memory and cores, and not cut into MIG instances."
_NUMA_BIND = f"{hami.NUMA_BIND} is left out, so a container may get cards of several NUMA nodes."

_NODE_CHOICE = "HAMi chooses a GPU pod's node by its own scores. Here, the run's policy chooses among those that fit."
_CARD_CHOICE = "HAMi's choice of cards by links, NUMA node or weights is left out. Here, only their load counts."


class GpuCaveats(Observer):
    def __init__(self, cluster: Cluster, notes: Notes) -> None:
        self._notes = notes
        self._hami_nodes: set[str] = set()
        for info in cluster:
            self._note_node(info.node)

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if new:
            self._note_node(new.node)

    def pod_submitted(self, pod: Pod) -> None:
        if not self._hami_nodes or pod.node_name or not pod.gpu.devices or pod.gpu.resource:
            return
        if len(self._hami_nodes) > 1:
            self._notes.unemulated("node-scheduler-policy", _NODE_CHOICE)
        if hami.binds_numa(pod.annotations, pod.spec):
            self._notes.unemulated("numa-bind", _NUMA_BIND, pod)
        if hami.ranks_cards_otherwise(pod.annotations):
            self._notes.unemulated("gpu-scheduler-policy", _CARD_CHOICE, pod)

    def _note_node(self, node: Node) -> None:
        gpu = node.gpu
        if gpu.sliced and gpu.devices > 1 and not gpu.pieces and not tells_cards(node.labels):
            self._notes.add(_UNKNOWN_CARDS)
        if gpu.hami:
            self._hami_nodes.add(node.name)
            if any(card.mode == "mig" for card in gpu.cards):
                self._notes.unemulated("vgpu-mode", _MIG_MODE)
