import json
from dataclasses import replace

import pytest

from kss.data import data_folder
from kss.experiments.compare.contenders import line_up
from kss.experiments.compare.run import compare
from kss.inputs.traces.generate import generate_trace
from kss.policy.settings import Settings
from kss.testing import make_node, make_pod

MIXED_FLEET = data_folder() / "manifests/examples/mixed-fleet"
PRESETS = data_folder() / "manifests/presets"
NODES = "node,gpus,cpus,memory_gib,hourly_cost\ndear,2,8,8,20\n"
# fifo runs a, b, c in turn. priority lets c overtake b.
JOBS = "job,submit_time,duration,gpus,priority\na,0,3600,2,0\nb,600,7200,2,0\nc,1200,1800,1,9\n"
OWN_PLUGIN = """
from kss.framework import ScorePlugin

class Flat(ScorePlugin):
    name = "Flat"

    def score(self, state, pod, node):
        return 1
"""


@pytest.fixture
def small(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "nodes.csv").write_text(NODES)
    (folder / "jobs.csv").write_text(JOBS)
    return folder


def test_a_replay_worked_out_by_hand(cli, small):
    result = cli("compare", "-f", small, "--policy", "fifo,priority", "-o", "json").json
    assert (result["schemaVersion"], result["mode"]) == (1, "replay")
    fifo, priority = result["runs"]
    assert (fifo["policy"], priority["policy"]) == ("fifo", "priority")
    assert fifo["summary"]["meanWaitSeconds"] == pytest.approx((0 + 3000 + 9600) / 3)
    assert priority["summary"]["meanWaitSeconds"] == pytest.approx((0 + 4800 + 2400) / 3)
    assert priority["summary"]["strandedGpuSeconds"] == 1800
    assert fifo["summary"]["totalCost"] == priority["summary"]["totalCost"] == pytest.approx(20 + 40 + 5)
    assert priority["latencyPercentilesSeconds"][::50] == [3600, 4200, 12000]


@pytest.mark.parametrize(
    ("command", "flags", "policies"),
    [
        ("replay", ["--speedup", "2", "--until", "3h"], ["bin-packing", "cost-aware"]),
        ("apply", ["--load", "1.2"], ["fgd", "random"]),
    ],
)
def test_each_run_equals_the_single_command(cli, tmp_path, command, flags, policies):
    common = ["-f", MIXED_FLEET, "--seed", "3", "-o", "json", *flags]
    runs = cli("compare", *common, "--policy", ",".join(policies)).json["runs"]
    assert [run["summary"] for run in runs] == [cli(command, *common, "--policy", p).json["summary"] for p in policies]


@pytest.mark.parametrize(
    ("jobs", "flags", "mode", "first"),
    [
        (JOBS, [], "replay", "fifo"),
        (JOBS, ["--mode", "fill"], "fill", "lookahead"),
        ("job,gpus\na,1\n", [], "fill", "lookahead"),
    ],
)
def test_the_input_chooses_the_mode_and_the_default_policies(cli, small, jobs, flags, mode, first):
    (small / "jobs.csv").write_text(jobs)
    result = cli("compare", "-f", small, *flags, "-o", "json").json
    assert (result["mode"], result["runs"][0]["policy"]) == (mode, first)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--policy", "fifo", "--policy", "fido"], "Did you mean 'fifo'?"),
        (["--policy", "fifo,fifo"], "'fifo' is given twice"),
        (["--load", "1.3", "--speedup", "2"], "Ask for one mode"),
        (["--policy", "fifo", "-s", "missing.yaml"], "missing.yaml: no such file"),
    ],
)
def test_bad_flags_stop_it_before_any_run(cli, small, tmp_path, flags, message):
    outcome = cli("compare", "-f", small, *flags, "--out", tmp_path / "out")
    assert (outcome.code, (tmp_path / "out").exists()) == (2, False)
    assert message in outcome.err


def test_configurations_get_names_and_files_of_their_own(tmp_path):
    paths = [tmp_path / name for name in ("My policy.yaml", "my-policy.yaml", "fifo.yaml")]
    for path in paths:
        path.write_text((PRESETS / "fifo.yaml").read_text())
    contenders = line_up(["fifo"], paths, Settings())
    assert [each.name for each in contenders] == ["fifo", "My policy", "my-policy", str(paths[2])]
    files = [each.decisions_file for each in contenders]
    assert files[:2] == ["decision_trace_fifo.jsonl", "decision_trace_My-policy.jsonl"]
    assert len({name.lower() for name in files}) == 4
    assert not any("/" in name for name in files)


