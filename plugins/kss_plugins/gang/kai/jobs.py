"""A gang as it stands: which of its pods run, and which it would place next."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from kss.framework import Placement, Pod
from kss.objects.gangs.gang import Gang
from kss.objects.pod import runs_of_twins
from kss_plugins.gang.kai.amounts import LARGEST, NOTHING, Amount, Excess, asked, plus
from kss_plugins.gang.kai.queues import Queue
from kss_plugins.gang.kai.subgroups import Leaf, tree_of
from kss_plugins.gang.kai.terms import Terms

OrderKey: TypeAlias = tuple[Any, ...]


class Standing(IntEnum):
    BELOW_MINIMUM = 0
    AT_MINIMUM = 1
    ABOVE_MINIMUM = 2


@dataclass(frozen=True, slots=True)
class Obstacle:
    """What stops a job. `str` gives the words."""

    text: str
    cause: object = ""
    final: bool = False
    """No eviction would remove it."""
    lacks_room: bool = False

    def __str__(self) -> str:
        return f"{self.text}{self.cause}"


@dataclass(slots=True)
class DeviceSizes:
    """The memory of the cluster's GPUs in MiB, by which KAI sizes a request for memory until it has a node."""

    smallest: int = 0
    largest: int = 0


class Step(NamedTuple):
    """The pods of one attempt."""

    pods: Mapping[Leaf, Sequence[Pod]]
    request: Amount
    """What it may be charged, on the smallest devices."""
    least: Amount
    """What it is sure to be charged, on the largest."""
    bulkiest: Pod
    """A pod of the size that needs the most GPU in all."""
    bulk: tuple[int, int]
    """The GPU milli of that size, and how many pods have it."""
    gpu_milli: int
    """The least that it takes of the nodes' free GPU milli."""

    def everyone(self) -> list[Pod]:
        return list(chain.from_iterable(self.pods.values()))


def step_of(pods: Mapping[Leaf, Sequence[Pod]], sizes: DeviceSizes) -> Step:
    request = least = NOTHING
    counts: dict[int, int] = {}
    examples: dict[int, Pod] = {}
    for twins in (run for group in pods.values() for run in runs_of_twins(group)):
        pod, count = twins[0], len(twins)
        gpu, cpu, memory = asked(pod, sizes.smallest)
        request = plus(request, (count * gpu, count * cpu, count * memory))
        gpu = asked(pod, sizes.largest)[0] if pod.gpu.memory_mib else gpu
        least = plus(least, (count * gpu, count * cpu, count * memory))
        milli = min(pod.gpu_milli, LARGEST)
        counts[milli], examples[milli] = counts.get(milli, 0) + count, pod
    bulk = max(counts.items(), key=math.prod)
    return Step(pods, request, least, examples[bulk[0]], bulk, sum(map(math.prod, counts.items())))


class Job:
    def __init__(
        self, gang: Gang, terms: Terms, queue: Queue | None, sizes: DeviceSizes, now: float, number: int
    ) -> None:
        self.gang = gang
        self.terms = terms
        self.queue = queue
        """None if the gang names no leaf queue."""
        self.sizes = sizes
        self.tree = tree_of(gang.root)
        self.leaves = {leaf.subgroup.name: leaf for leaf in self.tree.leaves()}
        created = gang.creation_time
        self.age = (now, math.inf, "", number) if created is None else (now, created, gang.name, number)
        self.size = 0
        self.placed = 0
        self.overlooked = 0
        """How many of its placed pods KAI has lost count of in this cycle."""
        self.allocated = NOTHING
        self.started = -math.inf
        """When it last began to run, in virtual seconds."""
        self.waiting_since = now
        """When it was created, or last lost a pod to another job."""
        self.obstacle: Obstacle | None = None
        """Why its last attempt failed."""
        self.refusal: Excess | str = ""
        """Why it could not reclaim."""
        self.step_is_stale = True
        """Set by whoever changes its pods."""
        self._step: Step | None = None

    @property
    def step(self) -> Step | None:
        """All that is missing from the minimums; or, once they are met, one more pod or subgroup."""
        if self.step_is_stale:
            pods = self.tree.next_pods() if self.placed < self.size else None
            self._step, self.step_is_stale = step_of(pods, self.sizes) if pods else None, False
        return self._step

    @property
    def is_broken(self) -> bool:
        """It runs, but with fewer pods than it needs. A late part that has not started does not count."""
        if not self.placed:
            return False
        return (
            self.gang.root.shortfall({name: len(leaf.placed) + leaf.finished for name, leaf in self.leaves.items()}) > 0
        )

    @property
    def is_elastic(self) -> bool:
        return any(len(leaf.pods) > leaf.minimum for leaf in self.leaves.values())

    def order(self, running: Mapping[Leaf, int] | None = None) -> OrderKey:
        """Its place in its queue: as it stands, or with only so many pods running."""
        extras = [(running[leaf] if running else len(leaf.placed)) - leaf.minimum for leaf in self.leaves.values()]
        standing = Standing.ABOVE_MINIMUM if any(extras) else Standing.AT_MINIMUM
        return -self.terms.priority, Standing.BELOW_MINIMUM if min(extras) < 0 else standing, self.age

    def pods(self) -> Iterator[Pod]:
        return (pod for leaf in self.leaves.values() for pod in leaf.pods)

    def placements(self) -> Iterator[Placement]:
        return (placement for leaf in self.leaves.values() for placement in leaf.placed.values())

    def pending(self) -> Iterator[Pod]:
        return (pod for leaf in self.leaves.values() for pod in leaf.pending())
