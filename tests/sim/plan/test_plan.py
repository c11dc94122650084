import itertools
from dataclasses import replace

import pytest

from kss.errors import InputError
from kss.inputs import dump_yaml_documents, load
from kss.objects.keys import ZONE
from kss.objects.model import OwnerReference
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.plan.run import plan
from kss.testing import make_node, make_pod

GROUP = "scheduling.x-k8s.io/pod-group"
POD_GROUP = {
    "apiVersion": "scheduling.x-k8s.io/v1alpha1",
    "kind": "PodGroup",
    "metadata": {"name": "train"},
    "spec": {"minMember": 3},
}


@pytest.fixture
def file(tmp_path):
    numbers = itertools.count()

    def write(*objects):
        path = tmp_path / f"{next(numbers)}.yaml"
        path.write_text(dump_yaml_documents(each if isinstance(each, dict) else each.to_manifest() for each in objects))
        return path

    return write


def daemon_set(cpu):
    template = {"metadata": {"labels": {"app": "agent"}}, "spec": make_pod(cpu=cpu).to_manifest()["spec"]}
    spec = {"selector": {"matchLabels": {"app": "agent"}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": spec}


def pods(count, **requests):
    return [make_pod(f"p{index}", **requests) for index in range(count)]


def owned(pod, node):
    return replace(pod, node_name=node, owner=OwnerReference(kind="ReplicaSet", name="set", controller=True))


def two_nodes(*running):
    return Scenario([make_node(name, cpu=16, gpus=4) for name in "ab"], list(running))


@pytest.mark.parametrize(
    ("requests", "count", "runs_out"),
    [
        pytest.param({"gpus": 1}, 7, "nvidia.com/gpu", id="whole GPUs"),
        pytest.param({"gpus": 0.4, "cpu": 0.1}, 14, "room for the share", id="two shares a device"),
        pytest.param({"gpus": 1, "cpu": 8}, 3, "Insufficient cpu", id="CPU first"),
        pytest.param({"gpus": 8}, 0, "nvidia.com/gpu", id="too large"),
    ],
)
def test_copies_of_a_pod(file, requests, count, runs_out):
    copies = plan(two_nodes(make_pod("running", gpus=1, nodeName="a")), fit=file(make_pod(**requests))).copies
    assert copies.count == sum(copies.by_node.values()) == count
    assert runs_out in copies.runs_out


def test_copies_repel_each_other_as_their_affinity_says(file):
    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    copies = plan(two_nodes(), fit=file(make_pod("web", labels={"app": "web"}, affinity=affinity))).copies
    assert copies.by_node == {"a": 1, "b": 1}
    assert "anti-affinity" in copies.runs_out


@pytest.mark.parametrize("policy", ["default", "coscheduling", "kai"])
def test_a_gang_counts_only_when_whole(file, policy):
    gang = file(POD_GROUP, *pods(3, gpus=1, labels={GROUP: "train"}))
    copies = plan(two_nodes(), Settings(policy=policy), fit=gang).copies
    assert (copies.count, copies.pods_each, sum(copies.by_node.values())) == (2, 3, 6)
    assert "gpu" in copies.runs_out.lower()


def test_copies_preempt_nothing_and_stop_at_the_limit(file):
    urgent = file(make_pod(gpus=4, priority=1000))
    copies = plan(two_nodes(make_pod("running", gpus=1, nodeName="a")), fit=urgent).copies
    assert (copies.count, copies.runs_out) == (1, "Insufficient nvidia.com/gpu")
    limited = plan(two_nodes(), fit=file(make_pod()), max_copies=5).copies
    assert (limited.count, limited.at_limit, limited.runs_out) == (5, True, None)


@pytest.mark.parametrize(
    ("extra", "workload", "count"),
    [
        pytest.param([], pods(2, cpu=4), 0, id="room already"),
        pytest.param([], pods(13, cpu=4), 6, id="two a node"),
        pytest.param([], pods(6, cpu=5), 5, id="more than the sum of requests suggests"),
        pytest.param([daemon_set(cpu=1)], pods(13, cpu=4), 12, id="a DaemonSet leaves room for one"),
    ],
)
def test_fewest_nodes(file, extra, workload, count):
    scenario = load(file(make_node("old", cpu=8), *extra, *workload))
    result = plan(scenario, new_node=file(make_node("new", cpu=8, annotations={"kss.io/hourly-cost": "2"})))
    needed = result.new_nodes
    assert (needed.count, needed.hourly_cost, needed.daemon_pods) == (count, 2 * count, count * len(extra))
    assert needed.fewer_ruled_out
    assert (result.summary.nodes, result.summary.pending_pods) == (1 + count, 0)


def test_pods_that_no_such_node_helps_are_named(file):
    result = plan(Scenario(pods=[*pods(5, cpu=4), make_pod("gpu", gpus=1)]), new_node=file(make_node(cpu=8)))
    assert (result.new_nodes.count, [pod.name for pod in result.new_nodes.unplaced]) == (3, ["gpu"])
    assert not result.holds


def test_a_gang_that_needs_several_new_nodes_at_once(file):
    scenario = load(file(POD_GROUP, *pods(3, gpus=8, labels={GROUP: "train"})))
    assert plan(scenario, Settings(policy="coscheduling"), new_node=file(make_node(gpus=8))).new_nodes.count == 3


def test_a_template_too_small_for_its_daemons(file):
    scenario = load(file(make_node("old", cpu=4), daemon_set(cpu=4), make_pod()))
    with pytest.raises(InputError, match="cannot run its own DaemonSet"):
        plan(scenario, new_node=file(make_node("new", cpu=2)))


def test_any_node_may_be_lost_but_not_the_larger_zone(file, cli):
    nodes = [make_node(name, gpus=2, labels={ZONE: zone}) for name, zone in zip("abc", "xxy", strict=True)]
    running = [owned(make_pod(f"p{index}", gpus=1), node) for index, node in enumerate("aabc")]
    cluster = file(*nodes, *running, daemon_set(cpu=1))
    by_node, by_zone = plan(cluster, lose=["node", "zone"]).resilience
    assert by_node.survives
    assert [loss.displaced_pods for loss in by_node.losses] == [2, 1, 1]
    assert [(loss.domain, loss.displaced_pods, len(loss.unplaced)) for loss in by_zone.losses] == [
        *[("x", 3, 2), ("y", 1, 0)]
    ]
    assert cli("plan", "-f", cluster, "--lose", "node", "--fail-on-pending").code == 0
    assert cli("plan", "-f", cluster, "--lose", "zone").code == 0
    checked = cli("plan", "-f", cluster, "--lose", "zone", "--fail-on-pending")
    assert checked.code == 1
    assert "1 cannot be lost" in checked.out


def test_a_pod_with_no_controller_is_lost_with_its_node():
    (by_node,) = plan(two_nodes(make_pod("bare", nodeName="a"), owned(make_pod("kept"), "a")), lose="node").resilience
    assert [[pod.name for pod in loss.unplaced] for loss in by_node.losses] == [["bare"], []]


def test_the_gate_fails_if_no_pod_could_be_lost_or_some_are_left_out(file, cli):
    nodes = [make_node(name, gpus=1) for name in "ab"]
    empty = cli("plan", "-f", file(*nodes), "--lose", "node", "--fail-on-pending")
    assert (empty.code, "nothing to check" in empty.err) == (1, True)
    crowded = ("plan", "-f", file(*nodes, owned(make_pod(), "a"), make_pod("huge", gpus=8)), "--lose", "node")
    assert [cli(*crowded, "--fail-on-pending", *more).code for more in ([], ["--accept", "PendingPods"])] == [1, 0]


def test_simons_new_node_and_apps(file, cli):
    spec = {
        "cluster": {"customConfig": str(file(make_node("old", gpus=2)))},
        "appList": [{"name": "app", "path": str(file(*pods(7, gpus=1)))}],
        "newNode": str(file(make_node("new", gpus=2))),
    }
    config = file({"apiVersion": "simon/v1alpha1", "kind": "Config", "spec": spec})
    shown = cli("plan", "-f", config, "--fit", file(make_pod(gpus=1))).out
    assert "Add 3 nodes like new to place every pod." in shown
    assert "1 more copy fits" in shown


def test_bad_questions(file, cli):
    cluster = file(make_node("a"), make_node("b"))
    for flags, want in [
        ([], "no question"),
        (["--lose", "zone"], "no node has the label"),
        (["--new-node", cluster], "found 2 nodes"),
        (["--fit", cluster], "Give this Node with -f"),
        (["--fit", file(POD_GROUP)], "no pod to copy"),
    ]:
        outcome = cli("plan", "-f", cluster, *flags)
        assert (outcome.code, want in outcome.err) == (2, True), outcome.err
