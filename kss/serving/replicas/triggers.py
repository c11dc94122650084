"""KEDA's triggers, each as a value to read, a target for it, and a level above which it counts as active."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from kss.cluster.clock import Clock
from kss.errors import suggest
from kss.objects.documents import Source
from kss.objects.keys import price, read_key, whole_number
from kss.serving.cron import next_firing, parse_cron
from kss.serving.replicas.signals import Signals
from kss.serving.specs.keda import Trigger
from kss.serving.specs.service import MetricMapping

RESOURCE_TRIGGERS = ("cpu", "memory")

# For each message broker: the key of its target, that target's default, and the key of its activation level.
_BROKERS = {
    "aws-sqs-queue": ("queueLength", 5, "activationQueueLength"),
    "azure-queue": ("queueLength", 5, "activationQueueLength"),
    "azure-servicebus": ("messageCount", 5, "activationMessageCount"),
    "kafka": ("lagThreshold", 10, "activationLagThreshold"),
    "rabbitmq": ("value", None, "activationValue"),
    "redis": ("listLength", 5, "activationListLength"),
}


@dataclass(frozen=True)
class Gauge:
    read: Callable[[], float | None]
    """None when the query fails."""
    target: float
    activation: float = 0.0


def build_gauge(trigger: Trigger, source: Source, signals: Signals, clock: Clock, start: datetime) -> Gauge:
    """A trigger whose name is mapped reads that signal, in place of its query or its broker's usual one."""
    settings = Settings(trigger.metadata, source.at("metadata"))
    named = signals.find(trigger.name) if trigger.name else None
    if trigger.type == "cron":
        return Gauge(_CronWindow(settings, clock, start).replicas, 1)
    if trigger.type == "prometheus":
        mapping = named or signals.mapping("query", settings.text("query"), settings.source.at("query"))
        empty = 0.0 if settings.is_on("ignoreNullValues") else None
        return Gauge(
            lambda: empty if (value := signals.read(mapping)) is None else value,
            settings.target("threshold"),
            settings.level("activationThreshold"),
        )
    if trigger.type not in _BROKERS:
        known = ["cron", "prometheus", *RESOURCE_TRIGGERS, *_BROKERS]
        raise source.at("type").error(f"{trigger.type!r} triggers are not simulated. {suggest(trigger.type, known)}")
    key, default, activation_key = _BROKERS[trigger.type]
    key = "queueLength" if trigger.type == "rabbitmq" and "queueLength" in trigger.metadata else key
    backlog = named or _broker_signal(trigger, settings)
    return Gauge(lambda: signals.read(backlog), settings.target(key, default), settings.level(activation_key))


@dataclass(frozen=True)
class Settings:
    """Typed readings of a trigger's metadata, which is all text."""

    values: dict[str, str]
    source: Source

    def text(self, key: str) -> str:
        if not self.values.get(key):
            raise self.source.at(key).error("this field is required. Add it.")
        return self.values[key]

    def is_on(self, key: str) -> bool:
        return self.values.get(key, "true").lower() not in ("false", "f", "0")

    def level(self, key: str) -> float:
        return read_key(self.values, key, price, self.source) or 0.0

    def target(self, key: str, default: float | None = None) -> float:
        if default is not None and key not in self.values:
            return default
        if self.text(key) and self.level(key) < 0.001:
            raise self.source.at(key).error(f"{self.values[key]!r}: a target must be 0.001 or more.")
        return self.level(key)


def _broker_signal(trigger: Trigger, settings: Settings) -> MetricMapping:
    if trigger.type == "rabbitmq" and settings.values.get("mode", "QueueLength") != "QueueLength":
        if settings.values["mode"] not in ("MessageRate", "PublishedRate"):
            raise settings.source.at("mode").error("only QueueLength, MessageRate and PublishedRate are simulated.")
        return MetricMapping(name=trigger.type, signal="requestRate")
    # These brokers go on counting a message until its consumer has finished with it.
    counts_running = trigger.type in ("kafka", "azure-queue", "azure-servicebus") or (
        trigger.type == "aws-sqs-queue" and settings.is_on("scaleOnInFlight")
    )
    return MetricMapping(name=trigger.type, signal="inFlight" if counts_running else "queueDepth")


class _CronWindow:
    def __init__(self, settings: Settings, clock: Clock, start: datetime) -> None:
        for key in ("timezone", "start", "end", "desiredReplicas"):
            settings.text(key)
        values, source = settings.values, settings.source
        self._zone = read_key(values, "timezone", _time_zone, source) or ZoneInfo("UTC")
        self._schedules = [read_key(values, key, parse_cron, source) or "" for key in ("start", "end")]
        if self._schedules[0] == self._schedules[1]:
            raise source.error("start and end are the same. Change one.")
        self._replicas = read_key(values, "desiredReplicas", whole_number, source) or 0
        self._clock, self._start = clock, start
        self._is_open, self._changes_at = False, -math.inf

    def replicas(self) -> float:
        now = self._clock.now
        if now >= self._changes_at:
            opens, closes = (next_firing(schedule, self._start, now, self._zone) for schedule in self._schedules)
            self._is_open, self._changes_at = closes <= opens, min(opens, closes)
        return self._replicas if self._is_open else 0


def _time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError("not an IANA time zone; write it like Europe/Paris or UTC") from None
