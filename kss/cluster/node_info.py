"""Snapshots of a node with what runs on it."""

from collections.abc import Iterable, Mapping
from dataclasses import FrozenInstanceError, dataclass
from typing import NamedTuple

from kss.objects.gpu import WHOLE_GPU, GpuHardware
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.quantity import CPU, MEMORY, PODS


class Placement(NamedTuple):
    """A pod on a node."""

    pod: Pod
    node: str
    gpus: tuple[int, ...]
    """The indices of its devices."""
    milli_each: int
    """What it holds of each of them."""
    time: float
    """When it was placed, in virtual seconds."""

    @property
    def gpu_milli(self) -> int:
        return len(self.gpus) * self.milli_each


@dataclass(slots=True, eq=False, repr=False)
class _NodeFields:
    """A NodeInfo while it is being filled in. A frozen dataclass takes several times as long to build."""

    node: Node
    row: int
    """Its index in the node table's columns."""
    name: str
    labels: Mapping[str, str]
    gpu: GpuHardware
    placements: tuple[Placement, ...]
    requested: Mapping[str, int]
    """The pods' requests, summed; `pods` counts them."""
    free_cpu: int
    """Millicores."""
    free_memory: int
    """Bytes."""
    gpu_free: tuple[int, ...]
    """The free milli of each device."""
    free_gpu_milli: int
    """Over all devices."""


class NodeInfo(_NodeFields):
    """One node at one moment, in plain numbers. A change to the node makes a new one."""

    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"a NodeInfo is a snapshot, so its {name} cannot be changed")

    @property
    def pods(self) -> list[Pod]:
        return [placement.pod for placement in self.placements]

    @property
    def idle_gpus(self) -> int:
        """How many devices are wholly free."""
        return self.gpu_free.count(WHOLE_GPU)

    def free(self, resource: str) -> int:
        return self.node.allocatable.get(resource, 0) - self.requested.get(resource, 0)

    def __repr__(self) -> str:
        return f"<NodeInfo {self.name}: {self.free_cpu}m CPU and GPU milli {self.gpu_free} free>"


def empty_node(node: Node, row: int) -> NodeInfo:
    return _snapshot(node, row, (), {}, (WHOLE_GPU,) * node.gpu.devices)


def with_node(info: NodeInfo, node: Node) -> NodeInfo:
    return _snapshot(node, info.row, info.placements, info.requested, _gpu_free(node, info.placements))


def with_placement(info: NodeInfo, placement: Placement) -> NodeInfo:
    gpu_free = _less(info.gpu_free, (placement,)) if placement.gpus else info.gpu_free
    requested = _charged(info.requested, placement.pod, 1)
    return _snapshot(info.node, info.row, (*info.placements, placement), requested, gpu_free)


def without_placement(info: NodeInfo, placement: Placement) -> NodeInfo:
    index = info.placements.index(placement)
    rest = info.placements[:index] + info.placements[index + 1 :]
    # Counted afresh, because the input may have over-committed a device.
    gpu_free = _gpu_free(info.node, rest) if placement.gpus else info.gpu_free
    return _snapshot(info.node, info.row, rest, _charged(info.requested, placement.pod, -1), gpu_free)


def _charged(requested: Mapping[str, int], pod: Pod, sign: int) -> dict[str, int]:
    total = {**requested}
    total[PODS] = total.get(PODS, 0) + sign
    for resource, amount in pod.requests.items():
        total[resource] = total.get(resource, 0) + sign * amount
    return total


def _gpu_free(node: Node, placements: Iterable[Placement]) -> tuple[int, ...]:
    return _less((WHOLE_GPU,) * node.gpu.devices, placements)


def _less(gpu_free: tuple[int, ...], placements: Iterable[Placement]) -> tuple[int, ...]:
    free = list(gpu_free)
    devices = len(free)
    for _, _, gpus, milli, _ in placements:
        for index in gpus:
            if index < devices:
                left = free[index] - milli
                free[index] = left if left > 0 else 0
    return tuple(free)


def _snapshot(
    node: Node, row: int, placements: tuple[Placement, ...], requested: Mapping[str, int], gpu_free: tuple[int, ...]
) -> NodeInfo:
    free_cpu = node.allocatable.get(CPU, 0) - requested.get(CPU, 0)
    free_memory = node.allocatable.get(MEMORY, 0) - requested.get(MEMORY, 0)
    info = _NodeFields(
        node,
        row,
        node.name,
        node.labels,
        node.gpu,
        placements,
        requested,
        free_cpu,
        free_memory,
        gpu_free,
        sum(gpu_free),
    )
    info.__class__ = NodeInfo
    return info  # type: ignore[return-value]
