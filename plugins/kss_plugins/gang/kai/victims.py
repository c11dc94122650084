"""What can be evicted, and in what order."""

import bisect
import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from kss.framework import Cluster, Ints, Placement, Pod
from kss_plugins.gang.kai.amounts import GPU, NOTHING, Amount, asked, held, minus, plus, total
from kss_plugins.gang.kai.jobs import Job
from kss_plugins.gang.kai.order import TreeOrder, queue_rank
from kss_plugins.gang.kai.queues import Queue
from kss_plugins.gang.kai.subgroups import Leaf


@dataclass(frozen=True, slots=True, eq=False)
class Victim:
    """Pods of one job that go together: one that it can spare, a subgroup that it can spare, or all the rest."""

    job: Job
    queue: Queue
    placements: Sequence[Placement]
    amount: Amount
    pods: Sequence[Pod]
    rows: Ints
    """The nodes that they are on."""
    gpu_milli: Ints
    """What they hold on each of those."""
    counted: Ints
    """The same as KAI counts it, which for MIG slices is in whole GPUs."""
    is_core: bool
    """The job is left below its minimum."""


def victim_of(job: Job, placements: Sequence[Placement], is_core: bool, cluster: Cluster) -> Victim:
    assert job.queue
    amount, milli, counted = NOTHING, [], []
    for _, run in groupby(placements, attrgetter("pod.spec", "pod.gpu", "milli_each")):
        twins = list(run)
        first, count, each = twins[0], len(twins), held(twins[0])
        amount = plus(amount, [count * part for part in each])
        milli += [first.gpu_milli] * count
        counted += [each[GPU]] * count
    positions: dict[str, int] = {}
    on = [positions.setdefault(placed.node, len(positions)) for placed in placements]
    rows = np.array([cluster.node(name).row for name in positions])
    true, by_kai = (np.bincount(on, amounts).astype(np.int64) for amounts in (milli, counted))
    return Victim(job, job.queue, placements, amount, [each.pod for each in placements], rows, true, by_kai, is_core)


class _Remains:
    """A running job, less the pods that have been taken from it."""

    def __init__(self, job: Job, promised: Set[Pod]) -> None:
        self.job, self.key, self._promised = job, job.order(), promised
        self.allocated = job.allocated
        """What KAI ranks it by: the requests of its bound pods."""
        for leaf in job.leaves.values():
            if leaf.placed and (leaf.pods[0].gpu.memory_mib or (promised and leaf.placed.keys() & promised)):
                self.allocated = self._bound(job.placements())
                break
        self._placed: dict[Leaf, list[Placement]] = {}

    def take(self, chosen: Container[Pod]) -> tuple[list[Placement], bool]:
        """What it would lose next, last pod first, and whether that is its core.

        If that includes a pod that is already chosen, all such pods go instead, and nothing is given.
        """
        job = self.job
        counted = math.inf
        if not self._placed:
            counted = job.placed - job.overlooked
            leaves = job.leaves.values()
            self._placed = {leaf: [leaf.placed[pod] for pod in leaf.pods if pod in leaf.placed] for leaf in leaves}
        left = {leaf: len(placed) for leaf, placed in self._placed.items()}
        surplus = job.tree.surplus(left.__getitem__)
        counts = (surplus or left).items()
        given = taken = [placed for leaf, count in counts for placed in self._placed[leaf][: -count - 1 : -1]]
        if chosen and any(placed.pod in chosen for placed in taken):
            given, taken = [], [placed for each in self._placed.values() for placed in each if placed.pod in chosen]
            self._placed = {leaf: [p for p in each if p.pod not in chosen] for leaf, each in self._placed.items()}
        else:
            for leaf, count in counts:
                del self._placed[leaf][left[leaf] - count :]
        if any(self._placed.values()) and len(given) < counted:
            self.key = job.order({leaf: len(placed) for leaf, placed in self._placed.items()})
            self.allocated = minus(self.allocated, self._bound(taken))
        else:
            self.key = ()
        return given, not surplus

    def _bound(self, placements: Iterable[Placement]) -> Amount:
        return total(asked(placed.pod, 0) for placed in placements if placed.pod not in self._promised)


class _Reversed:
    __slots__ = ("rank",)

    def __init__(self, rank: tuple[Any, ...]) -> None:
        self.rank = rank

    def __lt__(self, other: "_Reversed") -> bool:
        return other.rank < self.rank


class VictimOrder(TreeOrder):
    """The reverse of the order of jobs, with each queue ranked as if its earlier victims had gone.

    It reads the jobs as it goes, so every trial must be undone before the next victim is asked for.
    """

    def __init__(
        self,
        cluster: Cluster,
        total: Amount,
        jobs: Mapping[Queue, Iterable[Job]],
        promised: Set[Pod],
        known: dict[Job, Victim],
    ) -> None:
        """Each leaf's jobs come in the reverse of their order. `known` keeps each job's last victim, for reuse."""
        self._known = known
        self._cluster = cluster
        self._total = total
        self._promised = promised
        self._untouched = {
            leaf: (job for job in candidates if job.placed > job.overlooked) for leaf, candidates in jobs.items()
        }
        self._next: dict[Queue, list[_Remains]] = {leaf: [] for leaf in jobs}
        """In order: the jobs that have lost a part, and the first that has not."""
        self._newest: dict[Queue, _Remains] = {}
        self._gone: dict[Queue, Amount] = {}
        for leaf in jobs:
            self._bring_on(leaf)
        super().__init__(leaf for leaf in jobs if self._next[leaf])

    def victims(self, chosen: Container[Pod]) -> Iterator[Victim]:
        """All but those that are already chosen."""
        while leaf := self._next_leaf():
            remains = self._next[leaf].pop()
            if remains is self._newest.get(leaf):
                self._bring_on(leaf)
            self._gone[leaf] = plus(self._gone.get(leaf, NOTHING), remains.allocated)
            placements, is_core = remains.take(chosen)
            if remains.key:
                bisect.insort(self._next[leaf], remains, key=attrgetter("key"))
            self._served(leaf, emptied=not self._next[leaf], refilled=self._next[leaf] == [remains])
            if placements:
                known = self._known.get(remains.job)
                if not (known and (known.placements, known.is_core, known.queue) == (placements, is_core, leaf)):
                    known = self._known[remains.job] = victim_of(remains.job, placements, is_core, self._cluster)
                yield known

    def _bring_on(self, leaf: Queue) -> None:
        if job := next(self._untouched[leaf], None):
            self._newest[leaf] = _Remains(job, self._promised)
            bisect.insort(self._next[leaf], self._newest[leaf], key=attrgetter("key"))
        else:
            self._newest.pop(leaf, None)

    def _rank(self, queue: Queue, leaf: Queue) -> _Reversed:
        leaving = plus(self._gone.get(leaf, NOTHING), self._next[leaf][-1].allocated)
        return _Reversed(queue_rank(queue, queue.allocated, NOTHING, leaving, self._total))
