"""An output replaces only an earlier output, and a bad destination is found before the run."""

import shutil
from pathlib import Path

import pytest

import kss
from kss.files import sole_use
from kss.inputs import dump_yaml_documents
from kss.own_files import is_own
from kss.testing import make_node, make_pod
from tests.promises.samples import SAVED


@pytest.fixture(autouse=True)
def _cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    things = [make_node("a", gpus=4), *(make_pod(name, gpus=1) for name in "pqr")]
    Path("in").mkdir()
    Path("in/cluster.yaml").write_text(dump_yaml_documents(each.to_manifest() for each in things))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("apply", "result.json"),
        ("apply", "snapshot.yaml"),
        ("replay", "timeline.csv"),
        ("plan --lose node", "result.json"),
        ("topology", "topology.png"),
        ("compare --policy fgd", "report.md"),
        ("compare --policy fgd", "decision_trace_fgd.jsonl"),
        ("sweep --policy fgd", "runs.csv"),
    ],
)
def test_a_users_file_stops_the_run_before_anything_is_written(cli, command, name):
    Path("out").mkdir()
    (mine := Path("out", name)).write_text("# Mine\n")
    outcome = cli(*command.split(), "-f", "in", "--out", "out")
    assert (outcome.code, "did not write" in outcome.err) == (2, True)
    assert (list(Path("out").iterdir()), mine.read_text()) == ([mine], "# Mine\n")


@pytest.mark.parametrize(
    "command", ["apply --decisions d.gz", "replay --decisions d", "topology", "compare --policy fgd"]
)
def test_a_rerun_replaces_its_own_files_and_keeps_their_modes(cli, command):
    arguments = (*command.split(), "-f", "in", "--out", "out")
    assert cli(*arguments).code == 0
    for path in Path("out").iterdir():
        path.chmod(0o600)
    assert cli(*arguments).code == 0
    assert {path.stat().st_mode & 0o777 for path in Path("out").iterdir()} == {0o600}


def test_what_earlier_releases_wrote_may_be_replaced_but_not_their_inputs_or_recordings():
    files = [path for path in SAVED.rglob("*") if path.is_file() and path.parent.name != "results"]
    assert {path for path in files if not is_own(path)} == {*SAVED.glob("*/inputs/*"), *SAVED.glob("*/recording/*")}


def test_a_read_only_file_is_refused(cli):
    kss.apply("in", out="out")
    Path("out/result.json").chmod(0o444)
    assert "read-only" in cli("apply", "-f", "in", "--out", "out").err


def test_an_input_is_never_replaced_even_if_kss_wrote_it(cli):
    kss.apply("in", out="out")
    Path("link.yaml").symlink_to("out/snapshot.yaml")
    assert "an input of the run" in cli("apply", "-f", "link.yaml", "--out", "out").err
    assert "did not write" in cli("apply", "-f", "in", "--decisions", "in/cluster.yaml").err
    assert "the next run would read it" in cli("apply", "-f", "in", "--out", "in/results").err


def test_a_second_sweep_into_a_folder_is_refused(cli):
    with sole_use(Path("out")):
        assert "another run is writing" in cli("sweep", "-f", "in", "--policy", "fgd", "--out", "out").err


def test_a_snapshot_that_is_cut_anywhere_in_its_pods_is_refused():
    kss.apply("in", out="out")
    lines = Path("out/snapshot.yaml").read_text().splitlines(keepends=True)
    for length in range(lines.index("kind: Pod\n"), len(lines)):
        Path("cut.yaml").write_text("".join(lines[:length]))
        with pytest.raises(kss.InputError, match="cut off"):
            kss.load("cut.yaml")


def test_an_older_snapshot_that_lacks_pods_is_incomplete():
    path = Path(shutil.copy(SAVED / "0.1.0/apply/snapshot.yaml", "old.yaml"))
    assert "Snapshot" not in kss.apply(path).unemulated
    path.write_text(path.read_text().rpartition("---\n")[0])
    assert "Snapshot" in kss.apply(path).unemulated
