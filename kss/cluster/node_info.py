"""Snapshots of a node with what runs on it."""

from collections.abc import Mapping, Sequence
from dataclasses import FrozenInstanceError, dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from kss.objects.cards import Share
from kss.objects.gpu import WHOLE_GPU, GpuHardware
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.quantity import CPU, MEMORY, PODS

if TYPE_CHECKING:
    from kss.dra.ledger import ClaimUse

_Devices: TypeAlias = tuple[tuple[int, ...], int, int, tuple[int, ...]]
"""The last four fields of a NodeInfo."""

_MOST_NOTED_MOVES = 16


class Placement(NamedTuple):
    """A pod on a node."""

    pod: Pod
    node: str
    gpus: tuple[int, ...]
    """The indices of its devices. One repeats if several containers or MIG slices are on it."""
    milli_each: int
    """What it holds of each of them, on average."""
    time: float
    """When it was placed, in virtual seconds."""
    shares: tuple[Share, ...] = ()
    """Exactly what it holds of each, on a node whose hardware lists `cards`."""
    claims: tuple["ClaimUse", ...] = ()
    """The devices of its ResourceClaims."""

    @property
    def gpu_milli(self) -> int:
        return len(self.gpus) * self.milli_each

    def is_same_room(self, other: "Placement") -> bool:
        """Whether it is the same node and the same devices."""
        ours, theirs = (
            (it.node, it.gpus, [use.allocation if use.key else use.allocation.grants for use in it.claims])
            for it in (self, other)
        )
        return ours == theirs


Identical: TypeAlias = tuple[Placement, ...]
"""On one node, one or more pods that share their `spec` and `gpu`. The books are written once for them all."""


@dataclass(slots=True, eq=False, repr=False)
class _Occupants:
    """The pods on a node. Most snapshots are never asked for them, so a move is only noted until one is."""

    before: "_Occupants | None" = None
    """Set for as long as `placements` has not been worked out."""
    moved: Identical = ()
    count: int = 0
    """How many came. It is negative if they left."""
    noted_moves: int = 0
    placements: tuple[Placement, ...] = ()
    requested: dict[str, int] | None = None

    def settle(self) -> None:
        """Work out `placements`. If someone has read `requested` meanwhile, carry that along too."""
        moves, base, was_read = [], self, False
        while base.before is not None:
            moves.append(base)
            base, was_read = base.before, was_read or base.requested is not None
        if was_read or (base.requested is not None and len(moves) < _MOST_NOTED_MOVES):
            self.sum_requests()
        by_identity = dict(zip(map(id, base.placements), base.placements, strict=True))
        for move in reversed(moves):
            for placement in move.moved:
                if move.count > 0:
                    by_identity[id(placement)] = placement
                else:
                    del by_identity[id(placement)]
        self.before, self.moved, self.noted_moves, self.placements = None, (), 0, tuple(by_identity.values())

    def sum_requests(self) -> dict[str, int]:
        if self.requested is None:
            requested = dict(self.before.sum_requests()) if self.before else {}
            if self.before:
                _add_requests(requested, self.moved[0].pod, self.count)
            for placement in self.placements:
                _add_requests(requested, placement.pod, 1)
            self.requested = requested
        return self.requested


def _add_requests(requested: dict[str, int], pod: Pod, count: int) -> None:
    for resource, amount in ((PODS, 1), *pod.requests.items()):
        if total := requested.get(resource, 0) + count * amount:
            requested[resource] = total
        else:
            requested.pop(resource, None)


@dataclass(slots=True, eq=False, repr=False)
class _NodeFields:
    """A NodeInfo while it is being filled in. A frozen dataclass takes several times as long to build."""

    node: Node
    row: int
    """Its index in the node table's columns."""
    name: str
    labels: Mapping[str, str]
    gpu: GpuHardware
    _occupants: _Occupants
    free_cpu: int
    """Millicores."""
    free_memory: int
    """Bytes."""
    gpu_free: tuple[int, ...]
    """The free milli of each device."""
    free_gpu_milli: int
    """Over all devices."""
    idle_gpus: int
    """How many devices are wholly free."""
    _balances: tuple[int, ...]
    """As `gpu_free`, but below zero where the input has over-committed a device."""


