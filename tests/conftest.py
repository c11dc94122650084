import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("kss", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("kss")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the recorded cases and traces in ../shared, which are not part of the repository")
    return SHARED


@pytest.fixture(autouse=True, scope="session")
def _no_real_kubeconfig():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", os.devnull)
        yield


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run `kss ARGS...` in this process."""
    from kss.cli.main import main

    monkeypatch.setenv("COLUMNS", "120")

    def run(*args):
        capsys.readouterr()
        return Outcome(main([str(arg) for arg in args]), *capsys.readouterr())

    return run
