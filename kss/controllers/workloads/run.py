"""One workload and its pods. Hooks only note what happened, and `sync` acts on it."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from kss.controllers.api import Api
from kss.controllers.workloads.stages import Stages, Successors
from kss.inputs import limits
from kss.objects.documents import Document
from kss.objects.patches import merged
from kss.objects.pod import FinishedPod, Pod
from kss.workloads import Context, PodSet, Slot, Workload, Wrapper
from kss.workloads.expansion import Expander, free_name
from kss.workloads.index import WorkloadIndex
from kss.workloads.owners import Identity
from kss.workloads.pod_maker import PodMaker
from kss.workloads.rollouts.rollout import Observed, Rollout, Step
from kss.workloads.rollouts.scale_down import least_wanted
from kss.workloads.shortfall import Shortfall


class Run:
    def __init__(self, key: Identity, api: Api, index: WorkloadIndex, expander: Callable[[], Expander]) -> None:
        self.key, self._api, self._index, self._expander = key, api, index, expander
        self.pods: dict[str, Pod] = {}
        self.finished: list[FinishedPod] = []
        self.is_staged = key in api.scenario.staged_workloads
        self.is_changed = False
        """Whether it is new, or it or its nodes are no longer what its pods were made for."""
        self.is_rolling = False
        self.previous: Document | None = None
        self.lost: list[Pod] = []
        """Evicted pods that are to be made anew."""
        self.owed: list[tuple[PodSet, Slot]] = []
        """The pods that follow those that have just succeeded."""
        self.replaced: dict[str, None] = {}
        """The pods that were evicted, and so stand for new ones of the same name."""
        self.returning: list[str] = []
        """Those of them that were evicted at this instant, perhaps before a pod that they have to wait for."""
        self.evictions = 0
        self.stages: Stages | None = None
        self._successors: list[Successors] | None = None
        self._rollout: Rollout | None = None
        self._makers: dict[str, PodMaker] = {}

    @property
    def document(self) -> Document:
        return self._index.document(self.key)

    @property
    def workload(self) -> Workload:
        return self._index.parsed(self.key)

    @property
    def rollout(self) -> Rollout | None:
        if self._rollout is None and type(self.workload).rollout is not Workload.rollout:
            self._rollout = self.workload.rollout(self._context(), self.previous)
        return self._rollout

    @property
    def is_spent(self) -> bool:
        """Whether it knows nothing but its finished pods."""
        is_busy = self.pods or self.owed or self.lost or self.is_changed or self.is_rolling
        return not (is_busy or self.is_staged or self.stages or self.evictions or self._rollout)

    def forget_templates(self) -> None:
        self._rollout, self._makers = None, {}

    def hold(self, pod: Pod) -> str | None:
        """Why a pod must wait its turn."""
        if self.stages is None:
            self.stages = Stages(self._shortfalls())
            for each in filter(self._node_of, self.pods.values()):
                self.stages.started(each)
        return self.stages.hold(pod, exists=pod.admitted and pod.key not in self.replaced)

    def follow(self, pod: Pod) -> None:
        """`pod` has succeeded, and is still among `pods`."""
        if self._successors is None:
            self._successors = [Successors(each) for each in self._shortfalls() if each.pod_set.completions]
            total = sum(each.pod_set.replicas * (each.pod_set.completions or 0) for each in self._successors)
            limits.PODS.check(total, self.document.source)
        for successors in self._successors:
            if successors.pod_set.holds(pod) and (slot := successors.after(pod)):
                self.owed.append((successors.pod_set, slot))

    def sync(self) -> None:
        if self.is_changed:
            self._start_over()
        elif self.is_rolling or self.lost:
            self._converge()
        owed, self.owed = self.owed, []
        self._carry_out(Step(create=owed))
        returning, self.returning = self.returning, []
        for key in returning:
            if (pod := self.pods.get(key)) and self._api.cluster.placement_of(pod) is None:
                self._api.readmit(pod)
        for key in list(self.stages.due()) if self.stages else ():
            if (pod := self.pods.get(key)) and self._api.is_held(pod):
                self._api.readmit(pod)

    def fail(self) -> None:
        """Its pods were evicted more often than it allows."""
        self.lost, self.owed = [], []
        self.delete_pods()
        failed = {"status": {"conditions": [{"type": "Failed", "status": "True"}]}}
        self._api.objects.add(Document(merged(self.document.body, failed), self.document.source))

    def remake_held_pods(self) -> None:
        """They do not exist yet, so they get the defaults that hold now."""
        if held := list(filter(self._api.is_held, self.pods.values())):
            self.lost += held
            self._carry_out(Step(delete=held))
            self.sync()

    def delete_pods(self) -> None:
        self._carry_out(Step(delete=list(self.pods.values())))

    def _start_over(self) -> None:
        self.is_changed, self.is_rolling, self.stages, self._successors, self.owed = False, False, None, None, []
        self.forget_templates()
        workload = self.workload
        if not self._expander().is_running(self.key, self._index):
            self.lost = []
            if not workload.finished:
                self.delete_pods()
                for child in self._index.children(self.key) if isinstance(workload, Wrapper) else ():
                    self._api.objects.delete(child)
            return
        if isinstance(workload, Wrapper):
            self._add_missing(workload.children(self._context()))
        shortfalls = self._shortfalls()
        limits.PODS.check(sum(each.most_missing for each in shortfalls), self.document.source)
        self.is_staged = any(each.pod_set.is_staged for each in shortfalls)
        held = [pod for pod in self.pods.values() if self._api.is_held(pod)]
        self._converge()
        self.previous = None
        for pod in held:
            if self.pods.get(pod.key) is pod:
                self._api.readmit(pod)

    def _converge(self) -> None:
        """Take steps until the next has to wait for the scheduler."""
        while True:
            observed = Observed(list(self.pods.values()), self.lost, self._node_of, self._api.is_held)
            step = self.rollout.step(observed) if self.rollout else self._plain_step(observed)
            self.lost, self.is_rolling = [], not step.is_last
            self._carry_out(step)
            if step.is_last or not (step.delete or step.create or step.documents):
                return

    def _plain_step(self, observed: Observed) -> Step:
        step, shortfalls = Step(is_last=True), self._shortfalls()
        if shortfalls:
            step.delete += (pod for pod in observed.pods if not any(each.pod_set.holds(pod) for each in shortfalls))
        for shortfall in shortfalls:
            step.delete += (pod for pods, count in shortfall.surplus() for pod in least_wanted(pods, count, observed))
            step.create += ((shortfall.pod_set, slot) for slot in shortfall.missing())
        return step

    def _carry_out(self, step: Step) -> None:
        for document in step.documents:
            self._api.objects.add(document)
        for pod in step.delete:
            self._api.delete_pod(pod)
        for pod_set, slot in step.create:
            maker = self._maker(pod_set)
            self._add_missing(pod_set.objects_of(slot) if pod_set.objects_of else ())
            pod = maker.make(slot, free_name(self.key[2], maker.name(slot), self._api.pod))
            self._api.create_pod(pod if pod.submit_time is None else replace(pod, submit_time=None))

    def _maker(self, pod_set: PodSet) -> PodMaker:
        if pod_set.name not in self._makers:
            self._makers[pod_set.name] = PodMaker(self.document, self.workload, pod_set, self._expander().admission)
            self._add_missing(pod_set.objects)
        return self._makers[pod_set.name]

    def _add_missing(self, documents: Iterable[Document]) -> None:
        for document in list(documents):
            if self._api.objects.get(document.group, document.kind, document.name, document.namespace) is None:
                self._api.objects.add(document)

    def _context(self) -> Context:
        has_pod_per_node = type(self.workload).runs_on is not Workload.runs_on
        return replace(
            self._expander().context(self.document),
            nodes=[each.node for each in self._api.cluster] if has_pod_per_node else (),
            pods=list(self.pods.values()),
            finished_pods=self.finished,
            children=self._index.children(self.key),
        )

    def _shortfalls(self) -> list[Shortfall]:
        context = self._context()
        return [Shortfall(pod_set, context.pods, self.finished) for pod_set in self.workload.pod_sets(context)]

    def _node_of(self, pod: Pod) -> str:
        placement = self._api.cluster.placement_of(pod)
        return placement.node if placement and pod not in self._api.pending else ""
