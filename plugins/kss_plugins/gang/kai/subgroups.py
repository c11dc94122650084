"""The tree of a gang's subgroups: which pods it would place next, and which it would lose next."""

import bisect
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

from kss.framework import Placement, Pod
from kss.objects.gangs.gang import Subgroup

_JOB_ROLE = "training.kubeflow.org/job-role"
_RAY_NODE_TYPE = "ray.io/node-type"
_TASK_PRIORITY = "kai.scheduler/task-priority"

Running: TypeAlias = Callable[["Leaf"], int]
"""How many pods of a leaf run, or would once some victims have gone."""


class Leaf:
    """The pods of one leaf subgroup, in the order that they are placed."""

    __slots__ = ("_last_order", "_placed_before", "finished", "leaving", "minimum", "placed", "pods", "subgroup")

    def __init__(self, subgroup: Subgroup) -> None:
        self.subgroup = subgroup
        self.pods: list[Pod] = []
        self.placed: dict[Pod, Placement] = {}
        self.leaving: set[Pod] = set()
        """Evicted in this cycle, and so not pending until the next."""
        self.set_finished(0)
        self._last_order: tuple[float, ...] = ()
        self._placed_before = 0
        """No pod before this index is pending."""

    def set_finished(self, count: int) -> None:
        """A member that has run to its end is not waited for again."""
        self.finished, self.minimum = count, max(self.subgroup.minimum - count, 0)

    @property
    def shortfall(self) -> int:
        return self.minimum - len(self.placed)

    @property
    def needs(self) -> int:
        return self.minimum

    @property
    def is_ready(self) -> bool:
        """Enough of its pods exist."""
        return len(self.pods) - len(self.leaving) >= self.minimum

    def has(self, running: Running) -> int:
        return running(self)

    def leaves(self) -> Iterator["Leaf"]:
        yield self

    def add(self, pod: Pod) -> None:
        order = _pod_order(pod)
        if order < self._last_order:
            bisect.insort(self.pods, pod, key=_pod_order)
            self._placed_before = 0
        else:
            self.pods.append(pod)
            self._last_order = order
        if self.finished:
            self.set_finished(self.finished - 1)

    def remove(self, pod: Pod) -> None:
        self.pods.remove(pod)
        self._placed_before = 0

    def move(self, placement: Placement, sign: int) -> None:
        if sign > 0:
            self.placed[placement.pod] = placement
        else:
            del self.placed[placement.pod]
            self._placed_before = 0

    def move_all(self, pods: Sequence[Pod], placements: Sequence[Placement], sign: int) -> None:
        if sign > 0:
            self.placed.update(zip(pods, placements, strict=True))
            return
        for pod in pods:
            del self.placed[pod]
        self._placed_before = 0

    def pending(self) -> Iterator[Pod]:
        pods = self.pods
        while self._placed_before < len(pods) and pods[self._placed_before] in self.placed:
            self._placed_before += 1
        later = map(pods.__getitem__, range(self._placed_before, len(pods)))
        return (pod for pod in later if pod not in self.placed and pod not in self.leaving)

    def next_pods(self) -> dict["Leaf", list[Pod]]:
        """All that is missing from its minimum; or, once that is met, one more pod."""
        if not self.is_ready or len(self.pods) == len(self.placed) + len(self.leaving):
            return {}
        pending = self.pending() if self.placed or self.leaving else self.pods
        return {self: list(islice(pending, max(self.shortfall, 1)))}

    def surplus(self, running: Running) -> dict["Leaf", int]:
        return {self: 1} if running(self) > self.minimum else {}


class Branch:
    """A subgroup of subgroups, some number of which must have their minimum. KAI calls it a SubGroupSet."""

    __slots__ = ("children", "subgroup")

    def __init__(self, subgroup: Subgroup) -> None:
        self.subgroup = subgroup
        self.children = [tree_of(child) for child in sorted(subgroup.children, key=lambda child: child.name)]

    @property
    def needs(self) -> int:
        """A late child is not waited for until its pods exist."""
        if self.subgroup.min_children is not None:
            return self.subgroup.min_children
        return sum(not child.subgroup.late or _exists(child) for child in self.children)

    @property
    def is_ready(self) -> bool:
        return sum(child.is_ready for child in self.children) >= self.needs

    def has(self, running: Running) -> int:
        return sum(child.has(running) >= child.needs for child in self.children)

    def leaves(self) -> Iterator[Leaf]:
        return (leaf for child in self.children for leaf in child.leaves())

    def next_pods(self) -> dict[Leaf, list[Pod]]:
        """The next pods of as many children as it lacks; or, once it lacks none, of the least served child."""
        if not self.is_ready:
            return {}
        lacking = self.needs - self.has(placed_now)
        pods: dict[Leaf, list[Pod]] = {}
        for child in self._least_served_first(placed_now):
            if (lacking <= 0 or child.has(placed_now) < child.needs) and (more := child.next_pods()):
                pods |= more
                if (lacking := lacking - 1) <= 0:
                    break
        return pods

    def surplus(self, running: Running) -> dict[Leaf, int]:
        """How many pods of which leaves it can spare next: one extra pod, or else one extra child, whole."""
        satisfied, best_served_first = self.has(running), self._least_served_first(running)[::-1]
        for child in best_served_first if satisfied else ():
            if extra := child.surplus(running):
                return extra
        for child in best_served_first if satisfied > self.needs else ():
            if whole := {leaf: running(leaf) for leaf in child.leaves() if running(leaf)}:
                return whole
        return {}

    def _least_served_first(self, running: Running) -> list["Leaf | Branch"]:
        def service(child: Leaf | Branch) -> tuple[bool, float]:
            has = child.has(running)
            return not child.needs, 0 if has < child.needs else has / max(child.needs, 1)

        return sorted(self.children, key=service)


def tree_of(subgroup: Subgroup) -> Leaf | Branch:
    return Branch(subgroup) if subgroup.children else Leaf(subgroup)


def _exists(part: Leaf | Branch) -> bool:
    """Or has existed: a part whose pods have all finished has its minimum."""
    return any(leaf.pods or not leaf.minimum for leaf in part.leaves())


def placed_now(leaf: Leaf) -> int:
    return len(leaf.placed)


def _pod_order(pod: Pod) -> tuple[bool, bool, float, float]:
    labels = pod.labels
    priority = labels.get(_TASK_PRIORITY, "")
    return (
        labels.get(_JOB_ROLE) not in ("master", "launcher"),
        labels.get(_RAY_NODE_TYPE) != "head",
        -int(priority) if priority.removeprefix("-").isdecimal() else math.inf,
        pod.creation_time or math.inf,
    )
