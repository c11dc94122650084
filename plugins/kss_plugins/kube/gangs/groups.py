"""The pod groups of a run: their members, and what their PodGroup or Workload asks for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from kss.framework import Handle, Pod, QueuedPod
from kss.objects.native_gangs import PodGroup, PodGroupSpec, Workload
from kss.objects.priority import WELL_KNOWN_PRIORITIES, PriorityClass


class GroupKey(NamedTuple):
    namespace: str
    name: str
    """Of the PodGroup; in 1.35, of the Workload."""
    part: str = ""
    replica: str = ""
    """These two pick one of a Workload's groups."""


@dataclass(eq=False)
class Group:
    key: GroupKey
    number: int
    """In the order of creation."""
    members: set[Pod] = field(default_factory=set)
    waiting: dict[Pod, QueuedPod] = field(default_factory=dict)
    """The pending members that no gate holds, each with its place in the queue."""
    bound: set[Pod] = field(default_factory=set)
    has_turn: bool = False
    is_mismatched: bool = False
    """In its last turn, a member had another scheduler, priority or preemption policy."""


class Groups:
    def __init__(self, handle: Handle) -> None:
        self._objects = handle.objects
        self._has_pod_groups = handle.features.at_least("1.36")
        self._numbers = count()
        self.by_key: dict[GroupKey, Group] = {}

    def key_of(self, pod: Pod) -> GroupKey | None:
        if self._has_pod_groups:
            named = pod.spec.scheduling_group
            return GroupKey(pod.namespace, named.pod_group_name) if named and named.pod_group_name else None
        if (reference := pod.spec.workload_ref) is None:
            return None
        return GroupKey(pod.namespace, reference.name, reference.pod_group, reference.pod_group_replica_key)

    def of(self, pod: Pod) -> Group | None:
        key = self.key_of(pod)
        return key and (self.by_key.get(key) or self.by_key.setdefault(key, Group(key, next(self._numbers))))

    def named(self, namespace: str, name: str) -> Iterable[Group]:
        if self._has_pod_groups:
            return filter(None, [self.by_key.get(GroupKey(namespace, name))])
        return [group for key, group in self.by_key.items() if key[:2] == (namespace, name)]

    def spec(self, key: GroupKey) -> PodGroupSpec | None:
        """None while the group's object does not exist."""
        if self._has_pod_groups:
            pod_group = self._objects.find(PodGroup, key.name, key.namespace)
            return pod_group.spec if pod_group else None
        workload = self._objects.find(Workload, key.name, key.namespace)
        parts = [each for each in workload.spec.pod_groups if each.name == key.part] if workload else []
        return PodGroupSpec(scheduling_policy=parts[0].policy) if parts else None

    def priority(self, spec: PodGroupSpec) -> int:
        """As the API server resolves it."""
        if spec.priority is not None:
            return spec.priority
        wanted = spec.priority_class_name
        classes = self._objects.of(PriorityClass)
        return min(
            (each.value for each in classes if (each.name == wanted if wanted else each.global_default)),
            default=WELL_KNOWN_PRIORITIES.get(wanted, 0),
        )
