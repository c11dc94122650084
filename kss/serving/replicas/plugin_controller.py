"""Runs a scaler written in Python on a service."""

import math
from numbers import Integral

from kss.cluster.clock import Timer
from kss.controllers.timers import every
from kss.errors import PluginError, suggest
from kss.framework.scaler import Observation, Scaler
from kss.objects.documents import Source, validate
from kss.policy.blame import blame, broken_contract
from kss.serving.replicas.service import Service
from kss.serving.replicas.signals import duty_cycle
from kss.serving.specs.service import ReplicaScaler
from kss.sim.world import World

_SHORTEST_INTERVAL = 0.1


class PluginController:
    def __init__(self, manifest: ReplicaScaler, source: Source, service: Service, world: World) -> None:
        self._spec, self._service = manifest.spec, service
        self._scaler = _create(manifest, source, world)
        self._before = service.signals.now()
        self._wake_up: Timer | None = None

    def start(self) -> None:
        self._scale(self._service.replicas)
        every(self._service.clock, self._scaler.interval, self._decide)

    def _decide(self) -> None:
        service, scaler, replica = self._service, self._scaler, self._service.model.spec.replica
        before, now = self._before, service.signals.now()
        self._before = now
        completed = now.completed - before.completed
        seen = Observation(
            now=now.time,
            interval=now.time - before.time,
            replicas=service.replicas,
            ready_replicas=now.ready,
            min_replicas=self._spec.min_replicas,
            max_replicas=self._spec.max_replicas,
            last_replica_ready=service.last_replica_ready,
            slots_per_replica=service.endpoint.pool.slots * replica.batching.max_size,
            running=now.running,
            waiting=now.waiting,
            queue_age=now.queue_age,
            arrived=now.arrived - before.arrived,
            completed=completed,
            mean_service_seconds=(now.service_seconds - before.service_seconds) / completed if completed else None,
            duty_cycle=duty_cycle(before, now),
        )
        try:
            count: object = scaler.desired_replicas(seen)
        except Exception as error:
            blame(error)
        if not isinstance(count, Integral) or isinstance(count, bool):
            raise broken_contract(scaler, "desired_replicas", None, f"it returned {count!r}. Return a whole number.")
        if scaler.estimate:
            service.estimates.append(scaler.estimate)
        self._scale(int(count))

    def _scale(self, count: int) -> None:
        service = self._service
        service.scale(max(self._spec.min_replicas, min(self._spec.max_replicas, count)))
        if self._wake_up:
            self._wake_up.cancel()
        if self._scaler.wakes_on_request and service.replicas == 0:
            self._wake_up = service.clock.at(service.endpoint.next_arrival, lambda: service.scale(1))


def _create(manifest: ReplicaScaler, source: Source, world: World) -> Scaler:
    scalers = {name: cls for name, cls in world.scheduler.policy.registry.items() if issubclass(cls, Scaler)}
    name = manifest.spec.plugin
    if name not in scalers:
        advice = f"{suggest(name, scalers)} One of your own needs --plugin FILE.py."
        raise source.at("plugin").error(f"there is no scaler {name!r}. {advice}")
    try:
        scaler = scalers[name]()
    except TypeError as error:
        raise PluginError(f"cannot create plugin {name}: {error}.") from error
    scaler.handle = world.scheduler.default_profile.handle
    scaler.args = validate(scaler.Args, manifest.spec.args, source.at("args"))
    try:
        scaler.setup()
    except Exception as error:
        blame(error)
    if not (isinstance(scaler.interval, int | float) and _SHORTEST_INTERVAL <= scaler.interval < math.inf):
        raise PluginError(f"plugin {name}: interval is {scaler.interval!r}. Make it {_SHORTEST_INTERVAL} s or more.")
    return scaler
