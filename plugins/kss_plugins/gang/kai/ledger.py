"""Keeps jobs and queues in step with the cluster, through trials and their undoing too."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kss.framework import ClusterListener, Handle, Ints, NodeInfo, Placement, Pod
from kss.objects.gangs.gang import Gang, Member
from kss.objects.quantity import CPU, MEMORY
from kss_plugins.gang.kai.amounts import (
    GPU,
    NOTHING,
    Amount,
    asked,
    counted_gpu_milli,
    held,
    minus,
    plus,
    total,
)
from kss_plugins.gang.kai.jobs import DeviceSizes, Job
from kss_plugins.gang.kai.queues import Queue, QueueTree
from kss_plugins.gang.kai.subgroups import Leaf
from kss_plugins.gang.kai.terms import TermsReader

_NOT_READY = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


@dataclass(slots=True)
class _Tally:
    """How many pods like this one have joined a job, less those that have left."""

    job: Job
    pod: Pod
    count: int = 0


class Ledger(ClusterListener):
    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._cluster = handle.cluster
        self.queues = QueueTree(handle)
        self.terms = TermsReader(handle)
        self.jobs: dict[Gang, Job] = {}
        self.changed: dict[Job, None] = {}
        """The jobs whose pods have changed or moved, until somebody takes note and empties this."""
        self.evictable: defaultdict[Queue, dict[int, Ints]] = defaultdict(dict)
        """By leaf queue and priority, a column of the GPU milli that preemptible jobs hold."""
        self.terminating: dict[Pod, float] = {}
        """The pods of KAI's that are being deleted, and since when. They belong to no job and no queue."""
        self.device_sizes: Counter[int] = Counter()
        """How many nodes have GPUs of each size."""
        self.sharers: set[Pod] = set()
        """The pods in jobs that ask for a share of a GPU."""
        self.memberships = 0
        """How many times a pod has joined or left."""
        self._sizes = DeviceSizes()
        self._rows = 0
        self._homes: dict[Pod, tuple[Job, Leaf]] = {}
        self._unsummed: dict[Hashable, _Tally] = {}
        self._numbers = itertools.count()
        self.out_of_service: dict[str, None] = {}
        for node in self._cluster:
            self.node_changed(None, node)
        self._cluster.listen(self)

    def job_of(self, pod: Pod) -> Job | None:
        return self._homes[pod][0] if pod in self._homes else None

    def add(self, pod: Pod, member: Member) -> Job:
        """Take in a pod, pending or placed, whose gang has the leaf that it names."""
        if job := self.jobs.get(member.gang):
            self.terms.note_other_queue(job.gang, job.terms, pod)
        else:
            job = self.jobs[member.gang] = self._new_job(member.gang, pod)
        leaf = job.leaves[member.subgroup]
        self._homes[pod] = self._homes[leaf.pods[0]] if leaf.pods else (job, leaf)
        leaf.add(pod)
        if pod.gpu.is_share:
            self.sharers.add(pod)
        job.size += 1
        self.memberships += 1
        self._note_pod(job, pod, 1)
        if placement := self._cluster.placement_of(pod):
            self.pods_moved((placement,), self._cluster.node(placement.node), 1)
        return job

    def drop(self, pod: Pod, finished: bool) -> None:
        job, leaf = self._homes[pod]
        if placement := leaf.placed.get(pod):
            self.pods_moved((placement,), self._cluster.node(placement.node), -1)
        del self._homes[pod]
        self.sharers.discard(pod)
        leaf.remove(pod)
        leaf.set_finished(leaf.finished + finished)
        job.size -= 1
        self.memberships += 1
        self._note_pod(job, pod, -1)
        if not job.size:
            del self.jobs[job.gang]

    def set_leaving(self, pods: Iterable[Pod], leaving: bool) -> None:
        for pod in pods:
            job, leaf = self._homes[pod]
            (leaf.leaving.add if leaving else leaf.leaving.discard)(pod)
            job.step_is_stale = True
            self.changed[job] = None

    def pods_moved(self, identical: Sequence[Placement], node: NodeInfo, count: int) -> None:
        sign = 1 if count > 0 else -1
        if count != sign and not identical[0].shares:
            for job, run in self._move_in_leaves(identical, sign):
                self._charge(job, identical[run.start], sign * (run.stop - run.start), node.row)
            return
        for placement in identical:
            if home := self._homes.get(placement.pod):
                home[1].move(placement, sign)
                self._charge(home[0], placement, sign, node.row)

    def moved_together(self, batches: Sequence[tuple[Placement, ...]], nodes: Sequence[NodeInfo], sign: int) -> None:
        placements = list(itertools.chain.from_iterable(batches))
        if placements[0].shares:
            super().moved_together(batches, nodes, sign)
            return
        rows = np.array([node.row for node, each in zip(nodes, batches, strict=True) for _ in each])
        for job, run in self._move_in_leaves(placements, sign):
            self._charge(job, placements[run.start], sign * (run.stop - run.start), rows[run])

    def _move_in_leaves(self, placements: Sequence[Placement], sign: int) -> Iterator[tuple[Job, slice]]:
        """Gives each run of them that is in one leaf, for its job to be charged."""
        pods, end = [placement.pod for placement in placements], 0
        for home, alike in itertools.groupby(map(self._homes.get, pods)):
            run = slice(end, end := end + len(list(alike)))
            if home:
                home[1].move_all(pods[run], placements[run], sign)
                yield home[0], run

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if (size := self._cluster.table.size) != self._rows:
            for columns in self.evictable.values():
                columns.update({key: np.pad(column, (0, size - self._rows)) for key, column in columns.items()})
            self._rows = size
        if old:
            self.out_of_service.pop(old.name, None)
            self.device_sizes -= Counter([old.gpu.memory_mib] if old.gpu.devices else [])
        if new:
            self.device_sizes.update([new.gpu.memory_mib] if new.gpu.devices and new.gpu.memory_mib else [])
            if new.node.unschedulable or any(taint.key in _NOT_READY for taint in new.node.taints):
                self.out_of_service[new.name] = None

    def share_out(self) -> None:
        for tally in self._unsummed.values():
            each = asked(tally.pod, self._sizes.smallest)
            self._note_demand(tally.job, [tally.count * part for part in each])
        self._unsummed.clear()
        sizes = min(self.device_sizes, default=0), max(self.device_sizes, default=0)
        if sizes != (self._sizes.smallest, self._sizes.largest):
            self._sizes.smallest, self._sizes.largest = sizes
            self.recount()
        self.queues.share_out(self._capacity())

    def recount(self) -> None:
        """Read the queues and the priorities again, and charge every pod afresh."""
        self.queues, self.terms = QueueTree(self._handle), TermsReader(self._handle)
        self.evictable.clear()
        self._unsummed.clear()
        self.memberships += 1
        for job in self.jobs.values():
            job.terms = self.terms.read(job.gang, next(job.pods()))
            job.queue, job.placed, job.allocated = self.queues.leaf(job.terms.queue), 0, NOTHING
            self._note_demand(job, total(asked(pod, self._sizes.smallest) for pod in job.pods()))
            for placement in job.placements():
                self._charge(job, placement, 1, self._cluster.node(placement.node).row)

    def _new_job(self, gang: Gang, pod: Pod) -> Job:
        terms, now = self.terms.read(gang, pod), self._handle.clock.now
        return Job(gang, terms, self.queues.leaf(terms.queue), self._sizes, now, next(self._numbers))

    def _capacity(self) -> Amount:
        """What the nodes in service have, less what the pods of other schedulers hold."""
        cluster, free = self._cluster, self._cluster.table.free
        gpu_milli = counted_gpu_milli(cluster) if cluster.has_cards else cluster.table.free_gpu_milli
        gpu = int(gpu_milli.sum()) if cluster.has_cards else cluster.free_gpu_milli
        leaving = [held(placed) for pod in self.terminating if (placed := self._cluster.placement_of(pod))]
        ours = [*leaving, *(queue.allocated for queue in self.queues.roots)]
        capacity = total([(gpu, int(free[CPU].sum()), int(free[MEMORY].sum())), *ours])
        for node in map(self._cluster.node, self.out_of_service):
            ours = [held(placed) for placed in node.placements if self._is_ours(placed.pod)]
            capacity = minus(capacity, total([(int(gpu_milli[node.row]), node.free_cpu, node.free_memory), *ours]))
        return capacity

    def _is_ours(self, pod: Pod) -> bool:
        job = self.job_of(pod)
        return job.queue is not None if job else pod in self.terminating

    def _note_pod(self, job: Job, pod: Pod, sign: int) -> None:
        """A gang's pods come and go together, so their demand is summed once, when it is needed."""
        job.step_is_stale = True
        self.changed[job] = None
        if (tally := self._unsummed.get(key := (job, pod.spec, pod.gpu))) is None:
            tally = self._unsummed[key] = _Tally(job, pod)
        tally.count += sign

    def _note_demand(self, job: Job, more: Amount) -> None:
        job.step_is_stale = True
        self.changed[job] = None
        for queue in job.queue.lineage if job.queue else ():
            queue.wanted = plus(queue.wanted, more)
            self.queues.stale.add(queue.parent)

    def _charge(self, job: Job, placement: Placement, count: int, rows: int | Ints) -> None:
        """For so many pods like this one, in one row or a row each. It runs often, so the sums are written out."""
        gpu, cpu, memory = held(placement)
        gpu, cpu, memory = count * gpu, count * cpu, count * memory
        had = job.allocated
        job.allocated = had[0] + gpu, had[1] + cpu, had[2] + memory
        job.placed += count
        job.step_is_stale = True
        self.changed[job] = None
        if job.queue is None:
            return
        for queue in job.queue.lineage:
            had = queue.allocated
            queue.allocated = had[0] + gpu, had[1] + cpu, had[2] + memory
        if job.terms.preemptible:
            columns = self.evictable[job.queue]
            if (column := columns.get(job.terms.priority)) is None:
                column = columns[job.terms.priority] = np.zeros(self._cluster.table.size, np.int64)
            milli = placement.milli_each * len(placement.gpus)
            if isinstance(rows, int):
                column[rows] += count * milli
            else:
                np.add.at(column, rows, milli if count > 0 else -milli)
        else:
            for queue in job.queue.lineage:
                queue.non_preemptible = plus(queue.non_preemptible, (gpu, cpu, memory))
        if placement.pod.gpu.memory_mib:  # Only such a pod holds something other than it asked for.
            self._note_demand(job, (gpu - count * asked(placement.pod, self._sizes.smallest)[GPU], 0, 0))
