import pytest

from kss.inputs.lint import Linter
from kss.inputs.workloads import apps, jobs
from kss.objects import constraints, containers, model, node, pod_spec
from kss.objects.documents import Source
from kss.objects.notes import Notes


@pytest.mark.parametrize(
    ("ours", "real"),
    [
        (pod_spec.PodSpec, "V1PodSpec"),
        (containers.Container, "V1Container"),
        (containers.ContainerPort, "V1ContainerPort"),
        (containers.Resources, "V1ResourceRequirements"),
        (constraints.Taint, "V1Taint"),
        (constraints.PodAffinityTerm, "V1PodAffinityTerm"),
        (constraints.TopologySpreadConstraint, "V1TopologySpreadConstraint"),
        (model.ObjectMeta, "V1ObjectMeta"),
        (model.OwnerReference, "V1OwnerReference"),
        (node.NodeSpec, "V1NodeSpec"),
        (node.NodeStatus, "V1NodeStatus"),
        (apps._SetSpec, "V1DeploymentSpec"),
        (apps._SetSpec, "V1DaemonSetSpec"),
        (apps._StatefulSetSpec, "V1StatefulSetSpec"),
        (jobs.JobSpec, "V1JobSpec"),
        (jobs._JobStatus, "V1JobStatus"),
        (jobs._CronJobSpec, "V1CronJobSpec"),
        (jobs._CronJobStatus, "V1CronJobStatus"),
    ],
)
def test_no_field_of_the_real_api_is_taken_for_a_slip(ours, real):
    fields = getattr(pytest.importorskip("kubernetes.client"), real).attribute_map.values()
    modelled = {field.alias for field in ours.model_fields.values()}
    sample = ours.model_construct(
        **dict.fromkeys(ours.model_fields.keys() - _optional(ours)), **dict.fromkeys(set(fields) - modelled)
    )
    notes = Notes()
    Linter(notes).check(sample, Source("f"))
    assert [note.message for note in notes] == []


def _optional(ours):
    return {name for name, field in ours.model_fields.items() if not field.is_required()}


def test_a_slip_in_many_objects_is_reported_for_the_first_few():
    notes = Notes()
    linter = Linter(notes)
    for line in range(1, 100):
        linter.check(model.ObjectMeta(lables={}), Source("f", line))
    assert [note.message.split(": ")[0] for note in notes] == ["f:1", "f:2", "f:3", "In further objects too"]
