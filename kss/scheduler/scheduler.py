"""The scheduler: it takes pods and changes to the cluster, and binds what it can as the clock runs."""

from collections.abc import Callable, Collection, Iterable
from random import Random
from typing import Any

from kss.cluster.pod_mix import PodMix
from kss.cluster.store import Store
from kss.framework import Clock, Cluster, Document, Features, Handle, InputError, Node, NodeInfo, Pod
from kss.framework.events import Event, Observer
from kss.framework.reasons import NOT_TRIED, Reason
from kss.objects.jobs import JOB, JOB_SIZE
from kss.objects.scenario import Scenario
from kss.objects.scheduler_config import DEFAULT_SCHEDULER
from kss.policy.blame import blame, blaming
from kss.policy.profile import Profile
from kss.policy.resolution import load_policy
from kss.policy.settings import Settings, wished_rule
from kss.scheduler.cache import Cache
from kss.scheduler.cycle import Cycle
from kss.scheduler.dry_run import DryRun, Fit, dry_run, fit
from kss.scheduler.handle import ProfileHandle, Run
from kss.scheduler.lifecycle import Lifecycle
from kss.scheduler.queue import SchedulingQueue
from kss.scheduler.sampling import Sampler
from kss.scheduler.tie_break import TieBreaker

_PATIENCE_SECONDS = 1000.0  # Longer than Permit may wait.
_POD_SUBMITTED = Event.POD_SUBMITTED


