import pytest

from kss.errors import InputError
from kss.inputs import dump_yaml, load, read_documents
from kss.inputs.loading import load_with
from tests.inputs.samples import names, node, pod, workload


@pytest.fixture
def config(tmp_path, monkeypatch):
    """Write a Config into a folder other than the working directory."""
    monkeypatch.chdir(tmp_path)
    for path, body in {
        "cluster/node/a.yaml": node(),
        "cluster/pod/a.yaml": pod("old"),
        "apps/web.yaml": workload("Deployment", replicas=2),
        "apps/agent.yaml": workload("DaemonSet", "agent"),
    }.items():
        (tmp_path / "study" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "study" / path).write_text(dump_yaml(body))

    def write(**spec):
        path = tmp_path / "study/config.yaml"
        spec = {"cluster": {"customConfig": "cluster"}, **spec}
        path.write_text(dump_yaml({"apiVersion": "simon/v1alpha1", "kind": "Config", "spec": spec}))
        return path

    return write


def test_every_path_is_followed(config):
    apps = [{"name": "web", "path": "study/apps/web.yaml"}, {"name": "agent", "path": "apps/agent.yaml"}]
    experiment = {"shufflePod": True, "newWorkloadConfig": "cluster/pod"}
    scenario = load(config(appList=apps, newNode="cluster/node", customConfig=experiment))
    assert names(scenario) == [each.name for each in scenario.new_workload] == ["old"]
    assert [each.name for each in scenario.nodes] == [each.name for each in scenario.new_nodes] == ["node"]
    assert [[each.name for each in app] for app in scenario.apps] == [["web-0", "web-1"], ["agent-node"]]
    assert scenario.simon.spec.custom_config.shuffle_pod


def test_a_kubeconfig_is_handed_to_the_caller(config):
    path = config(cluster={"kubeConfig": "cluster/pod/a.yaml"})
    assert names(load_with(path, read_cluster=lambda kubeconfig, notes: read_documents(kubeconfig))) == ["old"]
    with pytest.raises(InputError, match=r"spec\.cluster\.kubeConfig: .*kubectl get"):
        load(path)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"cluster": {"customConfig": "clutser"}}, "spec.cluster.customConfig: 'clutser' is neither"),
        ({"appList": [{"name": "web", "path": "apps", "chart": True}]}, "needs `helm`"),
    ],
)
def test_what_cannot_be_followed_is_named(config, spec, message, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=message):
        load(config(**spec))


def test_timed_annotations_become_submit_times_and_durations(load_objects):
    def timed(name, **times):
        annotations = {f"alibabacloud.com/{key}-time": f"2026-01-05T{time}Z" for key, time in times.items()}
        return pod(name, metadata={"annotations": annotations})

    pods = load_objects(
        timed("a", creation="09:01:00", deletion="09:01:30"), timed("b", creation="09:00:00"), pod()
    ).pods
    assert [(each.submit_time, each.duration) for each in pods] == [(60, 30), (0, None), (None, None)]


def test_a_misspelt_kind_is_not_passed_over(load_objects):
    with pytest.raises(InputError, match="kind: simon has no kind 'config'"):
        load_objects("apiVersion: simon/v1alpha1\nkind: config\nspec: {}")
