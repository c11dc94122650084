"""Decisions recorded from kube-scheduler v1.34.3 and v1.36.0."""

import json
from pathlib import Path

import pytest

from kss.policy.settings import Settings
from kss.sim.explain import explain

CASES = sorted(Path(__file__).with_name("recorded").glob("*/*"))


def earned(scores):
    return {plugin: score for plugin, score in scores.items() if score}


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: f"{folder.parent.name} {folder.name}")
def test_agrees_with_the_real_scheduler(folder):
    compare(folder, folder.parent.name)


@pytest.mark.parametrize(("corpus", "version"), [("kube-scheduler", "1.34"), ("kube-scheduler-1.36", "1.36")])
def test_agrees_on_the_other_recordings(shared, corpus, version):
    folders = sorted((shared / "cases" / corpus).glob("*-[13]"))
    assert folders
    for folder in folders:
        compare(folder, version)


def compare(folder, version):
    result = explain(folder / "cluster.yaml", Settings(config=folder / "scheduler.yaml", kubernetes_version=version))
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
