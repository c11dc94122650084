"""A running cluster: its objects, its scheduler and its controllers. Every command drives one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import chain

from kss.cluster.clock import Clock
from kss.cluster.node_info import Placement
from kss.cluster.pod_mix import PodMix
from kss.cluster.store import Store
from kss.controllers.api import Controller, ControllerT
from kss.controllers.kubelet import Kubelet
from kss.controllers.registry import REGISTRY, Registration
from kss.framework.events import Observer
from kss.framework.plugin import Plugin
from kss.objects.documents import Document
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.objects.start_date import start_date
from kss.policy.settings import Settings
from kss.scheduler.scheduler import Scheduler
from kss.sim.gpu_caveats import GpuCaveats
from kss.sim.interconnect import Interconnect
from kss.sim.opening import features_of, nodes_at_start, note_unused
from kss.sim.pace import Pace
from kss.sim.pod_lifecycle import PodLifecycle

_PATIENCE_SECONDS = 3600
"""How long pending pods may wait for a timer, such as a node's boot, once nothing else is left to happen."""


@dataclass(frozen=True)
class Timing:
    """What makes a run a timed one, in which pods end, node events happen and autoscalers act."""

    pace: Pace = field(default_factory=Pace)
    start_date: datetime | None = None
    """The default is that of the input's Simulation, or else a Monday's midnight."""
    warm: bool = False


