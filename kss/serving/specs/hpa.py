"""HorizontalPodAutoscaler, autoscaling/v2."""

from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from kss.objects.model import Kind, Model
from kss.objects.quantity import CPU, Quantity, thousandths
from kss.objects.selectors import LabelSelector
from kss.serving.specs.common import TargetRef

DOWNSCALE_WINDOW_SECONDS = 300

_TARGET_FIELDS = {"Utilization": "averageUtilization", "AverageValue": "averageValue", "Value": "value"}
_TARGET_TYPES = {
    "Resource": ("Utilization", "AverageValue"),
    "ContainerResource": ("Utilization", "AverageValue"),
    "Pods": ("AverageValue",),
    "Object": ("Value", "AverageValue"),
    "External": ("Value", "AverageValue"),
}


class MetricTarget(Model):
    type: Literal["Utilization", "AverageValue", "Value"]
    value: Quantity | None = None
    average_value: Quantity | None = None
    average_utilization: int | None = None

    @cached_property
    def amount(self) -> int:
        """A percentage for `Utilization`, otherwise thousandths."""
        if self.type == "Utilization":
            return self.average_utilization or 0
        return thousandths((self.value if self.type == "Value" else self.average_value) or "0")

    @model_validator(mode="after")
    def _is_positive(self) -> Self:
        if self.amount <= 0:
            raise ValueError(f"a target of type {self.type} needs {_TARGET_FIELDS[self.type]}, above 0")
        return self


class MetricName(Model):
    name: str
    selector: LabelSelector | None = None


class ResourceMetric(Model):
    name: Literal["cpu", "memory"]
    container: str = ""
    target: MetricTarget


class CustomMetric(Model):
    metric: MetricName
    described_object: TargetRef | None = None
    target: MetricTarget


class Metric(Model):
    type: Literal["Resource", "ContainerResource", "Pods", "Object", "External"]
    resource: ResourceMetric | None = None
    container_resource: ResourceMetric | None = None
    pods: CustomMetric | None = None
    object: CustomMetric | None = None
    external: CustomMetric | None = None

    @property
    def body(self) -> ResourceMetric | CustomMetric:
        """The field that `type` names."""
        body = {
            "Resource": self.resource,
            "ContainerResource": self.container_resource,
            "Pods": self.pods,
            "Object": self.object,
            "External": self.external,
        }[self.type]
        if body is None:
            raise ValueError(f"a metric of type {self.type} needs the field {self.type[0].lower()}{self.type[1:]}")
        return body

    @model_validator(mode="after")
    def _target_suits_type(self) -> Self:
        if self.body.target.type not in _TARGET_TYPES[self.type]:
            raise ValueError(f"a {self.type} metric takes a target of type {' or '.join(_TARGET_TYPES[self.type])}")
        return self


class ScalingPolicy(Model):
    type: Literal["Pods", "Percent"]
    value: int = Field(gt=0, lt=2**31)
    period_seconds: int = Field(ge=1, le=1800)


class ScalingRules(Model):
    stabilization_window_seconds: int | None = Field(default=None, ge=0, le=3600)
    select_policy: Literal["Max", "Min", "Disabled"] = "Max"
    policies: tuple[ScalingPolicy, ...] = ()

    @property
    def window(self) -> int:
        return self.stabilization_window_seconds or 0


class Behavior(Model):
    scale_up: ScalingRules | None = None
    scale_down: ScalingRules | None = None

    @property
    def up(self) -> ScalingRules:
        return _defaulted(self.scale_up, 0, _every_sync("Pods", 4), _every_sync("Percent", 100))

    @property
    def down(self) -> ScalingRules:
        return _defaulted(self.scale_down, DOWNSCALE_WINDOW_SECONDS, _every_sync("Percent", 100))


def _every_sync(unit: Literal["Pods", "Percent"], value: int) -> ScalingPolicy:
    return ScalingPolicy(type=unit, value=value, period_seconds=15)


def _defaulted(given: ScalingRules | None, window: int, *policies: ScalingPolicy) -> ScalingRules:
    rules = given or ScalingRules()
    window = window if rules.stabilization_window_seconds is None else rules.window
    return rules.changed(stabilization_window_seconds=window, policies=rules.policies or policies)


def cpu_metric(percent: int) -> Metric:
    target = MetricTarget(type="Utilization", average_utilization=percent)
    return Metric.model_validate({"type": "Resource", "resource": {"name": CPU, "target": target}})


class HpaSpec(Model):
    scale_target_ref: TargetRef
    min_replicas: int = Field(default=1, ge=1)
    max_replicas: int = Field(ge=1)
    metrics: tuple[Metric, ...] = ()
    behavior: Behavior | None = None
    target_cpu_utilization_percentage: int = Field(default=80, ge=1, alias="targetCPUUtilizationPercentage")
    """All that autoscaling/v1 has in place of `metrics`. Its default is also that of v2."""

    @property
    def effective_metrics(self) -> tuple[Metric, ...]:
        return self.metrics or (cpu_metric(self.target_cpu_utilization_percentage),)

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        if self.max_replicas < self.min_replicas:
            raise ValueError("maxReplicas is below minReplicas. Raise it")
        return self


class HorizontalPodAutoscaler(Kind):
    API_GROUP = "autoscaling"
    KIND = "HorizontalPodAutoscaler"

    spec: HpaSpec
