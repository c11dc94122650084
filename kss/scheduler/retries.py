"""Working out when a rejected pod deserves another attempt."""

from functools import partial

from kss.framework import CycleState, Event, Failure, NodeInfo, Placement, Pod
from kss.framework.demands import room_on
from kss.policy.hints import SEALED_STATE
from kss.scheduler.lifecycle import Lifecycle
from kss.scheduler.plan import Planner
from kss.scheduler.queue import NodeHint, RetryPlan

_NONE = frozenset[Event]()


def plan_retry(planner: Planner, pod: Pod, failure: Failure, may_preempt: bool, pods: Lifecycle) -> RetryPlan:
    profile, plan = planner.profile, planner.plan(pod)
    filters = plan.pre_filter(CycleState(), pod)
    cacheable = {stage.plugin.name for stage in filters.cacheable}
    preempts = may_preempt and bool(profile.post_filters) and pod.spec.preemption_policy != "Never"
    rejecters = {rejection.plugin for rejection in failure.rejections}
    if preempts and failure.resolvable and pod.priority > pods.lowest_priority:
        # A later filter that looks beyond the node may have stopped the preemption, and may change its mind.
        rejecters |= {stage.plugin.name for stage, signature in filters.questions if signature is None}
    events = frozenset({Event.NODE_CHANGED}).union(*(profile.plugins[name].retry_on for name in rejecters))
    if filters.refusal:
        return RetryPlan(events)
    key, hint = plan.equivalence_class(pod, filters), None
    # A node that is passed over for being full must get another look when a pod leaves it.
    if rejecters <= cacheable and Event.POD_REMOVED in events and not failure.error:
        priority = pod.priority if preempts else None
        static = [each for each in filters.questions if each[0].ignores_pods and plan.keeps(each[0])]
        victims = partial(_victims, pods, priority)
        hint = NodeHint(
            (priority, events, *static),
            lambda node: not any(stage.judge_one(SEALED_STATE, pod, node) for stage, _ in static),
            lambda node: partial(room_on, planner.table, node.row, victims(node)),
            filters.demands(pod),
            lambda member, node: planner.filters_for(member).may_fit(member, node, _NONE if victims(node) else events),
        )
    return RetryPlan(events, None if key is None else (pod.priority, preempts, key, profile.name), hint)


def _victims(pods: Lifecycle, priority: int | None, node: NodeInfo) -> list[Placement]:
    could_preempt = priority is not None and priority > pods.lowest_priority
    return [each for each in node.placements if each.pod.priority < (priority or 0)] if could_preempt else []
