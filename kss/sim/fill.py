"""A cluster being filled, with no regard to how long pods run."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from kss.cluster.node_info import NodeInfo, Placement, empty_node
from kss.framework.events import Observer
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.scheduler.retries import fits_some_empty_node
from kss.scheduler.scheduler import Scheduler
from kss.scheduler.settings import Settings
from kss.sim.apply_result import PENDING_STATES, ApplyResult, Eviction, NodeResult, PodResult, PodState, summarize
from kss.sim.arrivals import UNSCHEDULED_MARK
from kss.sim.go_random import GoRandom
from kss.sim.interconnect import Interconnect
from kss.sim.results import RunSettings
from kss.sim.unused import note_unused


class Fill(Observer):
    """A scheduler, and what became of each pod that it was offered."""

    def __init__(self, scenario: Scenario, settings: Settings) -> None:
        self.scenario = scenario
        self.scheduler = Scheduler(scenario, settings)
        note_unused(scenario, settings, self.scheduler)
        self.cluster = self.scheduler.cluster
        self.pods: dict[Pod, None] = {}
        """In the order offered, less those that departed."""
        self.dropped: dict[Pod, object] = {}
        """The pods that failed their one try, each with the reason."""
        self.evicted: dict[Pod, str] = {}
        """The pods that are gone for good, each with the reason."""
        self.evictions: list[Eviction] = []
        self._departed = 0
        self._interconnect = Interconnect(self.scheduler)
        self.scheduler.observe(self)

    @cached_property
    def generator(self) -> GoRandom:
        """The one stream from which the paper's protocol draws."""
        generator = GoRandom(self.scheduler.seed)
        generator.discard(1)
        return generator

    def settle(self, pods: Iterable[Pod]) -> None:
        """Create all these pods at once, and let the queue and preemption work until nothing changes."""
        pods = list(pods)
        self.pods.update(dict.fromkeys(pods))
        for pod in sorted(pods, key=lambda pod: not pod.node_name):
            self.dropped.pop(pod, None)
            self.scheduler.submit(pod)
        self.scheduler.settle()

    def try_once(self, pod: Pod) -> bool:
        """Give a pod one cycle, with no preemption, and drop it if it finds no node."""
        self.pods[pod] = None
        if pod.annotations.get(UNSCHEDULED_MARK) == "true":
            self.dropped[pod] = f"the annotation {UNSCHEDULED_MARK} says not to try it"
            return False
        if (reason := self.scheduler.try_once(pod)) is not None:
            self.dropped[pod] = reason
        return reason is None

    def set_pending_aside(self) -> list[Pod]:
        """Drop the pods that are pending, so that they take no room that an experiment frees."""
        reasons = {pod: self.scheduler.why_pending(pod) for pod in self.scheduler.pending}
        for pod in reasons:
            self.scheduler.delete(pod)
            self.evicted.pop(pod, None)
        self.dropped |= reasons
        return list(reasons)

    def depart(self, pod: Pod) -> None:
        """End a pod that is on a node. One that was dropped stays listed."""
        if self.cluster.placement_of(pod) is not None:
            self.scheduler.delete(pod)
            del self.pods[pod]
            self._departed += 1

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        pod = placement.pod
        self.evictions.append(Eviction(namespace=pod.namespace, name=pod.name, node=placement.node, reason=reason))
        self.evicted[pod] = reason

    def pod_bound(self, placement: Placement, evaluation: object) -> None:
        self.evicted.pop(placement.pod, None)

    def result(self) -> ApplyResult:
        """End the run."""
        scheduler = self.scheduler
        scheduler.release_waiting()
        pods = list(self._pod_results())
        pending = sum(pod.state in PENDING_STATES for pod in pods)
        return ApplyResult(
            settings=RunSettings.of(scheduler),
            summary=summarize(self.cluster, scheduler.workload.fragmentation, pending, self._departed),
            pods=pods,
            nodes=[NodeResult.of(node) for node in self.cluster],
            evictions=self.evictions,
            reports=scheduler.reports() | self._interconnect.report(),
            notes=list(scheduler.notes),
        )

    def is_gone(self, pod: Pod) -> bool:
        """Whether a pod was evicted and did not come back."""
        return pod in self.evicted and pod not in self.scheduler.pending

    def _pod_results(self) -> Iterator[PodResult]:
        empty = {node.row: empty_node(node.node, node.row) for node in self.cluster}
        could_fit: dict[Hashable, bool] = {}
        for pod in self.pods:
            placement = self.cluster.placement_of(pod)
            reason: object = None
            state: PodState = "bound"
            if self.is_gone(pod):
                reason, state = self.evicted[pod], "evicted"
            elif placement is None:
                reason = self.dropped.get(pod) or self.scheduler.why_pending(pod) or "it was not tried"
                shape = pod.spec, pod.gpu
                if shape not in could_fit:
                    could_fit[shape] = self._could_fit(pod, empty)
                state = "clusterFull" if getattr(reason, "lacks_room", False) else "blocked"
                state = state if could_fit[shape] else "neverFits"
            yield PodResult(
                namespace=pod.namespace,
                name=pod.name,
                node=placement.node if placement else None,
                gpus=placement.gpus if placement else (),
                message=None if reason is None else str(reason),
                state=state,
                gpu_milli=placement.gpu_milli if placement else pod.gpu_milli,
            )

    def _could_fit(self, pod: Pod, empty: dict[int, NodeInfo]) -> bool:
        profile = self.scheduler.profile_of(pod)
        return profile is None or fits_some_empty_node(profile, pod, self.cluster, empty)
