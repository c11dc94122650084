"""What a pod pays for its part of a node."""

from kss.cluster.physical import milli_on
from kss.objects.gpu import WHOLE_GPU
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.quantity import CPU


def hourly_price(pod: Pod, node: Node) -> float:
    """The pod's part of the node's GPUs, or of its CPUs if it has none, times its price. An unpriced node is free."""
    if not node.hourly_cost:
        return 0.0
    if node.gpu.devices:
        return node.hourly_cost * milli_on(pod, node.gpu) / (node.gpu.card_count * WHOLE_GPU)
    cpu = node.allocatable.get(CPU, 0)
    return node.hourly_cost * pod.cpu / cpu if cpu else 0.0
