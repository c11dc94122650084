"""KEDA's ScaledObject, keda.sh/v1alpha1."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from kss.objects.model import Kind, Model
from kss.serving.specs.common import TargetRef
from kss.serving.specs.hpa import Behavior, ScalingRules

PAUSED = "autoscaling.keda.sh/paused"
PAUSED_REPLICAS = "autoscaling.keda.sh/paused-replicas"
PAUSED_SCALE_IN = "autoscaling.keda.sh/paused-scale-in"
PAUSED_SCALE_OUT = "autoscaling.keda.sh/paused-scale-out"
FORCE_ACTIVATION = "autoscaling.keda.sh/force-activation"


class Trigger(Model):
    type: str
    name: str = ""
    metadata: dict[str, str] = Field(default_factory=dict)
    metric_type: Literal["AverageValue", "Value", "Utilization"] | None = None
    use_cached_metrics: bool = False
    authentication_ref: dict[str, Any] | None = None


class HpaConfig(Model):
    name: str = ""
    behavior: Behavior | None = None


class ScalingModifiers(Model):
    """A stored ScaledObject has an empty one, which does nothing."""

    formula: str = ""
    target: str = ""
    activation_target: str = "0"
    metric_type: Literal["AverageValue", "Value"] = "AverageValue"


class Advanced(Model):
    restore_to_original_replica_count: bool = False
    horizontal_pod_autoscaler_config: HpaConfig = Field(default_factory=HpaConfig)
    scaling_modifiers: ScalingModifiers = Field(default_factory=ScalingModifiers)


class Fallback(Model):
    failure_threshold: int = Field(ge=0)
    replicas: int = Field(ge=0)
    behavior: Literal["static", "currentReplicas", "currentReplicasIfHigher", "currentReplicasIfLower"] = "static"

    def count(self, current: int) -> int:
        return {
            "static": self.replicas,
            "currentReplicas": current,
            "currentReplicasIfHigher": max(current, self.replicas),
            "currentReplicasIfLower": min(current, self.replicas),
        }[self.behavior]


class ScaledObjectSpec(Model):
    scale_target_ref: TargetRef
    polling_interval: int = Field(default=30, ge=1)
    cooldown_period: int = Field(default=300, ge=0)
    initial_cooldown_period: int = Field(default=0, ge=0)
    min_replica_count: int = Field(default=0, ge=0)
    max_replica_count: int = Field(default=100, ge=1)
    idle_replica_count: int | None = Field(default=None, ge=0)
    fallback: Fallback | None = None
    advanced: Advanced = Field(default_factory=Advanced)
    triggers: tuple[Trigger, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _counts_are_in_order(self) -> Self:
        if self.max_replica_count < self.min_replica_count:
            raise ValueError("maxReplicaCount is below minReplicaCount. Raise it")
        if self.idle_replica_count is not None and self.idle_replica_count >= self.min_replica_count:
            raise ValueError("idleReplicaCount must be below minReplicaCount. Raise that, or remove this")
        return self


class ScaledObject(Kind):
    API_GROUP = "keda.sh"
    KIND = "ScaledObject"

    spec: ScaledObjectSpec

    def has_flag(self, annotation: str) -> bool:
        return is_true(self.metadata.annotations.get(annotation, "false"))

    @property
    def behavior(self) -> Behavior | None:
        """That of its HPA, in which a paused direction is disabled."""
        behavior = self.spec.advanced.horizontal_pod_autoscaler_config.behavior
        for annotation, direction in ((PAUSED_SCALE_IN, "scale_down"), (PAUSED_SCALE_OUT, "scale_up")):
            if self.has_flag(annotation):
                behavior = (behavior or Behavior()).changed(**{direction: ScalingRules(select_policy="Disabled")})
        return behavior


def is_true(text: str) -> bool:
    return text.lower() not in ("false", "f", "0")
