"""How KAI counts the GPUs of a node on which some may be shared.

It does not derive the counts from the pods. It adjusts them as pods come and go, and guesses from them when a shared
GPU has come into use or fallen idle. Promises mislead those guesses, and undoing a trial does not put them right, so
KAI can lose sight of free GPUs until the cycle ends. Who is evicted depends on that.
"""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from kss.framework import WHOLE_GPU, NodeInfo, Placement, Pod
from kss.framework.internal import fitting_devices
from kss_plugins.gang.kai.mig_nodes import need_of


class State(Enum):
    BOUND = "bound"
    LEAVING = "releasing"
    PROMISED = "pipelined"


@dataclass(slots=True, eq=False)
class SharedGpu:
    """A GPU group, in milli. One that all its pods have left is not joined again: its device starts a new one."""

    used: int = 0
    """By pods in any state."""
    allocated: int = 0
    """By the bound and the leaving."""
    releasing: int = 0
    """What the leaving hold, less what is promised."""
    age: int = 0
    """How many of its node's came before it."""
    is_released: bool = False
    was_allocated: bool = False


class Stay(NamedTuple):
    """KAI's record of a pod on one node. A victim that is moved has two, as it is still leaving the first."""

    placement: Placement
    state: State
    shared: tuple[SharedGpu, ...] = ()


def shared_gpus_with_room(pod: Pod, node: NodeInfo) -> int:
    return sum(node.gpu_free[index] < WHOLE_GPU for index in fitting_devices(pod, node))


class GpuCount:
    """A node's whole GPUs that are idle, and those that are being released, less what is promised."""

    def __init__(self, node: NodeInfo) -> None:
        self.idle = self._unused = node.idle_gpus
        self.releasing = 0
        self.on_device: dict[int, SharedGpu] = {}
        self._shared: dict[SharedGpu, None] = {}
        for placement in (each for each in node.placements if need_of(each.pod) == "share"):
            for index in placement.gpus:
                gpu = self.on_device.setdefault(index, SharedGpu(was_allocated=True))
                gpu.allocated = gpu.used = gpu.used + placement.milli_each
                self._note(gpu)

    @property
    def idle_milli(self) -> int:
        return self.idle * WHOLE_GPU + sum(WHOLE_GPU - gpu.allocated for gpu in self._shared if gpu.allocated > 0)

    @property
    def releasing_milli(self) -> int:
        parts = (gpu.releasing for gpu in self._shared if gpu.releasing > 0 and gpu.releasing != gpu.used)
        return self.releasing * WHOLE_GPU + sum(parts)

    def count(self, stay: Stay, sign: int) -> None:
        """A pod comes, or goes if `sign` is -1."""
        placement, state = stay.placement, stay.state
        if need_of(placement.pod) == "whole":
            gpus = sign * placement.pod.gpu.devices
            self._unused -= gpus
            self.idle -= 0 if state is State.PROMISED else gpus
            self.releasing += {State.BOUND: 0, State.LEAVING: gpus, State.PROMISED: -gpus}[state]
        for index, gpu in zip(placement.gpus, stay.shared, strict=False):
            if sign > 0 and state is not State.LEAVING:
                self.on_device[index] = gpu
                self._note(gpu)
            (self._join if sign > 0 else self._leave)(gpu, placement.milli_each, state)

    def _note(self, gpu: SharedGpu) -> None:
        if gpu not in self._shared:
            gpu.age, self._shared[gpu] = len(self._shared), None

    def _join(self, gpu: SharedGpu, milli: int, state: State) -> None:
        is_first = not gpu.used
        self._unused -= is_first
        if state is State.PROMISED:
            self.releasing -= gpu.used == gpu.releasing
            gpu.used, gpu.releasing = gpu.used + milli, gpu.releasing - milli
            return
        gpu.used, gpu.allocated, gpu.was_allocated = gpu.used + milli, gpu.allocated + milli, True
        if state is State.BOUND:
            self.idle -= is_first and self.idle > self._unused
            self._mark(gpu, released=False)
            return
        gpu.releasing += milli
        if gpu.used == gpu.releasing:
            self.idle -= self.idle > self._unused
            self._mark(gpu, released=True)

    def _leave(self, gpu: SharedGpu, milli: int, state: State) -> None:
        was_releasing = gpu.used == gpu.releasing
        gpu.used -= milli
        self._unused += not gpu.used
        if state is State.PROMISED:
            gpu.releasing += milli
            self.releasing += was_releasing or gpu.used == gpu.releasing == 0
            return
        gpu.allocated -= milli
        gpu.releasing -= milli if state is State.LEAVING else 0
        self.idle += not gpu.used and self.idle <= self._unused
        if state is State.LEAVING and not gpu.used:
            self._mark(gpu, released=False)
        elif state is State.BOUND and gpu.used and gpu.used == gpu.releasing:
            self._mark(gpu, released=True)

    def _mark(self, gpu: SharedGpu, released: bool) -> None:
        self.releasing += released - gpu.is_released
        gpu.is_released = released
