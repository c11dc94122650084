"""A ClusterQueue at work: its policies, who waits in it, and who runs on its quota."""

from bisect import bisect_left, insort
from collections.abc import Collection, Iterator, Mapping, Sequence
from operator import attrgetter

from kss.controllers.kueue.demand import Demand, Offer
from kss.controllers.kueue.pending import Pending
from kss.controllers.kueue.quota import FlavorResource, QuotaNode, Usage
from kss.controllers.kueue.workload import Shape, Workload
from kss.objects.kueue.queues import ClusterQueueSpec, ResourceFlavor

_VICTIM_ORDER = attrgetter("victim_order")


class ClusterQueue(QuotaNode):
    def __init__(
        self,
        name: str,
        spec: ClusterQueueSpec,
        parent: QuotaNode | None,
        flavors: Mapping[str, ResourceFlavor],
        levels: Mapping[str, Sequence[str]],
        ignores_undeclared: bool,
    ) -> None:
        super().__init__(name, spec, parent)
        self.spec = spec
        self.is_strict = spec.queueing_strategy == "StrictFIFO"
        self.within_queue = spec.preemption.within_cluster_queue
        self.reclaim = spec.preemption.reclaim_within_cohort
        self.preempts_while_borrowing = spec.preemption.borrow_within_cohort.policy != "Never"
        names = [flavor.name for group in spec.resource_groups for flavor in group.flavors]
        self.has_topology = any(name in levels for name in names)
        self.why_inactive = _why_inactive(spec, names, flavors, levels)
        self.pending = Pending()
        self.admitted: list[Workload] = []
        """In the order in which they would be preempted."""
        self.releases = 0
        self.counted_in: list[QuotaNode] = [self] if self.within_queue != "Never" else []
        """The nodes whose `used_below` somebody reads."""
        self._offer = Offer(self, spec.resource_groups, flavors, levels, ignores_undeclared)
        self._demands: dict[Shape, Demand] = {}

    def demand(self, shape: Shape) -> Demand:
        if shape not in self._demands:
            self._demands[shape] = self._offer.demand(shape)
        return self._demands[shape]

    def fits(self, usage: Usage) -> bool:
        quotas = self.quotas
        return all(not amount or amount <= quotas[key].available() for key, amount in usage.items())

    def enrol(self, workload: Workload, usage: Usage) -> None:
        """Make an admitted workload a candidate for preemption."""
        insort(self.admitted, workload, key=_VICTIM_ORDER)
        self._count(workload.shape.priority, usage, 1)

    def strike(self, workload: Workload, usage: Usage) -> None:
        del self.admitted[bisect_left(self.admitted, workload.victim_order, key=_VICTIM_ORDER)]
        self._count(workload.shape.priority, usage, -1)
        self.releases += 1

    def candidates(self, preemptor: Workload, policy: str, short: Collection[FlavorResource]) -> Iterator[Workload]:
        """Those here that use something which is short, and that a policy lets a workload preempt, in order."""
        priority = preemptor.shape.priority
        for each in self.admitted if policy != "Never" else ():
            if policy != "Any" and each.shape.priority >= priority:
                if policy == "LowerPriority" or each.shape.priority > priority:
                    return
                if each.timestamp <= preemptor.timestamp:
                    continue
            if each.admission and not each.admission.usage.keys().isdisjoint(short):
                yield each

    def _count(self, priority: int, usage: Usage, sign: int) -> None:
        for node in self.counted_in:
            for key, amount in usage.items():
                node.quotas[key].used_below.count(priority, sign * amount)


def _why_inactive(
    spec: ClusterQueueSpec, names: Sequence[str], flavors: Mapping[str, ResourceFlavor], levels: Collection[str]
) -> str:
    if spec.stop_policy != "None":
        return f"its stopPolicy is {spec.stop_policy}"
    for name in names:
        if name not in flavors:
            return f"there is no ResourceFlavor {name}"
        if flavors[name].spec.topology_name and name not in levels:
            return f"there is no Topology {flavors[name].spec.topology_name} for the flavor {name}"
    return ""
