"""What KAI would act on and kss does not."""

from collections.abc import Callable
from typing import Any

from kss.framework import Handle, NodeInfo, Observer, Pod
from kss.objects.gangs.gang import Gang
from kss.objects.gangs.shards import NODE_POOL, SchedulingShard
from kss.objects.times import parse_duration

_BACKGROUND = "kai.scheduler/background"

_POOLS = f"KAI schedules each value of {NODE_POOL} apart. Here, all nodes, queues and jobs are in one pool."
_NUMA = "A SchedulingShard turns on KAI's numa plugin. Here, pods are placed with no regard to NUMA nodes."
_NOMINATED = "KAI prefers a pod's nominatedNodeName. Here, it is not preferred, and may be kept from other pods."
_IN_THE_WAY = "KAI plans as if background pods were not there. Here, they hold their room as other pods do."

_ARGUMENTS: dict[str, tuple[str, Callable[[str], float]]] = {
    "minRuntime.preemptMinRuntime": ("default_preempt_min_runtime", parse_duration),
    "minRuntime.reclaimMinRuntime": ("default_reclaim_min_runtime", parse_duration),
    "args.default-staleness-grace-period": ("staleness_grace_period_seconds", parse_duration),
    "args.max-consolidation-preemptees": ("max_consolidation_preemptees", int),
}
"""A shard's settings that KaiScheduler has an argument for."""


class Unemulated(Observer):
    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._pools: set[str] = set()
        for node in handle.cluster:
            self.node_changed(None, node)
        self._unread_shards = list(handle.objects.of(SchedulingShard))
        if any(shard.aligns_numa for shard in self._unread_shards):
            handle.notes.unemulated("numa", _NUMA)
        handle.observe(self)

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if new:
            self._note_pool(new.labels.get(NODE_POOL, ""))

    def note(self, pod: Pod, gang: Gang) -> None:
        """For each pod that is KAI's."""
        while self._unread_shards:  # By now the profile's plugins are all set up.
            self._note_shard(self._unread_shards.pop(0))
        of_owner = gang.declared_by.metadata.labels.get(NODE_POOL) if gang.declared_by else None
        self._note_pool(of_owner or pod.labels.get(NODE_POOL, ""))
        if pod.nominated_node and not pod.node_name and pod.nominated_node in self._handle.cluster:
            self._handle.notes.unemulated("nominatedNodeName", _NOMINATED, pod)
        if pod.labels.get(_BACKGROUND) == "true":
            self._handle.notes.unemulated("background", _IN_THE_WAY, pod)

    def _note_shard(self, shard: SchedulingShard) -> None:
        if paths := [path for path, value in shard.changed_settings() if not self._run_has(path, value)]:
            message = (
                f"The SchedulingShard {shard.name} sets {', '.join(paths)}, and this run does not. "
                "Give KaiScheduler and KaiPlacement the same settings with -s, where they have them."
            )
            self._handle.notes.unemulated("SchedulingShard", message)

    def _run_has(self, path: str, value: str) -> bool:
        """Whether the profile's arguments say the same as one of a shard's settings."""
        part, _, key = path.partition(".")
        if part == "placementStrategy":
            is_on = self._handle.is_enabled("KaiPlacement", "score")
            return is_on and self._args("KaiPlacement")[key] == value
        args = self._args("KaiScheduler")
        if part == "actions":
            return value == "off" and key not in args["actions"]
        if part == "usageDBConfig":
            return args["usage_history"] is not None
        name, parse = _ARGUMENTS.get(path, ("", float))
        try:
            return bool(name) and args[name] == parse(value)
        except ValueError:
            return False

    def _args(self, plugin: str) -> dict[str, Any]:
        return dict(self._handle.plugin(plugin).args)

    def _note_pool(self, pool: str) -> None:
        """What has no label is in a pool too."""
        if self._pools and pool not in self._pools:
            self._handle.notes.unemulated("node-pool", _POOLS)
        self._pools.add(pool)
