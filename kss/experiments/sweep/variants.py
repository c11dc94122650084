"""A sweep's policies, once for each combination of the arguments that apply to them."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kss.errors import InputError
from kss.experiments.sweep.spec import RUNS, PolicySpec, SweepSpec
from kss.experiments.ties import with_one_tie_rule
from kss.framework.plugin import Plugin, TieBreak
from kss.objects.documents import Source
from kss.objects.notes import Notes
from kss.policy.registry import Registry
from kss.policy.resolution import Policy, load_policy
from kss.policy.settings import Settings

_Axes = Mapping[tuple[str, str], tuple[Any, ...]]


@dataclass(frozen=True)
class Variant:
    label: str
    settings: Settings
    """They name no file, so any machine can use them."""
    tie_break: TieBreak | None
    """The rule that it shares with the other policies, or its own."""
    needs_plugin_files: bool
    """If not, editing those files leaves its saved runs valid."""
    classes: tuple[type[Plugin], ...]
    """The plugins that were given as classes, if it uses any."""
    only_measures: bool
    """Whether all that it uses of the user's plugins is the metrics."""


def policy_variants(spec: SweepSpec, classes: Sequence[type[Plugin]], notes: Notes) -> list[Variant]:
    """Every one is checked here, so that a slip stops the sweep before its first run."""
    axes = {(plugin, name): values for plugin, args in spec.plugin_args.items() for name, values in args.items()}
    RUNS.check(math.prod(map(len, axes.values())), "the plugin arguments")
    policies = spec.policies or (PolicySpec(preset="default"),)
    settings = [_settings(policy, spec, classes) for policy in policies]
    variants = [
        variant
        for given, own, shared in zip(policies, settings, with_one_tie_rule(settings), strict=True)
        for variant in _variants(given, own, shared.tie_break, axes)
    ]
    for plugin in spec.plugin_args:
        Registry(settings[0].plugins).find(plugin, Source("the plugin arguments"))
        if not any(plugin in variant.settings.plugin_args for variant in variants):
            raise InputError(f"no policy of this sweep uses {plugin}, whose arguments it varies. Add one that does.")
    labels = [variant.label for variant in variants]
    if twice := next((label for label in labels if labels.count(label) > 1), None):
        raise InputError(f"the policy {twice!r} is in the sweep twice. Remove one, or give it another `name`.")
    if spec.plugins and not any(variant.needs_plugin_files for variant in variants):
        notes.add(f"No policy uses a plugin of {', '.join(spec.plugins)}. Name one with --policy.")
    if classes and not any(variant.classes for variant in variants):
        notes.add(f"No policy uses {', '.join(cls.name for cls in classes)}. Name one in `policies`.")
    return variants


def _settings(given: PolicySpec, spec: SweepSpec, classes: Sequence[type[Plugin]]) -> Settings:
    return Settings(
        policy=given.preset or None,
        config=Path(given.config) if given.config else None,
        plugins=(*spec.plugins, *classes),
        plugin_args=given.plugin_args,
        tie_break=given.tie_break or spec.tie_break,
        kubernetes_version=spec.kubernetes_version,
        feature_gates=spec.feature_gates,
    )


def _variants(given: PolicySpec, settings: Settings, tie_break: TieBreak | None, axes: _Axes) -> Iterator[Variant]:
    classes = tuple(each for each in settings.plugins if isinstance(each, type))
    plain = load_policy(settings, Notes())
    own_axes = {
        axis: values for axis, values in axes.items() if _mentions(plain, axis[0]) or axis[0] in plain.registry.metrics
    }
    for values in itertools.product(*own_axes.values()):
        args = {plugin: dict(fixed) for plugin, fixed in given.plugin_args.items()}
        words = [given.name or plain.name]
        for (plugin, name), value in zip(own_axes, values, strict=True):
            args.setdefault(plugin, {})[name] = value
            if len(own_axes[plugin, name]) > 1:
                words.append(f"{name}={value if isinstance(value, str) else json.dumps(value)}")
        policy = load_policy(replace(settings, plugin_args=args), Notes())
        installed = Registry()
        used = {
            plugin
            for name, plugin in policy.registry.own.items()
            if name in policy.registry.metrics or name in installed or name in args or _mentions(policy, name)
        }
        yield Variant(
            " ".join(words),
            replace(settings, config=policy.config if given.config else None, plugins=(), plugin_args=args),
            tie_break,
            needs_plugin_files=bool(used.difference(classes)),
            classes=classes if used.intersection(classes) else (),
            only_measures=used <= set(policy.registry.metrics.values()),
        )


def _mentions(policy: Policy, plugin: str) -> bool:
    """Whether a policy enables a plugin, or names it in its configuration, as `gpuSelMethod` does."""
    return json.dumps(plugin) in json.dumps([policy.effective_config(), policy.config.to_dict()])
