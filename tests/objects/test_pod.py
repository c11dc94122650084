import pytest

from kss import InputError
from kss.objects.documents import Source, validate
from kss.objects.node import Node, NodeManifest
from kss.objects.pod import Pod
from kss.objects.pod_spec import PodManifest, PodSpec
from kss.objects.selectors import LabelSelector, NodeSelectorTerm, Requirement
from kss.testing import make_node, make_pod


def container(cpu, **more):
    return {"resources": {"requests": {"cpu": cpu}}, **more}


SIDECAR = {"restartPolicy": "Always"}


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        pytest.param({"containers": [container(1), container("500m")]}, 1500, id="containers add up"),
        pytest.param({"containers": [{"resources": {"limits": {"cpu": 2}}}]}, 2000, id="a limit stands in"),
        pytest.param(
            {"containers": [container(1)], "initContainers": [container(3), container(2)]}, 3000, id="largest init"
        ),
        pytest.param(
            {"containers": [container(1)], "initContainers": [container(2, **SIDECAR)]}, 3000, id="sidecar stays"
        ),
        pytest.param(
            {"containers": [container(1)], "initContainers": [container(4), container(2, **SIDECAR), container(3)]},
            5000,
            id="an init container runs beside earlier sidecars only",
        ),
        pytest.param({"containers": [container(1)], "overhead": {"cpu": "250m"}}, 1250, id="overhead"),
        pytest.param({"containers": [container(1)], "resources": {"requests": {"cpu": 4}}}, 4000, id="pod level wins"),
        pytest.param({"containers": [container(1)], "resources": {"limits": {"cpu": 4}}}, 1000, id="pod limit yields"),
        pytest.param({"containers": [{}], "resources": {"limits": {"cpu": 4}}}, 4000, id="pod limit alone"),
    ],
)
def test_effective_request(spec, millicores):
    assert PodSpec.model_validate(spec).requests["cpu"] == millicores


def test_scoring_stands_in_for_a_missing_request_but_not_for_zero():
    spec = PodSpec.model_validate({"containers": [{}, container(0)]})
    assert spec.scoring_requests == {"cpu": 100, "memory": 400 * 2**20}


@pytest.mark.parametrize(
    ("operator", "values", "matching"),
    [
        ("In", ["7"], ["7"]),
        ("NotIn", ["7"], ["10", "x", None]),
        ("Exists", [], ["7", "10", "x"]),
        ("DoesNotExist", [], [None]),
        ("Gt", ["7"], ["10"]),
        ("Lt", ["10"], ["7"]),
    ],
)
def test_selector_operators(operator, values, matching):
    requirement = Requirement(key="k", operator=operator, values=values)
    assert [value for value in ("7", "10", "x", None) if requirement.matches({"k": value} if value else {})] == matching


def test_an_empty_label_selector_matches_all_and_an_empty_node_term_none():
    assert LabelSelector().matches({})
    assert not NodeSelectorTerm().matches("node", {})


def test_errors_give_place_value_and_mend():
    body = {"metadata": {"labels": {"rack": 7}}, "spec": {"containers": [container("2 cores")]}}
    with pytest.raises(InputError) as raised:
        validate(PodManifest, body, Source("pods.yaml", 12))
    assert str(raised.value).splitlines() == [
        "pods.yaml:12: metadata.labels.rack: found 7 where text is needed. Put the value in quotes.",
        "pods.yaml:12: spec.containers[0].resources.requests.cpu: "
        "'2 cores': not a quantity; write it like 2, 500m or 16Gi",
    ]


def test_a_pod_reads_back_from_its_manifest():
    annotations = {"kss.io/duration": "1h", "alibabacloud.com/gpu-index": "3"}
    pod = make_pod(gpus=0.25, annotations=annotations, node_name="n", priority=5, dnsPolicy="None")
    again = Pod.from_manifest(PodManifest.model_validate(pod.to_manifest()), Source("test"))
    assert (again.duration, again.node_name, again.held_gpus, again.gpu.indices) == (3600, "n", (3,), ())
    assert (again.gpu_milli, again.priority, again.spec.model_extra) == (250, 5, {"dnsPolicy": "None"})


def test_a_node_reads_back_from_its_manifest():
    node = make_node(cpu="1500m", gpus=2, annotations={"kss.io/hourly-cost": "3.5"}, unschedulable=True)
    again = Node.from_manifest(NodeManifest.model_validate(node.to_manifest()), Source("test"))
    assert (again.allocatable["cpu"], again.gpu.devices, again.hourly_cost, again.unschedulable) == (1500, 2, 3.5, True)
