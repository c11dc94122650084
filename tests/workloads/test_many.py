"""Inputs with very many workloads, whose templates repeat."""

import pytest

import kss
from kss.objects.documents import Document, Source
from kss.workloads import expansion


def job(name, cpu="1", namespace="default"):
    spec = {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}} if cpu else {}}]}
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": spec}}}


def pods_of(*bodies):
    return kss.load([Document(body, Source("jobs.yaml", line)) for line, body in enumerate(bodies, 1)]).pods


def test_only_templates_that_are_written_alike_share_a_spec():
    first, twin, larger = pods_of(job("a"), job("b"), job("c", cpu="2"))
    assert first.spec is twin.spec
    assert [each.cpu for each in (first, twin, larger)] == [1000, 1000, 2000]


def test_a_shared_template_gets_the_defaults_of_each_namespace():
    limits = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "3"}}]}
    defaults = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "l", "namespace": "b"}, "spec": limits}
    assert [pod.cpu for pod in pods_of(defaults, job("j", None, "a"), job("j", None, "b"))] == [0, 3000]


def test_a_mistake_in_a_template_is_reported_in_its_place():
    with pytest.raises(kss.InputError, match=r"jobs.yaml:2: spec.template.spec.containers\[0\].resources.requests"):
        pods_of(job("a"), job("b", cpu="lots"))


def test_names_stay_distinct_and_in_order_from_one_batch_to_the_next(monkeypatch):
    monkeypatch.setattr(expansion, "_BATCH", 1)
    template = job("")["spec"]["template"] | {"metadata": {"labels": {"app": "a"}}}
    spec = {"selector": {"matchLabels": {"app": "a"}}, "template": template}
    stateful = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "a"}, "spec": spec}
    assert [pod.name for pod in pods_of(job("a"), job("b"), stateful)] == ["a-0", "b-0", "a-0-2"]
