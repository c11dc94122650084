"""A workload together with the pods that it stands for, and its history."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from kss.controllers.kueue.workload import Admission, Domain, Workload
from kss.objects.documents import Document
from kss.objects.kueue.workload import KueueWorkload
from kss.workloads import PodSet


@dataclass(slots=True, eq=False)
class Member:
    """One pod of a job."""

    job: "Job"
    position: int
    """That of its pod set."""
    node: str = ""
    domain: Domain | None = None
    """The place that the admission has given it: empty without a topology, and None while it has none."""


@dataclass(slots=True, eq=False)
class Job(Workload):
    identity: Hashable = None
    submitted: float = 0.0
    is_loose: bool = False
    """Whether it names its queue by `kss.io/queue` or its tenant, as a row of a CSV does, which has no namespace."""
    owner: Document | None = None
    """The object that is queued, unless that is a pod or a group of pods."""
    templates: Sequence[PodSet] = ()
    """The owner's, in the order of the shape's pod sets."""
    record: KueueWorkload | None = None
    """Its Workload, if the input has one."""
    awaited_pods: int = 0
    """How many pods of a group have yet to come."""
    max_seconds: float | None = None
    is_podless: bool = False
    """Whether the input has only its Workload. It then runs for `duration`."""
    duration: float | None = None
    edited_from: Document | None = None
    """The owner as it was, until Kueue has looked at the change."""
    members: dict[str, Member] = field(default_factory=dict)

    running: Admission | None = None
    """The admission that its pods are under. It follows `admission` before the instant is over."""
    places: list[dict[Domain, int]] = field(default_factory=list)
    """For each pod set, how many admitted places in each domain no pod has."""
    history: list[Admission] = field(default_factory=list)
    is_queued: bool = False
    is_held_back: bool = False
    """Whether it is deactivated, or sits out a backoff."""
    is_resized: bool = False
    is_finished: bool = False
    refusal: str = ""
    """Why it is in no queue, in Kueue's words."""
    requeues: int = 0
    ready_pods: int = 0
    """Those that are bound, or have succeeded."""
    succeeded: dict[int, int] = field(default_factory=dict)
    """By pod set."""

    @property
    def is_ready(self) -> bool:
        wanted = sum(each.pods for each in self.running.pod_sets) if self.running else 1
        return self.is_podless or self.ready_pods >= wanted

    @property
    def was_running(self) -> bool:
        """Whether the input shows it as admitted, and the run has yet to take that in."""
        if self.history or self.admission or self.is_queued:
            return False
        return bool(self.ready_pods or (self.record and self.record.status.admission))

    def open_places(self, admission: Admission) -> None:
        self.places = [
            {domain: pods for domain, pods in domains.items() if pods}
            for domains in (
                each.placement.domains if each.placement else {(): each.pods} for each in admission.pod_sets
            )
        ]
        for member in self.members.values():
            member.domain = None

    def take_place(self, member: Member, wanted: Domain | None = None) -> None:
        if free := self.places[member.position]:
            member.domain = domain = wanted if wanted is not None and wanted in free else next(iter(free))
            free[domain] -= 1
            if not free[domain]:
                del free[domain]

    def give_up_place(self, member: Member) -> None:
        if member.domain is not None and self.running:
            free = self.places[member.position]
            free[member.domain] = free.get(member.domain, 0) + 1
        member.domain = None
