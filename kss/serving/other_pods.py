"""The pods of the input that are no service's replicas: pause pods, DaemonSets, jobs that share the cluster."""

from collections.abc import Iterable
from functools import partial

from kss.cluster.clock import Timer
from kss.cluster.node_info import Placement
from kss.framework.events import Observer
from kss.framework.outcomes import Evaluation
from kss.objects.pod import Pod
from kss.scheduler.scheduler import Scheduler


class OtherPods(Observer):
    """They arrive and finish by their time annotations. One that is evicted starts again from the beginning."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._timed: set[Pod] = set()
        self._endings: dict[Pod, Timer] = {}
        scheduler.observe(self)

    def schedule(self, pods: Iterable[Pod]) -> None:
        for pod in pods:
            if pod.duration is not None:
                self._timed.add(pod)
            self._scheduler.clock.at(0 if pod.node_name else pod.submit_time or 0, partial(self._scheduler.submit, pod))

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        if (pod := placement.pod) in self._timed:
            self._endings[pod] = self._scheduler.clock.after(pod.duration or 0, partial(self._scheduler.delete, pod))

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        if ending := self._endings.pop(placement.pod, None):
            ending.cancel()
