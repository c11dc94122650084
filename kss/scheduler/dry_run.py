"""Judging a pod against the cluster, or against a changed one, and leaving no trace."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kss.framework import CycleState, Ints, Node, NodeBatch, NodeInfo, Pod
from kss.framework.demands import Demands
from kss.framework.outcomes import Diagnosis, Failure, Preemption, Rejection
from kss.scheduler.cache import mask_of
from kss.scheduler.cycle import Cycle


@dataclass(slots=True)
class DryRun:
    feasible: NodeBatch
    diagnosis: Diagnosis
    """Each node's rejection."""
    node: NodeInfo | None = None
    """Where the pod would go: the best node if they were scored, and otherwise the first that fits."""
    gpus: tuple[int, ...] = ()
    """Its devices there, if the nodes were scored."""
    reason: Failure | None = None
    """Why no node fits."""
    scores: dict[str, Ints] = field(default_factory=dict)
    """Each scorer's weighted scores, in the order of `feasible`. A lone feasible node is not scored."""
    totals: Ints | None = None
    preemption: Preemption | None = None

    def rejection(self, node: NodeInfo) -> Rejection | None:
        return self.diagnosis.rejection(node)


class Fit(NamedTuple):
    rows: Ints
    """Of the nodes that would take the pod."""
    demands: Demands | None
    """Set if each of them would take it for as long as it has this much free, whatever pods come or go."""


def fit(cycle: Cycle, pod: Pod, on: str | None) -> Fit:
    """A dry run without the reasons, which take longer to find than the nodes do."""
    filters = cycle.pre_filter(state := CycleState(), pod)
    among = None if on is None else np.array([cycle.cluster.node(on).row])
    feasible, _ = filters.run(state, pod, None if among is None else mask_of(among, cycle.cluster.table.size))
    if cycle.pods.nominations.pods_on or cycle.planner.codes.has_errors:
        return Fit(cycle.find_nodes_that_fit(filters, state, pod, among, diagnose=False)[0].nonzero()[0], None)
    is_counted = not (on or filters.rejection or cycle.planner.plan(pod).uncacheable(filters)) and filters.only_count(
        pod
    )
    return Fit(feasible.nonzero()[0], filters.demands(pod) if is_counted else None)


def dry_run(
    cycle: Cycle,
    pod: Pod,
    on: str | None,
    add_nodes: Iterable[Node],
    without: Iterable[Pod],
    score: bool,
    preempt: bool,
) -> DryRun:
    cluster = cycle.cluster
    generators = (cycle.ties.random, cycle.profile.handle.random) if score or preempt else ()
    states = [generator.getstate() for generator in generators]
    with cluster.transaction() as transaction:
        start = transaction.checkpoint()
        for node in add_nodes:
            cluster.add_node(node)
        cluster.remove_all(without)
        run = _judge(cycle, pod, None if on is None else np.array([cluster.node(on).row]), score, preempt)
        if transaction.checkpoint() > start:
            run.feasible = NodeBatch(cluster.table, list(cluster.infos), run.feasible.rows)
    for generator, state in zip(generators, states, strict=True):
        generator.setstate(state)
    return run


def _judge(cycle: Cycle, pod: Pod, among: Ints | None, score: bool, preempt: bool) -> DryRun:
    if score:
        found = cycle.evaluate(pod, among, diagnose=True)
        state, nodes, diagnosis = found.state, cycle.cluster.batch(found.rows), found.diagnosis
    else:
        filters = cycle.pre_filter(state := CycleState(), pod)
        feasible, diagnosis = cycle.find_nodes_that_fit(filters, state, pod, among, diagnose=True)
        nodes = cycle.cluster.batch(feasible.nonzero()[0])
    assert diagnosis is not None
    run = DryRun(nodes, diagnosis)
    if not len(nodes):
        run.reason, run.preemption = cycle.post_filter(state, pod, diagnosis) if preempt else (diagnosis.failure, None)
    elif score and found.node:
        # As in a cycle, a nominated node is taken if it fits.
        nominated = cycle.pods.nominations.node_of.get(pod)
        run.node = next((node for node in nodes if node.name == nominated), found.node) if nominated else found.node
        run.gpus, run.scores, run.totals = cycle.profile.propose(pod, run.node).gpus, found.scores, found.totals
    else:
        run.node = cycle.cluster.infos[nodes.rows.item(0)]
    return run
