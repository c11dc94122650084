"""The engine's side of `kss.framework.Handle`, where each method is described."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Any, TypeVar, cast

from kss.cluster.pod_mix import PodMix
from kss.cluster.store import Store
from kss.framework import Attempt, CycleState, Features, Handle, Ints, NodeInfo, Plugin, Pod, Reason, Topology
from kss.framework.demands import Demands
from kss.framework.outcomes import Diagnosis, Evaluation, Failure, Preemption, Rejection
from kss.framework.points import FilterPlugin, QueuedPod
from kss.policy.hints import no_signature
from kss.policy.profile import Profile
from kss.policy.registry import Registry
from kss.policy.resolution import ProfilePlan
from kss.scheduler.attempt import GroupAttempt, bind_alone
from kss.scheduler.cache import Cache
from kss.scheduler.cycle import Cycle
from kss.scheduler.lifecycle import Lifecycle
from kss.scheduler.queue import Entry

T = TypeVar("T")


@dataclass
class Run:
    """What the handles of all profiles share."""

    pods: Lifecycle
    cache: Cache
    objects: Store
    features: Features
    random: Random
    pod_mix: PodMix
    timed: bool
    shared: dict[object, Any] = field(default_factory=dict)


def _topology(handle: Handle) -> Topology:
    return Topology(handle.cluster, handle.objects)


class ProfileHandle:
    cycle: Cycle
    """Set once the profile's plugins have started."""

    def __init__(self, run: Run, config: ProfilePlan, registry: Registry) -> None:
        self._run, self._config, pods = run, config, run.pods
        self.cluster, self.clock, self.notes, self.timed = pods.cluster, pods.cluster.clock, pods.notes, run.timed
        self.objects, self.features, self.random = run.objects, run.features, run.random
        self.observe, self.invalidate, self.request_pass = pods.observers.add, run.cache.invalidate, pods.request_pass
        self.profile = Profile(config, registry, self)

    @property
    def workload(self) -> PodMix:
        return self._run.pod_mix

    @property
    def topology(self) -> Topology:
        return self.shared(_topology)

    def shared(self, factory: Callable[[Handle], T]) -> T:
        made = self._run.shared
        return cast(T, made[factory] if factory in made else made.setdefault(factory, factory(self)))

    def plugin(self, name: str) -> Plugin:
        return self.profile.plugin(name)

    def is_enabled(self, plugin: str, point: str) -> bool:
        return plugin in self._config.plugins[point]

    def evaluate(self, pod: Pod, among: Ints | None = None) -> Evaluation:
        return self.cycle.evaluate(pod, among)

    def check(self, pod: Pod, node: str) -> Rejection | None:
        return self.cycle.check(pod, node)

    def node_check(self, pod: Pod) -> Callable[[NodeInfo], Rejection | None] | None:
        filters = self.cycle.pre_filter(state := CycleState(), pod)
        # A filter that has column demands for some pods reads only the NodeInfo for any, unless there are claims.
        is_local = all(stage.ignores_pods or stage.demands is not no_signature for stage in filters.cacheable)
        is_plain = not self.uncacheable_filters(pod) and (filters.only_count(pod) if self.cluster.ledger else is_local)
        return partial(filters.check, state, pod) if is_plain else None

    def post_filter(self, state: CycleState, pod: Pod, diagnosis: Diagnosis) -> tuple[Failure, Preemption | None]:
        may_preempt = pod not in self._run.pods.non_preempting
        return self.cycle.post_filter(state, pod, diagnosis) if may_preempt else (diagnosis.failure, None)

    def equivalence_class(self, pod: Pod) -> Hashable | None:
        plan = self.cycle.planner.plan(pod)
        filters = plan.pre_filter(CycleState(), pod)
        key, invalidations = plan.equivalence_class(pod, filters), self._run.cache.invalidations
        if key is None or not invalidations:
            return key
        return key, *[invalidations.get(stage.plugin, 0) for stage, _ in filters.questions]

    def filter_signature(self, pod: Pod) -> Hashable | None:
        return None if self.uncacheable_filters(pod) else self.equivalence_class(pod)

    def uncacheable_filters(self, pod: Pod) -> list[FilterPlugin]:
        plan = self.cycle.planner.plan(pod)
        return plan.uncacheable(plan.pre_filter(CycleState(), pod))

    def demands(self, pod: Pod) -> Demands:
        return self.cycle.planner.filters_for(pod).demands(pod)

    def may_fit(self, pod: Pod, node: NodeInfo) -> bool:
        return self.cycle.planner.filters_for(pod).may_fit(pod, node)

    def sort_key(self, queued: QueuedPod) -> Any:
        return self.profile.queue_sort.sort_key(queued)

    def new_turn(self, pod: Pod) -> QueuedPod:
        return self._run.pods.queue.new_entry(pod)

    def at_turn(self, turn: QueuedPod, callback: Callable[[], None]) -> None:
        self._run.pods.queue.call_at_turn(cast(Entry, turn), callback)

    def nominated_node(self, pod: Pod) -> str | None:
        return self._run.pods.nominations.node_of.get(pod)

    def nominated_pods(self, node: str) -> Collection[Pod]:
        return self._run.pods.nominations.pods_on.get(node, ())

    def attempt(self) -> Attempt:
        return GroupAttempt(self.cycle)

    def bind_alone(self, pod: Pod) -> Reason | None:
        return bind_alone(self.cycle, pod)

    def keep_pending(self, pod: Pod, reason: Reason | str) -> None:
        self._run.pods.keep_pending(pod, reason if isinstance(reason, Reason) else Reason(str(reason)))

    def activate(self, *pods: Pod) -> None:
        for pod in pods:
            self._run.pods.activate(pod)

    def pending_pods(self) -> Collection[Pod]:
        return self._run.pods.pending.keys()

    def waiting_pods(self) -> Collection[Pod]:
        return list(self._run.pods.waiting_pods.waiting)

    def allow(self, pod: Pod, plugin: Plugin) -> None:
        self._run.pods.waiting_pods.allow(pod, plugin.name)

    def reject(self, pod: Pod, plugin: Plugin, message: str) -> None:
        self._run.pods.waiting_pods.reject(pod, plugin.name, message)
