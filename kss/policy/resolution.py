"""From settings to checked profiles: presets, configuration files, and plugins' arguments."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kss.data import data_folder
from kss.errors import InputError
from kss.framework.features import Features
from kss.framework.plugin import Plugin, PluginArgs
from kss.inputs import read_documents
from kss.inputs.scheduler_configs import embedded_configs
from kss.inputs.spelling import mistyped
from kss.objects.documents import Source, validate
from kss.objects.notes import Notes
from kss.objects.scheduler_config import SCHEDULER_CONFIG_GROUP, SCHEDULER_CONFIG_KIND, ProfileConfig, SchedulerConfig
from kss.policy.plugin_sets import Weights, default_plugins, points_of, resolve_plugins
from kss.policy.registry import Registry
from kss.policy.settings import Settings

_HEADER = {"apiVersion": f"{SCHEDULER_CONFIG_GROUP}/v1", "kind": SCHEDULER_CONFIG_KIND}


@dataclass(frozen=True)
class ProfilePlan:
    name: str
    plugins: Mapping[str, Weights]
    """By extension point."""
    args: Mapping[str, PluginArgs]
    """Of the plugins that were given any."""
    percentage_of_nodes_to_score: int

    @property
    def enabled(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.plugins.values() for name in names))


@dataclass(frozen=True)
class Policy:
    name: str
    """The preset, the plugin, or the configuration's file."""
    config: SchedulerConfig
    profiles: tuple[ProfilePlan, ...]
    registry: Registry
    takes_all_pods: bool
    """Whether `schedulerName` is of no account."""

    def effective_config(self) -> dict[str, Any]:
        """A configuration that spells out every plugin and argument, and decides as this policy does."""
        backoff = self.config.model_dump(
            by_alias=True, include={"pod_initial_backoff_seconds", "pod_max_backoff_seconds"}
        )
        return {**_HEADER, **backoff, "profiles": [self._spell_out(profile) for profile in self.profiles]}

    def _spell_out(self, profile: ProfilePlan) -> dict[str, Any]:
        plugins: dict[str, Any] = {"multiPoint": {"disabled": [{"name": "*"}]}}
        for point, names in profile.plugins.items():
            entries = [{"name": n, "weight": w} if point == "score" else {"name": n} for n, w in names.items()]
            plugins |= {point: {"enabled": entries}} if entries else {}
        args = {name: default_args(self.registry[name]) for name in profile.enabled if name not in profile.args}
        values = {
            n: a.model_dump(mode="json", by_alias=True, exclude_none=True) for n, a in (args | {**profile.args}).items()
        }
        return {
            "schedulerName": profile.name,
            "percentageOfNodesToScore": profile.percentage_of_nodes_to_score,
            "plugins": plugins,
            "pluginConfig": [{"name": name, "args": given} for name, given in values.items() if given],
        }


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted((data_folder() / "manifests" / "presets").glob("*.yaml"))}


def default_args(plugin: type[Plugin]) -> PluginArgs:
    return validate(plugin.Args, {}, Source(f"the pluginConfig args of {plugin.name}"))


def load_policy(
    settings: Settings, notes: Notes, features: Features | None = None, *, has_spread_jobs: bool = False
) -> Policy:
    registry, defaults = Registry(settings.plugins), default_plugins(features or settings.features())
    name, config, source = _choose_config(settings, registry, notes)
    profiles = tuple(
        _plan(profile, config, settings, defaults, registry, source.at("profiles", index), notes)
        for index, profile in enumerate(config.profiles or [ProfileConfig()])
    )
    if len({profile.name for profile in profiles}) < len(profiles):
        raise source.at("profiles").error("two profiles have the same schedulerName. Rename one.")
    if len({tuple(profile.plugins["queueSort"]) for profile in profiles}) > 1:
        raise source.at("profiles").error("all profiles share one queue. Give them the same queueSort plugin.")
    if config.pod_max_backoff_seconds < config.pod_initial_backoff_seconds:
        raise source.at("podMaxBackoffSeconds").error("it is below podInitialBackoffSeconds. Raise it.")
    if config.extenders:
        notes.unemulated(
            "extenders",
            f"{source.at('extenders')}: extenders are not emulated, so every pod is scheduled without them.",
        )
    _note_idle_plugins(profiles, registry, notes)
    if has_spread_jobs:
        profiles = tuple(_keeping_jobs_whole(profile, registry) for profile in profiles)
    return Policy(name, config, profiles, registry, takes_all_pods=settings.config is None)


