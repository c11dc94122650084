"""What counting can tell, at a fraction of the cost of placing pods. A count only ever rules out what cannot fit."""

from collections import Counter
from collections.abc import Iterable
from operator import attrgetter

import numpy as np

from kss.framework import WHOLE_GPU, Handle, Ints, Pod
from kss.objects.gangs.gang import Constraint
from kss.objects.quantity import CPU, MEMORY
from kss_plugins.gang.kai.amounts import LARGEST
from kss_plugins.gang.kai.backlog import Shape
from kss_plugins.gang.kai.domains import UnknownLevelError, span_of


class Room:
    """Some free GPU milli by row, real or supposed, that stays the same while this is in use."""

    def __init__(self, handle: Handle, free_gpu_milli: Ints) -> None:
        self._handle = handle
        self.free = free_gpu_milli
        self._most_pods: dict[tuple[int, Constraint | None], int] = {}

    def plus(self, freed: Iterable[tuple[Ints, Ints]]) -> "Room":
        """With so much more in some rows."""
        free = self.free.copy()
        for rows, milli in freed:
            free[rows] += milli
        return Room(self._handle, free)

    def may_hold(self, bulk: tuple[int, int], constraint: Constraint | None) -> bool:
        """Whether so many pods of so many milli fit, in one domain if the constraint requires that."""
        milli, count = bulk
        if not milli:
            return True
        key = milli, constraint if constraint and constraint.required else None
        if key not in self._most_pods:
            self._most_pods[key] = self._count(*key)
        return self._most_pods[key] >= count

    def may_hold_all(self, pods: Iterable[Pod]) -> bool:
        counts = Counter(map(attrgetter("gpu_milli"), pods))
        return all(
            (self.free // size).sum() >= sum(other // size * count for other, count in counts.items())
            for size in counts
            if size
        )

    def _count(self, milli: int, constraint: Constraint | None) -> int:
        pods = np.maximum(self.free, 0) // milli
        if constraint is None:
            return int(pods.sum())
        try:
            return int(span_of(constraint, self._handle).required.totals(pods).max(initial=0))
        except UnknownLevelError:
            return 0


def some_node_has_room(handle: Handle, shape: Shape) -> bool:
    """For one of the bulkiest pods of a shape, as the cluster stands."""
    table, milli, (is_share, cpu, memory) = handle.cluster.table, shape.bulk[0], shape.one_pod
    fits = table.present & (table.free_gpu_milli >= milli if is_share else table.idle_gpus >= milli // WHOLE_GPU)
    for resource, amount in ((CPU, cpu), (MEMORY, memory)):
        if amount:
            fits &= table.free[resource] >= min(amount, LARGEST)
    return bool(fits.any())
