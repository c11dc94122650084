"""Using a node's resources at the same rate."""

from collections.abc import Hashable, Iterable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from pydantic import field_validator

from kss.framework import (
    CPU,
    MAX_SCORE,
    MEMORY,
    CycleState,
    Ints,
    Mask,
    NodeBatch,
    NodeInfo,
    PluginArgs,
    Pod,
    PreScorePlugin,
    ScorePlugin,
    Status,
)
from kss.objects.pod_spec import PodSpec
from kss_plugins.kube.scoring_strategy import CPU_AND_MEMORY, ResourceSpec
from kss_plugins.kube.statuses import SKIP, SUCCESS

_HALF = MAX_SCORE // 2
_TWO, _FIFTY = map(np.array, (2.0, 50.0))  # NumPy is slow to take in a Python number.


class NodeResourcesBalancedAllocation(PreScorePlugin, ScorePlugin):
    """Favour the nodes whose resources would be the most evenly used with the pod on them.

    From Kubernetes 1.36 it favours those whose balance the pod would improve the most.
    """

    class Args(PluginArgs):
        resources: tuple[ResourceSpec, ...] = ()

        @field_validator("resources")
        @classmethod
        def _distinct_and_unweighted(cls, resources: tuple[ResourceSpec, ...]) -> tuple[ResourceSpec, ...]:
            if len({each.name for each in resources}) < len(resources) or any(each.weight > 1 for each in resources):
                raise ValueError("list each resource once, with weight 1")
            return resources

    args: Args

    def setup(self) -> None:
        self._requests = cache(self._find_requests)
        self._scores_the_change = self.handle.features.at_least("1.36")
        names = [each.name for each in self.args.resources or CPU_AND_MEMORY]
        self._is_default = names == [CPU, MEMORY] and not self._scores_the_change

    def pre_signature(self, pod: Pod) -> Hashable:
        return ()

    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Status:
        return SUCCESS if self._requests(pod.spec) else SKIP

    def score_signature(self, pod: Pod) -> Hashable:
        return self._requests(pod.spec)

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        requests = self._requests(pod.spec)
        if not requests:
            return 0
        if self._is_default:
            cpu_left, memory_left = node.free_cpu - pod.cpu, node.free_memory - pod.memory
            if cpu_left > 0 and memory_left > 0:
                cpu, memory = node.node.allocatable[CPU], node.node.allocatable[MEMORY]
                return int((1 - abs((cpu - cpu_left) / cpu - (memory - memory_left) / memory) / 2) * MAX_SCORE)
        after = _balance(node, requests)
        if self._scores_the_change:
            return _HALF + (_HALF + after - _balance(node, [(resource, 0) for resource, _ in requests])) // 2
        return after

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        requests = self._requests(pod.spec)
        if not requests:
            return np.zeros(len(nodes), np.int64)
        names, amounts = _as_columns(requests)
        used, sizes = nodes.stacked(names)
        after = _balances(used + amounts, sizes)
        return _HALF + (_HALF + after - _balances(used, sizes)) // 2 if self._scores_the_change else after

    def _find_requests(self, spec: PodSpec) -> tuple[tuple[str, int], ...]:
        """The resources to balance, with the pod's request of each. Empty if it asks for none of them."""
        requests = [(each, spec.requests.get(each.name, 0)) for each in self.args.resources or CPU_AND_MEMORY]
        counted = tuple((each.name, amount) for each, amount in requests if each.counts_for(amount))
        return counted if any(amount for _, amount in counted) else ()


@lru_cache(maxsize=1024)
def _as_columns(requests: tuple[tuple[str, int], ...]) -> tuple[tuple[str, ...], Ints]:
    return tuple(name for name, _ in requests), np.array([[amount] for _, amount in requests], np.int64)


def _balance(node: NodeInfo, requests: Iterable[tuple[str, int]]) -> int:
    allocatable, fractions = node.node.allocatable, []
    for resource, amount in requests:
        if size := allocatable.get(resource):
            used = size - node.free(resource) + amount
            fractions.append(used / size if used < size else 1.0)
    if len(fractions) == 2:
        return int((1 - abs(fractions[0] - fractions[1]) / 2) * MAX_SCORE)
    if len(fractions) < 2:
        return MAX_SCORE
    column = np.array(fractions)[:, np.newaxis]
    return int((1 - _deviation(column, column >= 0)[0]) * MAX_SCORE)


def _balances(used: Ints, sizes: Ints) -> Ints:
    """As `_balance`, with a row for each resource and a column for each node."""
    used = np.minimum(used, sizes)
    if len(sizes) == 2 and np.count_nonzero(sizes) == sizes.size:
        fractions = used / sizes
        # Doubling is exact, so this is (1 - difference / 2) * 100 to the last bit.
        balances = (_TWO - abs(fractions[0] - fractions[1])) * _FIFTY
    else:
        balances = (1 - _deviation(used / np.maximum(sizes, 1), sizes > 0)) * MAX_SCORE
    scores: Ints = balances.astype(np.int64)
    return scores


def _deviation(fractions: NDArray[np.float64], present: Mask) -> NDArray[np.float64]:
    """The standard deviation down each column, over the resources that the node has."""
    count = np.maximum(present.sum(axis=0), 1)
    squares = (fractions - fractions.sum(axis=0) / count) ** 2
    # Scores are truncated, so a pair takes the exact formula, as upstream: the general one differs in the last bit.
    of_pair = (fractions.max(axis=0) - fractions.min(axis=0, where=present, initial=1)) / 2
    deviation: NDArray[np.float64] = np.where(count == 2, of_pair, np.sqrt((squares * present).sum(axis=0) / count))
    return deviation
