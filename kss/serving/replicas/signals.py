"""The signals that scalers read, scraped as Prometheus would, and the metric names that stand for them."""

from collections import deque
from collections.abc import Callable
from statistics import fmean

from kss.cluster.clock import Clock
from kss.errors import suggest
from kss.objects.documents import Source
from kss.serving.requests.endpoint import Counters, Endpoint
from kss.serving.specs.service import MetricMapping, ServiceModel, metric_key

SCRAPE_SECONDS = 15

_GAUGES: dict[str, Callable[[Counters], float]] = {
    "inFlight": lambda seen: seen.running + seen.waiting,
    "running": lambda seen: seen.running,
    "queueDepth": lambda seen: seen.waiting,
    "queueAge": lambda seen: seen.queue_age,
}


class Signals:
    def __init__(self, service: ServiceModel, endpoint: Endpoint, clock: Clock) -> None:
        self._service, self._endpoint, self._clock = service, endpoint, clock
        longest = max([mapping.window for mapping in service.spec.metrics], default=0)
        self._scrapes: deque[Counters] = deque(maxlen=int(min(longest, 1e9) // SCRAPE_SECONDS) + 3)

    def scrape(self) -> Counters:
        self._scrapes.append(self.now())
        return self._scrapes[-1]

    def now(self) -> Counters:
        return self._endpoint.counters(self._clock.now)

    def find(self, text: str) -> MetricMapping | None:
        """The mapping of a metric name or a query."""
        return next((mapping for mapping in self._service.spec.metrics if mapping.key == metric_key(text)), None)

    def mapping(self, field: str, text: str, source: Source) -> MetricMapping:
        if found := self.find(text):
            return found
        known = [mapping.name or mapping.query for mapping in self._service.spec.metrics]
        raise source.error(
            f"{text!r} is not mapped to a simulated signal. Under spec.metrics of the ServiceModel "
            f"{self._service.name!r}, add its {field} and one of the signals {', '.join(_GAUGES)}, dutyCycle or "
            f"requestRate. {suggest(text, known) if known else ''}".strip()
        )

    def read(self, mapping: MetricMapping, *, per_replica: bool = False) -> float | None:
        """The metric's value now, or None for an average over no replicas."""
        now = self.now()
        if gauge := _GAUGES.get(mapping.signal):
            earlier = [seen for seen in self._scrapes if 0 < now.time - seen.time < mapping.window]
            total = fmean([gauge(seen) for seen in (*earlier, now)]) if earlier else gauge(now)
        else:
            then = self._window_start(now, mapping.window)
            if mapping.signal == "dutyCycle":
                total = 100 * duty_cycle(then, now) * now.ready
            else:
                total = (now.arrived - then.arrived) / max(now.time - then.time, SCRAPE_SECONDS)
        if mapping.signal != "queueAge" and (per_replica or mapping.is_average):
            return mapping.scale * total / now.ready if now.ready else None
        return mapping.scale * total

    def occupancy(self) -> float:
        """The share of slots in use over the last scrape interval."""
        now = self.now()
        then = self._window_start(now, 0)
        offered = (now.replica_seconds - then.replica_seconds) * self._service.spec.replica.concurrency
        return (now.slot_seconds - then.slot_seconds) / offered if offered else 0.0

    def _window_start(self, now: Counters, window: float) -> Counters:
        latest = now.time - max(window, SCRAPE_SECONDS)
        oldest = self._scrapes[0] if self._scrapes else now
        return next((seen for seen in reversed(self._scrapes) if seen.time <= latest), oldest)


def duty_cycle(then: Counters, now: Counters) -> float:
    """The share of the ready replicas' time in which they held at least one request."""
    offered = now.replica_seconds - then.replica_seconds
    return (now.busy_seconds - then.busy_seconds) / offered if offered else 0.0
