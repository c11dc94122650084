"""Pods run for their duration, and then end."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from kss.cluster.clock import Timer
from kss.cluster.node_info import Placement
from kss.controllers.api import FINISH_ORDER, Api, Controller
from kss.framework.outcomes import Evaluation
from kss.objects.pod import Pod

_MOST_RESTARTS = 100


class Kubelet(Controller):
    """Stands for every node's. An evicted pod starts again from the beginning."""

    def __init__(self, api: Api, slowdown: Callable[[Pod], float]) -> None:
        super().__init__(api)
        self.succeeding: Pod | None = None
        """The pod that is being deleted because it ran to its end."""
        self._slowdown = slowdown
        self._ends: dict[Pod, Timer] = {}
        self._restarts: Counter[str] = Counter()

    def end_of(self, pod: Pod) -> float | None:
        """When a running pod will end, if it ever does."""
        return self._ends[pod].time if pod in self._ends else None

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        pod, end = placement.pod, self.api.clock.now
        if pod.duration is not None:
            end += pod.duration * self._slowdown(pod)
            self._end_at(end, pod)
        if not self._restarts or self._restarts[pod.key] < _MOST_RESTARTS:
            self.api.expect(end)
        else:
            self.api.notes.add(f"The run did not wait for pods that lost their node {_MOST_RESTARTS} times.", pod)

    def bound_pod_updated(self, old: Placement, new: Placement) -> None:
        if (end := self.end_of(old.pod)) is not None:
            self.pod_deleted(old.pod, old)
            self._end_at(end, new.pod)

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        self.pod_deleted(placement.pod, placement)
        if by is None:
            self._restarts[placement.pod.key] += 1

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        if pod in self._ends:
            self._ends.pop(pod).cancel()

    def _end_at(self, time: float, pod: Pod) -> None:
        self._ends[pod] = self.api.clock.at(time, partial(self._succeed, pod), FINISH_ORDER)

    def _succeed(self, pod: Pod) -> None:
        del self._ends[pod]
        self.succeeding = pod
        self.api.delete_pod(pod)
        self.succeeding = None
