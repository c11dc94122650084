"""What counting free GPUs can tell, at a fraction of the cost of placing pods."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from kss.framework import Handle, Ints, Mask, Pod
from kss_plugins.gang.kai.domains import UnknownLevelError, span_of
from kss_plugins.gang.kai.jobs import Job


class Room:
    """Some free GPU milli by row, real or supposed, that stays the same while this is in use."""

    def __init__(self, handle: Handle, free_gpu_milli: Ints) -> None:
        self._handle = handle
        self._free = free_gpu_milli
        self._most_pods: dict[tuple[int, object], int] = {}

    def may_hold(self, job: Job) -> bool:
        """False if the job's next step is sure not to fit."""
        assert job.step
        milli, count = job.step.bulk
        if not milli:
            return True
        constraint = job.gang.root.constraint
        key = milli, constraint if constraint and constraint.required else None
        if key not in self._most_pods:
            self._most_pods[key] = int(self._pods_by_domain(job)[0].max(initial=0))
        return self._most_pods[key] >= count

    def useful_rows(self, job: Job) -> Mask:
        """The nodes that the job's next step might use."""
        assert job.step
        milli, count = job.step.bulk
        pods, domain_of = self._pods_by_domain(job) if milli else (None, None)
        if pods is None or domain_of is None:
            return self._handle.cluster.table.present
        useful: Mask = np.append(pods >= count, False)[domain_of]
        return useful

    def may_hold_all(self, pods: Iterable[Pod]) -> bool:
        """False if these pods are sure not to fit together, wherever they may go."""
        counts = Counter(pod.gpu_milli for pod in pods)
        return all(
            (self._free // size).sum() >= sum(other // size * count for other, count in counts.items())
            for size in counts
            if size
        )

    def _pods_by_domain(self, job: Job) -> tuple[Ints, Ints | None]:
        """How many of its bulkiest pods each domain that it must keep within could take; and each row's domain."""
        assert job.step
        room, constraint = self._free // job.step.bulk[0], job.gang.root.constraint
        if constraint is None or not constraint.required:
            return room.sum(keepdims=True), None
        try:
            level = span_of(constraint, self._handle.topology).required
        except UnknownLevelError:
            return room[:0], None
        return level.totals(room), level.domain_of
