"""A sweep's policies, once for each combination of the arguments that apply to them."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kss.errors import InputError
from kss.experiments.sweep.spec import RUNS, PolicySpec, SweepSpec
from kss.objects.documents import Source
from kss.objects.notes import Notes
from kss.scheduler.policy import Policy, load_policy
from kss.scheduler.registry import Registry
from kss.scheduler.settings import Settings

_Axes = Mapping[tuple[str, str], tuple[Any, ...]]


@dataclass(frozen=True)
class Variant:
    label: str
    settings: Settings
    """They name no file, so any machine can use them."""
    needs_plugin_files: bool
    """If not, editing those files leaves its saved runs valid."""


def policy_variants(spec: SweepSpec, notes: Notes) -> list[Variant]:
    """Every one is checked here, so that a slip stops the sweep before its first run."""
    axes = {(plugin, name): values for plugin, args in spec.plugin_args.items() for name, values in args.items()}
    RUNS.check(math.prod(map(len, axes.values())), "the plugin arguments")
    policies = spec.policies or (PolicySpec(preset="default"),)
    variants = [variant for policy in policies for variant in _variants(policy, axes, spec)]
    for plugin in spec.plugin_args:
        Registry(spec.plugins).find(plugin, Source("the plugin arguments"))
        if not any(plugin in variant.settings.plugin_args for variant in variants):
            raise InputError(f"no policy of this sweep uses {plugin}, whose arguments it varies. Add one that does.")
    labels = [variant.label for variant in variants]
    if twice := next((label for label in labels if labels.count(label) > 1), None):
        raise InputError(f"the policy {twice!r} is in the sweep twice. Remove one, or give it another `name`.")
    if spec.plugins and not any(variant.needs_plugin_files for variant in variants):
        notes.add(f"No policy uses a plugin of {', '.join(spec.plugins)}. Name one with --policy.")
    return variants


def _variants(given: PolicySpec, axes: _Axes, spec: SweepSpec) -> Iterator[Variant]:
    settings = Settings(
        policy=given.preset or None,
        config=Path(given.config) if given.config else None,
        plugins=spec.plugins,
        plugin_args=given.plugin_args,
        tie_break=spec.tie_break,
    )
    plain = load_policy(settings, Notes())
    own_axes = {axis: values for axis, values in axes.items() if _mentions(plain, axis[0])}
    for values in itertools.product(*own_axes.values()):
        args = {plugin: dict(fixed) for plugin, fixed in given.plugin_args.items()}
        words = [given.name or plain.name]
        for (plugin, name), value in zip(own_axes, values, strict=True):
            args.setdefault(plugin, {})[name] = value
            if len(own_axes[plugin, name]) > 1:
                words.append(f"{name}={value if isinstance(value, str) else json.dumps(value)}")
        policy = load_policy(replace(settings, plugin_args=args), Notes())
        installed = Registry()
        yield Variant(
            " ".join(words),
            replace(settings, config=policy.config if given.config else None, plugins=(), plugin_args=args),
            any(name in installed or name in args or _mentions(policy, name) for name in policy.registry.own),
        )


def _mentions(policy: Policy, plugin: str) -> bool:
    """Whether a policy enables a plugin, or names it in its configuration, as `gpuSelMethod` does."""
    return json.dumps(plugin) in json.dumps([policy.effective_config(), policy.config.to_dict()])
