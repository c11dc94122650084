"""What waits in a queue, and what it gets when it is admitted."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kss.controllers.kueue.quota import Usage
from kss.objects.pod_spec import PodSpec

Domain = tuple[str, ...]
"""The label values of a lowest topology domain: the host alone, if the topology goes down to hosts."""

Timestamp = tuple[float, float]
"""Virtual time, and then the `creationTimestamp`: the jobs of a dump all arrive at once."""

Order = tuple[bool, int, Timestamp, int]


class TopologyRequest(NamedTuple):
    mode: Literal["required", "preferred", "unconstrained"]
    level: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class PodSet:
    name: str
    count: int
    min_count: int
    """Below `count` if it may be admitted in part."""
    spec: PodSpec
    requests: Mapping[str, int]
    """What one pod is charged."""
    topology: TopologyRequest | None = None
    gpu_models: str = ""
    """Those that the pods accept, joined by `|`. It stands for a node affinity."""

    def accepts_model(self, model: str) -> bool:
        return not self.gpu_models or model in self.gpu_models.split("|")

    def equivalence_key(self) -> Hashable:
        spec = self.spec
        containers = (*spec.init_containers, *spec.containers)
        constraints = (spec.affinity, *spec.tolerations, *spec.topology_spread_constraints)
        return (
            (self.name, self.count, self.min_count, self.topology, spec.priority, spec.runtime_class_name),
            self.gpu_models,
            frozenset(self.requests.items()),
            tuple(frozenset(container.requested_thousandths().items()) for container in containers),
            frozenset(spec.node_selector.items()),
            tuple(constraint.fingerprint for constraint in constraints if constraint),
        )


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """An equivalence class: workloads of one shape share this object, and fit or fail alike."""

    priority: int
    pod_sets: tuple[PodSet, ...]


class Placement(NamedTuple):
    """How many pods of a pod set go to each domain of a flavor's topology."""

    flavor: str
    requests: Mapping[str, int]
    domains: Mapping[Domain, int]


class PodSetAdmission(NamedTuple):
    name: str
    pods: int
    flavors: Mapping[str, str]
    """By resource."""
    placement: Placement | None = None


@dataclass(slots=True, eq=False)
class Admission:
    queue: str
    pod_sets: tuple[PodSetAdmission, ...]
    usage: Usage
    admitted: float
    ended: float | None = None
    reason: str | None = None
    preemptor: "Workload | None" = None


@dataclass(slots=True, eq=False)
class Workload:
    namespace: str
    name: str
    local_queue: str
    shape: Shape
    created: Timestamp
    index: int
    """Breaks ties, where Kueue has UIDs."""
    cluster_queue: str = ""
    admission: Admission | None = None
    timed_out: Timestamp | None = None
    """When it was evicted for pods that were not ready, if it is queued by that. The next admission clears it."""
    order: Order = field(init=False)
    """Its place among those who wait, first first."""
    victim_order: tuple[int, int] = (0, 0)
    """Its place among those who run: lowest priority first, then the latest admitted."""
    victims_taken: int = 0

    def __post_init__(self) -> None:
        self.reorder(sticky=False)

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def timestamp(self) -> Timestamp:
        return self.timed_out or self.created

    def reorder(self, *, sticky: bool) -> None:
        self.order = (not sticky, -self.shape.priority, self.timestamp, self.index)