def _choose_config(settings: Settings, registry: Registry, notes: Notes) -> tuple[str, SchedulerConfig, Source]:
    if settings.config is not None and settings.policy is not None:
        raise InputError("--policy and -s both say how to schedule. Give one of them.")
    if isinstance(settings.config, SchedulerConfig):
        return "custom", settings.config, Source("the scheduler configuration")
    if settings.config is not None:
        return str(settings.config), *_read_config(Path(settings.config), notes)
    name, known = settings.policy or "default", presets()
    if name in known:
        return name, *_read_config(known[name], notes)
    source = Source(f"--policy {name}")
    if name in registry:
        return name, validate(SchedulerConfig, _config_around(registry[name]), source), source
    raise source.error(f"there is no such preset or plugin. {_advice(name, registry)}")


def _advice(name: str, registry: Registry) -> str:
    if Path(name).suffix:
        return "Give a configuration file with -s."
    if meant := mistyped(name, presets()):
        return f"Did you mean {meant!r}?"
    return f"{registry.advice(name)} The presets are {', '.join(presets())}."


def _read_config(path: Path, notes: Notes) -> tuple[SchedulerConfig, Source]:
    documents = read_documents(path, notes)
    found = [document for document in documents if document.kind == SCHEDULER_CONFIG_KIND]
    found = found or [config for document in documents for config in embedded_configs(document, notes)]
    if len(found) > 1:
        raise found[1].source.error(f"a second {SCHEDULER_CONFIG_KIND}, after {found[0].source}. Give only one.")
    if not found:
        kinds = ", ".join(document.kind or "no kind" for document in documents[:5]) or "nothing"
        raise InputError(f"{path}: found {kinds} where one {_HEADER['kind']} is needed. Other inputs go after -f.")
    return found[0].parse(SchedulerConfig), found[0].source


def _config_around(plugin: type[Plugin]) -> dict[str, Any]:
    """The default profile, scoring all nodes, with one plugin as its only scorer or queue sort if it is one."""
    plugins = {
        point: {"enabled": [{"name": plugin.name}], "disabled": [{"name": "*"}] * (point in ("score", "queueSort"))}
        for point in points_of(plugin)
    }
    if "bind" in plugins:
        plugins["bind"]["disabled"] = [{"name": "DefaultBinder"}]
    return {**_HEADER, "percentageOfNodesToScore": 100, "profiles": [{"plugins": plugins}]}


def _plan(
    profile: ProfileConfig,
    config: SchedulerConfig,
    settings: Settings,
    defaults: Weights,
    registry: Registry,
    source: Source,
    notes: Notes,
) -> ProfilePlan:
    plugins = resolve_plugins(profile.plugins, defaults, config.api_version, registry, source.at("plugins"), notes)
    given: dict[str, tuple[dict[str, Any], Source]] = {}
    for index, entry in enumerate(profile.plugin_config):
        where = source.at("pluginConfig", index)
        if entry.name in given:
            raise where.error(f"plugin {entry.name!r} is configured twice. Merge the two entries.")
        if entry.name in registry:
            args = {key: value for key, value in entry.args.items() if key not in _HEADER}
            given[entry.name] = args, where.at("args")
        else:
            notes.add(f"{where}: there is no plugin {entry.name!r} to configure. {registry.advice(entry.name)}")
    if config.ignored_resources:
        # As upstream's buildExtenders, which replaces any list that the profile has.
        args, where = given.get("NodeResourcesFit", ({}, source))
        given["NodeResourcesFit"] = args | {"ignoredResources": config.ignored_resources}, where
    for name, overrides in settings.plugin_args.items():
        where = Source(f"the arguments for {name}")
        registry.find(name, where)
        given[name] = {**(given[name][0] if name in given else {}), **overrides}, where
    percentage = profile.percentage_of_nodes_to_score
    return ProfilePlan(
        profile.scheduler_name,
        plugins,
        {name: validate(registry[name].Args, args, where) for name, (args, where) in given.items()},
        config.percentage_of_nodes_to_score if percentage is None else percentage,
    )


def _keeping_jobs_whole(profile: ProfilePlan, registry: Registry) -> ProfilePlan:
    """A job that must start whole is never placed in part, so a profile that knows no gangs gets a queue for those."""
    groups = profile.plugins["scheduleGroups"]
    if groups.keys() - {"GangScheduling"} or "Coscheduling" in profile.plugins["permit"]:
        return profile
    args = validate(registry["BatchQueue"].Args, {"spreadJobsOnly": True}, Source("BatchQueue"))
    plugins = {**profile.plugins, "scheduleGroups": groups | {"BatchQueue": 1}}
    return replace(profile, plugins=plugins, args={**profile.args, "BatchQueue": args})


def _note_idle_plugins(profiles: tuple[ProfilePlan, ...], registry: Registry, notes: Notes) -> None:
    offered = [name for name, plugin in registry.own.items() if points_of(plugin)]
    if offered and not any(name in profile.enabled for name in offered for profile in profiles):
        notes.add(f"No profile enables {', '.join(offered)}. Add --policy {offered[0]}, or enable it in a file for -s.")
