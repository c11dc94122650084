"""The extension point for replica autoscalers, which `kss autoscale` calls on a timer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from kss.framework.plugin import Plugin


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """A service now, and over the `interval` seconds since its scaler last looked."""

    now: float
    interval: float
    replicas: int
    """The count last asked for, whether or not they are ready."""
    ready_replicas: int
    min_replicas: int
    max_replicas: int
    last_replica_ready: float
    """When a replica last became ready; minus infinity if none has since the run began."""
    slots_per_replica: int
    """How many requests a replica can serve at once, in full batches."""
    running: int
    waiting: int
    queue_age: float
    """How long the oldest waiting request has waited."""
    arrived: int
    completed: int
    mean_service_seconds: float | None
    """Of the completed requests, without their waits. None if there were none."""
    duty_cycle: float
    """From 0 to 1: the share of the ready replicas' time in which they held a request."""


class Estimate(NamedTuple):
    """What a scaler believes of the load."""

    requests_per_second: float
    service_seconds: float | None


class Scaler(Plugin, ABC):
    """Sets a service's replica count. A ReplicaScaler object attaches one, and gives its arguments and bounds."""

    interval: float = 15.0
    """Seconds between calls."""

    wakes_on_request: bool = False
    """Whether a request that finds no replica starts one at once, without waiting for the next call."""

    estimate: Estimate | None = None
    """Set it to have reports chart it against the truth."""

    @abstractmethod
    def desired_replicas(self, seen: Observation) -> int:
        """The count to scale to. It is then kept within the bounds."""
