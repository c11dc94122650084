"""What a controller is, and what it can see and do."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from typing import Protocol, TypeVar

from kss.cluster.clock import Clock
from kss.cluster.state import Cluster
from kss.cluster.store import Store
from kss.framework.events import Observer
from kss.framework.features import Features
from kss.framework.handle import Handle
from kss.framework.reasons import Reason
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.scheduler.dry_run import DryRun, Fit

# The order of the timers of one instant, all before the scheduler's pass. So a job that ends as its node fails has
# finished, and a controller sees all that happened before it acts.
FINISH_ORDER, NODE_ORDER, ARRIVAL_ORDER, CONTROLLER_ORDER = range(4)

T = TypeVar("T")
ControllerT = TypeVar("ControllerT", bound="Controller")


class Controller(Observer):
    """Watches the cluster, sets timers, and writes to it.

    An Observer's hook runs in the middle of a change, so it only notes what happened and sets a timer to act.
    """

    def __init__(self, api: "Api") -> None:
        self.api = api

    def admit(self, pod: Pod) -> Pod | Reason:
        """The pod as the scheduler should see it, or why it must not see it yet.

        It is asked again after each eviction and each `Api.readmit`. It is not asked about a pod that is created on a
        node, as those of a dump are.
        """
        return pod

    def replaces(self, pod: Pod) -> bool | None:
        """Whether a pod that was just evicted comes back, under the same name. None if it is not this controller's."""
        return None

    def finish(self) -> None:
        """The run is over, and its result is about to be built."""


class Api(Protocol):
    """A controller's view of the run."""

    scenario: Scenario
    """The input, which never changes. `objects` and `notes` are the run's own."""
    objects: Store
    cluster: Cluster
    """Change it only inside a transaction that you do not commit."""
    clock: Clock
    notes: Notes
    features: Features
    seed: int
    timed: bool
    """False if the clock runs only to let the cluster settle, as in `apply`."""
    start_date: datetime
    """The date at time 0."""
    until: float | None
    """When a timed run ends, if it was told."""
    warm: bool
    """Whether the run opens on a cluster that is already up, so that what starts at time 0 is ready at once."""

    def observe(self, observer: Observer) -> None: ...

    def shared(self, factory: Callable[[Handle], T]) -> T:
        """The run's one `factory(handle)`, such as its disruption budgets, which plugins use too."""

    def controller(self, kind: type[ControllerT]) -> ControllerT | None:
        """The controller of this class, if it has started."""

    def start(self, kind: type[ControllerT]) -> ControllerT:
        """The run's one controller of a class that no object calls for, started now if it has not been."""

    def to_virtual(self, time: float) -> float:
        """When a time of the input comes on the run's clock."""

    def expect(self, time: float) -> None:
        """Keep a timed run going at least until then, however quiet it is."""

    @property
    def pending(self) -> Collection[Pod]:
        """The pods that are not bound, oldest first, held ones included."""

    def pods(self) -> Iterable[Pod]:
        """The bound pods, and then the pending ones."""

    def pod(self, key: str) -> Pod | None:
        """The pod that is now called namespace/name."""

    def is_held(self, pod: Pod) -> bool:
        """Whether a controller's `admit` keeps it from the scheduler."""

    def why_pending(self, pod: Pod) -> Reason | None: ...

    def unschedulable_pods(self) -> Iterable[Pod]:
        """The pods for which the scheduler has found no node, and has promised none, oldest first."""

    def has_succeeded(self, pod: Pod) -> bool:
        """During `pod_deleted`: whether the pod ran to its end, rather than being deleted."""

    def create_pod(self, pod: Pod) -> Pod:
        """Returns the pod as it was admitted."""

    def readmit(self, pod: Pod) -> None:
        """Put a pod that is not bound through admission again, as it was created."""

    def delete_pod(self, pod: Pod) -> None: ...

    def evict(self, pod: Pod, reason: str, by: Pod | None = None) -> None:
        """Take a pod off its node. It comes back pending if a controller replaces it."""

    def launch_node(self, node: Node) -> None:
        """Say that a machine has been started. It costs money from now, and is added once it has booted."""

    def add_node(self, node: Node) -> None: ...

    def update_node(self, node: Node) -> None: ...

    def remove_node(self, name: str, reason: str) -> None:
        """Its DaemonSet and static pods end, and the others are evicted."""

    def fit(self, pod: Pod, *, on: str | None = None) -> Fit:
        """Which nodes would take a pod. Quicker than `dry_run`, as it does not say why the others would not."""

    def dry_run(self, pod: Pod, *, on: str | None = None, without: Sequence[Pod] = (), score: bool = False) -> DryRun:
        """Judge a pod against the cluster as it stands, inside a transaction too, and change nothing."""
