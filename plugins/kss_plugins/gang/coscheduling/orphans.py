"""Pods that name a PodGroup which does not exist."""

import math

from kss.framework import Evaluation, Handle, Observer, Placement, Pod


class Orphans(Observer):
    """Permit refuses them, but each binding wakes them, and they may then preempt what has taken their room."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._pods: dict[Pod, None] = {}
        self._highest = -math.inf
        self._lowest_bound = math.inf
        """The lowest priority among the pods that this pass has bound."""
        handle.observe(self)

    def __contains__(self, pod: Pod) -> bool:
        return pod in self._pods

    def add(self, pod: Pod) -> None:
        self._pods[pod] = None
        self._highest = max(self._highest, pod.priority)

    def discard(self, pod: Pod) -> None:
        self._pods.pop(pod, None)

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        self._lowest_bound = min(self._lowest_bound, placement.pod.priority)

    def pass_finished(self) -> None:
        lowest, self._lowest_bound = self._lowest_bound, math.inf
        if lowest < self._highest:
            self._handle.activate(*(pod for pod in self._pods if pod.priority > lowest))
