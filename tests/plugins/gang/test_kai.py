import pytest
import yaml

import kss
from kss.data import data_folder
from kss.objects.scheduler_config import SchedulerConfig
from tests.plugins.gang.worlds import (
    RACK,
    TOPOLOGY,
    ZONE,
    apply,
    failure,
    gang,
    message,
    node,
    nodes,
    placed,
    pod,
    queue,
    replay,
    scenario,
    times,
    within,
)

Q = queue("q", 100)
RACKS = [node(f"{rack}{i}", labels={ZONE: "z", RACK: rack}) for rack, size in (("a", 2), ("b", 3)) for i in range(size)]


def started_at(timestamp):
    return {
        "creationTimestamp": "2026-01-05T09:00:00Z",
        "annotations": {"kai.scheduler/last-start-timestamp": timestamp},
    }


@pytest.mark.parametrize(
    ("world", "want"),
    [
        pytest.param(
            [nodes(1), Q, gang("wide", 4, 1, minimum=2, on=["n0"] * 4), gang("urgent", 1, 1, priority="build")],
            {"wide-0": "n0", "wide-1": "n0", "wide-2": "n0", "urgent-0": "n0"},
            id="an elastic job shrinks by one pod",
        ),
        pytest.param(
            [nodes(2), Q, gang("a", on=["n0"]), gang("b", on=["n1"]), gang("urgent", priority="build-preemptible")],
            {"a-0": "n0", "urgent-0": "n1"},
            id="the newest job is the victim",
        ),
        pytest.param(
            [
                *(nodes(2), Q, gang("a", on=["n0"]), gang("b", on=["n1"])),
                gang("urgent", priority="build", nodeSelector={"kubernetes.io/hostname": "n0"}),
            ],
            {"urgent-0": "n0", "b-0": "n1"},
            id="a victim on a node that will not do is spared",
        ),
        pytest.param(
            [nodes(1), Q, gang("hog", 1, 0, cpu=60, on=["n0"]), gang("urgent", cpu=8, priority="build")],
            {"urgent-0": "n0"},
            id="preemption frees CPU too",
        ),
        pytest.param(
            [nodes(2), queue("q", 8, limit=4), gang("low", on=["n1"]), gang("urgent", priority="build")],
            {"urgent-0": "n0"},
            id="preemption makes room under the limit",
        ),
        pytest.param(
            [
                nodes(2),
                Q,
                gang("a", on=["n0"]),
                gang("b", on=["n1"], priority="build"),
                gang("c", 2, priority="inference"),
            ],
            {"a-0": "n0", "b-0": "n1"},
            id="nobody is evicted for a gang that would still not fit",
        ),
        pytest.param(
            [
                *(nodes(1), queue("q", 0), queue("owner", 4), gang("claim", queue="owner")),
                gang("kept", on=["n0"], group={"preemptibility": "non-preemptible"}),
            ],
            {"kept-0": "n0"},
            id="a non-preemptible job is not reclaimed",
        ),
        pytest.param(
            [nodes(1), queue("q", 4), queue("other", 4), gang("a", on=["n0"]), gang("b", queue="other")],
            {"a-0": "n0"},
            id="a queue within its quota gives nothing back",
        ),
        pytest.param(
            [nodes(1), queue("q"), queue("vip", priority=200), gang("a"), gang("b", queue="vip")],
            {"b-0": "n0"},
            id="over quota, the queue of higher priority goes first",
        ),
        pytest.param(
            [nodes(2), queue("top", limit=4), queue("q", parentQueue="top"), gang("a"), gang("b")],
            {"a-0": "n0"},
            id="a parent's limit binds its children",
        ),
        pytest.param(
            [nodes(1), Q, gang("half", 2, on=["n0"], priority="build"), gang("next")],
            {"next-0": "n0"},
            id="a gang stuck below its minimum is evicted",
        ),
        pytest.param(
            [RACKS, TOPOLOGY, Q, gang("g", 2, on=["b2"], group=within(RACK))],
            {"g-0": "b2", "g-1": "b0"},
            id="running members pin the required domain",
        ),
        pytest.param(
            [
                *(RACKS, TOPOLOGY, Q, gang("old", 3, on=["b0", "b1", "a0"], minimum=1)),
                gang("trio", 3, group=within(RACK), priority="build"),
            ],
            {"trio-0": "b0", "trio-1": "b1", "trio-2": "b2", "old-0": "a0", "old-1": "a1"},
            id="victims are cleared out of one rack",
        ),
        pytest.param(
            [nodes(1), pod("system", nodeName="n0"), Q, gang("g", priority="build")],
            {"system": "n0"},
            id="pods of other schedulers are left alone",
        ),
        pytest.param(
            [
                *(nodes(2), queue("q", 4), queue("other", 4), gang("big", queue="other", priority="build")),
                *(gang("a", gpus=2, on=["n0"]), gang("b", gpus=2, on=["n1"])),
            ],
            {"big-0": "n1", "a-0": "n0", "b-0": "n0"},
            id="reclaim may move the pods of a queue that owes nothing",
        ),
        pytest.param(
            [nodes(2), Q, gang("low", 2, 2, on=["n0", "n1"]), gang("wide", 2, minimum=1, priority="build")],
            {"wide-0": "n0", "wide-1": "n1"},
            id="a growing job may evict the pods that it has just moved",
        ),
        pytest.param(
            [
                *(node("n0", 8), node("n1", 2), Q, gang("old", 2, 2, on=["n0", "n0"])),
                *(gang("new", 1, 2, on=["n0"]), gang("urgent", 1, 6, priority="build")),
            ],
            {"urgent-0": "n0", "old-0": "n0", "old-1": "n1"},
            id="an older victim takes the place of a newer job on its node",
        ),
        pytest.param([nodes(1), pod("bare")], {"bare": "n0"}, id="with no Queue there is the chart's default"),
        pytest.param(
            [node("a-gpu"), node("b-cpu", 0), Q, gang("g", gpus=0)], {"g-0": "b-cpu"}, id="CPU pods keep off GPU nodes"
        ),
    ],
)
def test_decisions(world, want):
    assert placed(apply(*world)) == want