class NodeInfo(_NodeFields):
    """One node at one moment, in plain numbers. A change to the node makes a new one."""

    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"a NodeInfo is a snapshot, so its {name} cannot be changed")

    @property
    def placements(self) -> tuple[Placement, ...]:
        occupants = self._occupants
        if occupants.before is not None:
            occupants.settle()
        return occupants.placements

    @property
    def requested(self) -> Mapping[str, int]:
        """The pods' requests, summed; `pods` counts them."""
        return self._occupants.requested or self._occupants.sum_requests()

    @property
    def pods(self) -> list[Pod]:
        return [placement.pod for placement in self.placements]

    def free(self, resource: str) -> int:
        if resource in (CPU, MEMORY):
            return self.free_cpu if resource == CPU else self.free_memory
        return self.node.allocatable.get(resource, 0) - self.requested.get(resource, 0)

    def __repr__(self) -> str:
        return f"<NodeInfo {self.name}: {self.free_cpu}m CPU and GPU milli {self.gpu_free} free>"


def empty_node(node: Node, row: int) -> NodeInfo:
    cpu, memory, devices = node.allocatable.get(CPU, 0), node.allocatable.get(MEMORY, 0), node.gpu.devices
    idle = _devices_less((WHOLE_GPU,) * devices, (), 0)
    info = _NodeFields(node, row, node.name, node.labels, node.gpu, _Occupants(), cpu, memory, *idle)
    info.__class__ = NodeInfo
    return info  # type: ignore[return-value]


def with_node(info: NodeInfo, node: Node) -> NodeInfo:
    edited = empty_node(node, info.row)
    for placement in info.placements:
        edited = with_pods(edited, (placement,))
    return edited


def with_pods(info: NodeInfo, identical: Identical) -> NodeInfo:
    return after_move(info, identical, len(identical))


def without_pods(info: NodeInfo, identical: Identical) -> NodeInfo:
    return after_move(info, identical, -len(identical))


def after_move(info: NodeInfo, identical: Identical, count: int) -> NodeInfo:
    """The node once these pods have come, or have left if `count` is negative."""
    first, hardware, before = identical[0], info.gpu, info._occupants
    pod, gpus = first.pod, first.gpus if len(identical) == 1 else sum([each.gpus for each in identical], ())
    if before.noted_moves >= _MOST_NOTED_MOVES:
        before.settle()  # Not the new one, which a rollback would throw away.
    occupants = _Occupants(before, identical, count, before.noted_moves + 1)
    if hardware.cards:
        occupants.settle()
        free, milli, idle, balances = _cards_under(occupants.placements, hardware.devices)
    elif gpus:
        taken = first.milli_each if count > 0 else -first.milli_each
        less = _devices_less if info.free_gpu_milli % WHOLE_GPU else _whole_devices_less
        free, milli, idle, balances = less(info._balances, gpus, taken)
    else:
        free, milli, idle, balances = info.gpu_free, info.free_gpu_milli, info.idle_gpus, info._balances
    cpu, memory = info.free_cpu - count * pod.cpu, info.free_memory - count * pod.memory
    after = _NodeFields(
        info.node, info.row, info.name, info.labels, hardware, occupants, cpu, memory, free, milli, idle, balances
    )
    after.__class__ = NodeInfo
    return after  # type: ignore[return-value]


def _cards_under(placements: tuple[Placement, ...], cards: int) -> _Devices:
    """A claimed device counts once, however many pods share it."""
    balances, counted = [WHOLE_GPU] * cards, set()
    for placement in placements:
        for share in placement.shares or [Share(index, placement.milli_each) for index in placement.gpus]:
            if share.card < cards and (share.grant is None or share.grant not in counted):
                counted.add(share.grant)
                balances[share.card] -= share.milli
    return _devices_less(balances, (), 0)


def _devices_less(balances: Sequence[int], gpus: tuple[int, ...], milli: int) -> _Devices:
    after = [*balances]
    for index in gpus:
        if index < len(after):
            after[index] -= milli
    free = balances = tuple(after)
    if after and min(after) < 0:
        free = tuple([max(left, 0) for left in after])
    return free, sum(free), free.count(WHOLE_GPU), balances


_whole_devices_less = lru_cache(maxsize=2**12)(_devices_less)  # Without shares, nodes pass through a few states.
