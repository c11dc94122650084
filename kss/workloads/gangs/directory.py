"""Finds the gang of a pod, however it was declared: by a PodGroup, by `kss.io/job`, or by a workload."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Protocol, TypeAlias, TypeVar

from kss.objects.documents import Document
from kss.objects.gangs.gang import Gang, Member, Subgroup, constraint_in
from kss.objects.gangs.keys import (
    COSCHEDULING_GROUP,
    GROUP_KEYS,
    KAI_GROUP,
    SKIP_GROUPER,
    SUBGROUP,
    TOPOLOGY,
    VOLCANO_GROUP,
    VOLCANO_TASK,
    min_member_in,
    names_a_level,
    slips_in,
)
from kss.objects.gangs.pod_groups import OTHER_TASKS, CoschedulingPodGroup, KaiPodGroup, VolcanoPodGroup
from kss.objects.jobs import job_of
from kss.objects.model import Kind, ObjectMeta, OwnerReference
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.objects.quantity import amounts
from kss.objects.times import parse_timestamp
from kss.workloads.gangs.workload import GangWorkload
from kss.workloads.registry import workload_model
from kss.workloads.workload import Wrapper

KindT = TypeVar("KindT", bound=Kind)
PodGroup: TypeAlias = CoschedulingPodGroup | KaiPodGroup | VolcanoPodGroup

_ALONE = Subgroup()
_LEADER_WORKER_SET = ("leaderworkerset.x-k8s.io", "LeaderWorkerSet")
_LEADER_WORKER_SET_NAME = "leaderworkerset.sigs.k8s.io/name"


class Lookup(Protocol):
    """The part of the store that the directory reads."""

    def get(self, group: str, kind: str, name: str, namespace: str = ...) -> Document | None: ...

    def find(self, model: type[KindT], name: str, namespace: str = ...) -> KindT | None: ...


@dataclass(slots=True)
class _Latest:
    """The last answer for a pod of a workload, and where that workload was read from."""

    address: tuple[str, str, str, str]
    document: Document | None
    workload: GangWorkload
    part: str
    pod: Pod
    member: Member


class GangDirectory:
    """A pod that belongs with no other gets a gang of its own. Answers follow the objects as they change."""

    def __init__(self, objects: Lookup, notes: Notes) -> None:
        self._objects = objects
        self._notes = notes
        self._gangs: dict[Hashable, Gang] = {}
        self._top_owners: dict[Hashable, OwnerReference] = {}
        self._roots: dict[Hashable, tuple[tuple[str, str, str, str], Document | None, Kind]] = {}
        """The top owners that have no controller, each with its address and the document that it was read from."""
        self._latest: _Latest | None = None

    @staticmethod
    def is_alone(pod: Pod) -> bool:
        """A quick test: True only for a pod that is sure to get a gang of its own."""
        return pod.owner is None and GROUP_KEYS.isdisjoint(pod.labels) and GROUP_KEYS.isdisjoint(pod.annotations)

    def is_of_a_plain_job(self, pod: Pod) -> bool:
        """A quick test: True only where the gang is sure to have a minimum of one pod.

        `member` keeps kilobytes for each owner, and a trace may have a Job for each pod.
        """
        owner = pod.owner
        if owner is None or (owner.api_version, owner.kind) != ("batch/v1", "Job"):
            return False
        job = self._objects.get("batch", "Job", owner.name, pod.namespace)
        if job is None or "ownerReferences" in (metadata := job.metadata):
            return False
        own = (*(metadata.get("labels") or ()), *(metadata.get("annotations") or ()))
        return not _bear_on_gangs((*own, *pod.labels, *pod.annotations))

    def member(self, pod: Pod) -> Member:
        if name := pod.labels.get(COSCHEDULING_GROUP):
            return Member(self._declared(CoschedulingPodGroup, name, pod))
        if (name := pod.annotations.get(KAI_GROUP)) and self._keeps_its_group(pod, name):
            gang = self._declared(KaiPodGroup, name, pod)
            return Member(gang, pod.labels.get(SUBGROUP, "") if gang.root.children else "")
        if name := pod.annotations.get(VOLCANO_GROUP):
            gang, task = self._declared(VolcanoPodGroup, name, pod), pod.labels.get(VOLCANO_TASK, "")
            known = any(leaf.name == task for leaf in gang.root.children)
            return Member(gang, task if known else OTHER_TASKS if gang.root.children else "")
        return self._by_siblings(pod) or self._by_owner(pod, self._top_owner(pod))

    def _by_siblings(self, pod: Pod) -> Member | None:
        """A workload's pods come one after another, and several parts of a run ask about each."""
        last = self._latest
        if last is None or pod.owner is not last.pod.owner or self._objects.get(*last.address) is not last.document:
            return None
        if pod is not last.pod:
            is_alike = pod.namespace == last.pod.namespace and pod.annotations == last.pod.annotations
            if not is_alike or last.workload.part_of(pod.labels) != last.part:
                return None
            gang, subgroup = last.member
            if gang.root.children and (own := last.workload.subgroup_of(pod.labels)) != subgroup:
                last.member = Member(gang, own)
            last.pod = pod
        return last.member

    def _by_owner(self, pod: Pod, owner: Kind | None) -> Member:
        if job := job_of(pod):
            if job not in self._gangs:
                self._gangs[job] = self._grouped(job.name, Subgroup(minimum=job.size), owner, pod)
            return Member(self._gangs[job])
        if owner is None:
            return Member(self._grouped(f"pg-{pod.name}", _ALONE, None, pod))
        if not isinstance(owner, GangWorkload):
            return Member(self._current(owner, "", pod, lambda: self._of_other_owner(owner, pod)))
        part = owner.part_of(pod.labels)
        gang = self._current(owner, part, pod, lambda: self._of_workload(owner, part, pod))
        member = Member(gang, owner.subgroup_of(pod.labels) if gang.root.children else "")
        if names_a_level(pod.annotations):  # The gang was read with its first pod, which may have another template.
            self._note_slips(owner, pod)
        elif (root := self._roots.get(_owner_key(pod))) and root[2] is owner:
            self._latest = _Latest(root[0], root[1], owner, part, pod, member)
        return member

    def _current(self, source: Kind, part: str, pod: Pod, read: Callable[[], Gang]) -> Gang:
        """The gang that was read from an object before, unless the object has changed."""
        key = type(source), source.kind, pod.namespace, source.name, part
        gang = self._gangs.get(key)
        if gang is None or not (gang.declared_by is source or gang.declared_by == source):
            gang = self._gangs[key] = read()
        return gang

    def _keeps_its_group(self, pod: Pod, name: str) -> bool:
        """KAI's pod grouper regroups every pod that has an owner. A dump holds the groups that it made."""
        if pod.owner is None or pod.annotations.get(SKIP_GROUPER) == "true":
            return True
        group, owner = self._objects.find(KaiPodGroup, name, pod.namespace), self._top_owner(pod)
        if owner and owner.metadata.annotations.get(SKIP_GROUPER) == "true":
            return True
        if group and (group.metadata.owner_references or name.startswith("pg-")):
            return True
        if group:
            self._notes.add(f"KAI groups pods that have an owner by that owner, and not into PodGroup {name}.", pod)
        return False

    def _declared(self, model: type[PodGroup], name: str, pod: Pod) -> Gang:
        if (group := self._objects.find(model, name, pod.namespace)) is None:
            return Gang(pod.namespace, name, missing=True)
        return self._current(group, "", pod, lambda: self._of_pod_group(group, pod))

    def _of_pod_group(self, group: Kind, pod: Pod) -> Gang:
        if isinstance(group, CoschedulingPodGroup):
            gang = self._grouped(group.name, Subgroup(minimum=group.spec.min_member), group, pod)
            timeout = group.spec.schedule_timeout_seconds
            return replace(gang, min_resources=amounts(group.spec.min_resources), timeout=timeout)
        if isinstance(group, KaiPodGroup):
            asked = group.spec.queue, group.spec.priority_class_name
            return Gang(group.namespace, group.name, group.spec.layout(), group, _creation_time(group), *asked)
        assert isinstance(group, VolcanoPodGroup)
        spec = group.spec
        if spec.sub_group_policy:
            self._notes.unemulated("subGroupPolicy", f"PodGroup {group.name}: Volcano's subGroupPolicy is left out.")
        return replace(
            self._grouped(group.name, spec.layout(), group, pod),
            asked_queue=spec.queue,
            priority_class=spec.priority_class_name,
            min_resources=amounts(spec.min_resources),
        )

    def _of_workload(self, workload: GangWorkload, part: str, pod: Pod) -> Gang:
        name = "-".join(filter(None, ("pg", workload.name, part)))
        return replace(
            self._grouped(name, workload.layout(part), workload, pod),
            asked_queue=workload.queue,
            priority_class=workload.priority_class,
            min_resources=amounts(workload.min_resources),
            timeout=workload.timeout,
        )

    def _of_other_owner(self, owner: Kind, pod: Pod) -> Gang:
        model = workload_model(owner.api_version.rpartition("/")[0], owner.kind)
        if model and issubclass(model, GangWorkload):
            self._notes.add(f"{owner.kind} {owner.name} is not in the input, so its pods start one by one.", pod)
        minimum = min_member_in(owner.metadata.annotations) if owner.kind in ("Job", "Deployment") else None
        return self._grouped(f"pg-{owner.name}", _ALONE if minimum is None else Subgroup(minimum=minimum), owner, pod)

    def _grouped(self, name: str, root: Subgroup, owner: Kind | None, pod: Pod) -> Gang:
        self._note_slips(owner, pod)
        if constraint := constraint_in(owner.metadata.annotations if owner else pod.annotations):
            root = replace(root, constraint=constraint)
        created = _creation_time(owner) if owner else None
        return Gang(pod.namespace, name, root, owner, pod.creation_time if created is None else created)

    def _note_slips(self, owner: Kind | None, pod: Pod) -> None:
        slips = list(slips_in(pod.labels, pod.annotations))
        annotations = owner.metadata.annotations if owner else pod.annotations
        if names_a_level(annotations) and TOPOLOGY not in annotations:
            slips.append(f"A topology level is ignored without the annotation {TOPOLOGY} beside it.")
        if owner:
            slips += slips_in(owner.metadata.labels, annotations)
            reads_templates = isinstance(owner, GangWorkload) and owner.LEVELS_ON_TEMPLATES
            if names_a_level(pod.annotations) and not (names_a_level(annotations) or reads_templates):
                slips.append(f"A topology level is ignored on the pods of a {owner.kind}. Annotate the {owner.kind}.")
        for slip in slips:
            self._notes.add(slip, pod)

    def _top_owner(self, pod: Pod) -> Kind | None:
        # A LeaderWorkerSet's workers hang under their leader pod, where the chain of objects breaks.
        name = pod.labels.get(_LEADER_WORKER_SET_NAME)
        if name and (workload := self._owner(*_LEADER_WORKER_SET, name, pod.namespace)):
            return workload
        if pod.owner is None:
            return None
        if root := self._roots.get(key := _owner_key(pod)):
            address, document, owner = root
            if self._objects.get(*address) is document:
                return owner
            del self._roots[key]
        top, last_found, seen = None, None, set()
        reference: OwnerReference | None = self._top_owners.get(key, pod.owner)
        while reference and (reference.kind, reference.name) not in seen:
            seen.add((reference.kind, reference.name))
            found = self._owner(reference.api_version.rpartition("/")[0], reference.kind, reference.name, pod.namespace)
            if top and isinstance(found, Wrapper):
                break
            top, last_found = found or _stand_in(reference), reference if found else None
            reference = top.metadata.controller
        if last_found:
            self._top_owners[key] = last_found
            if top and reference is None:
                address = last_found.api_version.rpartition("/")[0], last_found.kind, last_found.name, pod.namespace
                self._roots[key] = address, self._objects.get(*address), top
        return top

    def _owner(self, group: str, kind: str, name: str, namespace: str) -> Kind | None:
        """Only the kinds that bear on gangs are read beyond their metadata."""
        model = workload_model(group, kind)
        if model and issubclass(model, GangWorkload | Wrapper):
            return self._objects.find(model, name, namespace)
        document = self._objects.get(group, kind, name, namespace)
        return document.parse(Kind) if document else None


def _owner_key(pod: Pod) -> Hashable:
    return pod.owner and (pod.namespace, pod.owner.api_version, pod.owner.kind, pod.owner.name)


def _stand_in(reference: OwnerReference) -> Kind:
    """An owner that the input lacks. A ReplicaSet nearly always belongs to a Deployment."""
    kind = "Deployment" if reference.kind == "ReplicaSet" else reference.kind
    return Kind(api_version=reference.api_version, kind=kind, metadata=ObjectMeta(name=reference.name))


def _creation_time(source: Kind) -> float | None:
    created = source.metadata.creation_timestamp
    return parse_timestamp(created) if created else None


@lru_cache(maxsize=256)
def _bear_on_gangs(keys: tuple[str, ...]) -> bool:
    return any(key in GROUP_KEYS or key.startswith("kai") for key in keys)
