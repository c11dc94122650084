"""Making room by evicting pods of lower priority."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from kss.framework import (
    Cluster,
    ClusterListener,
    Code,
    CycleState,
    Diagnosis,
    Ints,
    NodeInfo,
    Placement,
    PluginArgs,
    Pod,
    PostFilterPlugin,
    Preemption,
    PreEnqueuePlugin,
    Status,
)
from kss.framework.outcomes import unavailable_message
from kss.framework.status import nothing_to_do
from kss_plugins.kube.trials import Trials
from kss_plugins.kube.victims import NO_VICTIMS, Cost, Trial

_NEVER = Status.unschedulable("preemption: not eligible due to preemptionPolicy=Never.")
_VICTIMS_LEAVING = Status.unschedulable("preemption: not eligible due to a terminating pod on the nominated node.")
_NOT_HELPFUL = "Preemption is not helpful for scheduling"


class _Priorities(ClusterListener):
    """How many placed pods have each priority."""

    def __init__(self, cluster: Cluster) -> None:
        self._counts = dict(Counter(placement.pod.priority for placement in cluster.placements()))
        cluster.listen(self)

    def any_below(self, priority: int) -> bool:
        return any(count and each < priority for each, count in self._counts.items())

    def pods_moved(self, identical: Sequence[Placement], node: NodeInfo, count: int) -> None:
        priority = identical[0].pod.priority
        self._counts[priority] = self._counts.get(priority, 0) + count


class DefaultPreemption(PreEnqueuePlugin, PostFilterPlugin):
    """When a pod fits nowhere, evict pods of lower priority from the node where that does the least harm."""

    class Args(PluginArgs):
        min_candidate_nodes_percentage: int = Field(default=10, ge=0, le=100)
        min_candidate_nodes_absolute: int = Field(default=100, ge=0)

        @model_validator(mode="after")
        def _wants_a_candidate(self) -> Self:
            if not (self.min_candidate_nodes_percentage or self.min_candidate_nodes_absolute):
                raise ValueError("minCandidateNodesPercentage and minCandidateNodesAbsolute cannot both be 0")
            return self

    args: Args

    def setup(self) -> None:
        self._trials = Trials(self.handle)

    @cached_property
    def _priorities(self) -> _Priorities:
        return _Priorities(self.handle.cluster)

    pre_enqueue = nothing_to_do  # Upstream holds a pod back while its evictions are under way. Ours take no time.

    def post_filter(self, state: CycleState, pod: Pod, diagnosis: Diagnosis) -> Status | Preemption:
        if pod.spec.preemption_policy == "Never":
            return _NEVER
        if self._awaits_victims(pod, diagnosis):
            return _VICTIMS_LEAVING
        failure = diagnosis.failure
        hopeful = sum(nodes for each, nodes in failure.rejections.items() if each.status.code is Code.UNSCHEDULABLE)
        reasons = {_NOT_HELPFUL: failure.nodes - hopeful} if hopeful < failure.nodes else {}
        if hopeful and self._priorities.any_below(pod.priority):
            trials = self._search(pod, diagnosis.resolvable_rows())
            costs: list[tuple[Cost, int]] = [(each.cost, index) for index, each in enumerate(trials) if each.cost]
            if costs:
                best = trials[min(costs)[1]]
                return Preemption(best.node.name, best.victims)
            reasons |= Counter(reason for trial in trials for reason in trial.reasons)
        elif hopeful:
            reasons[NO_VICTIMS] = hopeful
        return Status.unschedulable(f"preemption: {unavailable_message(failure.nodes, reasons)}")

    def _awaits_victims(self, pod: Pod, diagnosis: Diagnosis) -> bool:
        name = self.handle.nominated_node(pod)
        if name is None or name not in self.handle.cluster:
            return False
        node = self.handle.cluster.node(name)
        rejection = diagnosis.rejection(node)
        if rejection is not None and rejection.status.code is Code.UNRESOLVABLE:
            return False
        return any(other.terminating and other.priority < pod.priority for other in node.pods)

    def _search(self, pod: Pod, rows: Ints) -> list[Trial]:
        """Try nodes from a random one onwards, until enough would do and one of those breaks no budget."""
        share = len(rows) * self.args.min_candidate_nodes_percentage // 100
        wanted = max(share, self.args.min_candidate_nodes_absolute)
        start = self.handle.random.randrange(len(rows)) if wanted < len(rows) else 0
        trials, found, harmless = [], 0, False
        for trial in self._trials.run(pod, np.roll(rows, -start) if start else rows):
            trials.append(trial)
            if trial.cost:
                found += 1
                harmless = harmless or not trial.cost.budget_violations
                if harmless and found >= wanted:
                    break
        return trials
