import csv
import shutil

import pytest
import yaml

import kss
from kss.data import data_folder
from kss.inputs import dump_yaml_documents
from kss.testing import make_node, make_pod

POLICY = """
from kss.framework import ScorePlugin

class Smallest(ScorePlugin):
    def score(self, state, pod, node):
        return 100 - node.gpu.devices
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(data_folder() / "manifests/examples/quickstart", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(path, *things):
    path.write_text(dump_yaml_documents(thing.to_manifest() for thing in things))
    return path


def placements(result):
    return {pod["name"]: (pod["node"], pod["gpus"]) for pod in result["pods"]}


def test_the_summary_tells_never_from_full(cli, folder):
    pods = [make_pod("first", gpus=2), make_pod("second", gpus=2), make_pod("huge", gpus=4)]
    shown = cli("apply", "-f", write(folder / "c.yaml", make_node(gpus=2), *pods))
    before, never, full = shown.out.replace("Cluster full", "Can never fit").split("Can never fit")
    assert "1 pod bound on 1 node, 2 pending" in before
    assert ("default/huge" in never, "default/second" in full, shown.code) == (True, True, 0)


def test_json_and_yaml_hold_the_same_and_read_back(cli):
    arguments = ("apply", "-f", "cluster.yaml", "-s", "scheduler.yaml", "-o")
    result = cli(*arguments, "json").json
    assert yaml.safe_load(cli(*arguments, "yaml").out) == result
    # 4 whole GPUs, 6 shares of 0.3 and 4 of 0.7.
    assert kss.ApplyResult.model_validate(result).summary.allocated_gpu_milli == 4000 + 1800 + 2800


def test_fail_on_pending(cli, folder):
    assert cli("apply", "-f", "cluster", "--fail-on-pending").code == 1
    assert cli("apply", "-f", write(folder / "c.yaml", make_node(), make_pod()), "--fail-on-pending").code == 0


def test_a_snapshot_reads_back_to_the_same_state(cli):
    first = cli("apply", "-f", "cluster", "--policy", "fgd", "--load", "1.5", "--out", "out", "-o", "json").json
    again = cli("apply", "-f", "out/snapshot.yaml", "-o", "json").json
    assert (placements(again), again["nodes"], again["summary"]) == (
        placements(first),
        first["nodes"],
        first["summary"],
    )


def test_simons_flags_apps_and_exports(cli, folder):
    config = yaml.safe_load((folder / "cluster.yaml").read_text())
    config["spec"]["appList"] = [{"name": "late", "path": str(write(folder / "app.yaml", make_pod("late", gpus=0.1)))}]
    prefixes = {"podSnapshotYamlFilePrefix": "yaml", "nodeSnapshotCSVFilePrefix": "csv"}
    config["spec"]["customConfig"]["exportConfig"] = prefixes
    (folder / "cluster.yaml").write_text(yaml.safe_dump(config))
    flags = ("--simon-config", "cluster.yaml", "--default-scheduler-config", "scheduler.yaml", "-e", "gpu")
    first = placements(cli("apply", *flags, "-o", "json").json)
    assert list(first)[-1] == "late"
    assert first.pop("late")[0] is not None

    pinned = cli("apply", "-f", "cluster/nodes.yaml", "-f", "yaml/InitSchedule/pod-snapshot.yaml", "-o", "json")
    assert placements(pinned.json) == first
    nodes = list(csv.DictReader((folder / "csv/InitSchedule/node-snapshot.csv").read_text().splitlines()))
    pods = list(csv.DictReader((folder / "csv/InitSchedule/pod-snapshot.csv").read_text().splitlines()))
    assert (sum(int(node["gpu_milli_left"]) for node in nodes), len(pods)) == (12_000 - 8_600, 11)


def test_a_policy_in_a_file(cli, folder):
    (folder / "mine.py").write_text(POLICY)
    files = write(folder / "c.yaml", make_node("big", gpus=8), make_node("small", gpus=2), make_pod(gpus=1))
    arguments = ("apply", "-f", files, "--plugin", "mine.py", "-o", "json")
    assert placements(cli(*arguments, "--policy", "Smallest").json) == {"pod": ("small", [0])}
    assert "No profile enables Smallest. Add --policy Smallest" in cli(*arguments).err
    assert "Smallest" in cli("plugins", "--plugin", "mine.py").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Give nodes and pods with -f"),
        (["-f", "missing.yaml"], "missing.yaml"),
        (["-f", "cluster/workloads.yaml"], "no nodes in the input"),
        (["-f", "cluster", "--policy", "fdg"], "Did you mean 'fgd'"),
        (["-f", "cluster", "--policy", "scheduler.yaml"], "Give a configuration file with -s"),
        (["-f", "cluster", "--policy", "fgd", "-s", "scheduler.yaml"], "Give one of them"),
        (["-f", "cluster", "--load", "-1"], "not a positive ratio"),
        (["-f", "cluster", "--load", "130"], "limit"),
        (["-f", "cluster", "--plugin", "README.md"], "README.md:"),
        (["-f", "cluster", "-e", "open-local"], "open-local is not emulated"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(cli, folder, arguments, words):
    outcome = cli("apply", *arguments, "--out", "out")
    assert (outcome.code, outcome.out, outcome.err.count("error:")) == (2, "", 1)
    assert words in outcome.err
    assert not list(folder.glob("out/*"))


def test_names_stay_text(cli, folder):
    (folder / "nodes.csv").write_text("sn,cpu_milli,memory_mib,gpu,model\n[red]n[/red],8000,8192,1,\x1b[2J:smile:\n")
    shown = cli("apply", "-f", "nodes.csv").out
    assert ("[red]n[/red]" in shown, r"\x1b[2J:smile:" in shown, "\x1b" in shown) == (True, True, False)


def test_config_prints_a_file_that_decides_as_the_preset(cli, folder):
    (folder / "effective.yaml").write_text(cli("config", "--policy", "fgd").out)
    arguments = ("apply", "-f", "cluster", "--load", "2", "-o", "json")
    assert cli(*arguments, "-s", "effective.yaml").json["pods"] == cli(*arguments, "--policy", "fgd").json["pods"]


def test_version(cli):
    assert cli("--version").out == f"kss {kss.__version__}\n"
