"""The three resources that queues count, as sequences of GPU milli, millicores and bytes."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from kss.framework import WHOLE_GPU, Cluster, Ints, Placement, Pod

Amount: TypeAlias = Sequence[float]

GPU = 0
RESOURCES = range(3)
NOTHING: Amount = (0, 0, 0)
QUEUE_UNITS = (WHOLE_GPU, 1, 10**6)
"""What 1 means in a Queue's spec."""
LARGEST = 2**62
"""More than any cluster has. Larger amounts are cut to this before they meet the node table's 64-bit columns."""

_NAMES = ("GPUs", "millicores", "MB of memory")
_MIG_SLICE = re.compile(r"nvidia\.com/mig-(\d+)g\.")


def mig_milli(resources: Mapping[str, int]) -> int:
    """KAI counts a MIG slice of N compute units as N GPUs."""
    milli = 0
    for name, count in resources.items():
        if "/mig-" in name and (profile := _MIG_SLICE.match(name)):
            milli += int(profile[1]) * count * WHOLE_GPU
    return milli


def counted_gpu_milli(cluster: Cluster) -> Ints:
    """By row, what is free as KAI counts it: the slices of a MIG card, and not what the GPU figures give for it."""
    free = cluster.table.free_gpu_milli.copy()
    for node in (node for node in cluster if node.gpu.cards) if cluster.has_cards else ():
        free[node.row] += mig_milli({name: node.free(name) for name in node.node.allocatable})
        free[node.row] -= sum(milli for card, milli in zip(node.gpu.cards, node.gpu_free, strict=True) if card.slices)
    return free


def asked(pod: Pod, device_mib: int) -> Amount:
    """What a pending pod counts for, if a request by memory is taken as a share of a device of this size."""
    gpu = pod.gpu
    if gpu.memory_mib and device_mib:
        return max(gpu.devices * gpu.memory_mib * WHOLE_GPU // device_mib, pod.gpu_milli), pod.cpu, pod.memory
    return (gpu.resource and mig_milli(pod.requests)) or pod.gpu_milli, pod.cpu, pod.memory


def held(placement: Placement) -> Amount:
    """A share given as memory is charged in whole hundredths of a device."""
    pod = placement.pod
    milli = in_hundredths(placement.milli_each) if pod.gpu.memory_mib else placement.milli_each
    return (pod.gpu.resource and mig_milli(pod.requests)) or milli * len(placement.gpus), pod.cpu, pod.memory


def in_hundredths(milli: int) -> int:
    return -(-milli // 10) * 10


def total(amounts: Iterable[Amount]) -> Amount:
    return tuple(map(sum, zip(NOTHING, *amounts, strict=True)))


def plus(a: Amount, b: Amount) -> Amount:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def minus(a: Amount, b: Amount) -> Amount:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def within(amount: Amount, bound: Amount) -> bool:
    return amount[0] <= bound[0] and amount[1] <= bound[1] and amount[2] <= bound[2]


def passes(used: Amount, request: Amount, bound: Amount) -> bool:
    """Whether a request would go past a bound. One that is already broken binds only those who ask for more."""
    return (
        (request[0] > 0 and used[0] + request[0] > bound[0])
        or (request[1] > 0 and used[1] + request[1] > bound[1])
        or (request[2] > 0 and used[2] + request[2] > bound[2])
    )


def in_queue_units(amount: Amount, resource: int) -> float | None:
    """None for unlimited."""
    return None if math.isinf(amount[resource]) else round(amount[resource] / QUEUE_UNITS[resource], 3)


@dataclass(slots=True)
class Excess:
    """A request that would take a queue past a bound. Few of these are ever read, so only `str` finds the words."""

    queue: str
    used: Amount
    wanted: Amount
    bound: Amount
    bound_name: str

    def __str__(self) -> str:
        after = plus(self.used, self.wanted)
        broken = [resource for resource in RESOURCES if after[resource] > self.bound[resource]]
        resource = max(broken, key=lambda resource: self.wanted[resource] > 0)
        has, wants, may = (f"{in_queue_units(each, resource):.12g}" for each in (self.used, self.wanted, self.bound))
        excess = f"would pass its {self.bound_name} of {may} {_NAMES[resource]} ({has} in use, {wants} asked)"
        why_bound = "it is non-preemptible, and " if self.bound_name == "quota" else ""
        return f"{why_bound}queue {self.queue} {excess}"
