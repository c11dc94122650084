import subprocess
import sys

import pytest

from kss.examples import describe, examples


@pytest.mark.parametrize("name", examples())
def test_every_example_is_listed_and_copied_whole(cli, name, tmp_path):
    assert any(line.split()[0] == name for line in cli("init").out.splitlines())
    assert cli("init", name, tmp_path / "new").code == 0
    originals = [path for path in examples()[name].iterdir() if path.is_file()]
    assert originals
    assert [(tmp_path / "new" / path.name).read_bytes() for path in originals] == [
        path.read_bytes() for path in originals
    ]


def test_no_file_of_the_users_is_replaced(cli, tmp_path):
    (tmp_path / "scheduler.yaml").write_text("mine")
    outcome = cli("init", "plugin", tmp_path)
    assert (outcome.code, "scheduler.yaml exists already" in outcome.err) == (2, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("scheduler.yaml", "mine")]


def test_a_misspelt_example_is_named(cli):
    assert "Did you mean 'plugin'?" in cli("init", "plugins").err


@pytest.mark.parametrize(
    ("name", "text"), [("README.md", "# Title\n\nTwo\nnodes. More.\n"), ("a.yaml", "# Two\n# nodes.\nkind: x\n# No")]
)
def test_the_description_is_the_first_sentence(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert describe(tmp_path) == "Two nodes"


def test_the_plugin_template_passes_its_own_tests(cli, tmp_path):
    cli("init", "plugin", tmp_path)
    run = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert "4 passed" in run.stdout, run.stdout
