"""A cluster being filled, with no regard to how long pods run."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from kss.cluster.node_info import Placement
from kss.cluster.physical import demand_on
from kss.controllers.registry import Registration
from kss.framework.events import Observer
from kss.framework.reasons import NOT_TRIED, Category, Reason
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.acceptance import acceptance
from kss.sim.apply_result import PENDING_STATES, ApplyResult, Eviction, NodeResult, PodResult, PodState, summarize
from kss.sim.arrivals import UNSCHEDULED_MARK
from kss.sim.devices import claimed_devices, held_cards, use_by_model
from kss.sim.go_random import GoRandom
from kss.sim.kueue import kueue_fields
from kss.sim.results import RunSettings
from kss.sim.world import World


class Fill(Observer):
    """A World, and what became of each pod that it was offered."""

    def __init__(
        self, scenario: Scenario, settings: Settings, controllers: Sequence[Registration] | None = None
    ) -> None:
        self.scenario = scenario
        self.world = World(scenario, settings, controllers=controllers)
        self.scheduler, self.cluster = self.world.scheduler, self.world.cluster
        self._pods: dict[str, Pod] = {}
        self.dropped: dict[Pod, Reason] = {}
        """The pods that failed their one try, or were set aside, each with the reason."""
        self.evicted: dict[Pod, str] = {}
        """The pods that were evicted and have not been bound since, each with the reason."""
        self.evictions: list[Eviction] = []
        self._departed = 0
        self._tried_in_turn = True
        self.world.observe(self)

    @property
    def pods(self) -> list[Pod]:
        """In the order offered, less those that departed or that their controller deleted."""
        is_placed, pending = self.cluster.placement_of, self.world.pending
        return [
            pod
            for pod in self._pods.values()
            if is_placed(pod) or pod in pending or pod in self.dropped or pod in self.evicted
        ]

    @cached_property
    def generator(self) -> GoRandom:
        """The one stream from which the paper's protocol draws."""
        generator = GoRandom(self.world.seed)
        generator.discard(1)
        return generator

    def settle(self, pods: Iterable[Pod], *, preempts: bool = True) -> list[Pod]:
        """Create all these pods at once, and run until nothing changes. Returns them as they are then."""
        self._tried_in_turn = False
        offered = {pod.key: pod for pod in pods}
        self._pods.update(offered)
        for pod in offered.values() if self.dropped else ():
            self.dropped.pop(pod, None)
        self.world.create_pods(offered.values(), preempts=preempts)
        self.world.settle()
        return [self._pods[key] for key in offered]

    def try_once(self, pod: Pod) -> Placement | None:
        """Give a pod one cycle, with no preemption, and drop it if it finds no node."""
        self._pods[key := pod.key] = pod
        if pod.annotations.get(UNSCHEDULED_MARK) == "true":
            self.dropped[pod] = Reason(f"the annotation {UNSCHEDULED_MARK} says not to try it")
        elif (reason := self.world.try_once(pod)) is not None:
            self.dropped[self._pods[key]] = reason
            if reason.category is Category.QUEUED:
                message = "Each pod is tried once and alone, so Kueue admits none. Use plain apply or replay."
                self.world.notes.unemulated("ClusterQueue", message)
        return self.cluster.placement_of(self._pods[key])

    def set_pending_aside(self) -> list[Pod]:
        """Drop the pods that are pending, so that they take no room that an experiment frees."""
        reasons = {pod: self.why_unplaced(pod) for pod in self.world.pending}
        for pod in reasons:
            self.world.delete_pod(pod)
            self.evicted.pop(pod, None)
        self.dropped |= reasons
        return list(reasons)

    def depart(self, pod: Pod) -> None:
        """End a pod that is on a node. One that was dropped stays listed."""
        if self.cluster.placement_of(pod := self._pods.get(pod.key, pod)) is not None:
            self.world.delete_pod(pod)
            del self._pods[pod.key]
            self._departed += 1

    def why_unplaced(self, pod: Pod) -> Reason:
        pod = self._pods[pod.key]
        return self.dropped.get(pod) or self.world.why_pending(pod) or NOT_TRIED

    def pod_submitted(self, pod: Pod) -> None:
        self._pods[pod.key] = pod

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        pod = placement.pod
        self.evictions.append(Eviction(namespace=pod.namespace, name=pod.name, node=placement.node, reason=reason))
        self.evicted[pod] = reason

    def pod_bound(self, placement: Placement, evaluation: object) -> None:
        self.evicted.pop(placement.pod, None)

    def result(self) -> ApplyResult:
        """End the run."""
        scheduler = self.scheduler
        self.world.finish()
        pods = list(self._pod_results(offered := self.pods))
        pending = sum(pod.state in PENDING_STATES for pod in pods)
        states = ((pod.gpu, result.state) for pod, result in zip(offered, pods, strict=True))
        capacity = self.cluster.capacity_gpu_milli if self._tried_in_turn else 0
        by_size = acceptance(states, scheduler.workload.usual_hardware, capacity)
        return ApplyResult.model_construct(
            settings=RunSettings.of(scheduler),
            summary=summarize(self.cluster, scheduler.workload.fragmentation, pending, self._departed, by_size),
            pods=pods,
            nodes=[NodeResult.of(node) for node in self.cluster],
            evictions=self.evictions,
            reports=scheduler.reports() | self.world.interconnect.report() | use_by_model(self.cluster),
            notes=list(scheduler.notes),
            **kueue_fields(self.world),
        )

    def is_gone(self, pod: Pod) -> bool:
        """Whether a pod was evicted and did not come back."""
        return pod in self.evicted and pod not in self.scheduler.pending

    def _pod_results(self, pods: Iterable[Pod]) -> Iterator[PodResult]:
        demand = demand_on(info.node for info in self.cluster)
        for pod in pods:
            placement, message = self.cluster.placement_of(pod), None
            gpus, milli = held_cards(placement, self.cluster) if placement else ((), round(demand(pod)))
            state: PodState = "bound"
            if self.evicted and self.is_gone(pod):
                message, state = self.evicted[pod], "evicted"
            elif placement is None:
                reason = self.why_unplaced(pod)
                message, state = str(reason), self._category(pod, reason).value
            yield PodResult.trusted(
                namespace=pod.namespace,
                name=pod.name,
                node=placement.node if placement else None,
                gpus=gpus,
                message=message,
                state=state,
                gpu_milli=milli,
                devices=claimed_devices(placement.claims) if placement and placement.claims else (),
            )

    def _category(self, pod: Pod, reason: Reason) -> Category:
        is_scheduled = reason.category in (Category.CLUSTER_FULL, Category.BLOCKED)
        return Category.NEVER_FITS if is_scheduled and self.scheduler.never_fits(pod) else reason.category
