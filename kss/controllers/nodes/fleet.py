"""The machines that autoscalers own, from launch to removal, and the pods that wait for one."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from kss.cluster.node_info import NodeInfo, Placement
from kss.cluster.seeds import seeded_random
from kss.controllers.api import Api
from kss.controllers.eviction import Drainer, EvictionApi, Spare, spare_none
from kss.controllers.nodes.machine import Machine
from kss.controllers.nodes.offerings import Offering, offering_of
from kss.controllers.timers import AFTER_SCHEDULING
from kss.framework.disruption_budgets import Budgets
from kss.framework.events import Observer
from kss.framework.outcomes import Evaluation
from kss.inputs import limits
from kss.objects.documents import Document
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.quantity import PODS
from kss.objects.start_date import DEFAULT_START
from kss.workloads.expansion import Expander

RECLAIMED = "its spot node was reclaimed"
SPOT_NOTICE_SECONDS = 120


class Fleet(Observer):
    def __init__(self, api: Api) -> None:
        self.api, self.cluster, self.clock = api, api.cluster, api.clock
        self.machines: dict[str, Machine] = {}
        self.launches: list[Machine] = []
        self.pending_since = dict.fromkeys(api.pending, self.clock.now)
        self.interrupted = 0
        self.on_change: list[Callable[[], None]] = []
        """Called, after a scheduling pass, if pods, nodes or other objects have changed."""
        self.budgets, self.evictions = api.shared(Budgets), EvictionApi(api)
        self._began = self.clock.now
        self._notice_handlers: dict[str, Callable[[Machine], None]] = {}
        self._numbers = itertools.count(1)
        self._random = seeded_random(api.seed, "spot")
        self._read_daemon_sets()
        api.observe(self)
        self.wake()

    def __contains__(self, machine: Machine) -> bool:
        return self.machines.get(machine.name) is machine

    @property
    def launched(self) -> int:
        return len(self.launches)

    @property
    def is_warming_up(self) -> bool:
        return self.api.warm and self.clock.now == 0

    def wake(self) -> None:
        self._changed = True
        self.clock.at(self.clock.now, self.pass_finished, AFTER_SCHEDULING)

    def manage(
        self, label: str, pool: str, offerings: Sequence[Offering], on_notice: Callable[[Machine], None] | None = None
    ) -> list[Machine]:
        """Take over the nodes with a pool's label, and return the new ones. `on_notice` hears of spot interruptions."""
        if on_notice:
            self._notice_handlers[pool] = on_notice
        now, adopted = self.clock.now, []
        for node in (info.node for info in self.cluster if info.labels.get(label) == pool):
            if node.name not in self.machines:
                created = now if node.creation_time is None else min(self._virtual(node.creation_time), now)
                adopted.append(machine := Machine(node, pool, offering_of(node, offerings), created, now, now))
                self.machines[node.name] = machine
                self._draw_interruption(machine)
        return adopted

    def of_pool(self, pool: str) -> list[Machine]:
        return [machine for machine in self.machines.values() if machine.pool == pool]

    def leaving(self) -> list[Machine]:
        return [machine for machine in self.machines.values() if machine.leaving]

    def unschedulable(self) -> Iterator[Pod]:
        """The pods that a new node might help, oldest first."""
        return (pod for pod in self.api.unschedulable_pods() if not pod.belongs_to_node)

    def workload_pods(self, machine: Machine) -> list[Pod]:
        return [pod for pod in self.cluster.node(machine.name).pods if not pod.belongs_to_node]

    def started_at(self, pod: Pod) -> float:
        placement = self.cluster.placement_of(pod)
        bound = placement.time if placement else self.clock.now
        has_stayed = pod.node_name and bound <= self._began
        return min(self._virtual(pod.start_time), bound) if has_stayed and pod.start_time is not None else bound

    def in_stock(self, offering: Offering) -> int:
        if (stock := offering.stock) is None:
            return limits.NODES.value
        return stock - sum(offering.shares_stock_with(machine.node) for machine in self.machines.values())

    def free_node(self, offering: Offering) -> Node:
        """The offering's node, less what DaemonSets will take of it."""
        if offering not in self._free_nodes:
            left = Counter(offering.node.allocatable)
            for pod in self._expander.daemon_pods([offering.node]):
                left.subtract({**pod.requests, PODS: 1})
            self._free_nodes[offering] = replace(offering.node, allocatable={n: max(0, a) for n, a in left.items()})
        return self._free_nodes[offering]

    def launch(self, offering: Offering) -> Machine:
        limits.NODES.check(len(self.machines) + 1, f"the node pool {offering.pool}")
        names = (f"{offering.pool}-{number}" for number in self._numbers)
        node = offering.node.renamed(next(name for name in names if name not in self.cluster))
        ready_at = self.clock.now + (0 if self.is_warming_up else offering.boot_seconds)
        machine = Machine(node, offering.pool, offering, self.clock.now, ready_at, ready_at, booting=True)
        self.machines[node.name] = machine
        self.launches.append(machine)
        self.api.launch_node(node)
        self.clock.at(ready_at, partial(self._join, machine))
        return machine

    def cordon(self, machine: Machine) -> None:
        machine.leaving = True
        self.api.start(Drainer).cordon(machine.name)

    def drain(self, machine: Machine, reason: str, spare: Spare) -> None:
        """Evict its pods as fast as their budgets allow, and keep the node."""
        if not machine.leaving:
            machine.leaving = True
            self.api.start(Drainer).drain(machine.name, reason, spare=spare)

    def remove(self, machine: Machine, reason: str, spare: Spare = spare_none, *, force: bool = False) -> None:
        """Drain a node, and remove it once it is empty."""
        if machine in self:
            machine.leaving = True
            then = partial(self._delete, machine, reason)
            self.api.start(Drainer).drain(machine.name, reason, then, force=force, spare=spare)

    def keep(self, machine: Machine) -> None:
        """Call off a removal that has not finished."""
        if machine in self:
            drainer, machine.leaving = self.api.start(Drainer), False
            drainer.give_up(machine.name)
            drainer.cordon(machine.name, undo=True)

    def _delete(self, machine: Machine, reason: str) -> None:
        for pod in self.cluster.node(machine.name).pods:
            self.api.delete_pod(pod)
        self.api.remove_node(machine.name, reason)

    def _virtual(self, date: float) -> float:
        return self._began + date - self._date_of_input

    @cached_property
    def _date_of_input(self) -> float:
        """The Simulation's start, if given. A dump does not say when it was taken, so its last date serves."""
        scenario, start = self.api.scenario, self.api.start_date
        dates = [node.creation_time for node in scenario.nodes]
        dates += (date for pod in scenario.pods for date in (pod.creation_time, pod.start_time))
        return max(filter(None, dates), default=start.timestamp()) if start == DEFAULT_START else start.timestamp()

    def _read_daemon_sets(self) -> None:
        self._expander = Expander(replace(self.api.scenario, objects=self.api.objects, notes=self.api.notes))
        self._free_nodes: dict[Offering, Node] = {}

    def _join(self, machine: Machine) -> None:
        machine.booting = False
        self.api.add_node(machine.node)
        # Real DaemonSet pods take their room while the node is still starting, ahead of the pods that wait for it.
        for pod in self._expander.daemon_pods([machine.node]):
            self.api.create_pod(replace(pod, node_name=machine.name))
        self._draw_interruption(machine)

    def _draw_interruption(self, machine: Machine) -> None:
        spot = machine.offering.instance.spot if machine.offering and machine.is_spot else None
        if spot and spot.interruptions_per_hour and self.api.timed:
            delay = float(self._random.exponential(3600 / spot.interruptions_per_hour))
            self.clock.after(delay, partial(self._give_notice, machine))

    def _give_notice(self, machine: Machine) -> None:
        if machine in self:
            self.interrupted += 1
            self.clock.after(SPOT_NOTICE_SECONDS, partial(self.remove, machine, RECLAIMED, force=True))
            if handler := self._notice_handlers.get(machine.pool):
                handler(machine)

    def pod_submitted(self, pod: Pod) -> None:
        self.pending_since[pod] = self.clock.now
        self._changed = True

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        self.pending_since.pop(placement.pod, None)
        self._touch(placement)

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        self.pending_since[placement.pod] = self.clock.now
        self._touch(placement)

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        self.pending_since.pop(pod, None)
        self._touch(placement)

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if old and (machine := self.machines.get(old.name)):
            if new:
                machine.node = new.node
            else:
                self.machines.pop(old.name).removed_at = self.clock.now
        self._changed = True

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        kind = document.kind if (document := new or old) else ""
        if kind == "DaemonSet":
            self._read_daemon_sets()
        if kind in ("DaemonSet", "PodDisruptionBudget"):
            self.wake()

    def pass_finished(self) -> None:
        if self._changed:
            self._changed = False
            for hear in self.on_change:
                hear()

    def _touch(self, placement: Placement | None) -> None:
        self._changed = True
        if placement and not placement.pod.is_daemon and (machine := self.machines.get(placement.node)):
            machine.last_pod_change = self.clock.now
