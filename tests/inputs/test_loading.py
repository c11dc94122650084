import copy
import gzip
import io
import json
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kss.errors import InputError
from kss.inputs import dump_yaml, load, read_documents
from kss.objects.documents import Document
from tests.inputs.samples import names, node, notes, pod, pod_spec, workload

DATA = Path(__file__).parent / "data"
OBJECTS = [node(), pod("a"), pod("b")]
LIST = {"apiVersion": "v1", "kind": "List", "items": OBJECTS}
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"x": "{{ .Not.Ours }}"}}
POD_LIST = {
    "apiVersion": "v1",
    "kind": "PodList",
    "items": [{"metadata": each["metadata"], "spec": each["spec"]} for each in OBJECTS[1:]],
}


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(dump_yaml(LIST), id="List"),
        pytest.param(json.dumps(LIST, indent="\t"), id="JSON"),
        pytest.param(json.dumps(OBJECTS), id="JSON array"),
        pytest.param("\n".join(map(json.dumps, OBJECTS)), id="JSON lines"),
        pytest.param("\n---\n".join(map(json.dumps, OBJECTS)), id="JSON between YAML's dashes"),
        pytest.param(json.dumps([node(), POD_LIST]), id="the API's own list"),
        pytest.param(
            "".join(f"---\n# Source: chart\n---\n{dump_yaml(each)}" for each in (*OBJECTS, CONFIG_MAP, CONFIG_MAP, {})),
            id="Helm output",
        ),
    ],
)
def test_every_wrapping_gives_the_same_objects(text, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    scenario = load("-")
    assert ([each.name for each in scenario.nodes], names(scenario), notes(scenario)) == (["node"], ["a", "b"], "")


def test_a_folder_is_read_recursively_and_each_file_once(tmp_path):
    for path, data in {
        "b.yml": dump_yaml(pod("b")).encode(),
        "a.JSON.gz": gzip.compress(json.dumps(pod("a")).encode()),
        "more/c.csv": b"name,cpu_milli,memory_mib,num_gpu,gpu_milli\nc,1,1,0,0",
        ".git/d.yaml": dump_yaml(pod("d")).encode(),
        "README.md": b"# Notes",
        "values.yaml": b"replicas: 3",
    }.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(data)
    (tmp_path / "more/loop").symlink_to(tmp_path)
    scenario = load([tmp_path, tmp_path / "b.yml"])
    assert names(scenario) == ["a", "b", "c"]
    assert notes(scenario).startswith(f"Skipped {tmp_path / 'values.yaml'}")


def test_finished_pods_hold_nothing(load_objects):
    pods = [pod(phase.lower(), phase=phase, nodeName="node") for phase in ("Succeeded", "Running", "Failed")]
    assert [(each.name, each.node_name) for each in load_objects(node(), *pods).pods] == [("running", "node")]


def test_pods_of_a_dump_share_a_spec(load_objects):
    def dumped(name):
        volumes = [{"name": f"kube-api-access-{name}", "projected": {}}]
        return pod(name, metadata={"uid": name}, nodeName=name, volumes=volumes, priority=0)

    first, second = load_objects(node("a"), node("b"), dumped("a"), dumped("b")).pods
    assert first.spec is second.spec
    assert (first.node_name, second.node_name) == ("a", "b")


def test_a_dumps_pods_show_what_their_class_is_worth(load_objects):
    scenario = load_objects(pod("new", priorityClassName="high"), pod("old", priorityClassName="high", priority=7))
    assert [each.priority for each in scenario.pods] == [7, 7]


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        (["# nothing"], "in.yaml: there are no objects"),
        (["just words"], "in.yaml: it holds neither objects"),
        ([node(), "Kind: Pod\napiVersion: v1"], "has no kind. Did you mean it by 'Kind'"),
        ([{**pod(), "kind": "pod"}], "no kind 'pod'. Did you mean 'Pod'"),
        ([{**pod(), "kind": "\uff30od"}], "is not a kind"),
        ([workload("Deploymnet")], "Did you mean 'Deployment'"),
        ([{**workload("Deployment"), "apiVersion": "v1"}], "'v1' has no Deployment. Write apps/v1"),
        (["{apiVersion: kss.io/v1alpha1, kind: NodeEvnt}"], "Did you mean 'NodeEvent'"),
        (["{apiVersion: v1, kind: NodeEvent}"], "Write kss.io/v1alpha1"),
        ([pod("")], "has no metadata.name"),
        ([pod(), pod()], r"in.yaml:\d+: duplicate name: Pod 'pod' is also at in.yaml:1"),
        ([node(), node()], "duplicate name: Node 'node'"),
        ([node("node-1"), pod(nodeName="node1")], "spec.nodeName: .* missing from the input. Did you mean 'node-1'"),
        ([pod(priorityClassName="urgent")], "priorityClassName: the input has no PriorityClass 'urgent'"),
        ([pod(requests={"memory": "1K"})], r"spec.containers\[0\].resources.requests.memory: '1K'.* 1Ki"),
        ([json.dumps({**LIST, "items": [node(), pod(requests={"cpu": "1Zi"})]})], r"items\[1\].spec.containers"),
        (["apiVersion: v1\nkind: Node\nmetadata: {name: a, labels: {gpu: y}}"], "labels.gpu: .* in quotes"),
        ([node(**{"nvidia.com/gpu": 10**9})], "node 'node': .* KSS_MAX_GPUS_PER_NODE"),
    ],
)
def test_bad_input_names_its_cause(load_objects, objects, message):
    with pytest.raises(InputError, match=message):
        load_objects(*objects)


