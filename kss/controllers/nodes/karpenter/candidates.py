"""The nodes that disruption may look at. Few change between scans, so what is known of each is kept until it does."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property
from operator import attrgetter

from kss.controllers.nodes.karpenter.consolidation import disruption_cost
from kss.controllers.nodes.karpenter.state import State
from kss.controllers.nodes.machine import Machine
from kss.controllers.nodes.node_pool import DO_NOT_DISRUPT
from kss.controllers.timers import Alarm
from kss.framework.disruption_budgets import Budget
from kss.framework.events import Observer
from kss.objects.documents import Document
from kss.objects.pod import Pod

_NOMINATION_SECONDS = 20


class Candidate:
    """A machine with the pods that it has now."""

    def __init__(self, machine: Machine, state: State) -> None:
        fleet, self._termination = state.fleet, state.termination
        self.machine, self.node, self.pool = machine, fleet.cluster.node(machine.name), state.pools[machine.pool]
        self.is_kept = machine.node.annotations.get(DO_NOT_DISRUPT) == "true"
        self.has_drifted = state.has_drifted(machine)
        self.price, cost = machine.price, disruption_cost(fleet, machine)
        self.is_empty, self.rank = cost <= 1, -self.price / cost
        self.spared_until = max(map(state.termination.spared_until, self.node.pods), default=-math.inf)
        pods = (pod for pod in fleet.workload_pods(machine) if not pod.terminating)
        self.budgeted = {tuple(budgets): pod for pod in pods if (budgets := fleet.budgets.selecting(pod))}
        """One pod for each set of PodDisruptionBudgets."""

    @cached_property
    def moving(self) -> list[Pod]:
        """The pods that would need another node. Read it only once `spared_until` has come."""
        return self._termination.displaced(self.machine)

    @cached_property
    def sizes(self) -> Counter[tuple[str, int]]:
        """How many of those ask for each amount of each resource."""
        offered = self.node.node.allocatable
        return Counter(each for pod in self.moving for each in pod.requests.items() if each[0] in offered)

    @cached_property
    def likeness(self) -> Hashable:
        """Equal for candidates that sums cannot tell apart."""
        return frozenset((*each, self.node.free(each[0][0]), self.price) for each in self.sizes.items())


class Candidates(Observer):
    def __init__(self, state: State, alarm: Alarm) -> None:
        self._state, self._alarm = state, alarm
        self._known: dict[Machine, Candidate] = {}
        self._refusals: dict[tuple[Budget, ...], bool] = {}
        state.fleet.api.observe(self)

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        if (document := new or old) and document.kind == "PodDisruptionBudget":
            self._known = {}

    def scan(self) -> list[Candidate]:
        """Those that are ready, and that nothing but their pods or the budgets would keep."""
        state, infos, now = self._state, self._state.fleet.cluster.infos, self._state.fleet.clock.now
        known, self._known, self._refusals, found = self._known, {}, {}, []
        for machine in state.machines():
            if machine.booting or machine.leaving or (pool := state.pools.get(machine.pool)) is None:
                continue
            each = known.get(machine)
            if each is None or infos[each.node.row] is not each.node or each.pool is not pool:
                each = Candidate(machine, state)
            self._known[machine] = each
            if not (each.is_kept or each.node.name in state.nominated):
                ready = machine.ready_at + _NOMINATION_SECONDS
                if ready <= now or self._alarm.has_come(ready):
                    found.append(each)
        return found

    def consolidatable(self, candidates: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
        """The empty nodes and the others, each with the greatest saving for its disruption first."""
        ordered = sorted(self._settled(candidates), key=attrgetter("rank"))
        return [each for each in ordered if each.is_empty], [each for each in ordered if not each.is_empty]

    def pods_may_go(self, candidate: Candidate) -> bool:
        for budgets, pod in candidate.budgeted.items():
            if budgets not in self._refusals:
                self._refusals[budgets] = bool(self._state.fleet.evictions.refusal(pod))
            if self._refusals[budgets]:
                return False
        return self._alarm.has_come(candidate.spared_until)

    def _settled(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        now = self._state.fleet.clock.now
        for each in candidates:
            rules = each.pool.spec.disruption
            if each.is_empty or rules.consolidation_policy != "WhenEmpty":
                settles = each.machine.last_pod_change + rules.consolidate_after
                is_plain = settles <= now and each.spared_until <= now and not each.budgeted
                if is_plain or (self._alarm.has_come(settles) and self.pods_may_go(each)):
                    yield each
