import pytest

from kss.inputs import dump_yaml_documents, load


@pytest.fixture
def load_objects(tmp_path, monkeypatch):
    """Load objects, or YAML text, from a file named in.yaml."""
    monkeypatch.chdir(tmp_path)

    def run(*objects):
        text = "\n---\n".join(each if isinstance(each, str) else dump_yaml_documents([each]) for each in objects)
        (tmp_path / "in.yaml").write_text(text)
        return load("in.yaml")

    return run
