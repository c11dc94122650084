"""A service's replicas: real pods that the scheduler places, that start cold, serve, and drain when they go."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from kss.cluster.clock import Timer
from kss.cluster.node_info import Placement
from kss.controllers.node_events import NODE_FAILED
from kss.controllers.nodes.fleet import RECLAIMED
from kss.framework.events import Observer
from kss.framework.outcomes import Evaluation
from kss.framework.scaler import Estimate
from kss.objects.documents import Source
from kss.objects.gpu import WHOLE_GPU
from kss.objects.pod import Pod
from kss.objects.quantity import CPU
from kss.serving.replicas.cold_start import NodeCaches, probe_delay
from kss.serving.replicas.proposals import PodSample
from kss.serving.replicas.signals import Signals
from kss.serving.replicas.volumes import Attachments
from kss.serving.replicas.workload import ScalableWorkload
from kss.serving.requests.demand import Demand
from kss.serving.requests.endpoint import Endpoint
from kss.serving.requests.llm_server import LlmServer
from kss.serving.specs.service import ServiceModel
from kss.serving.tally import Tally
from kss.sim.world import World

_DEFAULT_GRACE_SECONDS = 30


@dataclass(eq=False)
class _Replica:
    index: int
    pods: list[Pod]
    placements: dict[str, Placement] = field(default_factory=dict)
    """By key, because admission may replace a pod."""
    running_at: float = math.inf
    ready_at: float = math.inf
    link_slowdown: float = 1.0
    """How many times longer a request takes than it would on the best connected GPUs."""
    loading: Timer | None = None
    gpu_milli: dict[str, float] = field(default_factory=dict)
    """What each placed pod holds of its node's cards."""
    worker: int | None = None
    """Its number in the pool, while it is ready."""

    @property
    def gpus(self) -> float:
        return sum(self.gpu_milli.values()) / WHOLE_GPU

    @property
    def is_placed(self) -> bool:
        return len(self.placements) == len(self.pods)

    @property
    def first_node(self) -> str:
        return self.placements[self.pods[0].key].node if self.is_placed else ""


