"""How the HorizontalPodAutoscaler turns one metric into a replica count.

Values are integer thousandths. The order of the floating-point operations is the controller's: it decides the
rounding, and which side of the tolerance a ratio falls on.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kss.serving.specs.hpa import MetricTarget

TOLERANCE = 0.1
CPU_INITIALIZATION_SECONDS = 300
INITIAL_READINESS_SECONDS = 30
CPU_SAMPLE_SECONDS = 15


@dataclass(frozen=True, slots=True)
class PodSample:
    """One pod that is not terminating, as the controller sees it. Ages are in seconds."""

    value: int | None
    request: int = 0
    pending: bool = False
    ready: bool = True
    age: float = math.inf
    readiness_age: float = math.inf

    @property
    def cpu_is_misleading(self) -> bool:
        """Whether its CPU use is that of starting up."""
        if self.age < CPU_INITIALIZATION_SECONDS:
            return not self.ready or self.readiness_age < CPU_SAMPLE_SECONDS
        return not self.ready and self.age - self.readiness_age < INITIAL_READINESS_SECONDS


def from_total(value: int, target: MetricTarget, current: int, ready: int) -> int:
    """The proposal of an Object or External metric."""
    if target.type == "AverageValue":
        return current if _is_tolerated(value / (target.amount * current)) else math.ceil(value / target.amount)
    ratio = value / target.amount
    return current if _is_tolerated(ratio) else math.ceil(ratio * ready)


def from_pods(pods: Sequence[PodSample], target: MetricTarget, current: int, *, is_cpu: bool) -> int | None:
    """The proposal of a Resource, ContainerResource or Pods metric, or None if no pod has a usable sample."""
    counted: list[tuple[int, int]] = []
    unready, missing = [], []
    for pod in pods:
        if pod.pending:
            unready.append(pod)
        elif pod.value is None:
            missing.append(pod)
        elif is_cpu and pod.cpu_is_misleading:
            unready.append(pod)
        else:
            counted.append((pod.value, pod.request))
    if not counted:
        return None
    ratio = _ratio(counted, target)
    if not missing and not (unready and ratio > 1):
        return current if _is_tolerated(ratio) else math.ceil(ratio * len(counted))

    # Pods without a sample are assumed to argue against the change.
    if ratio < 1:
        counted += [(_full_use(pod, target), pod.request) for pod in missing]
    elif ratio > 1:
        counted += [(0, pod.request) for pod in missing + unready]
    cautious = _ratio(counted, target)
    if _is_tolerated(cautious) or ratio < 1 < cautious or cautious < 1 < ratio:
        return current
    proposal = math.ceil(cautious * len(counted))
    return min(proposal, current) if cautious < 1 else max(proposal, current)


def _is_tolerated(ratio: float) -> bool:
    return 1 - TOLERANCE <= ratio <= 1 + TOLERANCE


def _ratio(samples: Sequence[tuple[int, int]], target: MetricTarget) -> float:
    used = sum(value for value, _ in samples)
    if target.type == "Utilization":
        return 100 * used // sum(request for _, request in samples) / target.amount
    return used // len(samples) / target.amount


def _full_use(pod: PodSample, target: MetricTarget) -> int:
    return pod.request * max(100, target.amount) // 100 if target.type == "Utilization" else target.amount