class Scheduler:
    """Starts with a scenario's nodes and no pods. A cycle takes no virtual time, and an evicted pod leaves at once.

    An evicted pod is held and given to `evicted`, which must answer with `delete` or `update`. `timed` says whether
    time passing means anything to the user, as in a replay, or only lets the cluster settle.
    """

    def __init__(
        self,
        scenario: Scenario,
        settings: Settings | None = None,
        clock: Clock | None = None,
        *,
        objects: Store | None = None,
        pod_mix: PodMix | None = None,
        features: Features | None = None,
        timed: bool = False,
        evicted: Callable[[Pod], None] | None = None,
    ) -> None:
        settings = settings or Settings()
        self.seed, self.notes = settings.seed or 0, scenario.notes.copy()
        self.objects = Store(scenario.objects, self.object_changed) if objects is None else objects
        self.features = features or settings.features()
        has_spread_jobs = any(JOB in pod.annotations or JOB_SIZE in pod.annotations for pod in scenario.pods)
        self.policy = load_policy(settings, self.notes, self.features, has_spread_jobs=has_spread_jobs)
        self.cluster = Cluster(scenario.nodes, clock)
        self.clock = self.cluster.clock
        self._pods = pods = Lifecycle(self.cluster, self.notes, self.profile_of, self._run_pass, evicted)
        self.observers, self.observe, self.request_pass = pods.observers, pods.observers.add, pods.request_pass
        self.pending: Collection[Pod] = pods.pending.keys()
        """The pods that are not bound, oldest first. Those that wait in Permit are among them, and hold room."""
        self.why_pending, self.is_held = pods.why_pending, pods.held.__contains__
        self.nominated_node: Callable[[Pod], str | None] = pods.nominations.node_of.get
        self.delete, self.evict, self.release_waiting = pods.delete, pods.evict, pods.release_waiting
        self.update = blaming(pods.update)

        cache, mix = Cache(self.cluster.table, enabled=settings.cache), pod_mix or PodMix.of(scenario)
        self._run = Run(pods, cache, self.objects, self.features, Random(self.seed), mix, timed)
        self._handles = {it.name: ProfileHandle(self._run, it, self.policy.registry) for it in self.policy.profiles}
        self.profiles = {name: handle.profile for name, handle in self._handles.items()}
        self.default_profile = self.profiles.get(DEFAULT_SCHEDULER) or next(iter(self.profiles.values()))
        self.handle: Handle = self.default_profile.handle
        plugins = self._start_plugins()
        self._group_plugins = [plugin for profile in self.profiles.values() for plugin in profile.groups]
        backoff = self.policy.config.pod_initial_backoff_seconds, self.policy.config.pod_max_backoff_seconds
        pods.queue = SchedulingQueue(self.cluster, self.default_profile.queue_sort, backoff, pods.request_pass)
        self.tie_breaker = TieBreaker(settings.tie_break or wished_rule(plugins), self.cluster, self.seed)
        sampler = Sampler(self.cluster)
        for handle in self._handles.values():
            handle.cycle = Cycle(handle.profile, pods, cache, sampler, self.tie_breaker)
        self._only_cycle = handle.cycle if len(self._handles) == 1 else None

    @blaming
    def _start_plugins(self) -> list[Any]:
        for profile in self.profiles.values():
            profile.start()
        for metric in self.policy.registry.metrics:
            self.default_profile.plugin(metric)
        plugins = [plugin for profile in self.profiles.values() for plugin in profile.plugins.values()]
        for plugin in plugins:
            if isinstance(plugin, Observer):
                self.observe(plugin)
        return plugins

    # What there is to see.

    @property
    def workload(self) -> PodMix:
        return self._run.pod_mix

    @property
    def knows_gangs(self) -> bool:
        """Whether some profile can make pods wait for each other."""
        return any(profile.groups or profile.permit for profile in self.profiles.values())

    @property
    def has_group_plugins(self) -> bool:
        """Whether any of them has evicted pods wait again, as a batch system does."""
        return any(plugin.resubmits for plugin in self._group_plugins)

    def profile_of(self, pod: Pod) -> Profile | None:
        """None if the pod names a scheduler that is not configured."""
        if self.policy.takes_all_pods or not pod.spec.scheduler_name:
            return self.default_profile
        return self.profiles.get(pod.spec.scheduler_name)

    def handle_for(self, pod: Pod) -> Handle:
        return self._cycle_for(pod).profile.handle

    @blaming
    def fit(self, pod: Pod, *, on: str | None = None) -> Fit:
        """Which nodes would take a pod, of all or just `on`. Nothing changes."""
        return fit(self._cycle_for(pod), pod, on)

    @blaming
    def dry_run(
        self,
        pod: Pod,
        *,
        on: str | None = None,
        add_nodes: Iterable[Node] = (),
        without: Iterable[Pod] = (),
        score: bool = False,
        preempt: bool = False,
        profile: str | None = None,
    ) -> DryRun:
        """Judge a pod on all nodes or `on` one, perhaps with more nodes or without some bound pods. Nothing changes."""
        cycle = self._cycle_for(pod) if profile is None else self._handles[profile].cycle
        return dry_run(cycle, pod, on, add_nodes, without, score, preempt)

    def never_fits(self, pod: Pod) -> bool:
        """Whether no node would take the pod even if it were empty."""
        return self.profile_of(pod) is not None and self._cycle_for(pod).planner.filters_for(pod).never_fit(pod)

    def reports(self) -> dict[str, Any]:
        plugins = (plugin for profile in self.profiles.values() for plugin in profile.plugins.values())
        return {key: value for plugin in plugins for key, value in plugin.report().items()}

    # What happens to the cluster.

    def submit(self, pod: Pod, *, hold: Reason | None = None, preempts: bool = True, at_once: bool = False) -> None:
        """Create a pod. One with a `node_name` goes straight onto that node. One with a `hold` waits for `update`."""
        pods = self._pods
        if pod.node_name and pod.node_name not in self.cluster:
            problem = f"pod {pod.key} is bound to node {pod.node_name!r}, which is not in the input."
            raise InputError(f"{problem} Add the node.")
        try:
            for tell in self.observers.pod_submitted:
                tell(pod)
            if not preempts:
                pods.non_preempting.add(pod)
            if pod.node_name:
                pods.announce_bound(self.cluster.place(pod, pod.node_name), None)
            else:
                if pod.nominated_node and pod.nominated_node in self.cluster:
                    pods.nominations.add(pod, pod.nominated_node)
                if not at_once:
                    pods.enqueue(pod, hold)
                elif pods.offer(pod):
                    self._cycle_for(pod).schedule_one(pods.queue.new_entry(pod))
            if pods.queue.awaiting[_POD_SUBMITTED]:
                pods.queue.wake(_POD_SUBMITTED, None)
        except Exception as error:
            blame(error)

    def try_once(self, pod: Pod) -> Reason | None:
        """Create a pod and give it one cycle now, with no preemption. If it finds no node, delete it and say why."""
        self.submit(pod, at_once=True)
        if self._pods.is_pass_due:
            self.clock.run(self.clock.now)
        else:
            for tell in self.observers.pass_finished:
                tell()
        if self.cluster.placement_of(pod) is not None:
            return None
        reason = self.why_pending(pod) or NOT_TRIED
        self.delete(pod)
        return reason

    def announce_launch(self, node: Node) -> None:
        for observer in self.observers:
            observer.node_launched(node)

    def add_node(self, node: Node) -> None:
        self._node_changed(None, self.cluster.add_node(node))

    def update_node(self, node: Node) -> None:
        self._node_changed(self.cluster.node(node.name), self.cluster.update_node(node))

    def remove_node(self, name: str, reason: str = "its node was removed") -> None:
        """Evict a node's pods, except that DaemonSet and static pods end, and take the node away."""
        for pod in self.cluster.node(name).pods:
            if pod.belongs_to_node:
                self.delete(pod)
            else:
                self.evict(pod, reason)
        old = self.cluster.node(name)
        self.cluster.remove_node(name)
        self._node_changed(old, None)

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        epoch = self._run.cache.epoch
        for observer in self.observers:
            observer.object_changed(old, new)
        if epoch != self._run.cache.epoch:
            self._pods.queue.retry_all()
        self._pods.queue.wake(Event.OBJECT_CHANGED, None)

    def set_pod_mix(self, pod_mix: PodMix) -> None:
        self._run.pod_mix = pod_mix
        self._run.cache.clear()

    # Running.

    def settle(self) -> None:
        """Run the clock until nothing is left to do, or only retries that get nowhere."""
        self._pods.last_move = self.clock.now
        while self.clock.next_time <= self._pods.last_move + _PATIENCE_SECONDS:
            self.clock.run(self.clock.next_time)

    def _run_pass(self) -> None:
        pods = self._pods
        try:
            self._drain_queue()
            while self._group_plugins:
                moves = pods.moves
                for plugin in self._group_plugins:
                    plugin.schedule_groups()
                if not self._drain_queue() and pods.moves == moves:
                    break
            pods.is_pass_due = False
            for tell in self.observers.pass_finished:
                tell()
        except Exception as error:
            blame(error)

    def _drain_queue(self) -> bool:
        """Try pods until none is ready. True if there were any."""
        pods, decided, worked = self._pods, self._pods.waiting_pods.decided, False
        while True:
            if decided:
                pods.finish_binding(decided.popleft())
            elif entry := pods.queue.pop():
                (self._only_cycle or self._cycle_for(entry.pod)).schedule_one(entry)
            else:
                return worked
            worked = True

    def _cycle_for(self, pod: Pod) -> Cycle:
        return self._only_cycle or self._handles[(self.profile_of(pod) or self.default_profile).name].cycle

    def _node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        for observer in self.observers:
            observer.node_changed(old, new)
        self._pods.queue.wake(Event.NODE_CHANGED, new)
        self.request_pass()
