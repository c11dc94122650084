"""The policies of a comparison: checked before the first run, each with a name and a file of its own."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from kss.errors import InputError
from kss.experiments.quotas import run_name
from kss.experiments.ties import with_one_tie_rule
from kss.objects.notes import Notes
from kss.policy.registry import Registry
from kss.policy.resolution import Policy, load_policy, presets
from kss.policy.settings import Settings

_LONGEST_STEM = 80


class Contender(NamedTuple):
    name: str
    settings: Settings
    decisions_file: str
    set_up: str = ""
    """The name of the quotas that it runs under."""


def line_up(
    policies: Sequence[str], configs: Sequence[str | Path], common: Settings, *, one_tie_rule: bool = True
) -> list[Contender]:
    if common.policy is not None or common.config is not None:
        raise InputError("the settings of a comparison are those that its runs share. Give policies and configs apart.")
    stems = Counter([*policies, *(Path(config).stem for config in configs)])
    names = [*policies, *(Path(config).stem if stems[Path(config).stem] == 1 else str(config) for config in configs)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{repeated[0]!r} is given twice. Name each policy or configuration once.")

    settings = [replace(common, policy=policy) for policy in policies] + [replace(common, config=c) for c in configs]
    uses_own = [_uses_own_plugin(load_policy(each, Notes())) for each in settings]
    if any(uses_own):
        # The presets are there as baselines, so they need not warn that the user's plugin is idle.
        baselines = presets()
        metrics = list(Registry(common.plugins).metrics.values())
        settings = [
            replace(each, plugins=metrics) if each.policy in baselines and not uses else each
            for each, uses in zip(settings, uses_own, strict=True)
        ]
    if one_tie_rule:
        settings = with_one_tie_rule(settings)
    return list(map(Contender, names, settings, _file_names(names)))


def under_each(contenders: Sequence[Contender], set_ups: Iterable[str]) -> list[Contender]:
    pairs = list(product(set_ups, contenders))
    names = [run_name(set_up, each.name, len(contenders)) for set_up, each in pairs]
    return [
        Contender(name, each.settings, file, set_up)
        for (set_up, each), name, file in zip(pairs, names, _file_names(names), strict=True)
    ]


def _uses_own_plugin(policy: Policy) -> bool:
    return any(name in profile.enabled for profile in policy.profiles for name in policy.registry.own)


def _file_names(names: Sequence[str]) -> list[str]:
    """Safe on any file system, including one that ignores case."""
    stems: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[-_LONGEST_STEM:] or "policy"
        while stem.lower() in stems:
            stem += f"-{len(stems) + 1}"
        stems[stem.lower()] = stem
    return [f"decision_trace_{stem}.jsonl" for stem in stems.values()]
