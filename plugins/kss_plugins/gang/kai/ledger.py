"""Keeps jobs and queues in step with the cluster, through trials and their undoing too."""

import itertools

from kss.framework import CPU, MEMORY, ClusterListener, Gang, Handle, Member, NodeInfo, Placement, Pod
from kss_plugins.gang.kai.amounts import GPU, NOTHING, Amount, asked, held, minus, plus, total
from kss_plugins.gang.kai.jobs import Job, Leaf
from kss_plugins.gang.kai.queues import QueueTree

_NOT_READY = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


class Ledger(ClusterListener):
    def __init__(self, handle: Handle) -> None:
        self._cluster = handle.cluster
        self._clock = handle.clock
        self.queues = QueueTree(handle)
        self.jobs: dict[Gang, Job] = {}
        self.waiting: dict[Job, None] = {}
        """The jobs that have a pending pod."""
        self._homes: dict[Pod, tuple[Job, Leaf]] = {}
        self._numbers = itertools.count()
        self._out_of_service: dict[str, None] = {}
        self.memberships = 0
        """How many times a pod has joined or left."""
        for node in self._cluster:
            self.node_changed(None, node)
        self._cluster.listen(self)

    def job_of(self, pod: Pod) -> Job | None:
        return self._homes[pod][0] if pod in self._homes else None

    def add(self, pod: Pod, member: Member) -> Job:
        """Take in a pod, pending or placed, whose gang has the leaf that it names."""
        gang = member.gang
        if (job := self.jobs.get(gang)) is None:
            queue = self.queues.by_name.get(gang.queue)
            leaf_queue = queue if queue and not queue.children else None
            job = self.jobs[gang] = Job(gang, leaf_queue, self._clock.now, next(self._numbers))
        leaf = job.leaves[member.subgroup]
        self._homes[pod] = job, leaf
        leaf.add(pod)
        job.size += 1
        self.memberships += 1
        self._note_demand(job, asked(pod))
        if placement := self._cluster.placement_of(pod):
            self.pod_placed(placement, self._cluster.node(placement.node))
        return job

    def drop(self, pod: Pod, finished: bool) -> None:
        """Forget a pod that has left the cluster."""
        job, leaf = self._homes.pop(pod)
        leaf.pods.remove(pod)
        leaf.finished += finished
        job.size -= 1
        self.memberships += 1
        self._note_demand(job, minus(NOTHING, asked(pod)))
        if not job.size:
            del self.jobs[job.gang]

    def pod_placed(self, placement: Placement, node: NodeInfo) -> None:
        if home := self._homes.get(placement.pod):
            job, leaf = home
            leaf.placed[placement.pod] = placement
            self._charge(job, placement, 1)

    def pod_removed(self, placement: Placement, node: NodeInfo) -> None:
        if home := self._homes.get(placement.pod):
            job, leaf = home
            del leaf.placed[placement.pod]
            self._charge(job, placement, -1)

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if old:
            self._out_of_service.pop(old.name, None)
        if new and (new.node.unschedulable or any(taint.key in _NOT_READY for taint in new.node.taints)):
            self._out_of_service[new.name] = None

    def share_out(self) -> None:
        self.queues.share_out(self._capacity())

    def _capacity(self) -> Amount:
        """What the nodes in service have, less what the pods of other schedulers hold."""
        table = self._cluster.table
        free = self._cluster.free_gpu_milli, int(table.free[CPU].sum()), int(table.free[MEMORY].sum())
        capacity = total([free, *(queue.allocated for queue in self.queues.roots)])
        for node in map(self._cluster.node, self._out_of_service):
            ours = (held(placed) for placed in node.placements if (job := self.job_of(placed.pod)) and job.queue)
            capacity = minus(capacity, total([(node.free_gpu_milli, node.free_cpu, node.free_memory), *ours]))
        return capacity

    def _note_demand(self, job: Job, more: Amount) -> None:
        self._note_change(job)
        for queue in job.lineage:
            queue.wanted = plus(queue.wanted, more)

    def _charge(self, job: Job, placement: Placement, sign: int) -> None:
        job.placed += sign
        self._note_change(job)
        gpu, cpu, memory = held(placement)
        amount = sign * gpu, sign * cpu, sign * memory
        for queue in job.lineage:
            queue.allocated = plus(queue.allocated, amount)
            if not job.gang.preemptible:
                queue.non_preemptible = plus(queue.non_preemptible, amount)
        if placement.pod.gpu.memory_mib:  # Only such a pod holds something other than it asked for.
            self._note_demand(job, (sign * (gpu - asked(placement.pod)[GPU]), 0, 0))

    def _note_change(self, job: Job) -> None:
        job.changed()
        if job.placed < job.size:
            self.waiting[job] = None
        else:
            self.waiting.pop(job, None)
