"""Judging one workload against the cache: flavors, then topology, then victims, then fewer pods."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from kss.controllers.kueue.assignment import Assignment, Mode, PodSetAssignment, Scan
from kss.controllers.kueue.cache import Cache
from kss.controllers.kueue.ceiling import ceiling
from kss.controllers.kueue.cluster_queue import ClusterQueue
from kss.controllers.kueue.demand import Option
from kss.controllers.kueue.obstacles import Obstacle
from kss.controllers.kueue.preemption import find_victims
from kss.controllers.kueue.preemption.trial import Trial
from kss.controllers.kueue.quota import FlavorResource, Quota
from kss.controllers.kueue.topologies import Misfit, Request
from kss.controllers.kueue.workload import Workload


class Verdict(IntEnum):
    """How one resource of one flavor can be had, worst first."""

    NO_FIT = 0
    NO_VICTIMS = 1
    PREEMPT = 2
    RECLAIM = 3
    FIT = 4


class _Choice(NamedTuple):
    option: Option
    verdict: Verdict
    height: int
    """That of the worst resource, as is the verdict."""
    borrowing: int
    short: list[FlavorResource]


@dataclass(slots=True)
class Assigner:
    cache: Cache
    queue: ClusterQueue
    workload: Workload
    resume: Scan | None = None
    pinned: Sequence[Mapping[str, str]] = ()
    """For each pod set, the only flavors that it may take."""

    def assign(self) -> Assignment:
        pod_sets = self.workload.shape.pod_sets
        assignment = self._assign([pod_set.count for pod_set in pod_sets])
        if not _is_feasible(assignment) and (spare := sum(each.count - each.min_count for each in pod_sets)):
            assignment = self._assign_fewer(spare) or assignment
        if assignment.mode is Mode.PREEMPT and assignment.topology:
            with self.cache.without(assignment.victims):
                placed = self.cache.topologies.place(assignment.topology, empty=not assignment.victims)
            assignment.placements = {} if isinstance(placed, Misfit) else placed
        return assignment

    def _assign_fewer(self, spare: int) -> Assignment | None:
        """Partial admission: a binary search for the fewest pods to give up."""
        feasible: dict[int, Assignment] = {}

        def works(cut: int) -> bool:
            pod_sets = self.workload.shape.pod_sets
            assignment = self._assign([each.count - (each.count - each.min_count) * cut // spare for each in pod_sets])
            if _is_feasible(assignment):
                feasible[cut] = assignment
            return cut in feasible

        return feasible.get(bisect_left(range(spare + 1), True, key=works))

    def _assign(self, counts: Sequence[int]) -> Assignment:
        assignment = Assignment()
        for demand, pods in zip(self.queue.demand(self.workload.shape).pod_sets, counts, strict=True):
            assignment.pod_sets.append(PodSetAssignment(demand, pods))
            if not self._assign_last_pod_set(assignment):
                assignment.mode = Mode.NO_FIT
                return assignment
        if self.queue.has_topology:
            self._place(assignment)
        if assignment.mode is Mode.PREEMPT:
            usage = {key: amount for key, amount in assignment.usage.items() if amount}
            if all(self._within_ceiling(key, usage.get(key, 0)) for key in assignment.short):
                trial = Trial(self.cache, self.queue, self.workload, usage, assignment.short, assignment.topology)
                assignment.victims = find_victims(trial)
        return assignment

    def _assign_last_pod_set(self, assignment: Assignment) -> bool:
        position, pod_set = len(assignment.pod_sets) - 1, assignment.pod_sets[-1]
        scans = []
        for group, options in enumerate(pod_set.demand.groups):
            obstacles: list[Obstacle] = []
            start = self.resume.get((position, group), 0) if self.resume else 0
            choice, end = self._scan(assignment, options, start, obstacles)
            if choice is None:
                pod_set.obstacles = obstacles
                return False
            if choice.verdict is not Verdict.FIT:
                pod_set.obstacles += obstacles
            scans.append((choice, end if end < len(options) else 0))
        for group, (choice, end) in enumerate(scans):
            for key, _, each in choice.option.needs:
                pod_set.flavors[key[1]] = key[0]
                assignment.usage[key] = assignment.usage.get(key, 0) + each * pod_set.pods
            assignment.short.update(choice.short)
            assignment.borrowing = max(assignment.borrowing, choice.borrowing)
            if end:
                assignment.scan[position, group] = end
            if choice.short and pod_set.obstacles:
                assignment.mode = Mode.PREEMPT
        return True

    def _scan(
        self, assignment: Assignment, options: Sequence[Option], start: int, obstacles: list[Obstacle]
    ) -> tuple[_Choice | None, int]:
        """The best flavor of a resource group, and where the scan ended."""
        best: _Choice | None = None
        for position in range(start, len(options)):
            option = options[position]
            if mismatch := self._unpinned(assignment, option) if self.pinned else option.mismatch:
                obstacles.append(mismatch)
                continue
            choice = self._judge_flavor(assignment, option, obstacles)
            if choice is None:
                continue
            if self._stops_the_scan(choice):
                return choice, position + 1
            if best is None or self._rank(choice.verdict, choice.height) > self._rank(best.verdict, best.height):
                best = choice
        return best, len(options)

    def _unpinned(self, assignment: Assignment, option: Option) -> Obstacle | None:
        (flavor, resource), _, _ = option.needs[0]
        if self.pinned[len(assignment.pod_sets) - 1].get(resource) == flavor:
            return None
        text = f"skipping flavor {flavor} as it is not found in the nomination mapping for resource {resource}"
        return Obstacle("flavor", flavor, text=text)

    def _judge_flavor(self, assignment: Assignment, option: Option, obstacles: list[Obstacle]) -> _Choice | None:
        pods, short = assignment.pod_sets[-1].pods, []
        worst, worst_height, borrowing = Verdict.FIT, 0, 0
        for key, quota, each in option.needs:
            earlier = assignment.usage.get(key, 0)
            amount, available = earlier + each * pods, quota.available()
            if amount <= available or not amount:
                verdict, height = Verdict.FIT, self.queue.borrowing_height(key, amount)[0]
            elif amount > (capacity := quota.capacity()):
                obstacles.append(Obstacle("capacity", *key, each * pods, earlier, capacity))
                verdict, height = Verdict.NO_FIT, 0
            else:
                obstacles.append(Obstacle("quota", *key, each * pods, earlier, max(0, available)))
                verdict, height = self._judge_shortage(key, quota, amount) if worst else (worst, 0)
                short.append(key)
            if height > borrowing:
                borrowing = height
            if (verdict, height) != (worst, worst_height) and self._rank(verdict, height) < self._rank(
                worst, worst_height
            ):
                worst, worst_height = verdict, height
        return _Choice(option, worst, worst_height, borrowing, short) if worst else None

    def _judge_shortage(self, key: FlavorResource, quota: Quota, amount: int) -> tuple[Verdict, int]:
        """Try preemption for one resource alone. The height is as it would be afterwards."""
        queue, cache = self.queue, self.cache
        height, below_root = queue.borrowing_height(key, amount)
        borrower_may = queue.preempts_while_borrowing or (cache.fair_strategies and queue.reclaim != "Never")
        if not (amount <= quota.nominal or below_root or borrower_may):
            return Verdict.NO_FIT, height
        if not (height or self._ranks_verdicts()):
            return Verdict.PREEMPT, height  # A trial could only lower the height.
        if not self._within_ceiling(key, amount):
            return Verdict.NO_VICTIMS, height
        if not (victims := find_victims(Trial(cache, queue, self.workload, {key: amount}, (key,)))):
            return Verdict.NO_VICTIMS, height
        with cache.without(victims):
            height = queue.borrowing_height(key, amount)[0]
        return Verdict.PREEMPT if "InClusterQueue" in victims.values() else Verdict.RECLAIM, height

    def _ranks_verdicts(self) -> bool:
        """Whether it matters how a shortage can be made up, before victims are sought for the whole workload."""
        has_choice = self.queue.demand(self.workload.shape).only is None
        return has_choice or self.queue.spec.flavor_fungibility.preference == "PreemptionOverBorrowing"

    def _within_ceiling(self, key: FlavorResource, amount: int) -> bool:
        return not amount or amount <= ceiling(
            self.cache, self.queue, self.queue.quotas[key], self.workload.shape.priority
        )

    def _rank(self, verdict: Verdict, height: int) -> tuple[int, int, int]:
        tier = min(verdict, Verdict.PREEMPT)
        if self.queue.spec.flavor_fungibility.preference == "PreemptionOverBorrowing":
            return tier, -height, verdict
        return tier, verdict, -height

    def _stops_the_scan(self, choice: _Choice) -> bool:
        fungibility = self.queue.spec.flavor_fungibility
        if choice.height and fungibility.when_can_borrow == "TryNextFlavor":
            return False
        may_preempt = fungibility.when_can_preempt != "TryNextFlavor"
        return choice.verdict >= (Verdict.PREEMPT if may_preempt else Verdict.FIT)

    def _place(self, assignment: Assignment) -> None:
        """Quota is settled. A workload whose pods find no domains may preempt, if it would fit the empty cluster."""
        topologies = self.cache.topologies
        if not self._request_domains(assignment):
            return
        if assignment.mode is Mode.FIT:
            placed = topologies.place(assignment.topology)
            if not isinstance(placed, Misfit):
                assignment.placements = placed
                return
            obstacle = Obstacle("topology", placed.request.flavor, text=placed.text)
            assignment.pod_sets[placed.request.position].obstacles.append(obstacle)
        assignment.mode = Mode.PREEMPT if topologies.fit(assignment.topology, empty=True) else Mode.NO_FIT
        for request in assignment.topology:
            flavors = assignment.pod_sets[request.position].flavors
            assignment.short.update((flavor, resource) for resource, flavor in flavors.items())

    def _request_domains(self, assignment: Assignment) -> bool:
        for position, each in enumerate(assignment.pod_sets):
            pod_set, request, _ = each.demand
            if request is None or not each.pods:
                continue
            flavors = sorted(set(each.flavors.values()) & self.cache.levels.keys())
            if len(flavors) != 1:
                why = (
                    f"more than one TAS flavor assigned: {', '.join(flavors)}" if flavors else "no TAS flavor assigned"
                )
                assignment.mode = Mode.NO_FIT
                assignment.error = f"failed to assign flavors to pod set {pod_set.name}: {why}"
                return False
            assignment.topology.append(Request(position, pod_set, each.pods, flavors[0], request))
        return bool(assignment.topology)


def _is_feasible(assignment: Assignment) -> bool:
    return assignment.mode is Mode.FIT or bool(assignment.victims)
