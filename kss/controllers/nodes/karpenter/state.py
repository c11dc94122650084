"""What Karpenter's provisioning and its disruption share: the pools, their nodes, and the pods that need a place."""

from collections.abc import Mapping

from kss.controllers.nodes.fleet import Fleet
from kss.controllers.nodes.karpenter.census import Census
from kss.controllers.nodes.karpenter.claims import Claim
from kss.controllers.nodes.karpenter.packing import Plan, Request, pack
from kss.controllers.nodes.karpenter.pools import Pool
from kss.controllers.nodes.karpenter.termination import Termination
from kss.controllers.nodes.machine import Machine
from kss.controllers.nodes.node_pool import ClaimTemplate
from kss.objects.pod import Pod


class State:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet, self.termination = fleet, Termination(fleet)
        self.pools: dict[str, Pool] = {}
        self.templates: dict[Machine, ClaimTemplate] = {}
        """What each node was made from. One of the input is taken to match its pool as first seen."""
        self.nominated: set[str] = set()
        """The nodes that provisioning counts on for pods that are not yet there."""
        self.census = Census(fleet.api)

    def machines(self) -> list[Machine]:
        return [machine for machine in self.fleet.machines.values() if machine in self.templates]

    def waiting_pods(self) -> list[Pod]:
        """Those that are unschedulable, and those whose node is going."""
        leaving = (machine for machine in self.fleet.leaving() if machine in self.templates)
        return [*self.fleet.unschedulable(), *(pod for each in leaving for pod in self.termination.displaced(each))]

    def pack(self, request: Request) -> Plan:
        return pack(self.fleet, self.census, self.pools.values(), request)

    def offers_cheaper(self, requests: Mapping[str, int], price: float) -> bool:
        """Whether some pool has an offering below this price that is large enough."""
        return any(
            offering.price < price and all(offering.node.allocatable.get(it, 0) >= requests[it] for it in requests)
            for pool in self.pools.values()
            for offering in pool.offerings
        )

    def launch(self, claim: Claim) -> Machine | None:
        """None if all its offerings have sold out."""
        offering = next((each for each in claim.launchable if self.fleet.in_stock(each) > 0), None)
        if offering is None:
            return None
        self.own(machine := self.fleet.launch(offering))
        return machine

    def own(self, machine: Machine) -> None:
        self.templates[machine] = template = self.pools[machine.pool].spec.template
        self.termination.expire_in_time(machine, template.spec)

    def terminate(self, machine: Machine, reason: str) -> None:
        self.termination.terminate(machine, self.templates[machine].spec, reason)

    def has_drifted(self, machine: Machine) -> bool:
        """Whether its pool's template has changed, or its requirements no longer allow one of the node's labels."""
        pool, was, labels = self.pools[machine.pool], self.templates[machine], machine.node.labels
        now = pool.spec.template
        if was is not now and was.static_fields != now.static_fields:
            return True
        return not all(rule.matches(labels) for rule in now.spec.requirements if rule.key in labels)
