"""The snapshot that KAI's scheduler serves: its cached objects by kind, without their `apiVersion` and `kind`."""

from collections.abc import Iterator
from typing import Any

from kss.objects.documents import Source, validate
from kss.objects.kinds import KINDS

# Other schedulers have kinds of these names too.
_OWN_GROUPS = {"podgroups": "scheduling.run.ai", "queues": "scheduling.run.ai", "topologies": "kai.scheduler"}


def is_kai_snapshot(body: dict[str, Any]) -> bool:
    return isinstance(body.get("rawObjects"), dict) and "kind" not in body


def shard_in(snapshot: dict[str, Any], source: Source) -> dict[str, Any] | None:
    """The scheduler's own settings, as a SchedulingShard."""
    from kss.objects.gangs.kai_settings import KaiSettings

    return validate(
        KaiSettings, {key: snapshot.get(key) or {} for key in ("config", "schedulerParams")}, source
    ).shard()


def objects_in(snapshot: dict[str, Any]) -> Iterator[tuple[str, int, Any]]:
    """Each object of a kind that kss knows, with its place."""
    kinds = {info.plural: info for info in KINDS if _OWN_GROUPS.get(info.plural, info.group) == info.group}
    for key, items in snapshot["rawObjects"].items():
        if (info := kinds.get(key.lower())) and isinstance(items, list):
            for index, item in enumerate(items):
                head = {"apiVersion": info.api_version, "kind": info.kind}
                yield key, index, head | item if isinstance(item, dict) else item
