"""Fragmentation is worked by hand: with one typical pod of a whole GPU, it is the free milli of partly used devices."""

from dataclasses import replace

import pytest

from kss.inputs import dump_yaml_documents
from kss.objects.documents import Document, Objects, Source
from kss.objects.model import OwnerReference
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.apply import apply
from kss.sim.what_if.options import WhatIf
from kss.testing import make_node, make_pod

WHOLE_GPUS = Scenario(pods=[make_pod(gpus=1)])


def on(node, name, gpus, device=0, **more):
    annotations = {"alibabacloud.com/gpu-index": str(device)} if gpus else {}
    return make_pod(name, gpus=gpus, nodeName=node, annotations=annotations, **more)


def descheduled(nodes, pods, policy, ratio=1.0, **settings):
    what_if = WhatIf(deschedule=policy, deschedule_ratio=ratio, new_workload=WHOLE_GPUS)
    return apply(Scenario(nodes, pods), Settings(**{"policy": "best-fit", **settings}), what_if=what_if)


def evicted(result):
    return [move.name for move in result.what_if.descheduling.moves]


@pytest.fixture
def scattered():
    """Node a has 800 + 700 fragmented, and b has 600."""
    nodes = [make_node("a", gpus=2), make_node("b", gpus=2)]
    return nodes, [on("a", "a30", 0.3, 0), on("a", "a20", 0.2, 1), on("b", "b40", 0.4), on("b", "whole", 1, 1)]


@pytest.mark.parametrize(
    ("policy", "ratio", "want"),
    [
        pytest.param("fragOnePod", 1, ["a20", "b40"], id="one pod a node, worst node first"),
        pytest.param("fragMultiPod", 1, ["a20", "a30", "b40"], id="a node rejoins the ranking"),
        pytest.param("fragMultiPod", 0.26, ["a20", "a30"], id="the budget rounds up"),
        pytest.param("fragMultiPod", 0, [], id="no budget"),
        pytest.param("cosSim", 1, [], id="no node is short of CPU"),
    ],
)
def test_who_is_evicted(scattered, policy, ratio, want):
    assert evicted(descheduled(*scattered, policy, ratio)) == want


def test_shares_are_gathered_and_a_pending_pod_gets_the_freed_devices(scattered):
    nodes, pods = scattered
    result = descheduled(nodes, [*pods, make_pod("pair", gpus=2)], "fragMultiPod")
    moved = result.what_if.descheduling
    assert (moved.before.fragmented_gpu_milli, moved.after.fragmented_gpu_milli) == (2100, 100)
    assert moved.before.allocated_gpu_milli == moved.after.allocated_gpu_milli == 1900
    assert moved.admitted == ["default/pair"]
    assert [(pod.name, pod.node) for pod in result.pods] == [
        *[("a30", "b"), ("a20", "b"), ("b40", "b"), ("whole", "b"), ("pair", "a")]
    ]


def test_a_pod_that_selects_its_host_stays():
    tied = on("a", "tied", 0.5, nodeSelector={"kubernetes.io/hostname": "a"})
    assert evicted(descheduled([make_node(name, gpus=1) for name in "ab"], [tied], "fragOnePod")) == []


@pytest.mark.parametrize(
    ("budgets", "want"),
    [
        pytest.param([{"minAvailable": 4}], [], id="none to spare"),
        pytest.param([{"maxUnavailable": 2}], ["a20", "a30"], id="two to spare"),
        pytest.param([{"minAvailable": 0}] * 2, [], id="the eviction API refuses a pod under two budgets"),
    ],
)
def test_disruption_budgets_are_kept(scattered, budgets, want):
    head = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget"}
    bodies = [
        head | {"metadata": {"name": f"b{n}"}, "spec": {"selector": {}, **spec}} for n, spec in enumerate(budgets)
    ]
    scenario = Scenario(*scattered, Objects(Document(body, Source("f")) for body in bodies))
    what_if = WhatIf(deschedule="fragMultiPod", deschedule_ratio=1, new_workload=WHOLE_GPUS)
    assert evicted(apply(scenario, Settings(policy="best-fit"), what_if=what_if)) == want