class Service(Observer):
    def __init__(
        self,
        model: ServiceModel,
        workload: ScalableWorkload,
        source: Source,
        demand: Demand,
        caches: NodeCaches,
        attachments: Attachments,
        world: World,
    ) -> None:
        self.model, self.workload, self.clock = model, workload, world.clock
        pods, profiles = workload.new_pods(0), model.spec.replica.llm
        server = LlmServer(profiles, pods[0], source, world.notes) if profiles else None
        self.endpoint = Endpoint(model, demand, server)
        self.signals = Signals(model, self.endpoint, self.clock)
        self.scaler = ""
        self.estimates: list[Estimate] = []
        self.peak_replicas = self.peak_ready = 0
        self.last_replica_ready = -math.inf
        self.gpu_models: set[str] = set()
        self.held_gpus = Tally(self.clock)
        self.partly_placed_gpus = Tally(self.clock)
        """Held by replicas that still wait for some of their pods."""
        self._world, self._caches = world, caches
        self._live: dict[int, _Replica] = {}
        self._draining: set[int] = set()
        self._replica_of: dict[str, _Replica] = {}
        self._workers = itertools.count()
        self._retired_busy_gpu_seconds = 0.0

        self._attachments = attachments
        attachments.on_move.append(lambda: self.clock.at(self.clock.now, self._start_blocked))
        caches.learn(model, pods)
        self.sample_pod = pods[0]
        grace = (self.sample_pod.spec.model_extra or {}).get("terminationGracePeriodSeconds")
        self._grace = grace if isinstance(grace, int) and grace >= 0 else _DEFAULT_GRACE_SECONDS
        world.observe(self)

    @property
    def replicas(self) -> int:
        return len(self._live)

    @property
    def ready(self) -> int:
        return len(self.endpoint.pool.workers)

    @property
    def busy_gpu_seconds(self) -> float:
        pool = self.endpoint.pool
        serving = ((each.gpus, pool.workers[each.worker]) for each in self._live.values() if each.worker is not None)
        return self._retired_busy_gpu_seconds + sum(gpus * worker.busy_by(pool.now) for gpus, worker in serving)

    def add_replica(self, index: int, pods: list[Pod]) -> None:
        """Count these pods as a replica. The caller submits them."""
        self._live[index] = replica = _Replica(index, pods)
        self._replica_of.update((pod.key, replica) for pod in pods)
        self.peak_replicas = max(self.peak_replicas, self.replicas)

    def scale(self, replicas: int) -> None:
        if replicas < self.replicas:
            for replica in self._in_order_of_removal()[: self.replicas - replicas]:
                self._retire(replica)
        unused = (index for index in itertools.count() if index not in self._live and index not in self._draining)
        new = {index: self.workload.new_pods(index) for index in itertools.islice(unused, replicas - self.replicas)}
        for index, pods in new.items():
            self.add_replica(index, pods)
        # A LeaderWorkerSet creates all the leaders, and only then each one's workers.
        for pod in [pods[0] for pods in new.values()] + [pod for pods in new.values() for pod in pods[1:]]:
            self._world.create_pod(pod)

    def pod_samples(self, *, when_ready: int, when_starting: int | None, request: int = 0) -> list[PodSample]:
        """One sample a replica, for the HPA. The load is balanced, so all ready ones report the same value."""
        now, samples = self.clock.now, []
        for replica in self._live.values():
            age = math.inf if replica.running_at == 0 else now - replica.running_at
            if replica.worker is not None:
                readiness_age = age if replica.ready_at == 0 else now - replica.ready_at
                samples.append(PodSample(when_ready, request, age=age, readiness_age=readiness_age))
            else:
                samples.append(PodSample(when_starting, request, age < 0, ready=False, age=age, readiness_age=age))
        return samples

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        if (replica := self._replica_of.get(placement.pod.key)) is None:
            return
        self._set_placement(replica, placement.pod, placement)
        if self._live.get(replica.index) is replica:
            self._start(replica)

    def _start(self, replica: _Replica) -> None:
        placements = replica.placements.values()
        if replica.is_placed and all(map(self._attachments.can_start, placements)):
            replica.running_at = max(self.clock.now, *map(self._caches.running_at, placements))
            ready_at = self._caches.load_model(self.model, [each.node for each in placements], replica.running_at)
            if self.clock.now > 0:
                ready_at = max(ready_at, replica.running_at + probe_delay(replica.pods))
            replica.loading = self.clock.at(ready_at, partial(self._become_ready, replica))

    def _start_blocked(self) -> None:
        for replica in self._live.values():
            if replica.running_at == math.inf:
                self._start(replica)

    def bound_pod_updated(self, old: Placement, new: Placement) -> None:
        if replica := self._replica_of.get(new.pod.key):
            self._set_placement(replica, new.pod, new)

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        if replica := self._replica_of.get(placement.pod.key):
            self._stop_serving(replica, 0 if reason in (RECLAIMED, NODE_FAILED) else self._grace)
            self._set_placement(replica, placement.pod, None)

    def _set_placement(self, replica: _Replica, pod: Pod, placement: Placement | None) -> None:
        self._tally(replica, -1)
        if placement:
            replica.placements[pod.key] = placement
            hardware = self._world.cluster.node(placement.node).gpu
            replica.gpu_milli[pod.key] = (
                len(placement.gpus) * hardware.on_cards(placement.gpus, placement.milli_each)[1]
            )
        else:
            del replica.placements[pod.key], replica.gpu_milli[pod.key]
        self._tally(replica, 1)

    def _tally(self, replica: _Replica, sign: int) -> None:
        self.held_gpus.add(sign * replica.gpus)
        if not replica.is_placed:
            self.partly_placed_gpus.add(sign * replica.gpus)

    def _become_ready(self, replica: _Replica) -> None:
        self.endpoint.advance(self.clock.now)
        replica.worker, replica.ready_at = next(self._workers), self.clock.now
        replica.link_slowdown = max(self._world.interconnect.slowdown(each.pod) for each in replica.placements.values())
        gpu = self._world.cluster.node(replica.first_node).node.gpu.model
        self.gpu_models.add(gpu)
        slowdown = replica.link_slowdown * self._share_cores(replica.first_node)
        self.endpoint.pool.add_worker(replica.worker, slowdown, gpu)
        self.peak_ready = max(self.peak_ready, self.ready)
        self.last_replica_ready = self.clock.now or -math.inf

    def _stop_serving(self, replica: _Replica, grace: float) -> float:
        """Take no more requests, and lose those that outlast the grace period. Returns when the last one ends."""
        now, pool, worker = self.clock.now, self.endpoint.pool, replica.worker
        if replica.loading:
            replica.loading.cancel()
        replica.worker, replica.running_at, replica.ready_at = None, math.inf, math.inf
        if worker is None:
            return now
        self.endpoint.advance(now)
        retired = pool.remove_worker(worker)
        self._share_cores(replica.first_node)
        ends = max(now, min(retired.busy_until, now + grace))
        self._retired_busy_gpu_seconds += replica.gpus * retired.busy_by(ends)
        if retired.busy_until > ends:
            self.clock.at(ends, partial(self._abort, worker))
        return ends

    def _abort(self, worker: int) -> None:
        self.endpoint.advance(self.clock.now)
        self.endpoint.pool.abort(worker)

    def _retire(self, replica: _Replica) -> None:
        del self._live[replica.index]
        ends = self._stop_serving(replica, self._grace)
        if ends > self.clock.now:
            self._draining.add(replica.index)
            self.clock.at(ends, partial(self._delete, replica))
        else:
            self._delete(replica)

    def _delete(self, replica: _Replica) -> None:
        self._draining.discard(replica.index)
        self._tally(replica, -1)
        for pod in replica.pods:
            del self._replica_of[pod.key]
            if current := self._world.pod(pod.key):
                self._world.delete_pod(current)

    def _in_order_of_removal(self) -> list[_Replica]:
        """A ReplicaSet removes first what is least far along, then from its most crowded node, then the newest."""
        if self.workload.is_ordered:
            return sorted(self._live.values(), key=lambda replica: -replica.index)
        crowd = Counter(replica.first_node for replica in self._live.values())

        def rank(replica: _Replica) -> tuple[float, ...]:
            progress = replica.is_placed + (replica.running_at <= self.clock.now) + (replica.worker is not None)
            return progress, -crowd[replica.first_node], -replica.ready_at, -replica.index

        return sorted(self._live.values(), key=rank)

    def _share_cores(self, node: str) -> float:
        """Once a node's slots outnumber its physical cores, all slow down so that their throughput stays flat."""
        spec, workers = self.model.spec.replica, self.endpoint.pool.workers
        if spec.threads_per_core is None:
            return 1.0
        cores = self._world.cluster.node(node).node.allocatable.get(CPU, 0) / 1000 / spec.threads_per_core
        here = [each for each in self._live.values() if each.worker is not None and each.first_node == node]
        slowdown = max(1.0, len(here) * spec.concurrency / cores) if cores else 1.0
        for each in here:
            if each.worker in workers:
                workers[each.worker].slowdown = slowdown * each.link_slowdown
        return slowdown
