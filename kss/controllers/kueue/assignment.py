"""The outcome of judging a workload: a flavor for each resource, and what it would take to have them."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from kss.controllers.kueue.demand import PodSetDemand
from kss.controllers.kueue.obstacles import Obstacle
from kss.controllers.kueue.preemption.trial import Victims
from kss.controllers.kueue.quota import FlavorResource
from kss.controllers.kueue.topologies import Request
from kss.controllers.kueue.workload import Placement, PodSetAdmission

Scan = dict[tuple[int, int], int]
"""For a pod set and a resource group, by position: the flavor at which an unfinished scan goes on."""


class Mode(IntEnum):
    NO_FIT = 0
    PREEMPT = 1
    FIT = 2


@dataclass(slots=True)
class PodSetAssignment:
    demand: PodSetDemand
    pods: int
    flavors: dict[str, str] = field(default_factory=dict)
    obstacles: list[Obstacle] = field(default_factory=list)


@dataclass
class Assignment:
    mode: Mode = Mode.FIT
    pod_sets: list[PodSetAssignment] = field(default_factory=list)
    usage: dict[FlavorResource, int] = field(default_factory=dict)
    short: set[FlavorResource] = field(default_factory=set)
    borrowing: int = 0
    """The height of the highest cohort that it borrows from."""
    scan: Scan = field(default_factory=dict)
    topology: list[Request] = field(default_factory=list)
    placements: dict[int, Placement] = field(default_factory=dict)
    victims: Victims = field(default_factory=dict)
    error: str = ""

    @cached_property
    def admitted_pod_sets(self) -> tuple[PodSetAdmission, ...]:
        return tuple(
            PodSetAdmission(each.demand.pod_set.name, each.pods, each.flavors, self.placements.get(position))
            for position, each in enumerate(self.pod_sets)
        )

    def message(self) -> str:
        return self.error or "; ".join(
            f"couldn't assign flavors to pod set {each.demand.pod_set.name}: "
            + ", ".join(sorted(obstacle.message() for obstacle in each.obstacles))
            for each in self.pod_sets
            if each.obstacles
        )
