"""The fewest nodes of a template that place everything."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, islice

from kss.errors import InputError
from kss.inputs import limits
from kss.objects.gpu import WHOLE_GPU
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.quantity import CPU, MEMORY, PODS
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.apply_result import PodResult
from kss.sim.fill import Fill
from kss.sim.plan.result import NodesNeeded, Unplaced
from kss.workloads.expansion import Expander

_MOST_EXTRA_TRIALS = 16


def settled(scenario: Scenario, settings: Settings) -> Fill:
    """The scenario scheduled. DaemonSets go first, as they do on a node that has just joined."""
    fill = Fill(scenario, settings)
    pods = [*scenario.pods, *chain(*scenario.apps)]
    fill.settle(pod for pod in pods if pod.node_name or pod.is_daemon)
    fill.settle(pod for pod in pods if not (pod.node_name or pod.is_daemon))
    return fill


@dataclass(frozen=True)
class _Trial:
    fill: Fill
    added: Sequence[Node]
    daemons: Sequence[Pod]
    unplaced: Sequence[PodResult]

    @property
    def more_may_help(self) -> bool:
        """Not once there is an unused new node for each pod that an empty node could take."""
        unused = sum(all(pod.is_daemon for pod in self.fill.cluster.node(node.name).pods) for node in self.added)
        return sum(not self.added or pod.state != "neverFits" for pod in self.unplaced) > unused


def fewest_nodes(scenario: Scenario, settings: Settings, template: Node) -> tuple[NodesNeeded, Fill]:
    """Double, then bisect. A policy may do worse with more nodes, so a few smaller counts are tried as well."""
    failed: set[int] = set()
    best = _try(scenario, settings, template, 0)
    shortfalls = {0: len(best.unplaced)}
    while best.more_may_help:
        best = _try(scenario, settings, template, 2 * len(best.added) or 1)
        shortfalls[len(best.added)] = len(best.unplaced)
    hopeless = len(best.unplaced)
    if (enough := min(size for size, short in shortfalls.items() if short <= hopeless)) < len(best.added):
        best = _try(scenario, settings, template, enough)
    failed.update(size for size in shortfalls if size < enough)

    def attempt(size: int) -> None:
        nonlocal best
        trial = _try(scenario, settings, template, size)
        if len(trial.unplaced) <= hopeless:
            best = trial
        else:
            failed.add(size)

    floor = _lower_bound(best, scenario.nodes, template)
    while (low := max([floor - 1, *failed])) + 1 < len(best.added):
        attempt((low + len(best.added)) // 2)
    for size in [size for size in reversed(range(floor, len(best.added))) if size not in failed][:_MOST_EXTRA_TRIALS]:
        attempt(size)
    while len(best.added) > floor and len(best.added) - 1 not in failed:
        attempt(len(best.added) - 1)
    size = len(best.added)
    needed = NodesNeeded(
        template=template.name,
        count=size,
        fewer_ruled_out=failed.issuperset(range(floor, size)),
        daemon_pods=len(best.daemons),
        hourly_cost=None if template.hourly_cost is None else size * template.hourly_cost,
        unplaced=[Unplaced(namespace=p.namespace, name=p.name, message=p.message or "") for p in best.unplaced],
    )
    return needed, best.fill


def _try(scenario: Scenario, settings: Settings, template: Node, size: int) -> _Trial:
    limits.NODES.check(len(scenario.nodes) + size, "the search for enough nodes")
    taken = {node.name for node in scenario.nodes}
    names = (name for number in count(1) if (name := f"{template.name}-{number}") not in taken)
    added = [template.renamed(name) for name in islice(names, size)]
    grown = replace(scenario, nodes=[*scenario.nodes, *added], notes=scenario.notes.copy())
    daemons = Expander(grown).daemon_pods(added)
    fill = settled(replace(grown, pods=[*scenario.pods, *daemons]), settings)
    if homeless := next((pod for pod in daemons if not fill.cluster.placement_of(pod)), None):
        raise InputError(
            f"the new node {template.name} cannot run its own DaemonSet pod {homeless.key}: "
            f"{fill.scheduler.why_pending(homeless)} Use a larger template."
        )
    return _Trial(fill, added, daemons, [pod for pod in fill.result().pods if pod.node is None])


def _lower_bound(trial: _Trial, nodes: Sequence[Node], template: Node) -> int:
    """Fewer nodes than this cannot hold the sum of the requests."""
    if trial.unplaced:  # Another choice of pods to leave out might need less.
        return 0
    own = set(trial.daemons)
    pods = [pod for pod in trial.fill.pods if pod not in own and not pod.node_name]

    def needed(demand: Callable[[Pod], int], supply: Callable[[Node], int]) -> int:
        free = {node.name: supply(node) for node in nodes}
        for pod in trial.fill.pods:
            if pod.node_name in free:
                free[pod.node_name] -= demand(pod)
        each = supply(template) - _least_on_any(trial, own, demand)
        lacking = sum(map(demand, pods)) - sum(max(amount, 0) for amount in free.values())
        return math.ceil(lacking / each) if each > 0 else 0

    return max(
        0,
        needed(lambda pod: pod.gpu_milli, lambda node: node.gpu.devices * WHOLE_GPU),
        needed(lambda pod: pod.cpu, lambda node: node.allocatable.get(CPU, 0)),
        needed(lambda pod: pod.memory, lambda node: node.allocatable.get(MEMORY, 0)),
        needed(lambda pod: 1, lambda node: node.allocatable.get(PODS, 0)),
    )


def _least_on_any(trial: _Trial, daemons: set[Pod], demand: Callable[[Pod], int]) -> int:
    """What DaemonSets take of each new node."""
    pods_by_node: Iterable[list[Pod]] = (trial.fill.cluster.node(node.name).pods for node in trial.added)
    return min((sum(demand(pod) for pod in pods if pod in daemons) for pods in pods_by_node), default=0)
