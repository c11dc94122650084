"""Ruling out a consolidation by placing its pods in numbers alone.

Pods that already wait take gaps that sums would count as free, so most plans then fail. Where the filters only count
a pod's requests, the plan's first fit on the nodes that exist is quick to work out, and shows that in advance.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kss.cluster.node_info import NodeInfo
from kss.cluster.table import IDLE_GPUS, ROOMIEST_GPU
from kss.controllers.nodes.karpenter.candidates import Candidate
from kss.controllers.nodes.karpenter.census import labels_key
from kss.controllers.nodes.karpenter.consolidation import unsettled
from kss.controllers.nodes.karpenter.nodes import Nodes
from kss.controllers.nodes.karpenter.packing import Request, largest_first
from kss.controllers.nodes.karpenter.state import State
from kss.controllers.nodes.karpenter.topology import Topology
from kss.controllers.nodes.trial import Trial
from kss.framework.demands import Demands
from kss.objects.pod import Pod
from kss.objects.quantity import PODS


@dataclass(frozen=True, eq=False)
class _Kind:
    """Pods that a plan treats alike."""

    pod: Pod
    is_moving: bool
    is_bound: bool
    demands: Demands
    nodes: Sequence[NodeInfo]
    """Those that would take one such pod, in the plan's order."""

    @cached_property
    def takes(self) -> dict[str, int]:
        return {**self.pod.requests, PODS: 1, IDLE_GPUS: self.pod.gpu.devices}


class _Outcome(NamedTuple):
    used: set[str]
    """The nodes that got a pod."""
    needs_booting_node: bool
    homeless: Counter[_Kind]


class Rehearsal:
    """For one instant."""

    def __init__(self, state: State) -> None:
        self._state, self._fleet = state, state.fleet
        self._kinds: dict[Hashable, _Kind | None] = {}
        self._outcomes: dict[tuple[_Kind, ...], _Outcome] = {}
        self._gets_node: dict[_Kind, bool] = {}

    def might_work(self, candidate: Candidate) -> bool:
        """False only if the plan for consolidating this node alone would fail."""
        if not self._waiting or (moving := self._kinds_of(candidate.moving, is_moving=True)) is None:
            return True
        if moving not in self._outcomes:
            self._outcomes[moving] = self._first_fit(moving, "")
        # The node's absence makes no difference unless it would have got a pod.
        if candidate.node.name in (outcome := self._outcomes[moving]).used:
            outcome = self._first_fit(moving, candidate.node.name)
        if outcome.needs_booting_node:
            return False
        bound = {kind: count for kind, count in outcome.homeless.items() if kind.is_bound}
        if not self._fit_on_cheaper(bound, candidate.price):
            return False
        provided_for = {kind: count for kind, count in outcome.homeless.items() if self._must_get_node(kind)}
        return self._fit_on_cheaper(provided_for, candidate.price)

    @cached_property
    def _waiting(self) -> tuple[_Kind, ...] | None:
        return self._kinds_of(self._state.waiting_pods(), is_moving=False)

    def _first_fit(self, moving: tuple[_Kind, ...], gone: str) -> _Outcome:
        taken: dict[str, Counter[str]] = {}
        homeless: Counter[_Kind] = Counter()
        start: Counter[_Kind] = Counter()  # A node that has refused a kind only gets fuller.
        for kind in sorted((*(self._waiting or ()), *moving), key=lambda kind: largest_first(kind.pod)):
            for index in range(start[kind], len(kind.nodes)):
                node = kind.nodes[index]
                if node.name != gone and (node.name not in taken or _has_room(node, taken[node.name], kind.demands)):
                    taken.setdefault(node.name, Counter()).update(kind.takes)
                    if kind.is_moving and node.name not in self._fleet.cluster:
                        return _Outcome(set(taken), True, homeless)
                    break
                start[kind] = index + 1
            else:
                homeless[kind] += 1
        return _Outcome(set(taken), False, homeless)

    def _fit_on_cheaper(self, pods: dict[_Kind, int], price: float) -> bool:
        requests: Counter[str] = Counter()
        for kind, count in pods.items():
            requests.update({name: amount * count for name, amount in {PODS: 1, **kind.pod.requests}.items()})
        return not pods or self._state.offers_cheaper(requests, price)

    def _must_get_node(self, kind: _Kind) -> bool:
        """A plan may leave a pending pod over, but not one for which a pool would launch a node even after another."""
        if not kind.is_bound and kind not in self._gets_node:
            claims = self._state.pack(Request([kind.pod], closed={kind.pod: self._all_nodes})).claims
            self._gets_node[kind] = bool(claims) and claims[0].pool.has_room_for(2, self._fleet.machines.values())
        return kind.is_bound or self._gets_node[kind]

    def _kinds_of(self, pods: Sequence[Pod], *, is_moving: bool) -> tuple[_Kind, ...] | None:
        """None if numbers do not decide where one of them fits."""
        placement_of = self._fleet.cluster.placement_of
        keys = [(pod.spec, pod.gpu, labels_key(pod), is_moving, bool(placement_of(pod))) for pod in pods]
        if new := {key: pod for key, pod in zip(keys, pods, strict=True) if key not in self._kinds}:
            with Trial(self._fleet) as trial:
                nodes = Nodes(trial)
                for key, pod in new.items():
                    self._kinds[key] = kind = self._kind(pod, nodes, *key[-2:])
                    if kind is None:
                        return None
        kinds = tuple([kind for key in keys if (kind := self._kinds[key])])
        return kinds if len(kinds) == len(keys) else None

    def _kind(self, pod: Pod, nodes: Nodes, is_moving: bool, is_bound: bool) -> _Kind | None:
        demand = self._state.census.demand(pod)
        _, *weaker = demand.relaxations(soft_taints=any(pool.has_soft_taints for pool in self._state.pools.values()))
        if weaker or demand.names_a_node or self._topology.binding(pod, demand):
            return None
        fit = self._fleet.api.fit(demand.plain(pod))
        if fit.demands is None or any(column == ROOMIEST_GPU for column, _ in fit.demands):
            return None
        suitable = list(nodes.suitable(fit.rows, demand, self._unsettled if is_moving else ()))
        return _Kind(pod, is_moving, is_bound, fit.demands, suitable)

    @cached_property
    def _topology(self) -> Topology:
        return Topology(self._fleet.api, self._state.census, list(self._state.pools.values()), tuple, ())

    @cached_property
    def _unsettled(self) -> frozenset[str]:
        return unsettled(self._state)

    @cached_property
    def _all_nodes(self) -> set[str]:
        return {node.name for node in self._fleet.cluster} | self._fleet.machines.keys()


def _has_room(node: NodeInfo, taken: Counter[str], demands: Demands) -> bool:
    return all(
        (node.idle_gpus if column == IDLE_GPUS else node.free(column)) - taken[column] >= amount
        for column, amount in demands
    )
