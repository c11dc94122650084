"""Which plugins a profile runs at each extension point, by kube-scheduler's rules for merging with its defaults."""

from collections.abc import Mapping, Sequence

from kss.framework import points
from kss.framework.features import Features
from kss.framework.plugin import Plugin
from kss.objects.documents import Source
from kss.objects.notes import Notes
from kss.objects.scheduler_config import PluginSet, PluginSets
from kss.policy.registry import OUT_OF_TREE, Registry

Weights = dict[str, int]
"""Plugin names in running order, each with its weight."""

POINTS: Mapping[str, type[Plugin]] = {
    "preEnqueue": points.PreEnqueuePlugin,
    "queueSort": points.QueueSortPlugin,
    "scheduleGroups": points.GroupPlugin,
    "preFilter": points.PreFilterPlugin,
    "filter": points.FilterPlugin,
    "postFilter": points.PostFilterPlugin,
    "preScore": points.PreScorePlugin,
    "score": points.ScorePlugin,
    "selectDevices": points.DeviceSelector,
    "reserve": points.ReservePlugin,
    "permit": points.PermitPlugin,
    "preBind": points.PreBindPlugin,
    "bind": points.BindPlugin,
    "postBind": points.PostBindPlugin,
}

_DEFAULTS: Weights = {
    "SchedulingGates": 1,
    "PrioritySort": 1,
    "NodeUnschedulable": 1,
    "NodeName": 1,
    "TaintToleration": 3,
    "NodeAffinity": 2,
    "NodePorts": 1,
    "NodeResourcesFit": 1,
    "VolumeRestrictions": 1,
    "NodeVolumeLimits": 1,
    "VolumeBinding": 1,
    "VolumeZone": 1,
    "PodTopologySpread": 2,
    "InterPodAffinity": 2,
    "DynamicResources": 2,
    "DefaultPreemption": 1,
    "NodeResourcesBalancedAllocation": 1,
    "ImageLocality": 1,
    "DefaultBinder": 1,
}
_BEHIND_GATES = {"NodeDeclaredFeatures": "NodeDeclaredFeatures", "GenericWorkload": "GangScheduling"}

_RENAMED = {"NodeResourcesLeastAllocated": "NodeResourcesFit"}
_RETIRED = {
    "NodeResourcesMostAllocated": "Use NodeResourcesFit with scoringStrategy.type MostAllocated.",
    "RequestedToCapacityRatio": "Use NodeResourcesFit with scoringStrategy.type RequestedToCapacityRatio.",
    **dict.fromkeys(["SelectorSpread", "DefaultPodTopologySpread"], "Use PodTopologySpread."),
    **dict.fromkeys(["EBSLimits", "GCEPDLimits", "AzureDiskLimits", "CinderLimits"], "Use NodeVolumeLimits."),
    **dict.fromkeys(["NodeLabel", "ServiceAffinity"], "Use node or pod affinity."),
    "NodePreferAvoidPods": "Use taints.",
}


def default_plugins(features: Features) -> Weights:
    return _DEFAULTS | {name: 1 for gate, name in _BEHIND_GATES.items() if features.enabled(gate)}


def resolve_plugins(
    sets: PluginSets, defaults: Weights, api_version: str, registry: Registry, source: Source, notes: Notes
) -> dict[str, Weights]:
    """The plugins of every extension point, keyed as in POINTS."""
    written = {field.alias: getattr(sets, name) for name, field in PluginSets.model_fields.items()}

    def read(point: str) -> tuple[Weights, set[str]]:
        given, where = written[point] or PluginSet(), source.at(point)
        return (
            _enabled(given, POINTS.get(point, Plugin), registry, where),
            _disabled(given, api_version, registry, where, notes),
        )

    enabled, disabled = read("multiPoint")
    everywhere = _without(defaults, disabled) | enabled
    resolved = {}
    for point, interface in POINTS.items():
        enabled, disabled = read(point)
        inherited = _without({n: w for n, w in everywhere.items() if issubclass(registry[n], interface)}, disabled)
        # Upstream's order: inherited plugins that are listed again, the other inherited ones, then the new ones.
        resolved[point] = {name: weight for name, weight in enabled.items() if name in inherited} | inherited | enabled
    _add_preparations(resolved, registry)
    resolved["selectDevices"] = _device_selector(resolved, read("selectDevices")[0], registry)
    _check_required(resolved, source)
    return resolved


def _enabled(written: PluginSet, interface: type[Plugin], registry: Registry, source: Source) -> Weights:
    enabled: Weights = {}
    for index, entry in enumerate(written.enabled):
        where, name = source.at("enabled", index), _RENAMED.get(entry.name, entry.name)
        if name in _RETIRED and name not in registry:
            raise where.error(f"Kubernetes no longer has the plugin {name!r}. {_RETIRED[name]}")
        if not issubclass(registry.find(name, where), interface):
            own = ", ".join(points_of(registry[name]))
            raise where.error(f"plugin {name!r} does not have this extension point. Enable it under: {own}.")
        if name in enabled:
            raise where.error(f"plugin {name!r} is enabled twice. Remove one.")
        enabled[name] = entry.weight or 1
    return enabled


def _disabled(written: PluginSet, api_version: str, registry: Registry, source: Source, notes: Notes) -> set[str]:
    # Only v1beta1 had the old names among its defaults. In later versions, to disable one disables nothing.
    renamed = _RENAMED if api_version.endswith("/v1beta1") else {}
    names = [renamed.get(entry.name, entry.name) for entry in written.disabled]
    for index, name in enumerate(names):
        if name not in {"*", *registry, *_RENAMED, *_RETIRED, *OUT_OF_TREE}:
            notes.add(
                f"{source.at('disabled', index)}: there is no plugin {name!r} to disable. {registry.advice(name)}"
            )
    return set(names)


def points_of(plugin: type[Plugin]) -> Sequence[str]:
    return [point for point, interface in POINTS.items() if issubclass(plugin, interface)]


def _without(weights: Weights, disabled: set[str]) -> Weights:
    return {} if "*" in disabled else {name: weight for name, weight in weights.items() if name not in disabled}


def _add_preparations(resolved: dict[str, Weights], registry: Registry) -> None:
    """A filter or scorer brings its own PreFilter or PreScore, and a scorer that is off needs no PreScore."""
    for before, point in (("preFilter", "filter"), ("preScore", "score")):
        resolved[before] |= {name: 1 for name in resolved[point] if issubclass(registry[name], POINTS[before])}
    resolved["preScore"] = {
        name: 1
        for name in resolved["preScore"]
        if name in resolved["score"] or not issubclass(registry[name], points.ScorePlugin)
    }


def _device_selector(resolved: dict[str, Weights], named: Weights, registry: Registry) -> Weights:
    """One selector: the one named at its point; else one at Reserve, where simon picks devices; else multiPoint's."""
    at_reserve = [name for name in resolved["reserve"] if issubclass(registry[name], points.DeviceSelector)]
    return dict.fromkeys([*resolved["selectDevices"], *at_reserve, *named][-1:], 1)


def _check_required(resolved: dict[str, Weights], source: Source) -> None:
    if len(resolved["queueSort"]) != 1:
        found = ", ".join(resolved["queueSort"]) or "none"
        raise source.at("queueSort").error(
            f"a profile needs exactly one queue sort plugin, and has {found}. "
            'Enable one here, and put `- name: "*"` under disabled.'
        )
    if not resolved["bind"]:
        raise source.at("bind").error("a profile needs a bind plugin. Enable DefaultBinder.")
