"""The eviction API, which keeps PodDisruptionBudgets, and the drains that go through it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from kss.cluster.node_info import Placement
from kss.controllers.api import CONTROLLER_ORDER, Api, Controller
from kss.controllers.workloads import WorkloadController
from kss.framework.disruption_budgets import Budget, Budgets
from kss.framework.outcomes import Evaluation
from kss.objects.documents import Document
from kss.objects.pod import Pod


class EvictionApi:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._budgets = api.shared(Budgets)
        self._supposed: Counter[Budget] = Counter()

    def suppose_evicted(self, pod: Pod) -> None:
        """For a trial, of which budgets hear nothing: count this pod as gone from now on."""
        self._supposed.update(self._budgets.selecting(pod))

    def refusal(self, pod: Pod) -> str | None:
        """Why a bound pod may not be evicted now."""
        budgets = [] if pod.terminating else self._budgets.selecting(pod)
        if len(budgets) > 1:
            return f"it is under more than one PodDisruptionBudget ({', '.join(each.name for each in budgets)})"
        if budgets and self.allowed(budgets[0]) <= 0:
            return f"the PodDisruptionBudget {pod.namespace}/{budgets[0].name} allows no more evictions"
        return None

    def allowed(self, budget: Budget) -> int:
        return budget.evictions_allowed(self._expected_pods(budget)) - self._supposed[budget]

    def _expected_pods(self, budget: Budget) -> int:
        """The scale of its pods' workloads, which a rollout's surge does not raise."""
        workloads = self._api.controller(WorkloadController)
        scales: dict[object, int] = {}
        for pod in budget.members:
            owner = workloads and workloads.owner_of(pod)
            scale = workloads.expected_pods(owner) if workloads and owner else None
            scales[pod if scale is None else id(owner)] = 1 if scale is None else scale
        return sum(scales.values())


Spare = Callable[[Pod], str | None]


def spare_none(pod: Pod) -> None:
    return None


class _Drain(NamedTuple):
    reason: str
    then: Callable[[], object]
    spare: Spare


class Drainer(Controller):
    """Cordons nodes and evicts their pods, as fast as their budgets allow. It does not wait for replacements."""

    def __init__(self, api: Api) -> None:
        super().__init__(api)
        self.evictions = EvictionApi(api)
        self._drains: dict[str, _Drain] = {}
        self._is_due = False

    def drain(
        self,
        node: str,
        reason: str,
        then: Callable[[], object] = lambda: None,
        *,
        force: bool = False,
        spare: Spare = spare_none,
    ) -> None:
        """`then` is called once the node is empty, which may be at once or never. `force` breaks budgets.

        `spare` says why the drain itself leaves a pod alone for now.
        """
        self.cordon(node)
        self._drains[node] = _Drain(reason, then, spare)
        self._evict_from(node)
        if force and node in self._drains:
            broken = self.remaining(node)
            self.api.notes.add("A forced drain evicted pods that their PodDisruptionBudgets protect.", *broken)
            self._evict_from(node, force=True)

    def give_up(self, node: str) -> str | None:
        """Stop a drain, which leaves its node cordoned. If it was blocked, say by what."""
        drain = self._drains.pop(node, None)
        if drain is None or node not in self.api.cluster or not (left := self.remaining(node)):
            return None
        return f"{left[0].key} cannot be evicted: {drain.spare(left[0]) or self.evictions.refusal(left[0])}."

    def finish(self) -> None:
        for node in list(self._drains):
            if why := self.give_up(node):
                self.api.notes.add(f"The drain of {node} never finished. {why}")

    def cordon(self, node: str, *, undo: bool = False) -> None:
        if (was := self.api.cluster.node(node).node).unschedulable == undo:
            self.api.update_node(replace(was, unschedulable=not undo))

    def remaining(self, node: str) -> list[Pod]:
        return [pod for pod in self.api.cluster.node(node).pods if not pod.belongs_to_node]

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        self._retry_soon()

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        self._retry_soon()

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        self._retry_soon()

    def _retry_soon(self) -> None:
        if self._drains and not self._is_due:
            self._is_due = True
            self.api.clock.at(self.api.clock.now, self._retry, CONTROLLER_ORDER)

    def _retry(self) -> None:
        self._is_due = False
        for node in list(self._drains):
            if node not in self.api.cluster:
                self.give_up(node)
            elif node in self._drains:
                self._evict_from(node)

    def _evict_from(self, node: str, *, force: bool = False) -> None:
        reason, then, spare = self._drains[node]
        for pod in self.remaining(node):
            # Evicting one pod may take others with it, as when its Job fails.
            if self.api.cluster.placement_of(pod) and (force or not (spare(pod) or self.evictions.refusal(pod))):
                self.api.evict(pod, reason)
        if not self.remaining(node):
            del self._drains[node]
            then()
