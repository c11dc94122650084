"""Deployment, ReplicaSet, ReplicationController, StatefulSet and DaemonSet."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field

from kss.inputs.admission import NOT_READY, UNREACHABLE, with_tolerations
from kss.inputs.documents import name_of
from kss.inputs.owners import owned_document, reference_to
from kss.inputs.workloads.replicas import Expander, Replicas, Workload
from kss.objects.constraints import Affinity, NodeAffinityRules, Toleration
from kss.objects.documents import Document
from kss.objects.model import Count, Kind, Model, ObjectMeta
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.pod_spec import PodSpec, PodTemplate
from kss.objects.selectors import LabelSelector, NodeSelector, NodeSelectorTerm, Requirement

TEMPLATE_HASH = "pod-template-hash"

_NODE_NAME_FIELD = "metadata.name"
_DAEMON_TOLERATES = ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")


class _SetSpec(Model):
    replicas: Count = 1
    selector: LabelSelector | None = None
    template: PodTemplate


class _Set(Kind):
    spec: _SetSpec


class _ControllerSpec(Model):
    replicas: Count = 1
    selector: dict[str, str] = Field(default_factory=dict)
    template: PodTemplate


class _ReplicationController(Kind):
    spec: _ControllerSpec


class _Ordinals(Model):
    start: Count = 0


class _ClaimTemplate(Model):
    metadata: ObjectMeta
    spec: dict[str, Any] = Field(default_factory=dict)


class _StatefulSetSpec(_SetSpec):
    ordinals: _Ordinals = Field(default_factory=_Ordinals)
    volume_claim_templates: tuple[_ClaimTemplate, ...] = ()


class _StatefulSet(Kind):
    spec: _StatefulSetSpec


def _deployment(workload: Workload) -> Iterator[Replicas | Document]:
    deployment, document = workload.parse(_Set), workload.document
    selector = _selector(workload, deployment.spec.selector, deployment.spec.template)
    indices = _shortfall(workload, deployment.spec.replicas, workload.pods)
    if not indices:
        return
    raw_template = document.body["spec"]["template"]
    current = next((each for each in workload.children if _has_template(each, deployment.spec.template)), None)
    if current is None:
        digest = (
            _hash_in_use(workload) or hashlib.sha256(json.dumps(raw_template, sort_keys=True).encode()).hexdigest()[:10]
        )
        labels = deployment.spec.template.metadata.labels | {TEMPLATE_HASH: digest}
        spec = {
            "replicas": deployment.spec.replicas,
            "selector": selector.changed(match_labels=selector.match_labels | {TEMPLATE_HASH: digest}).to_dict(),
            "template": raw_template | {"metadata": raw_template.get("metadata", {}) | {"labels": labels}},
        }
        current = owned_document(document, "apps/v1", "ReplicaSet", f"{deployment.name}-{digest}", spec)
        yield current
    yield Replicas(
        deployment.spec.template,
        document.source.at("spec", "template"),
        indices,
        lambda index: f"{deployment.name}-{index}",
        labels=current.parse(_Set).spec.template.metadata.labels,
        owner=reference_to(current),
    )


def _has_template(replica_set: Document, template: PodTemplate) -> bool:
    if replica_set.kind != "ReplicaSet":
        return False
    own = replica_set.parse(_Set).spec.template
    labels = {key: value for key, value in own.metadata.labels.items() if key != TEMPLATE_HASH}
    return (labels, own.metadata.annotations, own.spec.fingerprint) == (
        template.metadata.labels,
        template.metadata.annotations,
        template.spec.fingerprint,
    )


def _hash_in_use(workload: Workload) -> str:
    """In a dump without ReplicaSets, new pods join the one that the newest pod names."""
    if workload.children or not workload.pods:
        return ""
    return max(workload.pods, key=lambda pod: pod.creation_time or 0).labels.get(TEMPLATE_HASH, "")


def _replica_set(workload: Workload) -> Iterator[Replicas]:
    spec = workload.parse(_Set).spec
    return _adopting(workload, spec.replicas, spec.selector, spec.template)


def _replication_controller(workload: Workload) -> Iterator[Replicas]:
    spec = workload.parse(_ReplicationController).spec
    return _adopting(workload, spec.replicas, LabelSelector(match_labels=spec.selector), spec.template)


def _adopting(
    workload: Workload, wanted: int, given: LabelSelector | None, template: PodTemplate
) -> Iterator[Replicas]:
    selector, name = _selector(workload, given, template), name_of(workload.document)
    adopted = [] if selector.is_empty else [pod for pod in workload.orphans if selector.matches(pod.labels)]
    indices = _shortfall(workload, wanted, [*workload.pods, *adopted])
    yield Replicas(template, workload.document.source.at("spec", "template"), indices, lambda index: f"{name}-{index}")


def _selector(workload: Workload, given: LabelSelector | None, template: PodTemplate) -> LabelSelector:
    if given is None or given.is_empty:
        return LabelSelector(match_labels=template.metadata.labels)
    if not given.matches(template.metadata.labels):
        where = workload.document.source.at("spec", "selector")
        raise where.error("it does not match the labels of the template. Make the two agree.")
    return given


def _shortfall(workload: Workload, wanted: int, pods: Sequence[Pod]) -> range:
    active = sum(not pod.terminating for pod in pods)
    if active > wanted:
        subject = f"{workload.document.kind} {name_of(workload.document)!r}"
        workload.notes.add(f"{subject} has replicas: {wanted}, but the input holds {active} of its pods. All are kept.")
    return range(active, wanted)


def _stateful_set(workload: Workload) -> Iterator[Replicas]:
    stateful_set, source = workload.parse(_StatefulSet), workload.document.source
    spec = stateful_set.spec
    selector = _selector(workload, spec.selector, spec.template)
    _shortfall(workload, spec.replicas, workload.pods)

    def name(ordinal: int) -> str:
        return f"{stateful_set.name}-{ordinal}"

    def with_claims(ordinal: int, pod_spec: PodSpec) -> PodSpec:
        names = [claim.metadata.name for claim in spec.volume_claim_templates]
        claimed = [{"name": each, "persistentVolumeClaim": {"claimName": f"{each}-{name(ordinal)}"}} for each in names]
        return pod_spec.changed(
            volumes=(*claimed, *(each for each in pod_spec.volumes if each.get("name") not in names))
        )

    def claims(ordinal: int) -> Iterator[Document]:
        for position, claim in enumerate(spec.volume_claim_templates):
            metadata = {
                "name": f"{claim.metadata.name}-{name(ordinal)}",
                "namespace": stateful_set.namespace,
                "labels": claim.metadata.labels | selector.match_labels,
                "annotations": claim.metadata.annotations,
            }
            body = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim.spec}
            yield Document(body, source.at("spec", "volumeClaimTemplates", position))

    yield Replicas(
        spec.template,
        source.at("spec", "template"),
        range(spec.ordinals.start, spec.ordinals.start + spec.replicas),
        name,
        labels_of=lambda ordinal: {
            "statefulset.kubernetes.io/pod-name": name(ordinal),
            "apps.kubernetes.io/pod-index": str(ordinal),
        },
        spec_of=with_claims if spec.volume_claim_templates else None,
        documents_of=claims,
        keeps_names=True,
    )


def _daemon_set(workload: Workload) -> Iterator[Replicas]:
    daemon_set, nodes = workload.parse(_Set), workload.nodes
    template, source = daemon_set.spec.template, workload.document.source.at("spec", "template")
    _selector(workload, daemon_set.spec.selector, template)
    spec = with_tolerations(template.spec, _daemon_tolerations(template.spec))
    served = {pod.node_name or _pinned_node(pod.spec) for pod in workload.pods}
    yield Replicas(
        template.changed(spec=spec),
        source,
        [index for index, node in enumerate(nodes) if node.name not in served and _runs_on(spec, node)],
        lambda index: f"{daemon_set.name}-{nodes[index].name}",
        spec_of=lambda index, admitted: _pinned(admitted, nodes[index].name),
    )


def _daemon_tolerations(spec: PodSpec) -> list[Toleration]:
    conditions = (*_DAEMON_TOLERATES, "network-unavailable") if spec.host_network else _DAEMON_TOLERATES
    return [
        *(Toleration(key=key, operator="Exists", effect="NoExecute") for key in (NOT_READY, UNREACHABLE)),
        *(Toleration(key=f"node.kubernetes.io/{each}", operator="Exists", effect="NoSchedule") for each in conditions),
    ]


def _runs_on(spec: PodSpec, node: Node) -> bool:
    return (
        spec.node_name in ("", node.name)
        and spec.selects_node(node.name, node.labels)
        and all(taint.effect == "PreferNoSchedule" or spec.tolerates(taint) for taint in node.taints)
    )


def _pinned(spec: PodSpec, node_name: str) -> PodSpec:
    """The controller has checked the required node affinity, and replaces it with the node's name."""
    term = NodeSelectorTerm(match_fields=(Requirement(key=_NODE_NAME_FIELD, operator="In", values=(node_name,)),))
    affinity = spec.affinity or Affinity()
    rules = (affinity.node_affinity or NodeAffinityRules()).changed(required=NodeSelector(node_selector_terms=(term,)))
    return spec.changed(affinity=affinity.changed(node_affinity=rules))


def _pinned_node(spec: PodSpec) -> str:
    rules = spec.affinity.node_affinity if spec.affinity else None
    terms = rules.required.node_selector_terms if rules and rules.required else ()
    fields = (field for term in terms for field in term.match_fields)
    return next((field.values[0] for field in fields if field.key == _NODE_NAME_FIELD and field.operator == "In"), "")


EXPANDERS: dict[tuple[str, str], Expander] = {
    ("apps", "Deployment"): _deployment,
    ("apps", "ReplicaSet"): _replica_set,
    ("apps", "StatefulSet"): _stateful_set,
    ("apps", "DaemonSet"): _daemon_set,
    ("", "ReplicationController"): _replication_controller,
}
