import csv
import json

import pytest

from kss.sim.replay.result import ReplayResult

EVENT = """
apiVersion: kss.io/v1alpha1
kind: NodeEvent
metadata: {name: outage}
spec: {at: 30s, action: fail, nodes: [n1], duration: 10s}
"""


@pytest.fixture
def inputs(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "nodes.csv").write_text("node,gpus,cpus,memory_gib,hourly_cost\nn1,2,8,64,7.2\n")
    jobs = "job,submit_time,duration,gpus,tenant\na,0,60,2,[red]x[/red]\nb,10,20,1,y\nhuge,20,5,8,y\n"
    (folder / "jobs.csv").write_text(jobs)
    (folder / "events.yaml").write_text(EVENT)
    return folder


def test_json_and_files(cli, inputs, tmp_path):
    out = tmp_path / "out"
    outcome = cli(
        "replay", "-f", inputs, "--policy", "fifo", "-o", "json", "--out", out, "--decisions", out / "d.jsonl"
    )
    result = outcome.json
    assert [(pod["name"], pod["node"], pod["gpus"], pod["started"], pod["finished"]) for pod in result["pods"]] == [
        ("a", "n1", [0, 1], 40, 100),
        ("b", "n1", [0], 100, 120),
        ("huge", None, [], None, None),
    ]
    expected = {"makespanSeconds": 120, "meanWaitSeconds": 65, "p95LatencySeconds": 109.5, "totalCost": 0.2}
    assert {key: result["summary"][key] for key in expected} == pytest.approx(expected)
    assert (out / "result.json").read_text() == outcome.out
    assert ReplayResult.model_validate_json(outcome.out).model_dump(mode="json") == result
    with (out / "timeline.csv").open() as file:
        steps = [(float(row["time"]), float(row["waitingJobs"])) for row in csv.DictReader(file)]
    assert steps == [(0, 0), (10, 1), (20, 2), (30, 3), (40, 2), (100, 1), (120, 1)]
    header = json.loads((out / "d.jsonl").read_text().splitlines()[0])
    assert header.items() >= result["settings"].items()


def test_the_table_shows_who_never_started_and_keeps_names_as_text(cli, inputs):
    text = cli("replay", "-f", inputs, "--policy", "fifo").out
    assert "3 jobs in 2.0 min: 2 finished, 1 pending (1 never started)" in text
    assert "needs 8 GPUs on one node; the most free on any is 2" in text
    assert "[red]x[/red]" in text


def test_the_window_and_speedup(cli, inputs):
    result = cli("replay", "-f", inputs, "--from", "4s", "--until", "20", "--speedup", 2, "-o", "json").json
    assert [(pod["name"], pod["submitted"], pod["state"]) for pod in result["pods"]] == [
        ("a", 4, "running"),
        ("b", 7, "pending"),
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--speedup", "0"], "--speedup: 0 is out of range"),
        (["--from", "yesterday"], "--from: 'yesterday': not a duration"),
        (["--from", "2h", "--until", "1h"], "is not after the start"),
        (["--detail", "a"], "--decisions"),
        (["--decisions", "."], "is a folder"),
    ],
)
def test_bad_flags(cli, inputs, flags, message):
    outcome = cli("replay", "-f", inputs, *flags)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_jobs_without_nodes_are_refused(cli, inputs):
    assert "there are no nodes" in cli("replay", "-f", inputs / "jobs.csv").err


def test_the_2023_trace_is_too_light_by_its_own_clock(cli, shared):
    (nodes,) = shared.glob("traces/**/openb_node_list_gpu_node.csv")
    outcome = cli("replay", "-f", nodes, "-f", nodes.with_name("openb_pod_list_default.csv"), "--policy", "fifo")
    assert "too light to tell policies apart" in outcome.err
    assert "897 pods have no scheduled_time" in outcome.err
    assert "8,152 finished" in outcome.out


AUTOSCALER = """
apiVersion: kss.io/v1alpha1
kind: InstanceCatalog
metadata: {name: catalog}
spec:
  instanceTypes:
    - {name: gpu, capacity: {cpu: 8, memory: 64Gi, pods: 20, nvidia.com/gpu: 2}, hourlyCost: 36, bootTime: 30m}
---
apiVersion: kss.io/v1alpha1
kind: ClusterAutoscaler
metadata: {name: autoscaler}
spec:
  nodeGroups: [{name: gpus, instanceType: gpu, maxSize: 4}]
"""


@pytest.mark.parametrize(("policy", "gpus"), [("default", "2,false"), ("fifo", "2,false"), ("fifo", "4,true")])
def test_a_node_autoscaler_starts_nodes_for_a_job(cli, tmp_path, policy, gpus):
    (tmp_path / "autoscaler.yaml").write_text(AUTOSCALER)
    (tmp_path / "jobs.csv").write_text(f"job,submit_time,duration,gpus,spread\na,0,100,{gpus}\n")
    summary = cli("replay", "-f", tmp_path, "--policy", policy, "-o", "json").json["summary"]
    assert summary["meanWaitSeconds"] == 30 + 1800  # The autoscaler lets a new GPU pod age, and then the node boots.
    assert summary["totalCost"] == pytest.approx(int(gpus[0]) / 2)
