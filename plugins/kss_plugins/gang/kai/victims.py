"""What can be evicted, and in what order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from kss.framework import Cluster, Handle, Ints, Placement
from kss_plugins.gang.kai.amounts import NOTHING, Amount, held, plus, total
from kss_plugins.gang.kai.jobs import Job, Standing
from kss_plugins.gang.kai.order import TreeOrder, queue_rank
from kss_plugins.gang.kai.queues import Queue, QueueTree
from kss_plugins.gang.kai.room import Room


@dataclass(frozen=True, eq=False)
class Victim:
    """Pods that go together: one pod above a job's minimum, or its core, which is all the rest."""

    job: Job
    queue: Queue
    placements: Sequence[Placement]
    is_core: bool
    order: tuple[Any, ...]
    """Within a queue, the highest goes first."""
    amount: Amount
    rows: Ints
    gpu_milli: Ints


def victims_in(job: Job, cluster: Cluster) -> Sequence[Victim]:
    """A running job, in the pieces that it would lose."""
    if "victims" not in job.derived:
        job.derived["victims"] = list(_split(job, cluster))
    pieces: Sequence[Victim] = job.derived["victims"]
    return pieces


def _split(job: Job, cluster: Cluster) -> Iterator[Victim]:
    def victim(placements: Sequence[Placement], standing: Standing, surplus: float) -> Victim:
        assert job.queue
        rows = np.array([cluster.node(placed.node).row for placed in placements])
        milli = np.array([placed.gpu_milli for placed in placements])
        is_core, order = standing is not Standing.ABOVE_MINIMUM, (*job.order(standing), surplus)
        return Victim(job, job.queue, placements, is_core, order, total(map(held, placements)), rows, milli)

    core: list[Placement] = []
    for leaf in job.leaves.values():
        placed = [leaf.placed[pod] for pod in leaf.pods if pod in leaf.placed]
        core += placed[: leaf.minimum]
        for count, extra in enumerate(placed[leaf.minimum :], leaf.minimum + 1):
            yield victim([extra], Standing.ABOVE_MINIMUM, count / max(leaf.minimum, 1))
    if core:
        yield victim(core, min(job.standing, Standing.AT_MINIMUM), 0)


class VictimOrder(TreeOrder[Victim]):
    """The reverse of the order of jobs, as if each victim had gone before the next is chosen."""

    def __init__(self, tree: QueueTree, victims: Iterable[Victim]) -> None:
        super().__init__(tree)
        self._allocated = {queue: queue.allocated for queue in tree}
        self._taken: dict[Queue, Amount] = {}
        for victim in victims:
            self.push(victim.queue, victim.order, victim)

    def _rank(self, queue: Queue, leaf: Queue) -> tuple[Any, ...]:
        leaving = plus(self._taken.get(leaf, NOTHING), self._items[leaf][-1][1].amount)
        return queue_rank(queue, self._allocated[queue], NOTHING, leaving, self._tree.total)

    def _pick(self, ranked: Iterable[tuple[Any, Queue]]) -> Queue:
        return max(ranked, key=itemgetter(0))[1]

    def _take(self, leaf: Queue) -> Victim:
        victim = self._items[leaf].pop()[1]
        self._taken[leaf] = plus(self._taken.get(leaf, NOTHING), victim.amount)
        return victim


class Pool:
    """The victims that an action may choose from, while the cluster stays as it is."""

    def __init__(self, handle: Handle, victims: Sequence[Victim]) -> None:
        self._handle = handle
        self.victims = victims

    @cached_property
    def room(self) -> Room:
        return room_without(self._handle, self.victims)


def room_without(handle: Handle, victims: Sequence[Victim]) -> Room:
    """What would be free with all of them gone."""
    rows = np.concatenate([victim.rows for victim in victims])
    milli = np.concatenate([victim.gpu_milli for victim in victims])
    table = handle.cluster.table
    return Room(handle, table.free_gpu_milli + np.bincount(rows, milli, table.size).astype(np.int64))
