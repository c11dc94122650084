"""Kueue's view of the cluster: the queues in their cohorts, the topologies, and what is admitted."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from kss.controllers.kueue.cluster_queue import ClusterQueue
from kss.controllers.kueue.quota import QuotaNode
from kss.controllers.kueue.topologies import Topologies
from kss.controllers.kueue.workload import Admission, Workload
from kss.errors import InputError
from kss.objects.documents import Objects
from kss.objects.gangs.topologies import KueueTopology
from kss.objects.kueue import queues as api
from kss.objects.kueue.configuration import Configuration
from kss.objects.node import Node

MOST_COHORT_LEVELS = 64


class Cache:
    def __init__(self, objects: Objects, configuration: Configuration, nodes: Sequence[Node]) -> None:
        self.fair_strategies = configuration.fair_strategies
        self.flavors = {flavor.name: flavor for flavor in objects.of(api.ResourceFlavor)}
        topologies = {topology.name: topology.spec.labels for topology in objects.of(KueueTopology)}
        self.levels = {
            name: topologies[flavor.spec.topology_name]
            for name, flavor in self.flavors.items()
            if flavor.spec.topology_name in topologies
        }
        self.topologies = Topologies(self.flavors, self.levels, nodes)
        self._cohort_specs = {cohort.name: cohort.spec for cohort in objects.of(api.Cohort)}
        self.cohorts: dict[str, QuotaNode] = {}
        for name in self._cohort_specs:
            self._cohort(name)
        lenient = configuration.resources.quota_check_strategy == "IgnoreUndeclared"
        self.queues = {
            each.name: ClusterQueue(
                each.name, each.spec, self._cohort(each.spec.parent), self.flavors, self.levels, lenient
            )
            for each in objects.of(api.ClusterQueue)
        }
        self.trees: dict[QuotaNode, list[ClusterQueue]] = {queue.root: [] for queue in self.queues.values()}
        """The active queues under each root."""
        counting = {queue.root for queue in self.queues.values() if queue.preempts_while_borrowing and queue.parent}
        for queue in self.queues.values():
            queue.lend()
            if queue.root in counting:
                queue.counted_in.append(queue.root)
            if not queue.why_inactive:
                self.trees[queue.root].append(queue)
                if queue.parent:
                    queue.parent.children.append(queue)
        for cohort in reversed(self.cohorts.values()):
            cohort.lend()
        self._admissions = count()

    def set_nodes(self, nodes: Sequence[Node]) -> None:
        """Start the topologies afresh. Foreign pods have to be added again."""
        self.topologies = Topologies(self.flavors, self.levels, nodes)
        for queue in self.queues.values():
            for workload in queue.admitted:
                assert workload.admission is not None
                self._use_domains(workload.admission, 1)

    def admit(self, workload: Workload, admission: Admission, order: tuple[int, int] | None = None) -> None:
        workload.admission = admission
        workload.victim_order = order or (workload.shape.priority, -next(self._admissions))
        self.queues[admission.queue].enrol(workload, admission.usage)
        self.use(workload)

    def release(self, workload: Workload) -> Admission:
        admission = workload.admission
        assert admission is not None
        self.use(workload, -1)
        self.queues[admission.queue].strike(workload, admission.usage)
        workload.admission = None
        return admission

    def use(self, workload: Workload, sign: int = 1) -> None:
        """Add an admitted workload's usage, or take it away."""
        admission = workload.admission
        assert admission is not None
        self.queues[admission.queue].add(admission.usage, sign)
        if self.levels:
            self._use_domains(admission, sign)

    @contextmanager
    def without(self, workloads: Iterable[Workload]) -> Iterator[None]:
        gone = list(workloads)
        for workload in gone:
            self.use(workload, -1)
        yield
        for workload in gone:
            self.use(workload)

    def _use_domains(self, admission: Admission, sign: int) -> None:
        for pod_set in admission.pod_sets:
            if pod_set.placement:
                self.topologies.add(pod_set.placement, sign)

    def _cohort(self, name: str, below: tuple[str, ...] = ()) -> QuotaNode | None:
        """A cohort that is only named exists, without quota. Parents are made before their children."""
        if not name or name in self.cohorts:
            return self.cohorts.get(name)
        if name in below:
            ring = " -> ".join((*below[below.index(name) :], name))
            raise InputError(f"Cohort {name}: spec.parentName leads in a circle: {ring}. Remove one parentName.")
        spec = self._cohort_specs.get(name) or api.CohortSpec()
        parent = self._cohort(spec.parent, (*below, name)) if len(below) < MOST_COHORT_LEVELS else None
        if len(below) + len(parent.ancestors if parent else ()) + 1 >= MOST_COHORT_LEVELS:
            raise InputError(f"Cohort {name}: its tree has {MOST_COHORT_LEVELS} levels or more. Flatten it.")
        self.cohorts[name] = cohort = QuotaNode(name, spec, parent)
        if parent:
            parent.children.append(cohort)
        return cohort
