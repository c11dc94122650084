"""Karpenter's packing of pods onto the nodes that exist, and onto those that it would launch."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kss.controllers.nodes.fleet import Fleet
from kss.controllers.nodes.karpenter.census import Census, labels_key
from kss.controllers.nodes.karpenter.claims import Claim, Claims
from kss.controllers.nodes.karpenter.demands import Demand
from kss.controllers.nodes.karpenter.nodes import Nodes
from kss.controllers.nodes.karpenter.pools import Pool, charge
from kss.controllers.nodes.karpenter.requirements import Values, requirements_of
from kss.controllers.nodes.karpenter.topology import Topology, labels_of
from kss.controllers.nodes.machine import Machine
from kss.controllers.nodes.offerings import Offering
from kss.controllers.nodes.trial import Trial
from kss.objects.keys import HOSTNAME
from kss.objects.pod import Pod

_DEFERRED = "its reserved capacity is promised to other new nodes"


@dataclass(frozen=True)
class Request:
    pods: Sequence[Pod]
    """Pending or bound, oldest first."""
    without: Collection[Machine] = ()
    """Nodes that are taken to be gone."""
    closed: Mapping[Pod, Collection[str]] = field(default_factory=dict)
    """For some pods, the nodes that they may not move to."""
    most_claims: float = math.inf
    """Planning stops once there are more."""
    waits_for_reservations: bool = False
    """Whether a pod sits this round out if other claims hold the reservations that it could use."""


@dataclass
class Plan:
    claims: list[Claim] = field(default_factory=list)
    existing: dict[Pod, str] = field(default_factory=dict)
    """The pods that fit on a node that is there or booting."""
    left_over: dict[Pod, dict[str, str]] = field(default_factory=dict)
    """For each, what stands in the way in each pool."""


def largest_first(pod: Pod) -> tuple[int, int]:
    return -pod.cpu, -pod.memory


def pack(fleet: Fleet, census: Census, pools: Iterable[Pool], request: Request) -> Plan:
    with Trial(fleet) as trial:
        return _Packing(trial, census, pools, request).run()


class _Packing:
    def __init__(self, trial: Trial, census: Census, pools: Iterable[Pool], request: Request) -> None:
        self._trial, self._fleet, self._census, self._request = trial, trial.fleet, census, request
        self._plan = Plan()
        self._pools = sorted(pools, key=lambda pool: (pool.spec.weight, pool.name), reverse=True)
        self._has_soft_taints = any(pool.has_soft_taints for pool in self._pools)
        trial.cluster.remove_all([pod for pod in request.pods if trial.cluster.placement_of(pod)])
        self._nodes = nodes = Nodes(trial, request.without)
        self._topology = Topology(trial.fleet.api, census, self._pools, nodes.ready, request.pods)
        self._claims = Claims(trial, self._topology)
        machines = trial.fleet.machines
        self._room = {
            pool.name: pool.room(each for name, each in machines.items() if name not in nodes.gone)
            for pool in self._pools
        }
        self._reserved: dict[str, set[Hashable]] = {}
        """By claim: every reservation that it might be launched into."""

    def run(self) -> Plan:
        """Largest pods first. Those that fail are tried again while others succeed, for they may have needed those."""
        plan = self._plan
        queue = sorted(self._request.pods, key=largest_first)
        while queue:
            plan.left_over.clear()
            failed: dict[Hashable, dict[str, str]] = {}
            for pod in queue:
                like = (pod.spec, pod.gpu, labels_key(pod), pod in self._request.closed)
                if (reasons := failed[like] if like in failed else self._place(pod)) is None:
                    failed.clear()
                else:
                    plan.left_over[pod] = failed[like] = reasons
                if len(plan.claims) > self._request.most_claims:
                    return plan
            queue = list(plan.left_over) if len(plan.left_over) < len(queue) else []
        plan.claims = [self._finalized(claim) for claim in sorted(plan.claims, key=lambda each: -len(each.pods))]
        return plan

    def _place(self, pod: Pod) -> dict[str, str] | None:
        strictest = self._census.demand(pod)
        if strictest.names_a_node:
            return {pool.name: "Karpenter ignores a pod whose affinity has matchFields" for pool in self._pools}
        plain = strictest.plain(pod)
        reasons: dict[str, str] = {}
        for demand in strictest.relaxations(soft_taints=self._has_soft_taints):
            if node := self._join_node(plain, demand, self._request.closed.get(pod, ())):
                self._plan.existing[pod] = node
                return None
            if self._join_claim(plain, demand):
                return None
            for pool in self._pools:
                if (reason := self._open_claim(pool, plain, demand)) is None:
                    return None
                reasons[pool.name] = reason
                if reason == _DEFERRED:
                    return reasons
        return reasons

    def _join_node(self, pod: Pod, demand: Demand, closed: Collection[str]) -> str | None:
        for node in self._nodes.suitable(self._fleet.api.fit(pod).rows, demand, closed):
            if self._topology.suits(pod, demand, node):
                self._trial.cluster.place(pod, node.name)
                self._topology.record(pod, demand, requirements_of(labels_of(node)), node.node.taints)
                return node.name
        return None

    def _join_claim(self, pod: Pod, demand: Demand) -> bool:
        claims = self._plan.claims
        claims.sort(key=lambda claim: len(claim.pods))
        for index, claim in enumerate(claims):
            if isinstance(grown := self._add(claim, pod, demand), Claim):
                claims[index] = grown
                return True
        return False

    def _open_claim(self, pool: Pool, pod: Pod, demand: Demand) -> str | None:
        name, room = f"NodeClaim {len(self._plan.claims) + 1}", self._room[pool.name]
        unlimited = Claim(pool, name, {**pool.requirements, HOSTNAME: Values.among(name)}, pool.offerings)
        if isinstance(suitable := self._claims.with_pod(unlimited, pod, demand), str):
            return suitable
        if not (in_stock := [each for each in suitable.offerings if self._fleet.in_stock(each) > 0]):
            return "every instance type that suits is sold out"
        passed = {each: [key for key in room if charge(each.capacity, key) > room[key]] for each in in_stock}
        if all(passed.values()):
            limits = (f"{key} ({pool.spec.limits[key]})" for key in min(passed.values(), key=len))
            return f"it would pass its limit of {' and '.join(limits)}"
        claim = self._add(replace(unlimited, offerings=[each for each in in_stock if not passed[each]]), pod, demand)
        if isinstance(claim, str):
            return claim
        self._plan.claims.append(claim)
        for key in room:  # It is charged as its largest option, since any may be launched.
            room[key] -= max(charge(offering.capacity, key) for offering in claim.offerings)
        return None

    def _add(self, claim: Claim, pod: Pod, demand: Demand) -> Claim | str:
        if isinstance(grown := self._claims.with_pod(claim, pod, demand), str):
            return grown
        before = self._trial.transaction.checkpoint()
        grown = self._claims.stand_in(grown)
        if isinstance(grown, Claim) and self._reserve(grown):
            self._topology.record(pod, demand, grown.requirements, grown.pool.taints)
            return grown
        self._trial.transaction.rollback(before)
        return grown if isinstance(grown, str) else _DEFERRED

    def _reserve(self, claim: Claim) -> bool:
        wanted = [offering for offering in claim.offerings if offering.reservation]
        if not wanted and claim.name not in self._reserved:
            return True
        promised = Counter(key for name, keys in self._reserved.items() if name != claim.name for key in keys)
        free = {_reservation(each) for each in wanted if self._fleet.in_stock(each) > promised[_reservation(each)]}
        if not free and self._request.waits_for_reservations:
            return False
        self._reserved[claim.name] = free
        return True

    def _finalized(self, claim: Claim) -> Claim:
        if not (held := self._reserved.get(claim.name)):
            return claim
        return replace(claim, offerings=[it for it in claim.offerings if it.reservation and _reservation(it) in held])


def _reservation(offering: Offering) -> Hashable:
    return offering.instance.name, offering.reservation and offering.reservation.zone