class World:
    """Starts with the scenario's nodes and objects, and no pods. It is the controllers' `Api`.

    Each of `controllers` starts once there are objects for it. By default they are all that suit the timing; a World
    that follows a real cluster needs none, since that cluster's own do the work.
    """

    def __init__(
        self,
        scenario: Scenario,
        settings: Settings | None = None,
        timing: Timing | None = None,
        *,
        controllers: Sequence[Registration] | None = None,
    ) -> None:
        self.scenario = scenario
        self.settings = settings = settings or Settings()
        self.timed = timing is not None
        timing = timing or Timing()
        self.pace, self.warm = timing.pace, timing.warm
        self.start_date = timing.start_date or start_date(scenario.objects)
        self.to_virtual = self.pace.to_virtual
        self.until = None if self.pace.until is None else self.to_virtual(self.pace.until)
        self.clock = Clock(self.pace.start)
        self.objects = Store(scenario.objects, self._object_changed)
        self.features = features_of(scenario, settings)
        self.seed = scenario.seed if settings.seed is None else settings.seed
        opening = replace(scenario, nodes=nodes_at_start(scenario)) if self.timed else scenario
        self.scheduler = scheduler = Scheduler(
            opening,
            replace(settings, seed=self.seed, plugins=[*settings.plugins, *_meters(self.objects)]),
            self.clock,
            objects=self.objects,
            pod_mix=PodMix.of(opening),
            features=self.features,
            timed=self.timed,
            evicted=lambda pod: self._lifecycle.after_eviction(pod),
        )
        self.cluster, self.notes, self.shared = scheduler.cluster, scheduler.notes, scheduler.handle.shared
        self.observe, self.dry_run, self.fit = scheduler.observe, scheduler.dry_run, scheduler.fit
        self.is_held, self.why_pending = scheduler.is_held, scheduler.why_pending
        self.delete_pod, self.evict = scheduler.delete, scheduler.evict
        self.add_node, self.update_node = scheduler.add_node, scheduler.update_node
        self.remove_node, self.settle = scheduler.remove_node, scheduler.settle

        # In a timed run a pod with no controller stands for a job, which its owner would submit again.
        self._lifecycle: PodLifecycle = PodLifecycle(scheduler, restarts_bare_pods=self.timed)
        self.create_pod, self.readmit = self._lifecycle.create, self._lifecycle.readmit
        self.try_once, self.update_pod = self._lifecycle.try_once, self._lifecycle.update

        note_unused(scenario, settings, self.notes)
        self.observe(GpuCaveats(self.cluster, self.notes))
        self._busy_until = self.clock.now
        self.interconnect = Interconnect(scheduler)
        self.kubelet = Kubelet(self, self.interconnect.slowdown)
        if self.timed:
            self.notes.extend(scenario.timing_notes)
            self.observe(self.kubelet)
        self._controllers: dict[object, Controller] = {}
        suitable = [each for each in REGISTRY if self.timed or not each.needs_time]
        self._registry = suitable if controllers is None else controllers
        self._start_controllers()

    @property
    def pending(self) -> Collection[Pod]:
        return self.scheduler.pending

    def pods(self) -> Iterable[Pod]:
        bound = (placement.pod for placement in self.cluster.placements())
        # A pod that waits in Permit has a place and is pending too.
        return list(dict.fromkeys(chain(bound, self.pending)))

    def pod(self, key: str) -> Pod | None:
        return self._pods_by_key.get(key)

    def create_pods(self, pods: Iterable[Pod], *, preempts: bool = True) -> None:
        """All at one instant. Those that come with a node go first, since they were there before the rest."""
        for pod in sorted(pods, key=lambda pod: not pod.node_name):
            self.create_pod(pod, preempts=preempts)

    def unschedulable_pods(self) -> Iterable[Pod]:
        scheduler = self.scheduler
        for pod in self.pending:
            waits_for_other = scheduler.is_held(pod) or pod.spec.scheduling_gates or scheduler.nominated_node(pod)
            if not waits_for_other and self.cluster.placement_of(pod) is None and scheduler.profile_of(pod):
                yield pod

    def has_succeeded(self, pod: Pod) -> bool:
        return self.kubelet.succeeding is pod

    def launch_node(self, node: Node) -> None:
        self.scheduler.announce_launch(node)

    def controller(self, kind: type[ControllerT]) -> ControllerT | None:
        return next((each for each in self._controllers.values() if isinstance(each, kind)), None)

    def start(self, kind: type[ControllerT]) -> ControllerT:
        return self.controller(kind) or self._adopt(kind, kind(self))

    def expect(self, time: float) -> None:
        if time > self._busy_until:
            self._busy_until = time

    def run(self) -> None:
        """Play a timed run out: to the end of its pace's window, or until nothing is left to expect."""
        if self.until is not None:
            self.clock.run(self.until)
        else:
            # The clock may never run empty: gangs time out and try again for ever, and nodes expire.
            while (time := self.clock.next_time) <= self._busy_until + _PATIENCE_SECONDS * bool(self.pending):
                self.clock.run(max(time, self._busy_until))
        self.finish()

    def measure_over(self, period: tuple[float, float]) -> None:
        """The clock may have run on, to a deadline that did not come or a pod's end that an eviction forestalled."""
        if _meters(self.objects):
            from kss.sim.energy import meter_over

            meter_over(self.scheduler, period)

    def finish(self) -> None:
        """End the run, before its result is built."""
        self.scheduler.release_waiting()
        for controller in self._controllers.values():
            controller.finish()

    @cached_property
    def _pods_by_key(self) -> "_PodsByKey":
        """Made on first use, because most runs never look a pod up."""
        pods = _PodsByKey((pod.key, pod) for pod in self.pods())
        self.observe(pods)
        return pods

    def _object_changed(self, old: Document | None, new: Document | None) -> None:
        self.scheduler.object_changed(old, new)
        if old is None and new is not None and self.objects.count(new.group, new.kind) == 1:
            self._start_controllers()

    def _start_controllers(self) -> None:
        for each in self._registry:
            if each not in self._controllers and each.is_wanted(self.objects):
                self._adopt(each, each.start(self))

    def _adopt(self, key: object, controller: ControllerT) -> ControllerT:
        self._controllers[key] = controller
        self.observe(controller)
        in_order = dict.fromkeys((*self._registry, *self._controllers))
        self._lifecycle.consult([self._controllers[each] for each in in_order if each in self._controllers])
        return controller


def _meters(objects: Store) -> list[type[Plugin]]:
    if not objects.count("kss.io", "PowerTable"):
        return []
    from kss.sim.energy import EnergyMeter  # Most runs need not wait for its models.

    return [EnergyMeter]


class _PodsByKey(dict[str, Pod], Observer):
    def pod_submitted(self, pod: Pod) -> None:
        self[pod.key] = pod

    def bound_pod_updated(self, old: Placement, new: Placement) -> None:
        self[new.pod.key] = new.pod

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        if self.get(pod.key) is pod:
            del self[pod.key]
