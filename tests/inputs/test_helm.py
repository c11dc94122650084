import shutil

import pytest
import yaml

from kss.errors import InputError
from kss.inputs.helm import render_chart

needs_helm = pytest.mark.skipif(not shutil.which("helm"), reason="needs helm on PATH")

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}-web"}
spec:
  replicas: {{ .Values.replicas }}
"""
HOOK = """\
apiVersion: v1
kind: Pod
metadata: {name: smoke, annotations: {helm.sh/hook: test}}
"""


@pytest.fixture
def chart(tmp_path):
    (tmp_path / "chart/templates").mkdir(parents=True)
    files = {
        "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
        "values.yaml": "replicas: 3",
        "templates/web.yaml": DEPLOYMENT,
        "templates/hook.yaml": HOOK,
    }
    for name, text in files.items():
        (tmp_path / "chart" / name).write_text(text)
    return tmp_path / "chart"


@needs_helm
def test_a_chart_is_rendered_with_its_values_and_without_hooks(chart):
    [deployment] = yaml.safe_load_all(render_chart("shop", chart).text)
    assert (deployment["metadata"]["name"], deployment["spec"]["replicas"]) == ("shop-web", 3)


@needs_helm
def test_a_broken_chart_is_reported_in_helms_words(chart):
    (chart / "templates/web.yaml").write_text("{{ nonsense }}")
    with pytest.raises(InputError, match=r"(?s)could not render.*nonsense"):
        render_chart("shop", chart)


def test_without_helm_the_error_says_what_to_do(chart, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"needs `helm`.*helm template"):
        render_chart("shop", chart)


def test_a_missing_chart_is_not_looked_up_in_a_repository(tmp_path):
    with pytest.raises(InputError, match="no such chart"):
        render_chart("shop", tmp_path / "bitnami/redis")
