"""KAI's SchedulingShard: the scheduler of one node pool."""

from collections.abc import Iterator

from pydantic import Field

from kss.objects.model import Kind, Model

NODE_POOL = "kai.scheduler/node-pool"

_USUAL_PLUGINS = (
    "predicates", "proportion", "priority", "nodeavailability", "resourcetype", "podaffinity", "elastic", "kubeflow",
    "ray", "subgrouporder", "taskorder", "nominatednode", "dynamicresources", "minruntime", "topology",
    "sg-nodelocalgreedy", "sg-multinodegang", "gpupack", "nodeplacement", "gpusharingorder",
)  # fmt: skip
USUAL_ACTIONS = ("allocate", "consolidation", "reclaim", "preempt", "stalegangeviction")


class _Override(Model):
    enabled: bool | None = None
    priority: int | None = None
    arguments: dict[str, str] | None = None

    def changes(self, *, is_usual: bool) -> bool:
        is_on = self.enabled is not False
        return is_on != is_usual or (is_on and (self.priority is not None or bool(self.arguments)))


class _Flags(Model):
    """Those of the scheduler's flags that bear on its decisions, with their defaults."""

    max_preemptees: str = Field("16", alias="max-consolidation-preemptees")
    grace_period: str = Field("60s", alias="default-staleness-grace-period")
    restricts_nodes: str = Field("false", alias="restrict-node-scheduling")
    schedules_storage: str = Field("false", alias="schedule-csi-storage")
    uses_signatures: str = Field("true", alias="use-scheduling-signatures")
    is_fair_at_each_level: str = Field("true", alias="full-hierarchy-fairness")
    reclaim_consolidates: str = Field("true", alias="allow-consolidating-reclaim")
    queue_label: str = Field("kai.scheduler/queue", alias="queue-label-key")
    pool_label: str = Field(NODE_POOL, alias="nodepool-label-key")


class _Strategy(Model):
    gpu: str = "binpack"
    cpu: str = "binpack"


class _MinRuntime(Model):
    preempt_min_runtime: str = "0s"
    reclaim_min_runtime: str = "0s"


class _UsageDatabase(Model):
    client_type: str = ""


class _ShardSpec(Model):
    placement_strategy: _Strategy = Field(default_factory=_Strategy)
    min_runtime: _MinRuntime = Field(default_factory=_MinRuntime)
    args: _Flags = Field(default_factory=_Flags)
    queue_depth_per_action: dict[str, int] = Field(default_factory=dict)
    usage_database: _UsageDatabase | None = Field(None, alias="usageDBConfig")
    plugins: dict[str, _Override] = Field(default_factory=dict)
    actions: dict[str, _Override] = Field(default_factory=dict)


class SchedulingShard(Kind):
    API_GROUP = "kai.scheduler"
    KIND = "SchedulingShard"

    spec: _ShardSpec = Field(default_factory=_ShardSpec)

    @property
    def aligns_numa(self) -> bool:
        numa = self.spec.plugins.get("numa")
        return numa is not None and numa.enabled is not False

    def changed_settings(self) -> Iterator[tuple[str, str]]:
        """The path and value of each setting that is not KAI's default, apart from the plugin `numa`."""
        spec = self.spec
        for path, part in (
            ("placementStrategy", spec.placement_strategy),
            ("minRuntime", spec.min_runtime),
            ("args", spec.args),
        ):
            for name, field in type(part).model_fields.items():
                if (value := getattr(part, name)) != field.default:
                    yield f"{path}.{field.alias}", value
        if spec.queue_depth_per_action:
            yield "queueDepthPerAction", ""
        if spec.usage_database:
            yield "usageDBConfig", ""
        for name, plugin in spec.plugins.items():
            if name not in ("numa", "snapshot") and plugin.changes(is_usual=name in _USUAL_PLUGINS):
                yield f"plugins.{name}", ""
        for name, action in spec.actions.items():
            if action.changes(is_usual=name in USUAL_ACTIONS):
                yield f"actions.{name}", "off" if action.enabled is False else ""
