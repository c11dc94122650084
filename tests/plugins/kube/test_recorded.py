"""Decisions recorded from kube-scheduler v1.34.3."""

import json

import pytest

from kss.scheduler.settings import Settings
from kss.sim.explain import explain

FAMILIES = [
    *("host-ports", "image-locality", "mixed", "node-affinity", "pod-affinity", "preemption"),
    *("resources", "strategies", "taints", "topology-spread", "volumes"),
]


def earned(scores):
    return {plugin: score for plugin, score in scores.items() if score}


@pytest.mark.parametrize("case", [f"{family}-{number}" for family in FAMILIES for number in (1, 2, 3)])
def test_agrees_with_the_real_scheduler(shared, case):
    folder = shared / "cases" / "kube-scheduler" / case
    result = explain(folder / "cluster.yaml", Settings(config=folder / "scheduler.yaml"))
    verdicts = {(pod.namespace, pod.name): pod for pod in result.pods}
    for want in json.loads((folder / "expected.json").read_text())["pods"]:
        got = verdicts[want["namespace"], want["name"]]
        scored = [node for node in got.nodes if node.total is not None]
        assert {node.name for node in got.nodes if node.feasible} == set(want["feasible"]), got.name
        assert {node.name: node.total for node in scored} == want["totals"], got.name
        assert all(earned(node.scores) == earned(want["scores"][node.name]) for node in scored), got.name
        assert got.message == want["message"], got.name
        plan = got.preemption and {"node": got.preemption.node, "victims": sorted(got.preemption.victims)}
        assert plan == want["preemption"], got.name
