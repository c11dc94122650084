"""GPU amounts as the figures count them, in cards.

Schedulers and quotas count the devices that a node offers, and so do the cluster's books. Under time-slicing, MPS and
the MIG strategy `single`, such a device is only a piece of a card. On other nodes the two counts are the same.
"""

from collections.abc import Callable, Hashable, Iterable

from kss.cluster.node_info import NodeInfo
from kss.objects.gpu import WHOLE_GPU, GpuHardware
from kss.objects.node import Node
from kss.objects.pod import Pod


def free_by_card(node: NodeInfo) -> tuple[int, ...]:
    if not node.gpu.pieces:
        return node.gpu_free
    used = [0.0] * node.gpu.card_count
    for (card, part), free in zip(node.gpu.pieces, node.gpu_free, strict=True):
        used[card] += (WHOLE_GPU - free) * part
    return tuple(max(WHOLE_GPU - round(milli), 0) for milli in used)


def free_milli(node: NodeInfo) -> int:
    return sum(free_by_card(node)) if node.gpu.pieces else node.free_gpu_milli


def capacity_milli(nodes: Iterable[NodeInfo]) -> int:
    return sum(node.gpu.card_count for node in nodes) * WHOLE_GPU


def allocated_milli(nodes: Iterable[NodeInfo]) -> int:
    return sum(node.gpu.card_count * WHOLE_GPU - free_milli(node) for node in nodes)


def milli_on(pod: Pod, hardware: GpuHardware) -> float:
    """What a pod would hold of a node's cards."""
    if not pod.gpu.resource:
        return pod.gpu.on(hardware).total_milli * hardware.part_of(0)
    each: dict[str, float] = {}
    for device, card in enumerate(hardware.cards):
        for resource, _, milli in card.slices or [(card.resource, 1, WHOLE_GPU)]:
            each[resource] = milli * hardware.part_of(device)
    return sum(milli * pod.requests.get(resource, 0) for resource, milli in each.items()) or pod.gpu_milli


def demand_on(nodes: Iterable[Node]) -> Callable[[Pod], float]:
    """What a pod without a node counts for: the most that it would hold on any of those that it selects."""
    kinds: dict[GpuHardware, list[Node]] = {}
    for node in nodes:
        kinds.setdefault(node.gpu, []).append(node)
    if not any(gpus.pieces for gpus in kinds):
        return lambda pod: pod.gpu_milli
    known: dict[Hashable, float] = {}

    def demand(pod: Pod) -> float:
        if (key := (pod.spec, pod.gpu)) not in known:
            amounts = (milli_on(pod, gpus) for gpus, alike in kinds.items() if any(_suits(it, pod) for it in alike))
            known[key] = max(amounts, default=pod.gpu_milli)
        return known[key]

    return demand


def _suits(node: Node, pod: Pod) -> bool:
    offered = node.allocatable.get(pod.gpu.resource) if pod.gpu.resource else node.gpu.plain_devices
    return bool(offered) and pod.gpu.accepts_model(node.gpu.model) and pod.spec.selects_node(node.name, node.labels)
