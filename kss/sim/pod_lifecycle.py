"""How a pod reaches the scheduler, when it is created and again after each eviction."""

from collections.abc import Sequence

from kss.cluster.node_info import Placement
from kss.controllers.api import Controller
from kss.framework.events import Observer
from kss.framework.reasons import Reason
from kss.objects.pod import Pod
from kss.scheduler.scheduler import Scheduler


class PodLifecycle:
    def __init__(self, scheduler: Scheduler, *, restarts_bare_pods: bool) -> None:
        self._scheduler = scheduler
        self._restarts_bare_pods = restarts_bare_pods
        self._controllers: Sequence[Controller] = ()
        self._admitting: Sequence[Controller] = ()
        self._originals: _Originals | None = None

    def consult(self, controllers: Sequence[Controller]) -> None:
        self._controllers = controllers
        self._admitting = [each for each in controllers if type(each).admit is not Controller.admit]

    def create(self, pod: Pod, *, preempts: bool = True) -> Pod:
        admitted, hold = self._admit(pod) if self._admitting and not pod.node_name else (pod, None)
        self._scheduler.submit(admitted, hold=hold, preempts=preempts)
        return admitted

    def try_once(self, pod: Pod) -> Reason | None:
        admitted, hold = self._admit(pod) if self._admitting and not pod.node_name else (pod, None)
        if hold is None:
            return self._scheduler.try_once(admitted)
        # The controller that holds it has to hear that it is gone.
        self._scheduler.submit(admitted, hold=hold)
        self._scheduler.delete(admitted)
        return hold

    def readmit(self, pod: Pod) -> None:
        admitted, hold = self._admit(self._originals.pop(pod, pod) if self._originals else pod)
        self._scheduler.update(pod, admitted, hold=hold)

    def update(self, old: Pod, new: Pod) -> None:
        """Replace a pod under its key. One that has a node keeps it."""
        admitted, hold = self._admit(new) if old in self._scheduler.pending else (new, None)
        self._scheduler.update(old, admitted, hold=hold)

    def after_eviction(self, pod: Pod) -> None:
        if not pod.terminating and self._comes_back(pod):
            self.readmit(pod)
        else:
            self._scheduler.delete(pod)

    def _comes_back(self, pod: Pod) -> bool:
        if pod.belongs_to_node and not pod.is_daemon:
            return False  # A static pod can run nowhere else.
        for controller in self._controllers:
            if (answer := controller.replaces(pod)) is not None:
                return answer
        # An input often names a pod's owner without holding it, or gives a gang's pods without their job.
        return pod.owner is not None or self._restarts_bare_pods or self._scheduler.has_group_plugins

    def _admit(self, original: Pod) -> tuple[Pod, Reason | None]:
        pod, hold = original, None
        for controller in self._admitting:
            verdict = controller.admit(pod)
            if isinstance(verdict, Reason):
                hold = verdict
                break
            pod = verdict
        if pod is not original:
            if self._originals is None:
                self._originals = _Originals()
                self._scheduler.observe(self._originals)
            self._originals[pod] = original
        return pod, hold


class _Originals(dict[Pod, Pod], Observer):
    """For each pod that admission has changed, the pod as it was created."""

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        self.pop(pod, None)
