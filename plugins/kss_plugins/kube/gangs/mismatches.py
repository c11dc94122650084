"""From Kubernetes 1.37, one pending or bound member that differs from the others fails the whole group."""

from collections.abc import Iterable

from kss.framework import Reason
from kss.objects.native_gangs import PodGroupSpec
from kss.objects.scheduler_config import DEFAULT_SCHEDULER
from kss_plugins.kube.gangs.groups import Group

_RULE = "all pods in a single pod group should have the same"


def mismatch(group: Group, spec: PodGroupSpec, priority: int) -> Reason | None:
    """As upstream's `validatePodGroup`. `priority` is the PodGroup's."""
    specs = [pod.spec for pod in (*group.waiting, *group.bound)]
    if names := _two_of(each.scheduler_name or DEFAULT_SCHEDULER for each in specs):
        return Reason(f'{_RULE} .spec.schedulerName set, got: "{names[0]}" and "{names[1]}"')
    # Pods that name the group's class agree with it, even if the input lacks that class.
    shared = (spec.priority is None and spec.priority_class_name) or None
    pods = (pod for pod in (*group.waiting, *group.bound) if pod.spec.priority_class_name != shared)
    if others := [pod.priority for pod in pods if pod.priority != priority]:
        return Reason(f"{_RULE} priority as the pod group's priority, got {max(others)} and {priority}")
    if policies := _two_of(each.preemption_policy for each in specs):
        return Reason(f"{_RULE} preemption policy, got {policies[0]} and {policies[1]}")
    return None


def _two_of(values: Iterable[str]) -> tuple[str, str] | None:
    """A value that differs from the first, and the first."""
    distinct = list(dict.fromkeys(values))
    return (min(distinct[1:]), distinct[0]) if len(distinct) > 1 else None
