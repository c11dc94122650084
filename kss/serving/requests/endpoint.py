"""A service's front door: its traffic, rate limit and queue, brought up to date whenever someone looks."""

import math
from typing import NamedTuple

from kss.serving.requests.arrivals import take_merged
from kss.serving.requests.demand import Demand
from kss.serving.requests.ledger import Drop, Ledger
from kss.serving.requests.queue import QueueRules, RequestQueue
from kss.serving.requests.rate_limit import RateLimiter
from kss.serving.specs.service import ServiceModel


class Counters(NamedTuple):
    """The endpoint at one instant. From `arrived` on, the fields are totals since the run began."""

    time: float
    ready: int
    running: int
    waiting: int
    queue_age: float
    arrived: int
    completed: int
    service_seconds: float
    replica_seconds: float
    busy_seconds: float
    slot_seconds: float


class Endpoint:
    def __init__(self, service: ServiceModel, demand: Demand) -> None:
        spec, batching = service.spec, service.spec.replica.batching
        self._streams, senders = demand.for_service(service)
        self.ledger = Ledger(senders, demand.duration, spec.slo.latency)
        rules = QueueRules(
            spec.replica.concurrency,
            math.inf if spec.queue.max_length is None else spec.queue.max_length,
            math.inf if spec.queue.timeout is None else spec.queue.timeout,
            spec.queue.durable,
            batching.max_size,
            batching.max_wait,
            batching.time_per_extra_request,
        )
        self.queue = RequestQueue(rules, self.ledger)
        tenants, limit = [sender.tenant for sender in senders], spec.rate_limit
        self._limiter = RateLimiter(limit.per_tenant, limit.burst, tenants) if limit else None
        self.arrived = 0
        self._replica_seconds = 0.0

    @property
    def next_arrival(self) -> float:
        return min([stream.next_arrival for stream in self._streams], default=math.inf)

    def advance(self, now: float) -> None:
        if now <= self.queue.now:
            return
        arrivals = take_merged(self._streams, now)
        self.arrived += len(arrivals)
        if self._limiter:
            arrivals, refused = self._limiter.split(arrivals)
            self.ledger.drop(Drop.RATE_LIMIT, refused)
        self._replica_seconds += len(self.queue.workers) * (now - self.queue.now)
        self.queue.advance(now, arrivals)

    def counters(self, now: float) -> Counters:
        self.advance(now)
        queue = self.queue
        return Counters(
            now,
            len(queue.workers),
            len(queue.running),
            len(queue.waiting),
            now - queue.waiting[0][0] if queue.waiting else 0.0,
            self.arrived,
            queue.completed,
            queue.completed_seconds,
            self._replica_seconds,
            *queue.busy_seconds(),
        )
