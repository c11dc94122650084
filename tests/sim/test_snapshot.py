from pathlib import Path

import pytest

import kss
from kss.examples import examples
from kss.inputs import dump_yaml_documents
from tests.inputs.samples import node, owned_by, pod, pod_spec, workload

WORKLOADS = Path(__file__).parents[1] / "inputs/data/workloads.yaml"


def state(result):
    pods = {(pod.namespace, pod.name): (pod.node, pod.gpus) for pod in result.pods if pod.state != "evicted"}
    return pods, result.nodes, result.summary.fragmented_gpu_milli


@pytest.fixture
def round_trip(tmp_path):
    def run(inputs, settings=None, **options):
        first = kss.apply(inputs, settings, out=tmp_path, **options)
        again = kss.apply(tmp_path / "snapshot.yaml", settings)
        assert state(again) == state(first)
        return again

    return run


@pytest.mark.parametrize("inputs", [WORKLOADS, examples()["mixed-fleet"], examples()["quickstart"] / "cluster"])
def test_a_snapshot_reads_back_to_the_same_state(round_trip, inputs):
    assert round_trip(inputs).summary.bound_pods


@pytest.mark.parametrize(("load", "pods"), [(0.5, 2), (2, 8)])
def test_workloads_do_not_undo_the_scaling_of_a_load(round_trip, tmp_path, load, pods):
    template = {"spec": pod_spec({"nvidia.com/gpu": 1})}
    objects = [node(**{"nvidia.com/gpu": 4}), workload("Deployment", replicas=6, template=template)]
    (tmp_path / "in.yaml").write_text(dump_yaml_documents(objects))
    assert len(round_trip(tmp_path / "in.yaml", load=load).pods) == pods


def test_a_job_whose_pod_succeeded_does_not_run_again(round_trip, tmp_path):
    objects = [node(), workload("Job"), pod(metadata=owned_by("Job", "web"), phase="Succeeded")]
    (tmp_path / "in.yaml").write_text(dump_yaml_documents(objects))
    assert round_trip(tmp_path / "in.yaml").pods == []


@pytest.mark.parametrize(
    ("case", "policy"),
    [
        ("dumps/kubectl-get.yaml", "default"),
        ("simon/fgd-departures/cluster.yaml", "fgd"),
        ("kube-scheduler/volumes-2/cluster.yaml", "default"),
        ("gangs/kai-all-or-nothing/cluster.yaml", "kai"),
        ("gangs/kai-gpu-fraction/cluster.yaml", "kai"),
    ],
)
def test_recorded_cases(round_trip, shared, case, policy):
    assert round_trip(shared / "cases" / case, kss.Settings(policy=policy)).summary.bound_pods
