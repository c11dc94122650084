"""How to schedule: what `--policy`, `-s`, `--plugin`, `--seed`, `--kubernetes-version` and their like say."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kss.framework.features import DEFAULT_VERSION, Features, minor_version
from kss.framework.plugin import Plugin, TieBreak
from kss.objects.scheduler_config import SchedulerConfig


@dataclass(frozen=True, kw_only=True)
class Settings:
    policy: str | None = None
    """A preset, or a plugin's name; it schedules every pod. With no `config` either, it is `default`."""
    config: str | Path | SchedulerConfig | None = None
    """A KubeSchedulerConfiguration. Pods go by `schedulerName`."""
    plugins: Sequence[str | Path | type[Plugin]] = ()
    """Python files, or classes, to add to the installed plugins."""
    plugin_args: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Arguments by plugin name, laid over those of every profile."""
    seed: int | None = None
    """The default is 0, or a simon Config's own."""
    tie_break: TieBreak | None = None
    """The default is what the policy's plugins ask for, else `chance`."""
    cache: bool = True
    kubernetes_version: str | None = None
    """Such as `1.36`. The default is that of the input's newest kubelet, or else 1.34."""
    feature_gates: Mapping[str, bool] = field(default_factory=dict)

    def features(self, default_version: str = DEFAULT_VERSION) -> Features:
        version = self.kubernetes_version or default_version
        return Features(minor_version(version) or version, dict(self.feature_gates))


def wished_rule(plugins: Iterable[Plugin | type[Plugin]]) -> TieBreak:
    """The tie rule where the settings name none."""
    wishes = {plugin.tie_break for plugin in plugins}
    return "rank" if "rank" in wishes else "name" if "name" in wishes else "chance"
