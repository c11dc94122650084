"""Requests against what a node has left."""

from collections.abc import Hashable, Iterator
from functools import cache

import numpy as np
from pydantic import Field, field_validator

from kss.framework import (
    CPU,
    EPHEMERAL_STORAGE,
    MEMORY,
    PODS,
    CycleState,
    Event,
    FilterPlugin,
    Ints,
    Mask,
    NodeBatch,
    NodeInfo,
    PluginArgs,
    Pod,
    PodSpec,
    PreFilterPlugin,
    PreScorePlugin,
    ScorePlugin,
    Status,
)
from kss_plugins.kube.scoring_strategy import CPU_AND_MEMORY, FEW_NODES, ScoringStrategy
from kss_plugins.kube.statuses import SUCCESS

_TOO_MANY_PODS = Status.unschedulable("Too many pods")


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
    retry_on = frozenset({Event.POD_REMOVED, Event.NODE_CHANGED})

    def setup(self) -> None:
        self._demands = cache(self._find_demands)
        self._scored = cache(self._find_scored)

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        return SUCCESS

    def filter_signature(self, pod: Pod) -> Hashable:
        return self._demands(pod.spec)

    def filter_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Iterator[tuple[Status, Mask]]:
        if len(nodes) == 1 and self.may_fit(pod, *nodes):
            return
        slots = nodes.free(PODS)
        if len(slots) and slots[slots.argmin()] < 1:
            yield _TOO_MANY_PODS, slots < 1
        for resource, amount in self._demands(pod.spec):
            short = nodes.free(resource) < amount
            if np.count_nonzero(short):
                for_now, for_good = _insufficient(resource)
                too_small = nodes.allocatable(resource) < amount
                if np.count_nonzero(too_small):
                    yield for_good, too_small
                    short ^= too_small
                yield for_now, short

    def may_fit(self, pod: Pod, node: NodeInfo) -> bool:
        for resource, amount in self._demands(pod.spec):
            if node.free(resource) < amount:
                return False
        return node.free(PODS) > 0

    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Status:
        return SUCCESS

    def score_signature(self, pod: Pod) -> Hashable:
        return self._scored(pod.spec)

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        strategy, scored = self.args.scoring_strategy, self._scored(pod.spec)
        if len(nodes) <= FEW_NODES:
            return np.array([strategy.score_one(self._usage(scored, node)) for node in nodes], np.int64)
        usage = (
            (weight, nodes.scoring_requested(resource) + amount, nodes.allocatable(resource))
            for resource, weight, amount in scored
        )
        return strategy.score(usage, len(nodes))

    def _usage(self, scored: tuple[tuple[str, int, int], ...], node: NodeInfo) -> Iterator[tuple[int, int, int]]:
        with_stand_ins = self.handle.cluster.table.scoring_requested
        for resource, weight, amount in scored:
            held = (
                with_stand_ins[resource].item(node.row)
                if resource in (CPU, MEMORY)
                else node.requested.get(resource, 0)
            )
            yield weight, held + amount, node.node.allocatable.get(resource, 0)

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


@cache
def _insufficient(resource: str) -> tuple[Status, Status]:
    """The verdicts for a node that is too full, and for one that would be too small even if empty."""
    reason = f"Insufficient {resource}"
    return Status.unschedulable(reason), Status.unresolvable(reason)
