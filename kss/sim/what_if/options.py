"""Which experiments to make, from arguments or a simon Config."""

import math
from dataclasses import dataclass

from kss.errors import InputError, suggest
from kss.objects.scenario import Scenario
from kss.objects.simon import Experiment
from kss.sim.given import Inputs

DESCHEDULING_POLICIES = ("fragOnePod", "fragMultiPod", "cosSim")
_USUAL_RATIO = 0.1


@dataclass(frozen=True, kw_only=True)
class WhatIf:
    """What is None is taken from the simon Config, if there is one."""

    deschedule: str | None = None
    """`fragOnePod`, `fragMultiPod` or `cosSim`."""
    deschedule_ratio: float | None = None
    """At most this part of the placed pods is moved; 0.1 by default."""
    inflate: float | None = None
    """Offer random clones until there are this many times as many pods, then remove them."""
    new_workload: Inputs | None = None
    """Pods that replace the typical ones before descheduling."""


def completed(given: WhatIf, scenario: Scenario) -> WhatIf:
    """The given options, checked, with the scenario's own in the gaps."""
    config = scenario.simon.spec.custom_config if scenario.simon else Experiment()
    own = config.deschedule_config
    policy = own.policy if given.deschedule is None else given.deschedule
    if policy and policy not in DESCHEDULING_POLICIES:
        where = "descheduleConfig.policy" if given.deschedule is None else "--deschedule"
        raise InputError(f"{where}: there is no policy {policy!r}. {suggest(policy, DESCHEDULING_POLICIES)}")
    ratio = given.deschedule_ratio
    if ratio is None:
        ratio = own.ratio if given.deschedule is None else own.ratio or _USUAL_RATIO
    elif not policy:
        raise InputError("--deschedule-ratio needs a policy. Add --deschedule fragMultiPod.")
    elif not 0 <= ratio <= 1:
        raise InputError(f"--deschedule-ratio: {ratio:g} is not from 0 to 1. For a tenth of the pods, write 0.1.")
    if given.inflate is not None and not 1 <= given.inflate < math.inf:
        raise InputError(f"--inflate: {given.inflate:g} is not a ratio of 1 or more. For 20% more pods, write 1.2.")
    inflate = given.inflate or config.workload_inflation_config.ratio
    new_workload = given.new_workload
    if new_workload is None and config.new_workload_config:
        new_workload = Scenario(pods=scenario.new_workload)
    return WhatIf(
        deschedule=policy or None,
        deschedule_ratio=ratio if policy else None,
        inflate=inflate if inflate > 1 else None,
        new_workload=new_workload,
    )
