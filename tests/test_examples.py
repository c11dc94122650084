import re
import subprocess
import sys
from pathlib import Path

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


TUTORIAL = (Path(__file__).parents[1] / "docs/plugin-tutorial.md").read_text()


def test_the_tutorial_quotes_the_template():
    template = "".join(path.read_text() for path in examples()["plugin"].glob("*.py"))
    quoted = re.findall(r"```python\n(.*?)```", TUTORIAL, re.DOTALL)
    assert [block in template for block in quoted] == [True, True]


def test_the_commands_of_the_tutorial_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcomes = [cli(*command.split()) for command in re.findall(r"^kss (.*)", TUTORIAL, re.MULTILINE)]
    assert [outcome.code for outcome in outcomes] == [0] * 5, [outcome.err for outcome in outcomes]
    _, _, compared, profiled, _ = outcomes
    assert re.search(r"KeepGpusFed .*\n.*fgd", compared.out)
    assert re.search(r"KeepGpusFed +score .* \d+\.\d%", profiled.err)
