"""Keeps each workload's pods as its kind wants them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain

from kss.cluster.node_info import NodeInfo, Placement
from kss.controllers.api import CONTROLLER_ORDER, Api, Controller
from kss.controllers.workloads.run import Run
from kss.framework.outcomes import Evaluation
from kss.framework.reasons import Category, Reason
from kss.objects.documents import Document
from kss.objects.kinds import KINDS, Role
from kss.objects.model import OwnerReference
from kss.objects.notes import Notes
from kss.objects.pod import FinishedPod, Pod
from kss.workloads.expansion import Expander
from kss.workloads.index import WorkloadIndex, is_indexed
from kss.workloads.owners import Identity, identity
from kss.workloads.registry import is_workload


class WorkloadController(Controller):
    """Holds the pods whose turn has not come, makes later ones, replaces evicted ones, and follows changes.

    The pods that workloads lack at the start are the scenario's. A pod that somebody deletes is not made again.
    """

    def __init__(self, api: Api) -> None:
        super().__init__(api)
        self._index = WorkloadIndex(api.objects)
        self._expander = cache(self._new_expander)
        self._runs: dict[Identity, Run] = {}
        self._spent: dict[Identity, list[FinishedPod]] = {}
        """All that is kept of a run that is over, since a replay may have a great many."""
        self._ceded: set[Identity] = set()
        self._evicted: set[str] = set()
        self._tasks: dict[object, Callable[[], None]] = {}
        self._admission_changed = False
        self._last_owner: OwnerReference | None = None
        self._last_namespace = ""
        self._last_run: Run | None = None
        for pod in api.scenario.finished_pods:
            if run := self._run_of(pod):
                run.finished.append(pod)
        for each in api.pods():
            self.pod_submitted(each)
        # The first workload of a run may be added later, and is what starts this controller.
        given = set(map(id, api.scenario.objects))
        for document in [each for each in self._index.owners.documents.values() if id(each) not in given]:
            self.object_changed(None, document)

    def cede(self, document: Document) -> None:
        """Leave a workload's pods to the caller."""
        self._last_owner = None
        self._ceded.add(identity(document))
        self._runs.pop(identity(document), None)
        self._spent.pop(identity(document), None)

    def owner_of(self, pod: Pod) -> Document | None:
        """The workload that answers for a pod: its Deployment, say, and not its ReplicaSet."""
        key = self._index.runner_of(pod)
        return None if key is None else self._index.document(key)

    def is_current(self, pod: Pod) -> bool:
        """Whether a pod has its workload's template. That of a kind with no rollouts always has."""
        run = self._run_of(pod)
        return run is None or run.rollout is None or run.rollout.is_current(pod)

    def expected_pods(self, document: Document) -> int | None:
        """The workload's scale, as a disruption budget reads it."""
        return self._index.parsed(key).scale if (key := identity(document)) in self._index else None

    def wrapped(self, document: Document) -> list[Document]:
        """The workloads that it has created, and that run their own pods."""
        key = identity(document)
        return [child for child in self._index.children(key) if self._index.speaker_for(identity(child)) != key]

    def is_finished(self, document: Document) -> bool:
        """Whether neither it nor what it wraps has a pod, now or to come."""
        run = self._runs.get(identity(document))
        is_active = run is not None and bool(run.pods or run.owed or run.lost or run.is_changed)
        return not is_active and all(map(self.is_finished, self.wrapped(document)))

    def admit(self, pod: Pod) -> Pod | Reason:
        if (run := self._run_of(pod)) is None:
            return pod
        if self._evicted and pod.key in self._evicted:
            # It is counted only here, because a job queue that suspends a job holds its pods before they get this far.
            self._count_eviction(run, pod)
        why = run.hold(pod) if run.is_staged else None
        return Reason(why, Category.WAITING_TURN) if why else pod

    def replaces(self, pod: Pod) -> bool | None:
        if (run := self._run_of(pod)) is None:
            return None
        if run.workload.finished:
            return False
        if self._returns_unchanged(run, pod):
            self._evicted.add(pod.key)
            if run.is_staged:
                run.replaced[pod.key] = None
                run.returning.append(pod.key)
                self._sync_soon(run)
            self._soon("forget evictions", self._evicted.clear)
            return True
        self._count_eviction(run, pod)
        run.lost.append(pod)
        self._sync_soon(run)
        return False

    def pod_submitted(self, pod: Pod) -> None:
        if run := self._run_of(pod):
            run.pods[pod.key] = pod
            if run.is_staged and len(run.pods) == self._opening_pods.get(run.key):
                del self._opening_pods[run.key]
                self._soon(("resume", run), partial(self._resume, run))

    def pod_updated(self, old: Pod, new: Pod) -> None:
        self.pod_submitted(new)

    def bound_pod_updated(self, old: Placement, new: Placement) -> None:
        self.pod_submitted(new.pod)

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        if (run := self._run_of(placement.pod)) and (run.stages or run.is_rolling):
            if run.stages:
                run.stages.started(placement.pod)
            self._sync_soon(run)

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        if (run := self._run_of(placement.pod)) and (run.stages or run.is_rolling):
            if run.stages:
                run.stages.evicted(placement.pod)
            self._sync_soon(run)

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        if (run := self._run_of(pod)) is None or pod.key not in run.pods:
            return
        if succeeded := self.api.has_succeeded(pod):
            # A rollout would make a service's pods again for ever, if they have a duration.
            run.is_rolling = False
            if run.is_staged:
                run.follow(pod)
            run.finished.append(FinishedPod(pod.namespace, pod.labels, pod.owner, succeeded=True))
        del run.pods[pod.key]
        if run.stages:
            run.stages.ended(pod, was_running=placement is not None, succeeded=succeeded)
        if run.stages or run.owed or run.is_rolling:
            self._sync_soon(run)
        elif succeeded and run.is_spent and not self._tasks:
            self._spent[run.key], self._last_owner = self._runs.pop(run.key).finished, None

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        """In a timed run, whatever adds a node brings its DaemonSet pods too."""
        for document in self.api.objects.documents("apps", "DaemonSet"):
            run = self._run(identity(document))
            before, after = (
                [bool(each and run.workload.runs_on(each.node, is_there=is_there)) for is_there in (False, True)]
                for each in (old, new)
            )
            if before != after:
                run.forget_templates()
                if new and (old or not self.api.timed):
                    run.is_changed = True
                    self._sync_soon(run)

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        document = new or old
        assert document is not None
        if KINDS.role_of(document.group, document.kind) is Role.ADMISSION:
            self._admission_changed = True
            self._expander.cache_clear()
            for run in self._runs.values():
                run.forget_templates()
                if document.kind == "LimitRange" and run.key[2] == document.namespace:
                    self._soon(("remake", run), run.remake_held_pods)
        if not is_indexed(document):
            return
        key, self._last_owner = identity(document), None
        if new is None:
            self._soon(("collect", key), partial(self._collect, self._runs.pop(key, None), self._index.children(key)))
            self._spent.pop(key, None)
            self._index.remove(key)
            return
        self._index.add(new)
        if is_workload(new) and key not in self._ceded and self._index.speaker_for(key) == key:
            run = self._run(key)
            run.previous, run.is_changed = run.previous if run.is_changed else old, True
            run.forget_templates()
            self._sync_soon(run)

    def _returns_unchanged(self, run: Run, pod: Pod) -> bool:
        """A pod of a dump may be older than its namespace's LimitRange, whose defaults its replacement gets."""
        if self._admission_changed or (pod.admitted and self._expander().admission.limit_ranges.covers(pod.namespace)):
            return False
        return run.rollout is None or run.rollout.returns_unchanged(pod)

    def _count_eviction(self, run: Run, pod: Pod) -> None:
        self._evicted.discard(pod.key)
        run.evictions += 1
        if (spare := run.workload.spare_evictions) is None or run.evictions <= spare:
            return
        subject = f"{run.key[1]} {run.key[3]!r} has had more pods evicted than its backoffLimit allows"
        if self.api.timed:
            self.api.notes.unemulated("backoffLimit", f"{subject}. In a cluster it would fail. Here it goes on.")
        else:
            self.api.notes.add(f"{subject}, so it fails and loses its other pods.")
            self._tasks.pop(("sync", run), None)
            self._soon(("fail", run), run.fail)

    def _resume(self, run: Run) -> None:
        """All its pods of the input are there. If some have an older template, it is in the middle of a rollout."""
        if run.key in self._index and not all(map(self.is_current, run.pods.values())):
            run.is_rolling = True
            self._sync(run)

    def _collect(self, run: Run | None, children: list[Document]) -> None:
        if run:
            run.delete_pods()
        for child in children:
            self.api.objects.delete(child)

    def _sync_soon(self, run: Run) -> None:
        self._soon(("sync", run), partial(self._sync, run))

    def _sync(self, run: Run) -> None:
        if self._runs.get(run.key) is run:
            run.sync()

    def _soon(self, topic: object, task: Callable[[], None]) -> None:
        if not self._tasks:
            self.api.clock.at(self.api.clock.now, self._work, CONTROLLER_ORDER)
        self._tasks[topic] = task

    def _work(self) -> None:
        tasks, self._tasks = self._tasks, {}
        for task in tasks.values():
            task()

    @cached_property
    def _opening_pods(self) -> dict[Identity | None, int]:
        return Counter(map(self._index.runner_of, chain(self.api.scenario.pods, *self.api.scenario.apps)))

    def _new_expander(self) -> Expander:
        """Loading has made the notes on the input's workloads already."""
        return Expander(replace(self.api.scenario, objects=self.api.objects, notes=Notes(), timing_notes=Notes()))

    def _run_of(self, pod: Pod | FinishedPod) -> Run | None:
        """Pods come in series, and those of one template share their owner reference."""
        if pod.owner is None or pod.owner is not self._last_owner or pod.namespace != self._last_namespace:
            key = self._index.runner_of(pod)
            self._last_run = None if key is None or key in self._ceded else self._run(key)
            self._last_owner, self._last_namespace = pod.owner, pod.namespace
        return self._last_run

    def _run(self, key: Identity) -> Run:
        if key not in self._runs:
            self._runs[key] = run = Run(key, self.api, self._index, self._expander)
            run.finished = self._spent.pop(key, run.finished)
        return self._runs[key]
