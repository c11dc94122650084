"""Which device each running KAI share is on. KAI records only a group, which is equal for pods on one device."""

from collections.abc import Sequence
from dataclasses import replace

from kss.objects.node import Node
from kss.objects.pod import Pod

GPU_GROUP = "runai-gpu-group"


def with_shared_devices(pods: list[Pod], nodes: Sequence[Node]) -> list[Pod]:
    """Give each group a device, from the last one down, because whole devices are taken from the first one up."""
    sharers = [
        pod for pod in pods if GPU_GROUP in pod.labels and pod.node_name and pod.gpu.devices == 1 and not pod.held_gpus
    ]
    if not sharers:
        return pods
    sizes = {node.name: node.gpu.devices for node in nodes}
    groups: dict[str, dict[str, int]] = {}
    settled = {}
    for pod in sharers:
        on_node = groups.setdefault(pod.node_name, {})
        device = on_node.setdefault(pod.labels[GPU_GROUP], sizes.get(pod.node_name, 0) - 1 - len(on_node))
        if device >= 0:
            settled[pod] = replace(pod, held_gpus=(device,))
    return [settled.get(pod, pod) for pod in pods]
