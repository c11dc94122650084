from dataclasses import replace

import pytest

import kss
from kss.inputs import dump_yaml_documents
from kss.sim.explain import ExplainResult
from kss.testing import make_node, make_pod
from tests.plugins.gang import worlds


@pytest.fixture
def explain(cli, tmp_path):
    def run(nodes, pods, *args):
        path = tmp_path / "cluster.yaml"
        path.write_text(dump_yaml_documents([each.to_manifest() for each in (*nodes, *pods)]))
        return cli("explain", "-f", path, *args)

    return run


def test_each_pod_is_judged_alone(explain):
    pods = explain([make_node(cpu=1)], [make_pod("first"), make_pod("second")], "-o", "json").json["pods"]
    assert [(pod["name"], pod["node"], pod["message"]) for pod in pods] == [
        ("first", "node", None),
        ("second", "node", None),
    ]
    assert pods[0]["nodes"] == [
        {"name": "node", "feasible": True, "plugin": None, "reasons": [], "scores": {}, "total": None}
    ]


def test_the_leading_nodes_show_their_scores(explain):
    nodes = [make_node("small", cpu=2, memory="2Gi"), make_node("large", cpu=4, memory="4Gi")]
    lines = [line.split() for line in explain(nodes, [make_pod()]).out.splitlines()]
    assert ["Weighted", "score", "large", "small"] in lines
    assert ["NodeResourcesFit", "75", "50"] in lines
    assert ["Total", "475", "450"] in lines


@pytest.mark.parametrize(
    ("held", "wanted", "sentence"),
    [
        ({"cpu": 3}, {"cpu": "1500m"}, "near lacks 500m CPU."),
        ({"gpus": 0.7}, {"gpus": 0.5}, "near lacks 0.2 GPU."),
        ({"memory": "255Gi"}, {"memory": "3Gi"}, "near lacks 2Gi memory."),
    ],
)
def test_the_nearest_miss(explain, held, wanted, sentence):
    nodes = [make_node(name, cpu=4, gpus=1) for name in ("far", "near")]
    full = make_pod("full", cpu=3, memory="256Gi", gpus=1, nodeName="far")
    pods = [full, make_pod("held", nodeName="near", **held), make_pod(**wanted)]
    assert f"Nearest miss: {sentence}" in explain(nodes, pods).out


def test_victims_and_taints_are_named(explain):
    nodes = [make_node(cpu=1), make_node("spot", taints=[{"key": "spot", "value": "yes", "effect": "NoSchedule"}])]
    out = explain(nodes, [make_pod("held", nodeName="node"), make_pod(priority=1)]).out
    assert "Preemption would evict default/held from node." in out
    assert "does not tolerate spot=yes:NoSchedule" in out


def test_many_nodes_and_pods_are_grouped(explain):
    nodes, pods = [make_node(f"n{i}", cpu=1) for i in range(40)], [make_pod(f"p{i}", cpu=2) for i in range(9)]
    out = explain(nodes, pods).out
    assert out.count("n0, n1, n2 and 37 more") == 1
    assert "The same goes for default/p1, default/p2, default/p3 and 5 more." in out


def test_a_nominated_pod_holds_its_room(explain):
    pods = [replace(make_pod("promised", priority=5), nominated_node="node"), make_pod("late")]
    promised, late = explain([make_node(cpu=1)], pods, "-o", "json").json["pods"]
    assert promised["node"] == "node"
    assert late["nearestMiss"] == {"node": "node", "lacks": {"cpu": "1"}}


def test_an_unknown_scheduler_is_named(explain, tmp_path):
    config = tmp_path / "scheduler.yaml"
    config.write_text("{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}")
    result = explain([make_node()], [make_pod(schedulerName="volcano")], "-s", config, "-o", "json").json
    assert "'volcano'" in result["pods"][0]["message"]
    assert result["notes"][0]["pods"] == ["default/pod"]


def test_a_gang_member_that_fits_alone_still_waits(cli, shared):
    cluster = shared / "cases" / "gangs" / "kai-all-or-nothing" / "cluster.yaml"
    pods = cli("explain", "-f", cluster, "--policy", "kai", "-o", "json").json["pods"]
    assert any(pod["message"] and pod["node"] is None and pod["nodes"][0]["feasible"] for pod in pods)


@pytest.mark.parametrize(("name", "namespaces"), [("web", ["a", "b"]), ("b/web", ["b"]), ("pod/web", ["a", "b"])])
def test_choosing_pods(explain, name, namespaces):
    pods = [make_pod("web", namespace="a"), make_pod("web", namespace="b"), make_pod("other")]
    assert [pod["namespace"] for pod in explain([make_node()], pods, name, "-o", "json").json["pods"]] == namespaces


@pytest.mark.parametrize(("name", "complaint"), [("trainr", "Did you mean 'trainer'?"), ("held", "it is on node node")])
def test_a_wrong_name_is_an_error(explain, name, complaint):
    outcome = explain([make_node()], [make_pod("held", nodeName="node"), make_pod("trainer")], name)
    assert outcome.code == 2
    assert complaint in outcome.err


def test_names_stay_text(explain):
    out = explain([make_node("[red]\x1b[2J")], [make_pod("[bold]x", cpu=99)]).out
    assert "default/[bold]x" in out
    assert "[red]\\x1b[2J" in out


def test_the_written_result_reads_back(explain, tmp_path):
    explain([make_node()], [make_pod()], "--out", tmp_path / "out")
    assert ExplainResult.model_validate_json((tmp_path / "out" / "result.json").read_text()).pods[0].node == "node"


@pytest.mark.parametrize(("name", "pods"), [("team", 2), ("default/team", 2), ("web", 3)])
def test_a_gang_or_a_workload_stands_for_its_pods(name, pods):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": worlds.pod("any")["spec"]}
    spec = {"replicas": 3, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    web = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
    scenario = worlds.scenario(worlds.nodes(1), worlds.gang("team", 2), worlds.pod("team-mate"), web)
    assert len(kss.explain(scenario, pods=[name]).pods) == pods
