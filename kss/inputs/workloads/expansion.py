"""Runs each workload's expander, and makes the pods that it asks for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from kss.inputs import limits
from kss.inputs.admission import Admission
from kss.inputs.documents import metadata_of, namespace_of
from kss.inputs.label_keys import LabelKeys
from kss.inputs.lint import Linter
from kss.inputs.manifests import PodHead
from kss.inputs.owners import Identity, Owners, controller_of, identity, reference_to
from kss.inputs.workloads import apps, gangs, jobs
from kss.inputs.workloads.replicas import Expander, Replicas, Workload
from kss.objects.documents import Document
from kss.objects.gpu import MIN_GPU_MEMORY
from kss.objects.jobs import JOB, JOB_SIZE, TENANT
from kss.objects.keys import DURATION, SUBMIT_TIME
from kss.objects.model import Kind, ObjectMeta
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario

EXPANDERS: dict[tuple[str, str], Expander] = {**apps.EXPANDERS, **jobs.EXPANDERS, **gangs.EXPANDERS}
"""By API group and kind."""

_INHERITED_ANNOTATIONS = (SUBMIT_TIME, DURATION, MIN_GPU_MEMORY, JOB, JOB_SIZE, TENANT, "kss.io/communication-share")


@dataclass
class Expanded:
    pods: list[Pod] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    """What the controller creates beside the pods: a ReplicaSet, a Job, claims."""


class Controllers:
    """Makes the pods of a scenario's workloads. It adds to the scenario's notes, and changes nothing else in it."""

    def __init__(self, scenario: Scenario, admission: Admission | None = None, linter: Linter | None = None) -> None:
        self._scenario = scenario
        self._linter = linter or Linter(Notes())
        self._admission = admission or Admission(scenario.objects, scenario.notes)
        for spec in dict.fromkeys(pod.spec for pod in scenario.pods):
            self._admission.learn_priority(spec)

    def scaled(self, document: Document, replicas: int) -> Expanded:
        """Every pod that a workload has at a given `spec.replicas`. More replicas only add pods at the end."""
        body = document.body | {"spec": document.body.get("spec", {}) | {"replicas": replicas}}
        (expanded,) = self._run([self._workload(Document(body, document.source), self._scenario.nodes)], taken=set())
        return expanded

    def daemon_pods(self, nodes: Sequence[Node]) -> list[Pod]:
        """The pods that the DaemonSets would want on new nodes."""
        workloads = [self._workload(each, nodes) for each in self._scenario.objects.documents("apps", "DaemonSet")]
        return [pod for expanded in self._run(workloads, taken=set()) for pod in expanded.pods]

    def missing(
        self, documents: Sequence[Document], pods: Sequence[Pod], finished: Iterable[PodHead]
    ) -> list[Expanded]:
        """For each workload, what it lacks beside `pods`. One that another workload controls is left to that one."""
        owners = Owners(self._scenario.objects)
        owned: dict[Identity, list[Pod]] = defaultdict(list)
        orphans: dict[str, list[Pod]] = defaultdict(list)
        children: dict[Identity, list[Document]] = defaultdict(list)
        outcomes: Counter[tuple[Identity, str]] = Counter()
        for pod in pods:
            if pod.owner is None:
                orphans[pod.namespace].append(pod)
            for owner in owners.chain(pod.namespace, pod.owner):
                owned[identity(owner)].append(pod)
        for head in finished:
            chain = owners.chain(head.namespace, head.metadata.controller)
            outcomes.update((identity(owner), head.status.phase) for owner in chain)
        delegated = set()
        for document in documents:
            parent = next(owners.chain(namespace_of(document), controller_of(document)), None)
            if parent is not None:
                children[identity(parent)].append(document)
                if _is_left_to(parent):
                    delegated.add(identity(document))
        workloads = [
            replace(
                self._workload(document, self._scenario.nodes),
                pods=owned[key],
                orphans=orphans[namespace_of(document)],
                children=children[key],
                succeeded=outcomes[key, "Succeeded"],
                failed=outcomes[key, "Failed"],
            )
            for document in documents
            if (key := identity(document)) not in delegated
        ]
        made = iter(self._run(workloads, {pod.key for pod in pods}))
        return [Expanded() if identity(document) in delegated else next(made) for document in documents]

    def _workload(self, document: Document, nodes: Sequence[Node]) -> Workload:
        return Workload(document, self._linter, self._scenario.notes, self._scenario.timing_notes, nodes)

    def _run(self, workloads: Sequence[Workload], taken: set[str]) -> list[Expanded]:
        plans: list[list[Replicas | Document]] = []
        total = len(taken)
        for workload in workloads:
            plans.append([])
            for part in _expand(workload):
                if isinstance(part, Replicas):
                    total += _count(part.indices)
                    limits.PODS.check(total, workload.document.source)
                plans[-1].append(part)
        given = frozenset(taken)
        results = []
        for workload, parts in zip(workloads, plans, strict=True):
            results.append(expanded := Expanded())
            for part in parts:
                if isinstance(part, Document):
                    expanded.documents.append(part)
                elif part.indices:
                    self._stamp(workload.document, part, given, taken, expanded)
        return results

    def _stamp(
        self, document: Document, replicas: Replicas, given: frozenset[str], taken: set[str], into: Expanded
    ) -> None:
        metadata = _pod_metadata(document, replicas)
        spec = self._admission.admit(replicas.template.spec, metadata.namespace, replicas.source)
        first, label_keys = Pod.from_template(metadata, spec, replicas.source), LabelKeys(spec)
        for index in replicas.indices:
            name = replicas.name(index)
            if replicas.keeps_names and f"{first.namespace}/{name}" in given:
                continue
            labels = {**first.labels, **replicas.labels_of(index)} if replicas.labels_of else first.labels
            spec = label_keys.spec_for(labels)
            annotations = first.annotations
            into.pods.append(
                replace(
                    first,
                    name=_free_name(first.namespace, name, taken),
                    labels=labels,
                    annotations={**annotations, **replicas.annotations_of(index)}
                    if replicas.annotations_of
                    else annotations,
                    spec=replicas.spec_of(index, spec) if replicas.spec_of else spec,
                )
            )
            if replicas.documents_of:
                into.documents += replicas.documents_of(index)


def _is_left_to(parent: Document) -> bool:
    # A CronJob only starts Jobs, which then look after their own pods.
    return (parent.group, parent.kind) in EXPANDERS and parent.kind != "CronJob"


def _expand(workload: Workload) -> Iterable[Replicas | Document]:
    document = workload.document
    if "deletionTimestamp" in metadata_of(document):
        return ()
    return EXPANDERS[document.group, document.kind](workload)


def _count(indices: Sequence[int]) -> int:
    # `len` overflows on a range longer than a machine word.
    return max(0, -((indices.start - indices.stop) // indices.step)) if isinstance(indices, range) else len(indices)


def _pod_metadata(document: Document, replicas: Replicas) -> ObjectMeta:
    workload, template = document.parse(Kind).metadata, replicas.template.metadata
    inherited = {key: workload.annotations[key] for key in _INHERITED_ANNOTATIONS if key in workload.annotations}
    return ObjectMeta(
        namespace=workload.namespace,
        labels={**template.labels, **replicas.labels},
        annotations={**inherited, **template.annotations, **replicas.annotations},
        owner_references=(replicas.owner or reference_to(document),),
        creation_timestamp=workload.creation_timestamp,
    )


def _free_name(namespace: str, wanted: str, taken: set[str]) -> str:
    name, attempt = wanted, 1
    while (key := f"{namespace}/{name}") in taken:
        attempt += 1
        name = f"{wanted}-{attempt}"
    taken.add(key)
    return name
