"""Whether some nodes can go: their pods must fit on the others, and on at most one cheaper node."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kss.controllers.nodes.fleet import Fleet
from kss.controllers.nodes.karpenter.claims import Claim
from kss.controllers.nodes.karpenter.packing import Request
from kss.controllers.nodes.karpenter.requirements import ANY
from kss.controllers.nodes.karpenter.state import State
from kss.controllers.nodes.machine import Machine
from kss.controllers.nodes.node_pool import Reason
from kss.controllers.nodes.offerings import CAPACITY_TYPE, INSTANCE_TYPE, ON_DEMAND, SPOT, Offering
from kss.objects.pod import Pod
from kss.workloads.rollouts.scale_down import DELETION_COST

_BALANCED_THRESHOLD = 0.5


@dataclass(frozen=True)
class Command:
    reason: Reason
    machines: Sequence[Machine]
    replacements: Sequence[Claim] = ()


def disruption_cost(fleet: Fleet, machine: Machine) -> float:
    """1 for the node, and about 1 for each pod. A node that costs no more than 1 counts as empty."""
    return 1 + sum(_eviction_cost(pod) for pod in fleet.workload_pods(machine) if not pod.terminating)


def _eviction_cost(pod: Pod) -> float:
    try:
        deletion_cost = int(pod.annotations.get(DELETION_COST, 0)) / 2**27
    except (ValueError, OverflowError):
        deletion_cost = 0
    return min(max(1 + deletion_cost + pod.priority / 2**25, 0), 10)


def replacements_for(state: State, machines: Sequence[Machine], *, consolidating: bool) -> list[Claim] | None:
    """The nodes to launch if these went, or None if some pod would be left with no place.

    Pending pods are planned for too, so room that they are waiting for does not pass for spare.
    """
    fleet, waiting = state.fleet, state.waiting_pods()
    moving = [pod for machine in machines for pod in state.termination.displaced(machine)]
    closed = dict.fromkeys(moving, unsettled(state)) if consolidating else {}
    plan = state.pack(Request([*waiting, *moving], set(machines), closed, 1 if consolidating else math.inf))
    is_stranded = any(fleet.cluster.placement_of(pod) for pod in plan.left_over)
    needs_booting_node = any(plan.existing[pod] not in fleet.cluster for pod in moving if pod in plan.existing)
    return None if is_stranded or needs_booting_node else plan.claims


def unsettled(state: State) -> frozenset[str]:
    """The nodes whose pods changed less than `consolidateAfter` ago. Consolidation moves no pod to them."""
    now, waits = state.fleet.clock.now, {it.name: it.spec.disruption.consolidate_after for it in state.pools.values()}
    if not any(waits.values()):
        return frozenset()
    ready = (machine for machine in state.machines() if not machine.booting)
    return frozenset(each.name for each in ready if now < each.last_pod_change + waits.get(each.pool, 0) < math.inf)


def consolidate(state: State, machines: Sequence[Machine]) -> Command | None:
    claims = replacements_for(state, machines, consolidating=True)
    if claims is None or len(claims) > 1:
        return None
    if claims:
        if not (cheaper := _cheaper(claims[0], machines)):
            return None
        claims = [replace(claims[0], offerings=cheaper)]
    command = Command("Underutilized", machines, claims)
    return command if _is_balanced(state, command) else None


def _cheaper(claim: Claim, machines: Sequence[Machine]) -> list[Offering]:
    if all(machine.is_spot for machine in machines) and claim.requirements.get(CAPACITY_TYPE, ANY).allows(SPOT):
        return []  # Spot is not replaced with spot.
    cheaper = _below(claim.offerings, sum(machine.price for machine in machines))
    types = {offering.instance.name for offering in cheaper}
    if any(offering.capacity_type == SPOT for offering in cheaper):
        cheaper = [offering for offering in cheaper if offering.capacity_type != ON_DEMAND]
    if len(machines) > 1:
        # Swapping several nodes for one of their own type would only restart the pods of one that could have stayed.
        alike = (machine.price for machine in machines if machine.node.labels.get(INSTANCE_TYPE) in types)
        cheaper = _below(cheaper, min(alike, default=math.inf))
    return [] if claim.pool.too_few_values(cheaper) else cheaper


def _below(offerings: Sequence[Offering], ceiling: float) -> list[Offering]:
    """A type's price is that of the offering that would be launched, which is its first."""
    prices = {offering.instance.name: offering.price for offering in reversed(offerings)}
    return [offering for offering in offerings if max(offering.price, prices[offering.instance.name]) < ceiling]


def _is_balanced(state: State, command: Command) -> bool:
    """Under `Balanced`, the share of a pool's price that is saved must be worth the share of it that is disrupted."""
    fleet, price = state.fleet, sum(machine.price for machine in command.machines)
    saved = price - sum(min(each.price for each in claim.offerings) for claim in command.replacements)
    for name in dict.fromkeys(machine.pool for machine in command.machines):
        if state.pools[name].spec.disruption.consolidation_policy == "Balanced":
            going, whole = [each for each in command.machines if each.pool == name], fleet.of_pool(name)
            if not (own := sum(each.price for each in going)):
                return False
            saved_share = saved * own / price / sum(each.price for each in whole)
            costs = [sum(disruption_cost(fleet, each) for each in some) for some in (going, whole)]
            if saved_share < _BALANCED_THRESHOLD * costs[0] / costs[1]:
                return False
    return True
