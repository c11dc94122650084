"""PodDisruptionBudgets, and how many disruptions each allows as pods come and go."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from kss.cluster.node_info import Placement
from kss.framework.events import Observer
from kss.framework.handle import Handle
from kss.framework.outcomes import Evaluation
from kss.objects.model import Kind, Model
from kss.objects.pod import Pod
from kss.objects.selectors import LabelSelector


def _checked(amount: object) -> object:
    if not re.fullmatch(r"[0-9]{1,3}%" if isinstance(amount, str) else r"[0-9]+", str(amount)):
        raise ValueError("write a number of pods, like 2, or a share of them, like 50%")
    return amount


_CountOrPercent = Annotated[int | str, BeforeValidator(_checked)]


class _Spec(Model):
    selector: LabelSelector | None = None
    min_available: _CountOrPercent | None = None
    max_unavailable: _CountOrPercent | None = None


class _Status(Model):
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    disrupted_pods: dict[str, Any] | None = None


class PodDisruptionBudget(Kind):
    API_GROUP = "policy"
    KIND = "PodDisruptionBudget"

    spec: _Spec = Field(default_factory=_Spec)
    status: _Status | None = None


@dataclass(slots=True, eq=False)
class Budget:
    """One budget with its pods counted, as the disruption controller would keep it."""

    manifest: PodDisruptionBudget
    pods: int = 0
    bound: int = 0
    bound_in_input: int = 0

    @property
    def allowed(self) -> int:
        spec, status = self.manifest.spec, self.manifest.status
        if status is not None:
            spare = status.disruptions_allowed or min(status.current_healthy - status.desired_healthy, 0)
            return max(spare + self.bound - self.bound_in_input, 0)
        if spec.max_unavailable is not None:
            return max(self.bound - max(self.pods - self._count(spec.max_unavailable), 0), 0)
        return max(self.bound - self._count(spec.min_available or 0), 0)

    def has_charged_for(self, pod: Pod) -> bool:
        status = self.manifest.status
        return status is not None and pod.name in (status.disrupted_pods or ())

    def _count(self, amount: int | str) -> int:
        return amount if isinstance(amount, int) else -(-int(amount[:-1]) * self.pods // 100)


class Budgets(Observer):
    """All the budgets of a run."""

    def __init__(self, handle: Handle) -> None:
        self._by_namespace: dict[str, list[tuple[LabelSelector, Budget]]] = {}
        self._covering: dict[Hashable, list[Budget]] = {}
        for manifest in handle.objects.of(PodDisruptionBudget):
            # To the scheduler, unlike the eviction API, an empty selector matches no pod.
            if (selector := manifest.spec.selector) and not selector.is_empty:
                self._by_namespace.setdefault(manifest.namespace, []).append((selector, Budget(manifest)))
        if self._by_namespace:
            handle.observe(self)

    def covering(self, pod: Pod) -> list[Budget]:
        if not pod.labels or pod.namespace not in self._by_namespace:
            return []
        key = (pod.namespace, *pod.labels.items())
        if key not in self._covering:
            budgets = self._by_namespace[pod.namespace]
            self._covering[key] = [budget for selector, budget in budgets if selector.matches(pod.labels)]
        return self._covering[key]

    def pod_submitted(self, pod: Pod) -> None:
        for budget in self._counting(pod):
            budget.pods += 1
            budget.bound_in_input += bool(pod.node_name)

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        for budget in self._counting(placement.pod):
            budget.bound += 1

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        for budget in self._counting(placement.pod):
            budget.bound -= 1

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        for budget in self._counting(pod):
            budget.pods -= 1
            budget.bound -= placement is not None

    def _counting(self, pod: Pod) -> list[Budget]:
        return [] if pod.terminating else self.covering(pod)