def test_cos_sim_evicts_the_pod_least_like_the_room_that_it_leaves():
    # `cpu-only` (7000, 0) would leave (7000, 1500): cosine 0.98. `share` (1000, 500) would leave (1000, 2000): 0.8.
    pods = [on("a", "cpu-only", 0, cpu=7), on("a", "share", 0.5)]
    assert evicted(descheduled([make_node("a", cpu=8, gpus=2)], pods, "cosSim")) == ["share"]


def test_a_pod_that_finds_no_node_again_is_reported():
    result = descheduled([make_node("a", gpus=1, unschedulable=True)], [on("a", "stuck", 0.5)], "fragOnePod")
    [move], [pod] = result.what_if.descheduling.moves, result.pods
    assert (move.to_node, pod.node, result.summary.pending_pods) == (None, None, 1)
    assert "unschedulable" in move.message
    assert any(note.pods == ("default/stuck",) and "found no node" in note.message for note in result.notes)


def test_daemons_stay_put():
    daemon = replace(on("a", "daemon", 0.1), owner=OwnerReference(kind="DaemonSet", name="agent"))
    assert evicted(descheduled([make_node("a", gpus=1)], [daemon], "fragMultiPod")) == []


@pytest.mark.parametrize(
    ("ratio", "wanted", "offered", "placed"),
    [
        pytest.param(1.1, 1, 1, 1, id="the count rounds up"),
        pytest.param(3, 4, 4, 2, id="clones that find no device"),
        pytest.param(9, 16, 4, 2, id="stops when demand would pass capacity"),
    ],
)
def test_inflation_leaves_the_cluster_as_it_was(ratio, wanted, offered, placed):
    scenario = Scenario([make_node(gpus=4)], [make_pod(name, gpus=0.6) for name in "ab"])
    result = apply(scenario, what_if=WhatIf(inflate=ratio))
    [inflation] = result.what_if.inflations
    assert (inflation.wanted_pods, inflation.offered_pods, inflation.placed_pods) == (wanted, offered, placed)
    assert inflation.after.allocated_gpu_milli == 1200 + 600 * placed
    plain = apply(scenario)
    assert (result.pods, result.nodes, result.summary) == (plain.pods, plain.nodes, plain.summary)


def test_a_simon_config_asks_for_all_of_it(scattered, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, objects in {"cluster": [*scattered[0], *scattered[1]], "next": WHOLE_GPUS.pods}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "all.yaml").write_text(dump_yaml_documents(each.to_manifest() for each in objects))
    (tmp_path / "config.yaml").write_text("""
        apiVersion: simon/v1alpha1
        kind: Config
        spec:
          cluster: {customConfig: cluster}
          customConfig:
            newWorkloadConfig: next
            workloadInflationConfig: {ratio: 2}
            descheduleConfig: {policy: fragMultiPod, ratio: 1}
            exportConfig: {nodeSnapshotCSVFilePrefix: export}
    """)
    found = cli("apply", "-f", "config.yaml", "--policy", "best-fit", "-o", "json").json["whatIf"]
    assert found["newWorkload"]["after"]["fragmentedGpuMilli"] == 2100
    assert found["descheduling"]["after"]["fragmentedGpuMilli"] == 100
    assert [inflation["stage"] for inflation in found["inflations"]] == ["initial", "final"]
    assert sorted(path.name for path in (tmp_path / "export").iterdir()) == ["InitSchedule", "PostDeschedule"]
    assert "Pods to move" in cli("apply", "-f", "config.yaml", "--policy", "best-fit").out
    overridden = cli("apply", "-f", "config.yaml", "--deschedule", "fragOnePod", "-o", "json").json["whatIf"]
    assert [move["name"] for move in overridden["descheduling"]["moves"]] == ["a20", "b40"]


@pytest.mark.parametrize(
    ("flags", "want"),
    [
        (["--deschedule", "fragonepods"], "Did you mean 'fragOnePod'?"),
        (["--deschedule-ratio", "0.5"], "needs a policy"),
        (["--deschedule", "cosSim", "--deschedule-ratio", "10"], "not from 0 to 1"),
        (["--inflate", "0.2"], "write 1.2"),
        (["--inflate", "1e12"], "KSS_MAX_PODS"),
    ],
)
def test_bad_flags(cli, tmp_path, flags, want):
    (tmp_path / "in.yaml").write_text(dump_yaml_documents([make_node().to_manifest(), make_pod().to_manifest()]))
    outcome = cli("apply", "-f", tmp_path / "in.yaml", *flags)
    assert outcome.code == 2
    assert want in outcome.err
