import pytest

from kss.inputs import load


@pytest.fixture
def read(tmp_path):
    """Load CSV texts, each saved under the name of its keyword."""

    def read_files(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return load([tmp_path / f"{name}.csv" for name in texts])

    return read_files
