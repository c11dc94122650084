"""Asking what if: nodes and pods are added and taken away in a transaction, judged by the profile's own filters."""

from collections.abc import Sequence
from typing import Self

from kss.cluster.node_info import NodeInfo
from kss.controllers.nodes.fleet import Fleet
from kss.controllers.nodes.offerings import Offering
from kss.objects.pod import Pod

_SCRATCH_NODE = "a new node"
"""The names of planned nodes have spaces, which those of real ones cannot."""


class Trial:
    """A `with` block that leaves no trace."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet, self.cluster = fleet, fleet.cluster
        self.transaction = fleet.cluster.transaction()

    def __enter__(self) -> Self:
        self.transaction.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.transaction.__exit__(*exception)

    def add_booting_nodes(self) -> list[NodeInfo]:
        booting = [machine for machine in self.fleet.machines.values() if machine.booting]
        return [self.set_node(machine.offering, machine.name) for machine in booting if machine.offering]

    def set_node(self, offering: Offering, name: str) -> NodeInfo:
        """Add a node of this offering, or turn a planned node into one."""
        free = self.fleet.free_node(offering)
        if name not in self.cluster:
            return self.cluster.add_node(free.renamed(name))
        info = self.cluster.node(name)
        return info if info.node.allocatable is free.allocatable else self.cluster.update_node(free.renamed(name))

    def objections(self, pod: Pod, node: str) -> Sequence[str]:
        """The filters' reasons against a node; none if it would take the pod."""
        run = self.fleet.api.dry_run(pod, on=node)
        rejection = run.rejection(self.cluster.node(node))
        return () if run.node else rejection.status.reasons if rejection else (str(run.reason),)

    def objections_to_new(self, pod: Pod, offering: Offering) -> Sequence[str]:
        before = self.transaction.checkpoint()
        reasons = self.objections(pod, self.set_node(offering, _SCRATCH_NODE).name)
        self.transaction.rollback(before)
        return reasons

    def place_on(self, pod: Pod, node: str) -> bool:
        fits = len(self.fleet.api.fit(pod, on=node).rows) > 0
        if fits:
            self.cluster.place(pod, node)
        return fits

    def place_anywhere(self, pod: Pod, *, but: str = "") -> str | None:
        """Put the pod on the first node that takes it."""
        node = next((each for each in self.cluster.batch(self.fleet.api.fit(pod).rows) if each.name != but), None)
        return self.cluster.place(pod, node.name).node if node else None
