"""A gang as Coscheduling sees it."""

import math
from collections import Counter
from dataclasses import dataclass, field

from kss.framework import Cluster, Pod
from kss.objects.gangs.gang import Gang
from kss.objects.quantity import PODS, format_amount


@dataclass(eq=False)
class Group:
    gang: Gang
    created: tuple[float, int, float]
    members: dict[Pod, str] = field(default_factory=dict)
    """Each with the name of its subgroup."""
    assigned: set[Pod] = field(default_factory=set)
    """The members that have reached Permit, or are bound."""
    counts: Counter[str] = field(default_factory=Counter)
    """By subgroup: the assigned members, and those that have run to their end."""
    offered: set[str] = field(default_factory=set)
    """The subgroups whose pods have reached the queue. A controller holds those of a later stage back."""
    ungated: int = 0
    waiting: dict[Pod, float] = field(default_factory=dict)
    """Since when."""
    untried: set[Pod] = field(default_factory=set)
    """The members that have a turn coming."""
    time: list[float] = field(default_factory=list)
    """Its last failure, or else its creation. It is changed in place, since the keys in the heap share it."""
    failures: int = 0
    """How many times it has given up nodes."""
    stranded: Pod | None = None
    """The last member that found no node, unless it has found one since."""
    backed_off_until: float = -math.inf
    resources_checked_until: float = -math.inf

    def __post_init__(self) -> None:
        self.time += self.created

    @property
    def shortfall(self) -> int:
        return self.gang.root.shortfall(self.counts, self.offered)

    def resource_gap(self, cluster: Cluster) -> str:
        """What all nodes together lack of its `minResources`. Its own pods count as free."""
        gaps = []
        for resource, amount in {**self.gang.min_resources, PODS: self.gang.minimum}.items():
            own = sum(1 if resource == PODS else pod.requests.get(resource, 0) for pod in self.assigned)
            if (gap := amount - own - int(cluster.table.free[resource].clip(0).sum())) > 0:
                gaps.append(f"{format_amount(resource, gap)} {resource}")
        return " and ".join(gaps)

    def assign(self, pod: Pod) -> None:
        if pod not in self.assigned:
            self.assigned.add(pod)
            self.counts[self.members[pod]] += 1

    def unassign(self, pod: Pod) -> None:
        if pod in self.assigned:
            self.assigned.remove(pod)
            self.counts[self.members[pod]] -= 1
