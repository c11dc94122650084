"""Places one step of a job, all of it or none, through the profile's filters and scorers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from kss.framework import WHOLE_GPU, Attempt, Category, Code, Failure, Handle, Ints, Mask, Placement, Pod, Reason
from kss.objects.pod import runs_of_twins
from kss_plugins.gang.kai.amounts import LARGEST, Amount, in_hundredths
from kss_plugins.gang.kai.backlog import Shape
from kss_plugins.gang.kai.books import Books, OpenTrial
from kss_plugins.gang.kai.domains import DomainChoice, UnknownLevelError, span_of
from kss_plugins.gang.kai.jobs import Job, Obstacle, Step
from kss_plugins.gang.kai.mig_nodes import need_of
from kss_plugins.gang.kai.room import Room, some_node_has_room
from kss_plugins.gang.kai.subgroups import Branch, Leaf


class Counts:
    """Quick tests against the cluster as it stands."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._room = Room(handle, handle.cluster.table.free_gpu_milli)
        self._counted_at = handle.cluster.table.version

    @property
    def room(self) -> Room:
        table = self._handle.cluster.table
        if self._counted_at != table.version:
            self._room, self._counted_at = Room(self._handle, table.free_gpu_milli), table.version
        return self._room

    def may_fit(self, shape: Shape) -> bool:
        """False if every step of this shape is sure to fail."""
        return (
            shape.gpu_milli <= self._handle.cluster.free_gpu_milli
            and self.room.may_hold(shape.bulk, shape.constraint)
            and shape.queue.admits(shape.least, shape.preemptible)
            and some_node_has_room(self._handle, shape)
        )


