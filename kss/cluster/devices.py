"""Which of a node's devices a pod can have."""

from collections.abc import Sequence
from functools import lru_cache

from kss.cluster.node_info import NodeInfo
from kss.objects.gpu import WHOLE_GPU
from kss.objects.pod import Pod


def fitting_devices(pod: Pod, node: NodeInfo) -> list[int]:
    """The devices that each have room for the pod's milli, by index."""
    milli = pod.gpu.on(node.gpu).milli
    return [index for index, free in enumerate(node.gpu_free) if free >= milli]


@lru_cache(maxsize=2**12)
def idle_devices(gpu_free: tuple[int, ...], each: int) -> Sequence[tuple[int, ...]]:
    """The wholly free devices in lots of `each`, lowest index first. The last lot may be short."""
    idle = tuple([index for index, free in enumerate(gpu_free) if free == WHOLE_GPU])
    return tuple([idle[start : start + each] for start in range(0, len(idle), each)])


def tightest_devices(pod: Pod, node: NodeInfo) -> tuple[int, ...]:
    """The fullest devices that fit, lowest index first on ties. Too few, if the pod does not fit."""
    wanted, milli, gpu_free = pod.gpu.devices, pod.gpu.on(node.gpu).milli, node.gpu_free
    # Nearly every pod wants one device, which needs no sorting.
    if wanted == 1 and milli == WHOLE_GPU:
        return (gpu_free.index(WHOLE_GPU),) if node.idle_gpus else ()
    if wanted == 1:
        rooms = [free for free in gpu_free if free >= milli]
        return (gpu_free.index(min(rooms)),) if rooms else ()
    return tuple(sorted(sorted(fitting_devices(pod, node), key=gpu_free.__getitem__)[:wanted]))


def devices_suit(pod: Pod, node: NodeInfo, devices: Sequence[int]) -> bool:
    """Whether these are the right number of different devices, each with room."""
    request, free = pod.gpu.on(node.gpu), node.gpu_free
    for index in devices:
        if not (0 <= index < len(free) and free[index] >= request.milli):
            return False
    return len(devices) == len(set(devices)) == request.devices


def imposed_devices(pod: Pod, node: NodeInfo) -> tuple[int, ...]:
    """Devices for a pod that is on the node whether it fits or not."""
    named = pod.held_gpus if pod.node_name == node.name else pod.gpu.indices
    if named and max(named) < node.gpu.devices:
        return named
    devices = tightest_devices(pod, node)
    if len(devices) < pod.gpu.devices:
        emptiest = sorted(range(node.gpu.devices), key=lambda index: -node.gpu_free[index])
        return tuple(sorted(emptiest[: pod.gpu.devices]))
    return devices
