import random
from pathlib import Path

import pytest

from kss.inputs import dump_yaml_documents
from kss.testing import make_node, make_pod

PLUGIN = """\
import os, pathlib
from kss.framework import PluginArgs, ScorePlugin

class Fullest(ScorePlugin):
    class Args(PluginArgs):
        step: int = 100

    def setup(self):
        {setup}

    def score(self, state, pod, node):
        return 100 - node.free_gpu_milli // self.args.step
"""


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    """A working directory with a cluster and two workloads."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    draw = random.Random(0).choice

    def pods(sizes):
        times = [{"kss.io/submit-time": str(index), "kss.io/duration": "100"} for index in range(30)]
        return [make_pod(f"p{i}", cpu=draw([1, 6]), gpus=draw(sizes), annotations=each) for i, each in enumerate(times)]

    files = {
        "nodes.yaml": [make_node(f"n{index}", cpu=24, gpus=4) for index in range(4)],
        "shares.yaml": pods([0.3, 0.45, 0.8]),
        "mixed.yaml": pods([0, 0.6, 1, 2]),
    }
    for name, objects in files.items():
        Path(name).write_text(dump_yaml_documents(each.to_manifest() for each in objects))


@pytest.fixture
def write_plugin(inputs):
    """Write `fullest.py`, with a line to run as each run starts."""
    return lambda setup="pass": Path("fullest.py").write_text(PLUGIN.format(setup=setup))
