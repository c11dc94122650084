"""Working out from one cycle where a whole run of identical pods would go: pods that share `spec` and `gpu`."""

from collections.abc import Sequence

import numpy as np

from kss.cluster.node_info import NodeInfo
from kss.cluster.table import Ints
from kss.framework.outcomes import Evaluation
from kss.framework.plugin import Plugin
from kss.objects.gpu import WHOLE_GPU
from kss.objects.pod import Pod
from kss.objects.quantity import PODS
from kss.policy.hints import promise
from kss.scheduler.cache import mask_of
from kss.scheduler.cycle import Cycle
from kss.scheduler.plan import Plan
from kss.scheduler.scoring import ScoreColumn

_FEWEST_PODS = 3


def fill_order(cycle: Cycle, first: Evaluation, pods: Sequence[Pod]) -> list[tuple[NodeInfo, int]]:
    """Each node with how many pods it takes, just as a cycle for each would decide. None if that cannot be foreseen."""
    plan = cycle.planner.plan(first.pod)
    room = _room(cycle, plan, first, len(pods)) if _is_foreseeable(cycle, plan, pods) else None
    if room is None or (scores := _raw_scores(cycle, plan, first)) is None:
        return []
    order = cycle.ties.best_first(first.rows, scores)[: len(pods)]
    room = room[order]
    counts = np.minimum(room, len(pods) - room.cumsum() + room)
    return list(zip(cycle.cluster.batch(first.rows[order[counts > 0]]), counts[counts > 0].tolist(), strict=True))


def _is_foreseeable(cycle: Cycle, plan: Plan, pods: Sequence[Pod]) -> bool:
    pod, gpu, profile = pods[0], pods[0].gpu, cycle.profile
    takes_any_whole_gpus = gpu.milli == WHOLE_GPU and not (gpu.memory_mib or gpu.indices)
    return (
        len(pods) >= _FEWEST_PODS
        and plan.filtering.is_settled
        and cycle.ties.rule != "chance"
        and not (cycle.pods.nominations.pods_on or cycle.pods.observers.want_scores or PODS in pod.requests)
        and (not gpu.devices or (takes_any_whole_gpus and all(_packs(each, pod) for each in profile.selectors)))
        and all(map(plan.declares, profile.reserve))
        and cycle.planner.is_shared(pods)
    )


def _packs(plugin: Plugin, pod: Pod) -> bool:
    """Whether the best node stays the best until it is full, and the choice of devices is left to the engine."""
    packs = promise(plugin, "_packs", "score", "score_nodes", "normalize_scores", "select_devices")
    return bool(packs and packs(pod))


def _room(cycle: Cycle, plan: Plan, first: Evaluation, most: int) -> Ints | None:
    room, free = np.full(len(first.rows), most), cycle.cluster.table.free
    for stage, signature in plan.pre_filter(first.state, first.pod).questions:
        demands = () if stage.ignores_pods else stage.demands(first.pod)
        if signature is None or demands is None:
            return None
        for column, amount in demands:
            room = np.minimum(room, free[column][first.rows] // amount)
    return room


def _raw_scores(cycle: Cycle, plan: Plan, first: Evaluation) -> Ints | None:
    """Normalised ones would tie nodes that differ once the better ones are full."""
    pod, nodes = first.pod, cycle.cluster.batch(first.rows)
    questions = plan.pre_score(first.state, pod, nodes).questions if len(nodes) > 1 else ()
    if len(nodes) > 1 and not plan.scoring.is_settled:
        return None
    if not questions:
        return np.zeros(len(nodes), np.int64)
    if len(questions) > 1 or questions[0][1] is None or not _packs(questions[0][0].plugin, pod):
        return None
    column = cycle.planner.cache.column(ScoreColumn, questions)
    return column.stored(pod, nodes, mask_of(first.rows, cycle.cluster.table.size))
