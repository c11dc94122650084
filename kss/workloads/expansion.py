"""The pods that workloads lack at the start of a run, and the objects that their controllers create on the way."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from kss.objects.documents import Document, Source
from kss.objects.model import Model
from kss.objects.node import Node
from kss.objects.pod import FinishedPod, Pod
from kss.objects.scenario import Scenario
from kss.workloads.admission.defaults import Admission
from kss.workloads.index import WorkloadIndex
from kss.workloads.owners import Identity, controller_of, identity, reference_to
from kss.workloads.pod_maker import PodMaker
from kss.workloads.pod_set import PodSet, Slot
from kss.workloads.registry import is_workload, workload_model
from kss.workloads.shortfall import Shortfall
from kss.workloads.workload import Context, Workload, Wrapper

_KUEUE, _QUEUE_LABEL = "kueue.x-k8s.io", "kueue.x-k8s.io/queue-name"
_BATCH = 1000
"""How many workloads are held in validated form at a time, which takes far more memory than their pods do."""


@dataclass(slots=True)
class Expanded:
    pods: list[Pod] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    """What the controller creates beside the pods: a ReplicaSet, a Job, claims."""


class Expansion(NamedTuple):
    made: list[Expanded]
    """For each workload that was asked about, with what those that it wraps lack."""
    adopted: dict[Pod, Pod]
    """The pods that had no controller and now have one, before and after."""
    staged: set[Identity]
    """The workloads that release or make pods later on."""


@dataclass(frozen=True)
class Checks:
    """What loading asks of each workload."""

    lint: Callable[[Model, Source], None] = lambda model, source: None
    limit_pods: Callable[[int, Source], None] = lambda total, source: None


class Expander:
    """Makes the pods of a scenario's workloads. It adds to the scenario's notes, and changes nothing else in it."""

    def __init__(self, scenario: Scenario, admission: Admission | None = None, checks: Checks | None = None) -> None:
        self._scenario, self._checks = scenario, checks or Checks()
        self.admission = admission or Admission.of(scenario)

    def scaled(self, document: Document, replicas: int) -> Expanded:
        """Every pod that a workload has at a given `spec.replicas`. More replicas only add pods at the end."""
        body = document.body | {"spec": document.body.get("spec", {}) | {"replicas": replicas}}
        return self._whole(self.context(Document(body, document.source)))

    def daemon_pods(self, nodes: Sequence[Node]) -> list[Pod]:
        """The pods that the DaemonSets would want on new nodes."""
        contexts = map(self.context, self._scenario.objects.documents("apps", "DaemonSet"))
        return [pod for context in contexts for pod in self._whole(replace(context, nodes=nodes)).pods]

    def pod_sets(self, document: Document) -> list[PodSet]:
        """Of a workload and of all that it wraps, suspended or not."""
        return [pod_set for _, _, pod_set in self._walk(self.context(document))]

    def example(self, document: Document, pod_set: PodSet) -> Pod:
        """A pod of one of its `pod_sets`, as the API server would admit it."""
        maker = PodMaker(document, _parsed(document), pod_set, self.admission)
        return maker.make(Slot(0, pod_set.first_number), document.name)

    def context(
        self,
        document: Document,
        pods: Sequence[Pod] = (),
        finished: Sequence[FinishedPod] = (),
        children: Sequence[Document] = (),
    ) -> Context:
        """By default as if the workload had done nothing yet."""
        scenario = self._scenario
        notes = scenario.notes, scenario.timing_notes
        return Context(document, scenario.objects, self.admission, *notes, scenario.nodes, pods, finished, children)

    def is_running(self, key: Identity, index: WorkloadIndex) -> bool:
        """A job that Kueue has suspended counts: its pods are made, and wait for its admission."""
        workload = index.parsed(key)
        if workload.finished or workload.metadata.deletion_timestamp:
            return False
        if not workload.suspended or self._is_queued(index.document(key), index):
            return True
        self._scenario.notes.add(
            f"{workload.kind} {workload.name!r} is suspended, so it has no pods. Remove `suspend` to schedule them."
        )
        return False

    def missing(
        self, documents: Sequence[Document], pods: Sequence[Pod], finished: Sequence[FinishedPod] = ()
    ) -> Expansion:
        """What each workload lacks beside `pods`."""
        index = WorkloadIndex(self._scenario.objects)
        results = {identity(document): Expanded() for document in documents}
        adopted = dict(_adoptions(index, pods))
        pods = [adopted.get(pod, pod) for pod in pods] if adopted else pods
        roots = self._unwrap(index, results, pods, finished)
        taken, staged = {pod.key for pod in pods}, set[Identity]()
        given, contexts = frozenset(taken), self._contexts(index, filter(index.__contains__, roots), pods, finished)
        while batch := dict(islice(contexts, _BATCH)):
            for key, shortfall in self._plans(batch, index, len(taken)):
                self._make(batch[key], index.parsed(key), shortfall, given, taken, results[roots[key]])
                if shortfall.pod_set.is_staged:
                    staged.add(key)
            for key, context in batch.items():
                if index.parsed(key).is_rolling(context):
                    staged.add(key)
                index.forget_parsed(key)
        return Expansion(list(results.values()), adopted, staged)

    def _unwrap(
        self,
        index: WorkloadIndex,
        results: dict[Identity, Expanded],
        pods: Sequence[Pod],
        finished: Sequence[FinishedPod],
    ) -> dict[Identity, Identity]:
        """Add what wrappers create, and what that does in its turn. Returns under which result each is listed."""
        roots = {key: key for key in results}
        wave = list(roots)
        while wrappers := [key for key in wave if issubclass(workload_model(*key[:2]) or Workload, Wrapper)]:
            wave = []
            for key, context in list(self._contexts(index, wrappers, pods, finished)):
                for child in self._new_children(context, index):
                    results[roots[key]].documents.append(child)
                    roots[identity(child)] = roots[key]
                    wave.append(identity(child))
        return roots

    def _contexts(
        self, index: WorkloadIndex, keys: Iterable[Identity], pods: Sequence[Pod], finished: Sequence[FinishedPod]
    ) -> Iterator[tuple[Identity, Context]]:
        """For the workloads that make pods themselves."""
        active: dict[Identity | None, list[Pod]] = defaultdict(list)
        ended: dict[Identity | None, list[FinishedPod]] = defaultdict(list)
        for pod in pods:
            active[index.runner_of(pod)].append(pod)
        for each in finished:
            ended[index.runner_of(each)].append(each)
        for key in keys:
            if index.speaker_for(key) == key:
                document = index.document(key)
                self._checks.lint(index.parsed(key), document.source)
                if self.is_running(key, index):
                    yield key, self.context(document, active.get(key, ()), ended.get(key, ()), index.children(key))

    def _new_children(self, context: Context, index: WorkloadIndex) -> Iterator[Document]:
        workload = index.parsed(identity(context.document))
        for child in workload.children(context) if isinstance(workload, Wrapper) else ():
            if identity(child) not in index:
                if is_workload(child):
                    index.add(child)
                yield child

    def _plans(
        self, contexts: dict[Identity, Context], index: WorkloadIndex, total: int
    ) -> list[tuple[Identity, Shortfall]]:
        """All are counted against the limit before any pod is made."""
        plans = []
        for key, context in contexts.items():
            for pod_set in index.parsed(key).pod_sets(context):
                shortfall = Shortfall(pod_set, context.pods, context.finished_pods)
                total += shortfall.most_missing
                self._checks.limit_pods(total, context.document.source)
                plans.append((key, shortfall))
        return plans

    def _make(
        self,
        context: Context,
        workload: Workload,
        shortfall: Shortfall,
        given: frozenset[str],
        taken: set[str],
        into: Expanded,
    ) -> None:
        pod_set, slots = shortfall.pod_set, list(shortfall.missing())
        if not slots:
            return
        maker = PodMaker(context.document, workload, pod_set, self.admission)
        into.documents += pod_set.objects
        namespace = workload.namespace
        for slot in slots:
            name = maker.name(slot)
            if (key := f"{namespace}/{name}") in taken:
                if pod_set.stable_names and key in given:
                    continue
                name = free_name(namespace, name, taken.__contains__)
                key = f"{namespace}/{name}"
            taken.add(key)
            into.pods.append(maker.make(slot, name))
            if pod_set.objects_of:
                into.documents += pod_set.objects_of(slot)

    def _whole(self, context: Context) -> Expanded:
        expanded = Expanded()
        if "deletionTimestamp" not in context.document.metadata:
            for document, workload, pod_set in self._walk(context):
                shortfall = Shortfall(pod_set, (), ())
                self._make(replace(context, document=document), workload, shortfall, frozenset(), set(), expanded)
        return expanded

    def _walk(self, context: Context) -> Iterator[tuple[Document, Workload, PodSet]]:
        document = context.document
        workload = _parsed(document)
        yield from ((document, workload, pod_set) for pod_set in workload.pod_sets(context))
        for child in workload.children(context) if isinstance(workload, Wrapper) else ():
            yield from self._walk(replace(context, document=child))

    def _is_queued(self, document: Document, index: WorkloadIndex) -> bool:
        queues = self._scenario.objects.documents(_KUEUE, "LocalQueue")
        above = index.owners.chain(document.namespace, controller_of(document))
        is_labelled = any(_QUEUE_LABEL in each.metadata.get("labels", ()) for each in (document, *above))
        return any(is_labelled or (each.namespace, each.name) == (document.namespace, "default") for each in queues)


def free_name(namespace: str, wanted: str, is_taken: Callable[[str], object]) -> str:
    """`is_taken` is asked about keys, as namespace/name."""
    name, attempt = wanted, 1
    while is_taken(f"{namespace}/{name}"):
        attempt += 1
        name = f"{wanted}-{attempt}"
    return name


def _parsed(document: Document) -> Workload:
    return document.parse(workload_model(document.group, document.kind) or Workload)


def _adoptions(index: WorkloadIndex, pods: Sequence[Pod]) -> Iterator[tuple[Pod, Pod]]:
    """A pending pod counts for its adopter too, but the scheduler sees it before it has that owner."""
    for pod in pods:
        if pod.owner is None and pod.node_name and (key := index.adopter_of(pod)):
            yield pod, replace(pod, owner=reference_to(index.document(key)))
