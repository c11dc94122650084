"""From Traffic objects to the streams of requests that each service is offered."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from kss.errors import suggest
from kss.inputs import limits
from kss.inputs.text import TextFile, read_text
from kss.objects.documents import Objects, Source
from kss.objects.notes import Notes
from kss.serving.requests.arrivals import Requests, Stream, WorkModel, poisson_times
from kss.serving.requests.ledger import Sender
from kss.serving.requests.rates import Rate
from kss.serving.requests.trace import RequestTrace, read_request_trace
from kss.serving.seeds import seeded_random
from kss.serving.specs.common import located
from kss.serving.specs.service import ReplicaModel, ServiceModel
from kss.serving.specs.simulation import DEFAULT_START, simulation_spec
from kss.serving.specs.traffic import DAY_SECONDS, Traffic

_DEFAULT_DURATION = 3600.0
_GIVEN_TRACE = "RequestTrace"
"""The kind under which a request trace given with `-f` is loaded."""


@dataclass(frozen=True)
class _Offer:
    traffic: Traffic
    source: Source
    trace: RequestTrace | None


class Demand:
    """All the traffic of a run. Unless a Simulation says otherwise, traces also set its start and length."""

    def __init__(self, objects: Objects, seed: int, notes: Notes) -> None:
        self._seed, self._notes = seed, notes
        self._offers = [_read_offer(*found, objects, notes) for found in located(objects, Traffic)]
        if not any((trace := offer.traffic.spec.load.trace) and not trace.file for offer in self._offers):
            for given in objects.documents(Traffic.API_GROUP, _GIVEN_TRACE):
                notes.add(f"{given.source.file} is not replayed. Add a Traffic with load: {{trace: {{}}}}.")
        simulation = simulation_spec(objects)
        traces = [offer.trace for offer in self._offers if offer.trace]
        first = min((trace.times.min() for trace in traces if trace.dated), default=DEFAULT_START.timestamp())
        self.start = simulation.start_time or datetime.fromtimestamp(first, UTC)
        last = max((float(trace.times.max()) - self._origin(trace) for trace in traces), default=_DEFAULT_DURATION)
        self.duration = simulation.duration or max(last, 1.0)
        limits.SERVING_DAYS.check(round(self.duration / DAY_SECONDS), "Simulation: spec.duration")
        self._expected = 0.0

    def for_service(self, service: ServiceModel) -> tuple[list[Stream], list[Sender]]:
        senders: dict[Sender, int] = {}
        streams = []
        for offer in self._offers:
            if (offer.traffic.namespace, offer.traffic.spec.service) == (service.namespace, service.name):
                streams.append(Stream(self._requests(offer, service.spec.replica, senders)))
        if not streams:
            self._notes.add(f"No Traffic is sent to the service {service.name!r}.")
        return streams, list(senders)

    def _origin(self, trace: RequestTrace) -> float:
        return self.start.timestamp() if trace.dated else 0.0

    def _requests(self, offer: _Offer, replica: ReplicaModel, senders: dict[Sender, int]) -> Iterator[Requests]:
        traffic, spec, trace = offer.traffic, offer.traffic.spec, offer.trace
        if replica.service_time is None and (trace is None or trace.work is None):
            raise offer.source.error(
                f"nothing says how long a request takes. Set replica.serviceTime of {spec.service}."
            )
        work = WorkModel(
            (replica.service_time or 0) * spec.work_factor,
            replica.noise,
            replica.distribution == "exponential",
            replica.outliers.share,
            (replica.outliers.min_factor, replica.outliers.max_factor),
        )
        random = seeded_random(self._seed, "traffic", traffic.namespace, traffic.name)
        tenants = trace.tenants if trace else list(spec.tenants) or [""]
        traffic_class = spec.traffic_class or traffic.name
        ids = np.array([senders.setdefault(Sender(traffic_class, tenant), len(senders)) for tenant in tenants])
        if trace is None:
            shares = np.array(list(spec.tenants.values()) or [1.0])
            return (
                Requests(times, work.draw(random, len(times)), random.choice(ids, len(times), p=shares / shares.sum()))
                for times in poisson_times(self._rate(offer), self.duration, random)
            )
        times = trace.times - self._origin(trace)
        rows = times.argsort(kind="stable")
        rows = rows[(times[rows] >= 0) & (times[rows] <= self.duration)]
        if len(rows) < len(times):
            self._notes.add(f"{offer.source}: {len(times) - len(rows):,} requests fall outside the simulated time.")
        self._expect(len(rows), offer)
        seconds = work.draw(random, len(rows)) if trace.work is None else trace.work[rows] * spec.work_factor
        return iter([Requests(times[rows], seconds, ids[rows])])

    def _rate(self, offer: _Offer) -> Rate:
        midnight = self.start.replace(hour=0, minute=0, second=0, microsecond=0)
        rate = offer.traffic.spec.load.rate((self.start - midnight).total_seconds(), self.duration)
        self._expect(sum(piece.mean * (piece.end - piece.start) for piece in rate.pieces(self.duration)), offer)
        return rate

    def _expect(self, requests: float, offer: _Offer) -> None:
        self._expected += requests
        limits.REQUESTS.check(round(min(self._expected, 1e18)), offer.source.at("load"))


def _read_offer(traffic: Traffic, source: Source, objects: Objects, notes: Notes) -> _Offer:
    services = [service.name for service in objects.of(ServiceModel) if service.namespace == traffic.namespace]
    if traffic.spec.service not in services:
        advice = suggest(traffic.spec.service, services) if services else "Add one."
        problem = f"there is no ServiceModel {traffic.spec.service!r} in namespace {traffic.namespace}."
        raise source.at("service").error(f"{problem} {advice}")
    trace = traffic.spec.load.trace
    if trace is None:
        return _Offer(traffic, source, None)
    given = objects.documents(Traffic.API_GROUP, _GIVEN_TRACE)
    if trace.file:
        file = read_text(Path(source.file).parent / trace.file)
    elif len(given) == 1:
        file = TextFile(given[0].source.file, given[0].body["text"])
    else:
        raise source.at("load", "trace").error(
            f"{len(given)} request traces were given with -f. Give one, or set file."
        )
    return _Offer(traffic, source, read_request_trace(file, trace.statuses, notes))
