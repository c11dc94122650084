"""Python plugins and recorded runs, vetted by the real kube-scheduler."""

import json

import pytest

from kss.live.client.kinds import POD
from kss.live.validation.run import validate
from kss.live.validation.targets import Target
from kss.policy.settings import Settings

CARELESS = """
from kss.framework import FilterPlugin, Status

class {name}(FilterPlugin):
    name = "{name}"

    def filter(self, state, pod, node):
        return Status.success()
"""
TAINTED = {"taints": [{"key": "reserved", "effect": "NoSchedule"}]}
SPREAD = [
    {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "web"}},
    }
]


@pytest.mark.parametrize(
    ("replaced", "node", "reason"),
    [
        pytest.param("NodeResourcesFit", {"cpu": "1"}, "Insufficient cpu", id="over-commits a node"),
        pytest.param("TaintToleration", {"spec": TAINTED}, "untolerated taint", id="ignores a taint"),
    ],
)
def test_a_broken_plugin_is_caught(cli, existing, make, tmp_path, replaced, node, reason):
    (tmp_path / "careless.py").write_text(CARELESS.format(name=replaced))
    path = make.file(make.node("a", **node), make.pod("first", tolerations=[{"key": "reserved"}]), make.pod("second"))
    outcome = cli(
        "validate", *existing.flags, "-f", path, "--plugin", tmp_path / "careless.py", "--out", tmp_path, "-o", "json"
    )
    result = json.loads(outcome.out)
    assert (outcome.code, result["mode"], result["summary"]["agreed"]) == (1, "vetted", 1)
    [found] = result["disagreements"]
    assert (found["name"], found["aspect"], found["kss"]["nodes"]) == ("second", "refused", ["a"])
    assert reason in found["real"]["message"]

    again = cli("validate", *existing.flags, *result["reproducer"]["arguments"], "--out", tmp_path / "again")
    assert again.code == 1
    assert reason in again.out


def test_fgd_on_a_slice_of_the_alibaba_trace_is_accepted(cli, existing, shared, tmp_path):
    trace = shared / "traces" / "alibaba-gpu-2023"
    for name, rows in (("openb_node_list_gpu_node.csv", 100), ("openb_pod_list_default.csv", 600)):
        (tmp_path / name).write_text("\n".join((trace / name).read_text().splitlines()[: rows + 1]))
    run = ("-f", tmp_path, "--policy", "fgd", "--load", 1.3, "-o", "json")
    placed = sum(pod["node"] is not None for pod in cli("apply", *run).json["pods"])
    summary = cli("validate", *existing.flags, *run).json["summary"]
    assert (summary["decisions"], summary["disagreed"]) == (placed, 0)
    assert summary["agreed"] > 0
    assert summary["unjudged"] > 0


def test_devices_are_written_as_an_annotation(existing, make):
    whole = {"alibabacloud.com/gpu-count": "2", "alibabacloud.com/gpu-milli": "1000"}
    path = make.file(make.node("a", **{"nvidia.com/gpu": "2"}), make.pod("train", annotations=whole))
    seen = []
    target = Target(context=existing.plane.context, kubeconfig=existing.plane.kubeconfig)
    result = validate(
        path, Settings(policy="fgd"), target=target, progress=lambda *_: seen.extend(existing.client.items(POD))
    )
    assert result.summary.agreed == 1
    assert [(pod["spec"]["nodeName"], pod["metadata"]["annotations"]) for pod in seen] == [
        ("a", {"alibabacloud.com/gpu-index": "0-1"})
    ]


def test_a_recorded_replay_needs_its_deletions(cli, existing, make, tmp_path):
    jobs = [make.pod(name, cpu="3", annotations={"kss.io/duration": "60"}) for name in ("first", "second")]
    path, records = make.file(make.node("a"), *jobs), tmp_path / "run.jsonl"
    assert cli("replay", "-f", path, "--decisions", records).code == 0
    command = ("validate", *existing.flags, "-f", path, "--decisions", records, "--out", tmp_path, "-o", "json")
    assert cli(*command).json["summary"]["agreed"] == 2

    records.write_text(
        "\n".join(line for line in records.read_text().splitlines() if json.loads(line)["type"] != "finish")
    )
    assert [each["name"] for each in json.loads(cli(*command).out)["disagreements"]] == ["second"]


def write_records(path, nodes, *records):
    lines = [{"type": "run", "command": "replay", "nodes": nodes}, *records]
    path.write_text("".join(json.dumps({"schemaVersion": 1, "time": 0, **line}) + "\n" for line in lines))
    return path


def bind(name, node):
    return {"type": "bind", "namespace": "default", "name": name, "node": node, "gpus": []}


def test_node_changes_are_replayed(cli, existing, make, tmp_path):
    records = write_records(
        tmp_path / "run.jsonl",
        ["a"],
        {"type": "node", "name": "b", "change": "add", "manifest": make.node("b")},
        {"type": "node", "name": "a", "change": "remove"},
        bind("early", "b"),
        {"type": "node", "name": "b", "change": "update", "manifest": make.node("b", spec={"unschedulable": True})},
        bind("late", "b"),
    )
    path = make.file(make.node("a"), make.pod("early"), make.pod("late"))
    outcome = cli("validate", *existing.flags, "-f", path, "--decisions", records, "--out", tmp_path, "-o", "json")
    [found] = json.loads(outcome.out)["disagreements"]
    assert found["name"] == "late"
    assert found["real"]["message"].startswith("0/1 nodes are available: 1 node(s) were unschedulable.")


def test_pinning_does_not_hide_a_broken_spread(cli, existing, make, tmp_path):
    pods = [make.pod(name, labels={"app": "web"}, topologySpreadConstraints=SPREAD) for name in ("one", "two")]
    path = make.file(make.node("a"), make.node("b"), *pods)
    records = write_records(tmp_path / "run.jsonl", ["a", "b"], bind("one", "a"), bind("two", "a"))
    outcome = cli("validate", *existing.flags, "-f", path, "--decisions", records, "--out", tmp_path, "-o", "json")
    [found] = json.loads(outcome.out)["disagreements"]
    assert "topology spread constraints" in found["real"]["message"]


@pytest.mark.parametrize(
    ("records", "problem"),
    [
        ([bind("other", "a")], "pod default/other, which the input lacks"),
        ([bind("one", "z")], "node 'z', which the input lacks"),
        ([bind("one", "a"), bind("one", "a")], "bound twice"),
        ([], "no decision to check"),
    ],
)
def test_records_that_do_not_fit_the_input(cli, make, tmp_path, records, problem):
    path, file = make.file(make.node("a"), make.pod("one")), write_records(tmp_path / "run.jsonl", ["a"], *records)
    outcome = cli("validate", "--cluster", "local", "-f", path, "--decisions", file)
    assert outcome.code == 2
    assert problem in outcome.err
