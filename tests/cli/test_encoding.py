import json
import os
import subprocess
import sys

from kss.inputs import dump_yaml_documents
from kss.testing import make_node, make_pod


def test_piped_json_is_utf8_in_any_locale(tmp_path):
    manifests = tmp_path / "cluster.yaml"
    manifests.write_text(dump_yaml_documents([make_node().to_manifest(), make_pod("café").to_manifest()]), "utf-8")
    command = [sys.executable, "-B", "-m", "kss", "apply", "-f", manifests, "-o", "json"]
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert [pod["name"] for pod in json.loads(done.stdout.decode())["pods"]] == ["café"]
