"""Pods that ask not to be scheduled yet."""

from kss.framework import Pod, PreEnqueuePlugin, Status
from kss_plugins.kube.statuses import SUCCESS


class SchedulingGates(PreEnqueuePlugin):
    """Keep a pod out of the queue while it has `schedulingGates`."""

    def pre_enqueue(self, pod: Pod) -> Status:
        if not pod.spec.scheduling_gates:
            return SUCCESS
        names = " ".join(gate.name for gate in pod.spec.scheduling_gates)
        return Status.unresolvable(f"waiting for scheduling gates: [{names}]")