@pytest.mark.parametrize(("policy", "want"), [("kai", ["n0", "n0"]), ("kai-spread", ["n0", "n1"])])
def test_binpack_and_spread(policy, want):
    assert list(placed(apply(nodes(2), Q, gang("g", 2, 1), policy=policy)).values()) == want


@pytest.mark.parametrize(("policy", "want"), [("kai", [(0,), (0,)]), ("kai-spread", [(0,), (1,)])])
def test_shares_pack_or_spread_over_devices(policy, want):
    result = apply(nodes(1), Q, gang("g", 2, 0, annotations={"gpu-fraction": "0.5"}), policy=policy)
    assert [pod.gpus for pod in result.pods] == want


def test_a_share_by_memory_counts_against_the_limit():
    shares = gang("g", 3, 0, minimum=1, annotations={"gpu-memory": "8000"})
    assert len(placed(apply(nodes(1, labels={"nvidia.com/gpu.memory": "16000"}), queue("q", limit=1), shares))) == 2


@pytest.mark.parametrize(
    ("world", "words"),
    [
        ([nodes(2), queue("q", limit=6), gang("g", 2)], "queue q would pass its limit of 6 GPUs (0 in use, 8 asked)"),
        (
            [nodes(2), queue("q", 2), gang("g", priority="build")],
            "non-preemptible, and queue q would pass its quota of 2",
        ),
        (
            [RACKS, TOPOLOGY, Q, gang("g", 4, group=within(RACK))],
            "4 pod(s) in one rack; z/b, the roomiest, has room for 3",
        ),
        ([nodes(2), Q, gang("g", 3)], "member g-2 found no node after 2 of 3 pods were placed"),
        ([nodes(2), Q, gang("g", 2, minimum=3)], "needs 3 pods, and has only 2"),
        ([nodes(2), queue("team"), gang("g", queue="taem")], "there is no Queue taem. Did you mean 'team'?"),
        ([nodes(2), Q, queue("kid", parentQueue="q"), gang("g")], "queue q has child queues"),
        ([nodes(2), Q, gang("g")[1:]], "there is no PodGroup g"),
        ([nodes(2), Q, gang("g", group={"subGroups": [{"name": "a"}]})], "has no leaf subgroup ''"),
        ([nodes(2), Q, gang("g", group=within(RACK))], "there is no Topology fabric"),
        ([RACKS, TOPOLOGY, Q, gang("g", group=within("rak"))], "no level rak. Did you mean 'rack'?"),
        ([nodes(2), TOPOLOGY, Q, gang("g", group=within(RACK))], "no node has the labels of every level"),
    ],
)
def test_apply_and_explain_name_what_is_in_the_way(world, words):
    assert words in message(apply(*world), "g-0")
    assert words in kss.explain(scenario(*world), kss.Settings(policy="kai")).pods[0].model_dump_json()


def test_the_queue_table():
    world = nodes(4), queue("a", 2), queue("b", 2, limit=14, weight=3)
    result = apply(*world, gang("a", 16, 1, "a", minimum=1), gang("b", 16, 1, "b", minimum=1))
    columns = ("name", "quota", "limit", "fairShare", "allocated", "demand")
    table = [tuple(row[column] for column in columns) for row in result.reports["queues"]]
    assert table == [("a", 2, None, 5, 5, 16), ("b", 2, 14, 11, 11, 14)]


def test_oversubscribed_quotas_are_noted():
    notes = apply(nodes(1), queue("a", 3), queue("b", 3)).notes
    assert any("add up to 6, but the cluster has 4" in note.message for note in notes)


