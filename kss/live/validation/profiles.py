"""The configuration that the real scheduler runs."""

from kss.live.client.kinds import Json
from kss.objects.notes import Notes
from kss.objects.scheduler_config import SCHEDULER_CONFIG_GROUP
from kss.policy.resolution import Policy, load_policy
from kss.policy.settings import Settings

STOCK_PROFILE = "kss-stock"

_HEADER = {"apiVersion": f"{SCHEDULER_CONFIG_GROUP}/v1", "kind": "KubeSchedulerConfiguration"}


def is_stock(policy: Policy) -> bool:
    """Whether kube-scheduler has every plugin that the policy enables."""
    stock = set(load_policy(Settings(), Notes()).profiles[0].enabled) - set(policy.registry.own)
    return all(stock.issuperset(profile.enabled) for profile in policy.profiles)


def exhaustive_config(policy: Policy, settings: Settings) -> Json:
    """A stock policy's profiles with sampling off, which would make the real choice one of chance."""
    as_written = policy.config.api_version == _HEADER["apiVersion"] and not settings.plugin_args
    # As written where kube-scheduler can read that, so that kss's merging with the defaults is checked too.
    profiles = (policy.config.to_dict() if as_written else policy.effective_config()).get("profiles") or [{}]
    every_candidate = {"name": "DefaultPreemption", "args": {"minCandidateNodesPercentage": 100}}
    for profile, plan in zip(profiles, policy.profiles, strict=True):
        others = [entry for entry in profile.get("pluginConfig", ()) if entry["name"] != every_candidate["name"]]
        profile |= {"schedulerName": plan.name, "percentageOfNodesToScore": 100}
        profile["pluginConfig"] = [*others, every_candidate]
    return {**_HEADER, "profiles": profiles}


def with_stock_profile(config: Json | None) -> Json:
    """Add the profile that vets pinned pods."""
    return {**_HEADER, "profiles": [*(config["profiles"] if config else ()), {"schedulerName": STOCK_PROFILE}]}
