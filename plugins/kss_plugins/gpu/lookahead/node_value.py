"""What a node's free resources are worth to a workload."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from pydantic import Field

from kss.framework import WHOLE_GPU, GpuHardware, NodeInfo, PluginArgs, Pod
from kss_plugins.gpu.lookahead.gap_prices import price_gaps

_PRECISION = 1000
"""Values are whole thousandths of a milli: sums then do not depend on the order of the devices."""
_HALF_TIGHT_COVER = 1.5
_REMEMBERED_STATES = 2**15


class LookaheadArgs(PluginArgs):
    gap_weight: float = Field(default=7.5, ge=0, le=1000)
    temperature: float = Field(default=5, ge=0.1, le=1000)
    pricing_rounds: int = Field(default=100, ge=0, le=10_000)
    tightness_weight: float = Field(default=0.5, ge=0, le=1000)
    shortfall_weight: float = Field(default=10, ge=0, le=1000)
    shortfall_cover: float = Field(default=0.7, gt=0, le=1000)
    memory_headroom: float = Field(default=1.5, ge=0, le=1000)
    multi_gpu_weight: float = Field(default=0.15, ge=0, le=1000)


class _Devices(NamedTuple):
    worth: int
    fill: int
    opening: int
    """The change in multi-GPU room from starting on an idle device."""
    gaps: list[int]
    """The different amounts free, smallest first."""


class NodeValue:
    """Value is the worth of each device's gap, less the strain on CPU and memory and the loss of multi-GPU room."""

    def __init__(self, workload: Iterable[Pod], hardware: GpuHardware, args: LookaheadArgs) -> None:
        sizes, demand_by_devices = Counter[int](), Counter[int]()
        cpu = memory = 0
        for pod in workload:
            request = pod.gpu.on(hardware)
            if request.devices and 0 < request.milli <= WHOLE_GPU:
                sizes[request.milli] += request.devices
                demand_by_devices[request.devices] += request.total_milli
                cpu += pod.cpu
                memory += pod.memory
        demand = max(demand_by_devices.total(), 1)
        gaps = price_gaps(sizes, args.temperature, args.pricing_rounds)
        self._worth = [round(worth * args.gap_weight * _PRECISION) for worth in gaps.worth.tolist()]
        self._fill = [round(fill * _PRECISION) for fill in gaps.fill.tolist()]
        self._cpu_per_fill = cpu / demand / _PRECISION
        self._memory_per_fill = memory * args.memory_headroom / demand / _PRECISION
        self._tightness = args.tightness_weight * _HALF_TIGHT_COVER
        self._shortfall, self._shortfall_cover = args.shortfall_weight, args.shortfall_cover
        self._multi_gpu_weight = args.multi_gpu_weight
        self._demand_shares = {devices: milli / demand for devices, milli in sorted(demand_by_devices.items())}
        self._devices = lru_cache(_REMEMBERED_STATES)(self._measure_devices)

    def of(self, free_cpu: int, free_memory: int, gpu_free: tuple[int, ...]) -> int:
        devices = self._devices(gpu_free)
        return devices.worth - self._strain(free_cpu, free_memory, devices.fill)

    def best_gap(self, pod: Pod, milli: int, node: NodeInfo) -> tuple[int, int]:
        """For a pod that wants `milli` of one device: the best change in value, and the gap that gives it."""
        _, fill, opening, gaps = self._devices(node.gpu_free)
        worths, fills = self._worth, self._fill
        cpu, memory = node.free_cpu - pod.cpu, node.free_memory - pod.memory
        best, best_gap = 0, 0
        for gap in gaps:
            if gap >= milli:
                left = gap - milli
                change = worths[left] - worths[gap] - self._strain(cpu, memory, fill + fills[left] - fills[gap])
                if gap == WHOLE_GPU:
                    change += opening
                if change > best or not best_gap:
                    best, best_gap = change, gap
        return best + self._strain(node.free_cpu, node.free_memory, fill), best_gap

    def _measure_devices(self, gpu_free: tuple[int, ...]) -> _Devices:
        idle = gpu_free.count(WHOLE_GPU)
        too_few = self._too_few(idle)
        return _Devices(
            worth=sum(map(self._worth.__getitem__, gpu_free)) - too_few,
            fill=sum(map(self._fill.__getitem__, gpu_free)),
            opening=too_few - self._too_few(idle - 1),
            gaps=sorted(set(gpu_free) - {0}),
        )

    def _too_few(self, idle: int) -> int:
        """The cost of idle devices that are no use to the pods which need more of them."""
        excluded = math.fsum(share for devices, share in self._demand_shares.items() if devices > idle)
        return round(self._multi_gpu_weight * idle * excluded * WHOLE_GPU * _PRECISION)

    def _strain(self, free_cpu: int, free_memory: int, fill: int) -> int:
        """The cost of having little CPU or memory for the pods that should fill the devices.

        Cover is what is free over what those pods will need, for the scarcer of the two.
        """
        cpu_need, memory_need = fill * self._cpu_per_fill, fill * self._memory_per_fill
        if cpu_need and (not memory_need or free_cpu * memory_need < free_memory * cpu_need):
            cover = free_cpu / cpu_need
        elif memory_need:
            cover = free_memory / memory_need
        else:
            return 0
        if cover >= self._shortfall_cover:
            return int(fill * self._tightness / (cover + _HALF_TIGHT_COVER))
        cover = max(cover, 0)
        shortfall = self._shortfall * (1 - cover / self._shortfall_cover)
        return int(fill * (self._tightness / (cover + _HALF_TIGHT_COVER) + shortfall))