@pytest.mark.parametrize(
    ("last_start", "winner"), [("2026-01-05T09:00:00Z", "low-0"), ("2026-01-05T07:00:00Z", "high-0")]
)
def test_apply_does_not_wait_out_a_minimum_runtime(last_start, winner):
    low = gang("low", on=["n0"], meta=started_at(last_start))
    result = apply(nodes(1), queue("q", 4, preemptMinRuntime="1h"), low, gang("high", priority="build"))
    assert list(placed(result)) == [winner]


def test_reclaim_waits_for_the_minimum_runtime():
    queues = queue("q", reclaimMinRuntime="100s"), queue("owner", 4)
    result = replay(nodes(1), *queues, gang("loan", runs=1000), gang("claim", queue="owner", at=10, runs=50))
    assert times(result)["claim-0"] == (100, 150)
    assert times(result)["loan-0"][1] == 1150
    assert [row["allocated"] for row in result.reports["queues"]] == [
        round(4 * 1100 / 1150, 3),
        round(4 * 50 / 1150, 3),
    ]
    assert [row["gpuHours"] for row in result.reports["queues"]] == [round(4 * 1100 / 3600, 3), round(4 * 50 / 3600, 3)]


def test_a_gang_that_loses_a_node_is_evicted_after_the_grace_period():
    result = replay(nodes(2), Q, failure("n1", at=10), gang("pair", 2, runs=1000), gang("next", at=20, runs=5))
    assert times(result)["next-0"] == (70, 75)


def test_queues_combine_with_another_scorer():
    class Last(kss.framework.ScorePlugin):
        def score(self, state, pod, node):
            return int(node.name[1:])

    config = yaml.safe_load((data_folder() / "manifests/presets/kai.yaml").read_text())
    config["profiles"][0]["plugins"]["score"]["enabled"] = [{"name": "Last"}]
    settings = kss.Settings(config=SchedulerConfig.model_validate(config), plugins=[Last])
    result = kss.apply(scenario(nodes(4), queue("q", limit=8), gang("a", 2), gang("b")), settings)
    assert placed(result) == {"a-0": "n3", "a-1": "n2"}


def mpi_job(workers, launcher_gpus=4, annotations=None, **spec):
    specs = {
        "Launcher": {"template": {"spec": pod("p", launcher_gpus)["spec"]}},
        "Worker": {"replicas": workers, "template": {"spec": pod("p")["spec"]}},
    }
    metadata = {"name": "m", "annotations": annotations or {}}
    spec = {"mpiReplicaSpecs": specs, **spec}
    return {"apiVersion": "kubeflow.org/v2beta1", "kind": "MPIJob", "metadata": metadata, "spec": spec}


def test_a_late_launcher_does_not_hold_up_the_workers():
    late = mpi_job(1, launcherCreationPolicy="WaitForWorkersReady")
    assert placed(apply(nodes(1), mpi_job(1))) == {}
    assert placed(apply(nodes(1), late)) == {"m-worker-0": "n0"}
    assert placed(apply(nodes(2), late)) == {"m-worker-0": "n0", "m-launcher-0": "n1"}


def test_a_late_launcher_waits_for_the_workers_above_the_minimum_too():
    policy = {"schedulingPolicy": {"minAvailable": 2}}
    job = mpi_job(3, launcher_gpus=0, launcherCreationPolicy="WaitForWorkersReady", runPolicy=policy)
    assert set(placed(apply(nodes(2), job))) == {"m-worker-0", "m-worker-1"}
    assert len(placed(apply(nodes(3), job))) == 4


def test_a_gang_of_unlike_pods_is_told_what_its_best_domain_lacks():
    in_one_rack = {"kai.scheduler/topology": "fabric", "kai.scheduler/topology-required-placement": RACK}
    result = apply(RACKS, TOPOLOGY, mpi_job(4, launcher_gpus=0, annotations=in_one_rack))
    assert "it needs 16 nvidia.com/gpu in one rack; z/b, the roomiest, has 12 free" in message(result, "m-worker-0")


@pytest.mark.parametrize(("groups", "fits"), [("xx", True), ("xy", False)])
def test_running_shares_keep_their_own_devices(groups, fits):
    halves = [
        pod(f"half-{i}", 0, labels={"runai-gpu-group": group}, annotations={"gpu-fraction": "0.5"}, nodeName="n0")
        for i, group in enumerate(groups)
    ]
    assert ("whole" in placed(apply(nodes(1, 2), halves, pod("whole", 1)))) is fits


def test_a_snapshot_reads_back_to_the_same_state(tmp_path):
    settings = kss.Settings(policy="kai")
    first = kss.apply(data_folder() / "manifests/examples/queues", settings, out=tmp_path)
    again = kss.apply(tmp_path / "snapshot.yaml", settings)
    assert (placed(again), again.reports["queues"]) == (placed(first), first.reports["queues"])