def with_container(**fields):
    return pod(containers=[{"name": "main", **fields}])


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        (
            [pod(nodeSelecter={})],
            "in.yaml:1: spec: the unknown field 'nodeSelecter' is ignored. Did you mean 'nodeSelector'?",
        ),
        ([workload("Job", template={"spec": pod_spec(Tolerations=[])})], "spec.template.spec: the unknown field 'Tol"),
        ([workload("Deployment", replica=3)], "Did you mean 'replicas'?"),
        ([workload("Deployment", nodeSelector={})], "It belongs in the pod's spec"),
        ([with_container(limits={"cpu": 1})], "It belongs in a container's resources"),
        ([with_container(resources={"request": {}})], "Did you mean 'requests'?"),
        (
            [pod(affinity={"nodeAffinity": {"requiredDuringScheduling": {}}})],
            "'requiredDuringSchedulingIgnoredDuringEx",
        ),
        ([pod(metadata={"lables": {}})], "Did you mean 'labels'?"),
        ([pod(metadata={"annotations": {"kss.io/duraton": "5"}})], "Did you mean 'kss.io/duration'?"),
        ([pod(metadata={"labels": {"kss.io/duration": "5"}})], "Move it to annotations"),
        ([pod(requests={"memory": "512m"})], "memory: 512m is 512 thousandths of a byte. Did you mean 512Mi?"),
        ([pod(requests={"gpu": 1})], "Did you mean 'nvidia.com/gpu'?"),
        (["sn,cpu_milli,memory_mib,gpu,model"], "no rows to use"),
        (["{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, spec: {minMembers: 4}}"], "mean 'minMember'?"),
        ([pod(runtimeClassName="kata")], "no RuntimeClass 'kata'"),
        ([node(), pod("a", nodeName="node", requests={"cpu": 5})], "over-committed: its pods hold 5 cpu of its 4"),
        ([node(), pod("a", nodeName="node", requests={"nvidia.com/gpu": 1})], "hold 1 GPUs of its 0"),
        ([node(), pod(metadata={"uid": "1"}, nodeName="gone")], "missing from the input (gone) are left out"),
        ([node(pods=None)], "gets the kubelet's 110"),
        ([{**workload("Rollout"), "apiVersion": "argoproj.io/v1alpha1"}], "does not make pods from a Rollout"),
        ([CONFIG_MAP, {**CONFIG_MAP, "data": {}}], "The last one counts"),
        ([dump_yaml(pod()) + "kind: Pod"], "the key 'kind' is repeated"),
    ],
)
def test_a_likely_slip_draws_a_warning(load_objects, objects, message):
    assert message in notes(load_objects(*objects))


def test_valid_but_unusual_quantities_draw_none(load_objects):
    scenario = load_objects(pod(requests={"cpu": "100u", "memory": "966367641600m", "ephemeral-storage": "1E"}))
    assert scenario.pods[0].requests == {"cpu": 1, "memory": 966_367_642, "ephemeral-storage": 10**18}
    assert notes(scenario) == ""


def test_a_real_dump(shared):
    scenario = load(shared / "cases/dumps/kubectl-get.yaml")
    finished = sum(
        (shared / "cases/dumps/kubectl-get.yaml").read_text().count(f"phase: {phase}")
        for phase in ("Succeeded", "Failed")
    )
    assert (len(scenario.nodes), len(scenario.pods)) == (9, 68 - finished)
    assert "unknown field" not in notes(scenario)


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


DOCUMENTS = read_documents(DATA / "workloads.yaml")


@settings(max_examples=150)
@given(st.randoms(use_true_random=True), st.sampled_from(["", "x", -1, 1.5, True, [], [1], [{}], {}, {"a": []}]))
def test_a_wrong_value_anywhere_is_accepted_or_located(random, wrong):
    bodies = copy.deepcopy([each.body for each in DOCUMENTS])
    holder, key = random.choice([place for body in bodies for place in places(body)])
    holder[key] = wrong
    try:
        outcome = f"{len(load(map(Document, bodies, (each.source for each in DOCUMENTS))).nodes)} nodes"
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(("4 nodes", "3 nodes", f"{DATA / 'workloads.yaml'}:"))
