"""Finding plugins: in installed packages, and in the user's files."""

import hashlib
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from kss.errors import PluginError
from kss.framework.metric import Metric
from kss.framework.plugin import Plugin
from kss.inputs.spelling import mistyped
from kss.objects.documents import Source
from kss.objects.kinds import KINDS

ENTRY_POINT_GROUP = "kss.plugins"

# The plugins of kubernetes-sigs/scheduler-plugins that kss does not have.
OUT_OF_TREE = frozenset({
    "CapacityScheduling", "CrossNodePreemption", "LoadVariationRiskBalancing", "LowRiskOverCommitment",
    "NetworkOverhead", "NodeResourceTopologyMatch", "NodeResourcesAllocatable", "Peaks", "PodState",
    "PreemptionToleration", "QOSSort", "SySched", "TargetLoadPacking", "TopologicalSort",
})  # fmt: skip


class Registry(Mapping[str, type[Plugin]]):
    """Plugin classes by name. The user's own take the place of installed ones of the same name."""

    def __init__(self, extra: Iterable[str | Path | type[Plugin]] = ()) -> None:
        self.own: dict[str, type[Plugin]] = {}
        """Those that came from `extra`."""
        for item in extra:
            _register(self.own, [item] if isinstance(item, type) else _in_file(Path(item)))

    @property
    def metrics(self) -> dict[str, type[Plugin]]:
        """The user's own that measure every run, whatever its policy."""
        return {name: plugin for name, plugin in self.own.items() if issubclass(plugin, Metric)}

    def find(self, name: str, where: Source) -> type[Plugin]:
        if name not in self:
            raise where.error(f"unknown plugin {name!r}. {self.advice(name)} One of your own needs --plugin FILE.py.")
        return self[name]

    def advice(self, name: str) -> str:
        """What to say of a name that is not here. Unrelated plugins have similar names, so only a slip gets a hint."""
        if name in OUT_OF_TREE:
            return "It belongs to kubernetes-sigs/scheduler-plugins, and is not emulated."
        if meant := mistyped(name, self) or mistyped(f"{name}Score", self):
            return f"Did you mean {meant!r}?"
        return "`kss plugins` lists those that are emulated."

    def __getitem__(self, name: str) -> type[Plugin]:
        return self.own.get(name) or _installed(name)

    def __contains__(self, name: object) -> bool:
        return name in self.own or name in _entry_points()

    def __iter__(self) -> Iterator[str]:
        return iter({**_entry_points(), **self.own})

    def __len__(self) -> int:
        return len({*_entry_points(), *self.own})


def _register(known: dict[str, type[Plugin]], classes: Iterable[type[Plugin]]) -> None:
    for cls in classes:
        if known.setdefault(cls.name, cls) is not cls:
            first = known[cls.name].__module__
            raise PluginError(f"two plugins are named {cls.name!r}, in {first} and {cls.__module__}. Rename one.")


@cache
def _entry_points() -> dict[str, EntryPoint]:
    """Each has a plugin's name, so a plugin is imported only when a run uses it."""
    entries: dict[str, EntryPoint] = {}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        if (first := entries.setdefault(entry.name, entry)).value != entry.value:
            raise PluginError(f"{first.value} and {entry.value} are both installed as {entry.name!r}. Remove one.")
    return entries


@cache
def _installed(name: str) -> type[Plugin]:
    entry = _entry_points()[name]
    try:
        plugin = entry.load()
    except Exception as error:
        raise PluginError(f"cannot load plugin {name} from {entry.value}: {error!r}. Mend or uninstall it.") from error
    if not (isinstance(plugin, type) and issubclass(plugin, Plugin) and plugin.name == name):
        raise PluginError(
            f"the entry point {name} = {entry.value} must point at a plugin class whose name is {name!r}."
        )
    return plugin


def _in_module(module: ModuleType) -> list[type[Plugin]]:
    """The public plugin classes that a module defines, as opposed to those that it builds on."""
    return [
        value
        for name, value in vars(module).items()
        if isinstance(value, type)
        and issubclass(value, Plugin)
        and value.__module__ == module.__name__
        and not name.startswith("_")
    ]


def _in_file(path: Path) -> list[type[Plugin]]:
    try:
        code = path.read_bytes()
    except OSError as error:
        raise PluginError(f"{path}: cannot read the plugin file ({error.strerror}). Check the path.") from None
    classes = _in_module(module := _run_file(path, code))
    if not classes and not any(info.model_name.startswith(f"{module.__name__}:") for info in KINDS):
        raise PluginError(f"{path}: no plugin in this file. Subclass ScorePlugin or another class of kss.framework.")
    return classes


@cache
def _run_file(path: Path, code: bytes) -> ModuleType:
    module = ModuleType(f"{path.stem}_{hashlib.sha256(code).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their module up.
    try:
        exec(compile(code, path, "exec"), vars(module))
    except SyntaxError as error:
        raise PluginError(f"{path}:{error.lineno}: {error.msg}") from error
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise PluginError(f"{path}:{lines[-1] if lines else 1}: {type(error).__name__}: {error}") from error
    return module
