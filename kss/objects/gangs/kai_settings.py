"""The settings in the snapshot that KAI's scheduler serves, as the SchedulingShard that would give them."""

from typing import Any

from pydantic import Field

from kss.objects.gangs.shards import USUAL_ACTIONS
from kss.objects.model import Model

_FLAGS = {
    "restrictSchedulingNodes": "restrict-node-scheduling",
    "scheduleCSIStorage": "schedule-csi-storage",
    "useSchedulingSignatures": "use-scheduling-signatures",
    "fullHierarchyFairness": "full-hierarchy-fairness",
    "allowConsolidatingReclaim": "allow-consolidating-reclaim",
}
_RUNTIMES = {"defaultPreemptMinRuntime": "preemptMinRuntime", "defaultReclaimMinRuntime": "reclaimMinRuntime"}


class _Plugin(Model):
    name: str
    arguments: dict[str, str] = Field(default_factory=dict)


class _Tier(Model):
    plugins: tuple[_Plugin, ...] = ()


class _Config(Model):
    actions: str = ""
    tiers: tuple[_Tier, ...] = ()
    queue_depth_per_action: dict[str, int] = Field(default_factory=dict)
    usage_database: Model | None = Field(None, alias="usageDBConfig")


class _Params(Model):
    """Go leaves out whatever is false or 0."""

    max_number_consolidation_preemptees: int = 0
    global_default_staleness_grace_period: int = 0
    """Nanoseconds."""

    def flags(self) -> dict[str, str]:
        given = self.model_extra or {}
        return {
            **{flag: str(bool(given.get(key))).lower() for key, flag in _FLAGS.items()},
            "max-consolidation-preemptees": str(self.max_number_consolidation_preemptees),
            "default-staleness-grace-period": f"{self.global_default_staleness_grace_period // 10**9}s",
        }


class KaiSettings(Model):
    config: _Config = Field(default_factory=_Config)
    scheduler_params: _Params = Field(default_factory=_Params)

    def shard(self) -> dict[str, Any] | None:
        """None if the snapshot has no settings."""
        config, params = self.config, self.scheduler_params
        if not (config.actions or config.tiers or params.model_fields_set):
            return None
        plugins = {plugin.name: dict(plugin.arguments) for tier in config.tiers for plugin in tier.plugins}
        strategy, runtimes = plugins.pop("nodeplacement", {}), plugins.get("minruntime", {})
        plugins.pop("gpuspread", None)  # It comes with the strategy, as does the lack of consolidation.
        listed = {*map(str.strip, config.actions.split(",")), *["consolidation"] * ("spread" in strategy.values())}
        spec = {
            "placementStrategy": strategy,
            "minRuntime": {field: runtimes.pop(key) for key, field in _RUNTIMES.items() if key in runtimes},
            "args": params.flags() if params.model_fields_set else {},
            "queueDepthPerAction": config.queue_depth_per_action,
            "usageDBConfig": config.usage_database and {},
            "plugins": {name: {"arguments": arguments} for name, arguments in plugins.items()},
            "actions": {name: {"enabled": False} for name in USUAL_ACTIONS if config.actions and name not in listed},
        }
        return {
            "apiVersion": "kai.scheduler/v1",
            "kind": "SchedulingShard",
            "metadata": {"name": "snapshot"},
            "spec": spec,
        }
