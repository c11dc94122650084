"""Histories and a dump that were recorded from the real Kueue."""

import importlib.util
import json

import pytest

import kss
from hack.fidelity.kueue import differences, recorded
from hack.fidelity.kueue_cases import History
from kss.inputs.loading import load_with
from kss.objects.documents import Document, Source
from tests.controllers.kueue.manifests import KUEUE, job, scenario


def test_every_recorded_history_is_reproduced(shared):
    spec = importlib.util.spec_from_file_location("check_kueue", shared / "cases" / "check_kueue.py")
    checker = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(checker)
    cases = sorted((shared / "cases" / "kueue").iterdir())
    departures = {}
    for case in cases:
        answer = json.loads(kss.replay(case / "cluster.yaml").model_dump_json(include={"workloads"}))
        expected = json.loads((case / "expected.json").read_text())
        if found := min(checker.differences(expected, answer["workloads"]), default=None):
            departures[case.name] = found[1]
    assert cases
    assert departures == {}


ANSWERS = {answer["seed"]: answer for answer in recorded()}
RARE = {
    20: "a StrictFIFO head keeps its message when it is overtaken",
    36: "a cycle stands still until pods are ready",
    78: "what is released as a cycle goes on is retried after it",
    1307: "what is released while a cycle stands still is retried at once",
    157: "a job finishes just as its time is up",
    419: "the first backoff is not capped",
    88: "a circle under fair sharing",
    159: "a circle with partial admission",
    883: "Kueue overbooks a rack",
}


@pytest.mark.parametrize("seed", [*RARE, *range(1500, 1520)], ids=lambda seed: RARE.get(seed, seed))
def test_a_random_history_goes_as_in_kueue(seed):
    assert differences(ANSWERS[seed]) == []


@pytest.mark.parametrize("seed", [246, 649, 1030])
def test_there_is_no_circle_where_victims_that_take_time_to_leave_end_it(seed):
    assert kss.replay(scenario(History(seed).objects)).unemulated == []


@pytest.fixture
def dump(shared):
    return shared / "cases" / "dumps" / "kueue.yaml"


def test_a_dump_starts_as_its_workloads_say(dump):
    result = kss.apply(dump)
    workloads = {each.name: each for each in result.workloads}
    assert {name: each.message for name, each in workloads.items()} == {
        **dict.fromkeys(["reclaims", "partial", "within-quota", "in-one-rack"]),
        "preempted": "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor on-demand, "
        "4 more needed",
        "pending": 'couldn\'t assign flavors to pod set main: topology "fabric" allows to fit only 2 out of 3 pod(s). '
        'Total nodes: 3; excluded: resource "nvidia.com/gpu": 1',
    }
    domains = workloads["in-one-rack"].admissions[0].pod_sets[0].domains
    assert [(each.values, each.count) for each in domains] == [(("gpu-1",), 2), (("gpu-2",), 1)]
    cpus = {each.name: (each.quotas[0].used, each.quotas[0].borrowed) for each in result.queues}
    assert cpus == {"all": (6, 0), "a": (3, 0), "b": (3, 1), "ml": (12, 0)}
    assert (result.evictions, result.unemulated) == ([], [])


def test_a_dump_without_its_jobs_comes_to_the_same(dump):
    without = load_with(dump, select=lambda documents: [each for each in documents if each.kind != "Job"])
    assert kss.apply(without).queues == kss.apply(dump).queues
    [verdict] = kss.explain(without, pods=["pending"]).workloads
    assert "must share one example.com/rack" in verdict.details[0]


def test_a_snapshot_of_a_dump_keeps_what_the_run_preempted(dump, tmp_path):
    urgent = job("urgent", "main", labels={f"{KUEUE}/priority-class": "p20"})
    urgent["metadata"]["namespace"] = "team-a"
    urgent["spec"]["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": 1}}
    first = kss.apply(kss.load([dump, Document(urgent, Source("urgent.yaml"))]), out=tmp_path)
    for result in (first, kss.apply(tmp_path / "snapshot.yaml")):
        # Queue a takes its fourth CPU back from the lowest priority in queue b, which then has no room for two pods.
        assert {each.name for each in result.workloads if each.message} == {"partial", "preempted", "pending"}
        assert [each.quotas[0].used for each in result.queues[:3]] == [5, 4, 1]