@dataclass(slots=True)
class Placer:
    """Goes down a gang's subgroups. Each takes the first of its domains in which all of its pods find a node."""

    handle: Handle
    attempt: Attempt
    job: Job
    step: Step
    books: Books | None = None
    """Given in a trial that has taken pods off their nodes."""
    may_bind: bool = False
    """Whether a pod that fits in the idle room is to be bound there, and not just promised it."""

    def place(self, rows: Ints | None = None) -> Obstacle | None:
        """A failure leaves the attempt as it was."""
        assert self.job.queue
        if refusal := self.job.queue.refusal(self.step.least, self.job.terms.preemptible):
            return Obstacle(str(refusal))
        start = self.attempt.checkpoint()
        if obstacle := self._place_part(self.job.tree, rows, None):
            self.attempt.rollback(start)
        return obstacle

    def _place_part(self, part: Leaf | Branch, rows: Ints | None, preference: Ints | None) -> Obstacle | None:
        subgroup = part.subgroup
        if subgroup.constraint is None:
            return self._fill(part, rows, preference)
        if not (pods := [pod for leaf in part.leaves() for pod in self.step.pods.get(leaf, ())]):
            return None
        prefix = f"subgroup {subgroup.name}: " if subgroup.name else ""
        try:
            span = span_of(subgroup.constraint, self.handle)
        except UnknownLevelError as error:
            return Obstacle(f"{prefix}{error}", final=True)
        running = (placed for leaf in part.leaves() for placed in leaf.placed.values())
        free_gpus = self.books.free_gpus if self.books else self.handle.cluster.table.idle_gpus
        choice = DomainChoice(self.handle.cluster, free_gpus, span, pods, rows, running)
        if span.prefers:
            preference = choice.preference()
        obstacle, start = None, self.attempt.checkpoint()
        for name, domain_rows in choice.candidates():
            if (inner := self._fill(part, domain_rows, preference)) is None:
                return None
            self.attempt.rollback(start)
            text = f"{prefix}no domain will do; in {name}, the last one tried, "
            obstacle = Obstacle(text, inner, lacks_room=True)
        return obstacle or Obstacle(prefix + choice.shortage(), lacks_room=True)

    def _fill(self, part: Leaf | Branch, rows: Ints | None, preference: Ints | None) -> Obstacle | None:
        if isinstance(part, Leaf) or not any(each.constraint for each in islice(part.subgroup.walk(), 1, None)):
            # A leader that is just like its workers is then placed in one run with them.
            return self._place_pods(
                [pod for leaf in part.leaves() for pod in self.step.pods.get(leaf, ())], rows, preference
            )
        for child in part.children:
            if obstacle := self._place_part(child, rows, preference):
                return obstacle
        return None

    def _place_pods(self, pods: Sequence[Pod], rows: Ints | None, preference: Ints | None) -> Obstacle | None:
        for twins in runs_of_twins(pods):
            gpu = twins[0].gpu
            singly = gpu.memory_mib or (self.books and (self.may_bind or self.books.needs_singly(twins)))
            for run in [[pod] for pod in twins] if singly else [twins]:
                allowed = self._within_limits(run[0], rows) if gpu.memory_mib else rows
                if isinstance(allowed, Obstacle):
                    return allowed
                if (placed := self._place_twins(run, allowed, preference)) < len(run):
                    return self._no_node(run[placed], allowed)
        return None

    def _place_twins(self, twins: Sequence[Pod], rows: Ints | None, preference: Ints | None) -> int:
        idle_rows = self.books.idle_rows(twins[0]) if self.books else None
        placed = 0
        *preferred, everywhere = self._tiers(twins[0], rows, preference, idle_rows)
        table, milli = self.handle.cluster.table, min(twins[0].gpu_milli, LARGEST)
        for tier in preferred:
            if placed == len(twins):
                break
            # A pod that is sure to find no node there would cost a cycle and a diagnosis.
            room = int((table.free_gpu_milli[tier] // milli).sum()) if need_of(twins[0]) == "whole" else len(twins)
            placed += self.attempt.place_all(twins[placed : placed + room], tier)
        placed += self.attempt.place_all(twins[placed:], everywhere)
        if self.books and idle_rows is not None:
            self._enter(
                self.books, list(filter(None, map(self.handle.cluster.placement_of, twins[:placed]))), idle_rows
            )
        return placed

    def _enter(self, books: Books, placements: Sequence[Placement], idle_rows: Mask) -> None:
        if self.may_bind:
            for placement in placements:
                books.take(placement, idle_rows)
            return
        for kept in books.promise(placements):
            self.attempt.evict(kept.pod, "")
            self.handle.cluster.place(kept.pod, kept.node, kept.gpus if kept.pod.gpu.is_share else None)

    def _tiers(self, pod: Pod, rows: Ints | None, preference: Ints | None, idle: Mask | None) -> Sequence[Ints | None]:
        """The rows in the order that outweighs every score: by preferred domain, shared GPU, and idle room."""
        if preference is None and idle is None:
            return [rows]
        table, books = self.handle.cluster.table, self.books
        among = np.flatnonzero(table.present) if rows is None else rows
        if miscounts := books and books.miscounts():
            rows = among = among[books.has_gpus_for(pod, books.free_gpus)[among]]
        roomy = among[table.free_gpu_milli[among] >= min(pod.gpu_milli, LARGEST)]
        ranks = np.zeros(len(roomy), np.int64) if preference is None else 4 * preference[roomy]
        ranks += 0 if idle is None else idle[roomy]
        strategy = self.handle.shared(OpenTrial).gpu_strategy
        if books and need_of(pod) == "share" and strategy == "binpack":
            ranks += 2 * (books.shared_gpus(pod)[roomy] > 0)
        if books and miscounts and strategy and pod.gpu.devices:  # KaiPlacement scores by the true count.
            free, sizes = books.free_gpus[roomy], [node.gpu.devices for node in self.handle.cluster.batch(roomy)]
            scores = -free if strategy == "binpack" else free / np.maximum(sizes, 1)
            ranks = ranks * len(roomy) + np.unique(scores, return_inverse=True)[1]
        # The last tier is all of the rows, so that a failure speaks of them all.
        return [*(roomy[ranks == rank] for rank in np.flatnonzero(np.bincount(ranks))[:0:-1].tolist()), rows]

    def _within_limits(self, pod: Pod, rows: Ints | None) -> Ints | Obstacle | None:
        """A request for memory costs the queue more on a smaller GPU, so the queue may rule some nodes out."""
        queue, preemptible, cluster = self.job.queue, self.job.terms.preemptible, self.handle.cluster
        assert queue

        def charge(milli: int) -> Amount:
            return pod.gpu.devices * in_hundredths(milli), pod.cpu, pod.memory

        if queue.admits(charge(WHOLE_GPU), preemptible):
            return rows
        nodes = [node for node in cluster.batch(rows) if node.gpu.memory_mib >= pod.gpu.memory_mib]
        refusals = {node.row: queue.refusal(charge(pod.gpu.on(node.gpu).milli), preemptible) for node in nodes}
        if allowed := [row for row, refusal in refusals.items() if refusal is None]:
            return np.array(allowed)
        return Obstacle(str(refusals[max(nodes, key=lambda node: node.gpu.memory_mib).row])) if nodes else rows

    def _no_node(self, pod: Pod, rows: Ints | None) -> Obstacle:
        done, wanted = next((pods.index(pod), len(pods)) for pods in self.step.pods.values() if pod in pods)
        failure = self.attempt.failure
        final = (
            rows is None
            and isinstance(failure, Failure)
            and all(rejection.status.code is Code.UNRESOLVABLE for rejection in failure.rejections)
        )
        lacks_room = isinstance(failure, Reason) and failure.category is Category.CLUSTER_FULL
        if self.job.gang.minimum <= 1 and wanted == 1:
            return Obstacle("", failure, final, lacks_room)
        progress = f" after {done} of {wanted} pods were placed" if done else ""
        return Obstacle(f"member {pod.name} found no node{progress}: ", failure, final, lacks_room)