def test_a_users_plugin_against_a_preset(cli, small, tmp_path):
    (tmp_path / "flat.py").write_text(OWN_PLUGIN)
    flags = ["--plugin", tmp_path / "flat.py", "--load", "1", "-o", "json"]
    result = cli("compare", "-f", small, *flags, "--policy", "Flat,fgd").json
    assert ([run["policy"] for run in result["runs"]], result["notes"]) == (["Flat", "fgd"], [])
    assert "No profile enables Flat" in cli("compare", "-f", small, *flags, "--policy", "fgd").err


def test_a_note_of_some_runs_names_them(cli, small):
    (small / "jobs.csv").write_text("job,submit_time,duration,gpus,colour\na,0,60,1,red\nb,1,60,2,red\n")
    (small / "flat.py").write_text(OWN_PLUGIN + "\n    def setup(self):\n        self.handle.notes.add('Hello.')\n")
    flags = ["--plugin", small / "flat.py", "--policy", "fifo,Flat", "-o", "json"]
    column, own = (note["message"] for note in cli("compare", "-f", small, *flags).json["notes"])
    assert column.startswith(str(small))
    assert own == "Flat: Hello."


def test_the_files_and_their_bytes(cli, small, tmp_path):
    folders = [tmp_path / name for name in ("one", "two")]
    outcomes = [cli("compare", "-f", small, "--policy", "fifo,priority", "--out", out, "-o", "json") for out in folders]
    first, second = ({path.name: path.read_bytes() for path in folder.iterdir()} for folder in folders)
    assert first == second
    assert first.keys() == {
        *("comparison.json", "report.md", "report.html", "decision_trace_fifo.jsonl", "decision_trace_priority.jsonl"),
        *(f"{chart}.png" for chart in ("utilization", "queue_depth", "latency", "cost", "wait_by_priority")),
    }
    assert json.loads(first["comparison.json"]) == outcomes[0].json
    records = map(json.loads, first["decision_trace_priority.jsonl"].splitlines())
    assert [record["name"] for record in records if record["type"] == "bind"] == ["a", "c", "b"]


def test_the_demo_needs_no_input(cli, monkeypatch):
    monkeypatch.setattr(
        "kss.experiments.compare.demo.generate_trace",
        lambda mix, seed: generate_trace(mix, nodes=8, jobs=50, seed=seed),
    )
    result = cli("demo", "-o", "json").json
    assert {"fgd", "best-fit", "random", "default"} <= {run["policy"] for run in result["runs"]}
    assert all(run["curve"][-1]["arrivedPercent"] >= 125 for run in result["runs"])


def test_the_example_is_the_poisson_mix_at_seed_0():
    trace = generate_trace("poisson")
    assert (trace.nodes, trace.gpus, trace.jobs) == (8, 64, 150)
    for file in (trace.nodes_csv, trace.jobs_csv):
        assert (MIXED_FLEET / file.name).read_text() == file.text


@pytest.mark.parametrize(
    ("flags", "rules", "said"),
    [
        ([], ["rank", "rank"], "Ties by rank."),
        (["--tie-break", "name"], ["name", "name"], "Ties by name."),
        (["--own-ties"], ["chance", "rank"], "Tie rules differ: by chance for Flat; by rank for fgd."),
    ],
)
def test_all_policies_share_a_tie_rule_unless_told_otherwise(cli, small, tmp_path, flags, rules, said):
    (tmp_path / "flat.py").write_text(OWN_PLUGIN)
    command = ["compare", "-f", small, "--plugin", tmp_path / "flat.py", "--policy", "Flat,fgd", *flags]
    assert [run["tieBreak"] for run in cli(*command, "-o", "json").json["runs"]] == rules
    assert said in cli(*command).out


def test_a_metric_measures_every_policy(cli, small):
    plugins = ["--plugin", data_folder() / "plugins/example/my_state.py"]
    result = cli("compare", "-f", small, *plugins, "--policy", "KeepTeamsTogether,fgd", "-o", "json").json
    assert [run["reports"] for run in result["runs"]] == [{"nodesTouched": 1}] * 2
    assert result["notes"] == []


def test_running_pods_keep_their_nodes_and_a_note_says_so_unless_they_are_rescheduled():
    running = replace(make_pod("running", gpus=1), node_name="large")
    inputs = [make_node("large", gpus=4), make_node("small", gpus=1), running, make_pod("new", gpus=4)]
    kept, moved = (compare(inputs, policies=["best-fit"], reschedule=each) for each in (False, True))
    assert (kept.runs[0].summary.pending_pods, moved.runs[0].summary.pending_pods) == (1, 0)
    assert (kept.notes[0].message[:16], moved.notes) == ("Only 1 of 2 pods", [])
