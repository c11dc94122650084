"""One tie rule for all the policies of an experiment, so that it is the policies which differ."""

from collections.abc import Sequence
from dataclasses import replace

from kss.objects.notes import Notes
from kss.policy.resolution import load_policy
from kss.policy.settings import Settings, wished_rule


def with_one_tie_rule(settings: Sequence[Settings]) -> list[Settings]:
    """Those that name no rule get the one that a scheduler with all their plugins would use."""
    policies = [load_policy(each, Notes()) for each in settings if each.tie_break is None]
    rule = wished_rule(
        policy.registry[name] for policy in policies for profile in policy.profiles for name in profile.enabled
    )
    return [replace(each, tie_break=each.tie_break or rule) for each in settings]
