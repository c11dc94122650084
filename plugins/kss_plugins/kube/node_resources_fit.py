"""Requests against what a node has left."""

from collections.abc import Hashable, Iterator
from functools import cache, lru_cache

import numpy as np
from pydantic import Field, field_validator

from kss.framework import (
    CPU,
    MAX_SCORE,
    MEMORY,
    CycleState,
    Event,
    FilterPlugin,
    Ints,
    Mask,
    NodeBatch,
    NodeInfo,
    PluginArgs,
    Pod,
    PreFilterPlugin,
    PreScorePlugin,
    ScorePlugin,
    Status,
)
from kss.objects.pod_spec import PodSpec
from kss.objects.quantity import EPHEMERAL_STORAGE, PODS
from kss_plugins.kube.scoring_strategy import CPU_AND_MEMORY, ScoringStrategy
from kss_plugins.kube.statuses import SUCCESS

_ZERO, _ONE, _HUNDRED = map(np.array, (0, 1, MAX_SCORE))  # NumPy is slow to take in a Python number.


class NodeResourcesFit(PreFilterPlugin, FilterPlugin, PreScorePlugin, ScorePlugin):
    """Keep a pod off nodes that lack room for its requests, and score the rest by how full it would leave them."""

    class Args(PluginArgs):
        ignored_resources: tuple[str, ...] = ()
        ignored_resource_groups: tuple[str, ...] = ()
        scoring_strategy: ScoringStrategy = Field(default_factory=ScoringStrategy)

        @field_validator("ignored_resource_groups")
        @classmethod
        def _groups_are_prefixes(cls, groups: tuple[str, ...]) -> tuple[str, ...]:
            if any("/" in group for group in groups):
                raise ValueError("a group is the part of a resource's name before the '/', like example.com")
            return groups

    args: Args
    checks_room = True
    retry_on = frozenset({Event.POD_REMOVED, Event.NODE_CHANGED})

    def setup(self) -> None:
        self._demands = cache(self._find_demands)
        self._scored = cache(self._find_scored)
        self._scored_columns = lru_cache(maxsize=1024)(_as_columns)
        self._table, strategy = self.handle.cluster.table, self.args.scoring_strategy
        resources = [(each.name, each.weight or 1) for each in strategy.resources or CPU_AND_MEMORY]
        self._is_default = strategy.type == "LeastAllocated" and resources == [(CPU, 1), (MEMORY, 1)]

    def pre_signature(self, pod: Pod) -> Hashable:
        return ()

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        return SUCCESS

    def filter_signature(self, pod: Pod) -> Hashable:
        return self._demands(pod.spec), self._claimable(pod)

    def filter(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        allocatable, requested = node.node.allocatable, node.requested
        short: tuple[str, ...] = () if allocatable.get(PODS, 0) > requested.get(PODS, 0) else (PODS,)
        too_small = False
        for resource, amount in self._demands(pod.spec):
            room_if_empty = allocatable.get(resource, 0) - amount
            if room_if_empty < requested.get(resource, 0):
                if resource in self._claimable(pod) and self._is_claimed(resource, node):
                    continue
                short += (resource,)
                too_small = too_small or room_if_empty < 0
        return _rejection(short, too_small) if short else SUCCESS

    def filter_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Iterator[tuple[Status, Mask]]:
        slots, claimable = nodes.free(PODS), self._claimable(pod)
        if len(slots) and slots[slots.argmin()] < 1:
            yield _rejection((PODS,), False), slots < 1
        for resource, amount in self._demands(pod.spec):
            short = nodes.free(resource) < amount
            if resource in claimable:
                short &= np.array([not self._is_claimed(resource, node) for node in nodes], np.bool_)
            if np.count_nonzero(short):
                too_small = short & (nodes.allocatable(resource) < amount)
                if np.count_nonzero(too_small):
                    yield _rejection((resource,), True), too_small
                    short ^= too_small
                yield _rejection((resource,), False), short

    def _column_demands(self, pod: Pod) -> tuple[tuple[str, int], ...] | None:
        return None if self._claimable(pod) else (*self._demands(pod.spec), (PODS, 1))

    def _is_claimed(self, resource: str, node: NodeInfo) -> bool:
        ledger = self.handle.cluster.ledger
        return ledger is not None and ledger.supplies(resource, node.node)

    def _claimable(self, pod: Pod) -> tuple[str, ...]:
        """The pod's resources that DynamicResources supplies on a node which does not advertise them."""
        ledger = self.handle.cluster.ledger
        return tuple(filter(ledger.reader.extended_resources.__contains__, pod.requests)) if ledger else ()

    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Status:
        return SUCCESS

    def score_signature(self, pod: Pod) -> Hashable:
        return self._scored(pod.spec)

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        scored, allocatable, table = self._scored(pod.spec), node.node.allocatable, self._table
        if self._is_default and not table.has_stand_ins:
            cpu_left, memory_left = node.free_cpu - scored[0][2], node.free_memory - scored[1][2]
            if cpu_left > 0 and memory_left > 0:
                return (cpu_left * MAX_SCORE // allocatable[CPU] + memory_left * MAX_SCORE // allocatable[MEMORY]) // 2
        usage = []
        for name, weight, amount in scored:
            size = allocatable.get(name, 0)
            stand_in = table.stand_ins[name].item(node.row) if name in (CPU, MEMORY) else 0
            usage.append((weight, size - node.free(name) + stand_in + amount, size))
        return self.args.scoring_strategy.score_one(usage)

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        names, weights, amounts = self._scored_columns(self._scored(pod.spec))
        if self._is_default and not self._table.has_stand_ins:
            block = self._table.cpu_and_memory[:4].take(nodes.rows, axis=1)
            if np.count_nonzero(sizes := block[:2]) == sizes.size:
                each = np.maximum(block[2:] - amounts, _ZERO) * _HUNDRED // sizes
                means: Ints = (each[0] + each[1]) >> _ONE
                return means
        requested, allocatable = nodes.stacked(names, for_scoring=True)
        return self.args.scoring_strategy.score(weights, requested + amounts, allocatable)

    def _find_demands(self, spec: PodSpec) -> tuple[tuple[str, int], ...]:
        """What the filter checks, in the order that upstream gives its reasons."""
        requests, usual = spec.requests, (CPU, MEMORY, EPHEMERAL_STORAGE)
        others = sorted(name for name in requests if name not in (*usual, PODS) and not self.ignores(name))
        return tuple((name, requests[name]) for name in (*usual, *others) if requests.get(name))

    def ignores(self, resource: str) -> bool:
        """Whether the arguments exempt a resource from the filter. Only an extended resource can be."""
        extended = "/" in resource and "kubernetes.io/" not in resource
        return extended and (
            resource in self.args.ignored_resources or resource.partition("/")[0] in self.args.ignored_resource_groups
        )

    def _find_scored(self, spec: PodSpec) -> tuple[tuple[str, int, int], ...]:
        """The name, weight and request of each resource that bears on the score."""
        requests = spec.container_scoring_requests
        return tuple(
            (resource.name, resource.weight or 1, requests.get(resource.name, 0))
            for resource in self.args.scoring_strategy.resources or CPU_AND_MEMORY
            if resource.counts_for(requests.get(resource.name, 0))
        )


def _as_columns(scored: tuple[tuple[str, int, int], ...]) -> tuple[tuple[str, ...], Ints, Ints]:
    weights, amounts = (np.array([each[field] for each in scored], np.int64) for field in (1, 2))
    return tuple(name for name, _, _ in scored), weights, amounts[:, np.newaxis]


@cache
def _rejection(short: tuple[str, ...], too_small: bool) -> Status:
    """No eviction helps a node that would be too small even if empty."""
    reasons = ("Too many pods" if resource == PODS else f"Insufficient {resource}" for resource in short)
    return Status.unresolvable(*reasons) if too_small else Status.unschedulable(*reasons)
