"""`kss plugins`: what there is to choose from."""

from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from kss.policy.plugin_sets import points_of
from kss.policy.registry import Registry
from kss.policy.resolution import presets
from kss.sim.results import Record, Result


class PluginInfo(Record):
    name: str
    description: str
    points: list[str]
    args: list[str]


class PresetInfo(Record):
    name: str
    description: str


class PluginsResult(Result):
    plugins: list[PluginInfo]
    presets: list[PresetInfo]


def plugins(files: Iterable[str | Path] = ()) -> PluginsResult:
    """The installed plugins with those of some files, and the presets."""
    return PluginsResult(
        plugins=[
            PluginInfo(
                name=name,
                description=(plugin.__doc__ or "").partition("\n")[0],
                points=list(points_of(plugin)),
                args=[field.alias or key for key, field in plugin.Args.model_fields.items()],
            )
            for name, plugin in sorted(Registry(files).items())
        ],
        presets=[PresetInfo(name=name, description=_opening_comment(path)) for name, path in presets().items()],
    )


def _opening_comment(path: Path) -> str:
    lines = takewhile(lambda line: line.startswith("#"), path.read_text(encoding="utf-8").splitlines())
    return " ".join(line.lstrip("# ") for line in lines)
