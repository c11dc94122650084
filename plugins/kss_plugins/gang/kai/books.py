"""KAI's own account of the nodes during a cycle, kept beside the trial in which the engine places the pods.

In the trial a victim is gone at once. To KAI it is still leaving, so its room is free but not idle. Like KAI, this
undoes a change by making the opposite one, which on a shared GPU need not restore what was there.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

import numpy as np

from kss.framework import WHOLE_GPU, Cluster, Handle, Ints, Mask, NodeInfo, Placement, Pod
from kss.objects.gpu import NVIDIA_GPU
from kss_plugins.gang.kai.amounts import counted_gpu_milli
from kss_plugins.gang.kai.mig_nodes import need_of
from kss_plugins.gang.kai.shared_gpus import GpuCount, SharedGpu, State, Stay, shared_gpus_with_room


class Books:
    """Made before the trial takes any pod off its node."""

    def __init__(self, cluster: Cluster, has_shares: bool) -> None:
        self._cluster = cluster
        self.has_shares = has_shares
        """Whether any of KAI's pods shares a GPU or asks to. If none does, its counts cannot go wrong."""
        self._idle = {resource: column.copy() for resource, column in cluster.table.free.items()}
        self._idle[NVIDIA_GPU] = cluster.table.idle_gpus.copy()
        self._nodes_at_start = list(cluster.infos) if has_shares else []
        self._counts: dict[int, GpuCount] = {}
        self._recounted = np.zeros(cluster.table.size, np.bool_)
        self._counted_gpus = np.zeros(cluster.table.size, np.int64)
        self._stays: dict[tuple[Pod, str], Stay] = {}
        """Of the pods that the cycle has touched, by pod and node."""
        self._before_eviction: dict[Pod, Stay] = {}
        """Of the latest victims that have records, until they are let stay."""
        self._left: dict[Pod, str] = {}
        """The nodes of the other latest victims. Most are whole pods that are bound, and need no more than this."""
        self._returned: set[Pod] = set()
        self._recorded: set[Pod] = set()
        """The pods that an earlier job of the cycle has placed or evicted."""
        self._terminating: dict[str, list[Stay]] = {}
        """By node, the shares that were leaving before the cycle."""
        self.promised: set[Pod] = set()
        self.moved: set[Pod] = set()
        """The victims of earlier jobs."""

    # What KAI sees.

    @property
    def free_gpus(self) -> Ints:
        """By row, the whole GPUs that are idle or will be."""
        true = self._cluster.table.idle_gpus
        return np.where(self._recounted, self._counted_gpus, true) if self._counts else true

    def miscounts(self) -> bool:
        return bool(self._counts) and bool((self.free_gpus != self._cluster.table.idle_gpus).any())

    def needs_singly(self, twins: Sequence[Pod]) -> bool:
        """Whether the place of each of some identical pods may depend on what is noted here of the one before."""
        return need_of(twins[0]) == "share" or not self.moved.isdisjoint(twins) or self.miscounts()

    def free_gpu_milli(self) -> Ints:
        """By row, with a MIG slice as one GPU for each compute unit."""
        free = counted_gpu_milli(self._cluster)
        for row, count in self._counts.items():
            free[row] = count.idle_milli + count.releasing_milli
        return free

    def rows_with_gpu_room(self) -> Mask:
        """Those with some GPU that is idle, even if it is promised, or that is being released."""
        table, idle = self._cluster.table, self._idle[NVIDIA_GPU]
        rows: Mask = (table.free_gpu_milli > 0) | (idle > 0) | (table.idle_gpus > idle)
        for row, count in self._counts.items():
            rows[row] = count.idle_milli > 0 or count.releasing_milli > 0
        return rows

    def idle_rows(self, pod: Pod) -> Mask:
        """Where a pod would not have to wait."""
        fits = self._cluster.table.present & self.has_gpus_for(pod, self._idle[NVIDIA_GPU])
        for resource, amount in pod.requests.items():
            if amount and resource != NVIDIA_GPU and resource in self._idle:
                fits &= self._idle[resource] >= amount
        return fits

    def has_gpus_for(self, pod: Pod, whole_gpus: Ints) -> Mask:
        if need_of(pod) == "share":
            whole_gpus = whole_gpus + np.minimum(self.shared_gpus(pod), pod.gpu.devices)
        return whole_gpus >= (0 if need_of(pod) == "slice" else min(pod.gpu.devices, 2**31))

    def shared_gpus(self, pod: Pod) -> Ints:
        """By row, how many GPUs that are in use have room for a share."""
        table = self._cluster.table
        counts = np.zeros(table.size, np.int64)
        for row in np.flatnonzero(table.free_gpu_milli > table.idle_gpus * WHOLE_GPU).tolist():
            counts[row] = shared_gpus_with_room(pod, self._cluster.infos[row])
        return counts

    def is_counted(self, node: str) -> bool:
        """Whether KAI's way of counting shared GPUs is followed there. It is not where GPUs are cut up or claimed."""
        return self.has_shares and not self._cluster.node(node).gpu.cards

    def used_milli(self, node: NodeInfo, devices: Collection[int]) -> dict[int, int]:
        """Of some devices, those that KAI would give a share, oldest first, with what it takes to be in use there."""
        count = self._count_of(node.name)
        shared = sorted((gpu.age, index, gpu.used) for index, gpu in count.on_device.items() if index in devices)
        used = {index: milli for _, index, milli in shared if node.gpu_free[index] < WHOLE_GPU}
        unused = [index for index in devices if node.gpu_free[index] == WHOLE_GPU]
        return used | dict.fromkeys(unused[: max(count.idle + count.releasing, 0)], 0)

    def stays(self, pod: Pod) -> bool:
        """Whether one of the latest victims has been given its place back."""
        return pod in self._returned if pod in self._left else pod not in self._before_eviction

    # Changes. Each is undone with the trial.

    def note_terminating(self, placements: Sequence[Placement]) -> None:
        self.evict(placements)
        for placement in filter(self._is_share, placements):
            self._terminating.setdefault(placement.node, []).append(self._stay_of(placement))

    def evict(self, placements: Sequence[Placement]) -> None:
        """A pod may be named twice."""
        before: dict[Pod, Stay] = {}
        self._before_eviction, self._returned = before, set()
        self._left = {} if self.has_shares else {p.pod: p.node for p in placements if p.pod not in self._recorded}
        for placement in (each for each in placements if each.pod not in self._left):
            pod = placement.pod
            stay = before[pod] = before.get(pod) or self._stay_of(placement)
            self._replace(stay, Stay(placement, State.LEAVING, stay.shared))

    def take(self, placement: Placement, idle_rows: Mask) -> None:
        """Note that a waiting pod is placed: for binding if the room is idle, and else as a promise."""
        shared, milli = self._shared_under(placement), placement.milli_each
        is_idle = idle_rows[self._cluster.node(placement.node).row] and all(
            not gpu.used or (gpu.was_allocated and gpu.allocated + milli <= WHOLE_GPU) for gpu in shared
        )
        self._recorded.add(placement.pod)
        self._replace(None, Stay(placement, State.BOUND if is_idle else State.PROMISED, shared))

    def put_off(self, placements: Iterable[Placement]) -> None:
        """Turn bindings that have yet to be made into promises."""
        for stay in map(self._stay_of, placements):
            if stay.state is State.BOUND:
                self._replace(stay, stay._replace(state=State.PROMISED))

    def promise(self, placements: Sequence[Placement]) -> list[Placement]:
        """Note placements in a search for victims. For any that KAI does not keep, gives the one it makes instead."""
        plain = [] if self.has_shares else [each for each in placements if each.pod not in self._recorded]
        returned = {each.pod for each in plain if self._left.get(each.pod) == each.node}
        for pods, more in (self._returned, returned), (self.promised, {each.pod for each in plain} - returned):
            pods.update(more)
            self._cluster.on_rollback(partial(pods.difference_update, more))
        others = placements if self.has_shares else (each for each in placements if each.pod in self._recorded)
        return [kept for placement in others if (kept := self._promise(placement)) is not placement]

    def keep(self, evicted: Iterable[Placement]) -> None:
        """The latest trial stands, with these evictions."""
        for placement in evicted:
            self.moved.add(placement.pod)
            if placement.pod in self._left and placement.pod not in self._returned:
                self._stays[placement.pod, placement.node] = Stay(placement, State.LEAVING)
        self._recorded.update(self.moved, self.promised)

    def _promise(self, placement: Placement) -> Placement:
        """KAI evicts the node's terminating pods and restores them: to filter it, and around the placement."""
        terminating = self._terminating.get(placement.node, [])
        for stay in (*terminating, *terminating[::-1], *terminating):
            self._write(stay.placement, stay)
        kept = self._pipeline(placement)
        for stay in terminating[::-1]:
            self._write(stay.placement, stay)
        return kept

    def _pipeline(self, placement: Placement) -> Placement:
        """A victim that lands where it is leaving has its eviction undone. If an earlier job has moved it from there,
        that puts it back on the node that it was moved to, whether that has room or not.
        """
        pod, shared = placement.pod, self._shared_under(placement)
        leaving = self._stays.get((pod, placement.node))
        if leaving and leaving.shared == shared and (before := self._before_eviction.pop(pod, None)):
            self._cluster.on_rollback(partial(self._before_eviction.__setitem__, pod, before))
            self._replace(before._replace(state=State.LEAVING), before)
            return placement if (before.placement.node, before.shared) == (placement.node, shared) else before.placement
        # A share that moves within its node loses its record there, and so is counted as leaving for good.
        self._stays.pop((pod, placement.node), None)
        self._replace(None, Stay(placement, State.PROMISED, shared))
        return placement

    def _stay_of(self, placement: Placement) -> Stay:
        key = placement.pod, placement.node
        if key not in self._stays:
            shared = self._count_of(placement.node).on_device if self._is_share(placement) else {}
            state = State.PROMISED if placement.pod in self.promised else State.BOUND
            self._stays[key] = Stay(placement, state, tuple([shared[i] for i in placement.gpus if shared]))
        return self._stays[key]

    def _shared_under(self, placement: Placement) -> tuple[SharedGpu, ...]:
        """For a pod that the trial has just placed."""
        if not self._is_share(placement):
            return ()
        free, on_device = self._cluster.node(placement.node).gpu_free, self._count_of(placement.node).on_device
        joined = {
            index: on_device.get(index) for index in placement.gpus if free[index] + placement.milli_each < WHOLE_GPU
        }
        return tuple(joined.get(index) or SharedGpu() for index in placement.gpus)

    def _is_share(self, placement: Placement) -> bool:
        return self.is_counted(placement.node) and need_of(placement.pod) == "share"

    def _replace(self, old: Stay | None, new: Stay) -> None:
        self._write(new.placement, new)
        self._cluster.on_rollback(partial(self._write, new.placement, old))

    def _write(self, placement: Placement, new: Stay | None) -> None:
        pod, node = key = placement.pod, placement.node
        old = self._stays.pop(key, None)
        if new:
            self._stays[key] = new
        if old and old.state is State.PROMISED:
            self.promised.discard(pod)
        if new and new.state is State.PROMISED:
            self.promised.add(pod)
        if taken := _takes_idle(new) - _takes_idle(old):
            row = self._cluster.node(node).row
            for resource, amount in {**pod.requests, NVIDIA_GPU: _whole_gpus(pod)}.items():
                if resource in self._idle:
                    self._idle[resource][row] -= taken * amount
        if self.is_counted(node):
            count, row = self._count_of(node), self._cluster.node(node).row
            for stay, sign in (old, -1), (new, 1):
                if stay:
                    count.count(stay, sign)
            self._idle[NVIDIA_GPU][row] = count.idle
            self._recounted[row], self._counted_gpus[row] = True, count.idle + count.releasing

    def _count_of(self, node: str) -> GpuCount:
        row = self._cluster.node(node).row
        return self._counts.get(row) or self._counts.setdefault(row, GpuCount(self._nodes_at_start[row]))


class OpenTrial:
    """Through `handle.shared`, lets KaiPlacement take part in the trial that KaiScheduler has open."""

    def __init__(self, handle: Handle) -> None:
        self.books: Books | None = None
        self.gpu_strategy = ""
        """KaiPlacement's, if the profile has it."""


def _takes_idle(stay: Stay | None) -> bool:
    return stay is not None and stay.state is not State.PROMISED


def _whole_gpus(pod: Pod) -> int:
    return pod.gpu.devices if need_of(pod) == "whole" else 0
