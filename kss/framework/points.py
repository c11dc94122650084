"""The extension points, in the order that a pod meets them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from kss.cluster.node_info import NodeInfo
from kss.cluster.table import Ints, Mask, NodeBatch
from kss.framework.cycle_state import CycleState
from kss.framework.outcomes import Diagnosis, Preemption
from kss.framework.plugin import Plugin
from kss.framework.status import Status
from kss.objects.pod import Pod

if TYPE_CHECKING:
    from kss.dra.device import Device

MAX_SCORE = 100


@dataclass(slots=True, eq=False)
class QueuedPod:
    """A pod in the scheduling queue."""

    pod: Pod
    queued_at: float
    """When it became pending, in virtual seconds."""
    attempts: int = 0


class PreEnqueuePlugin(Plugin, ABC):
    @abstractmethod
    def pre_enqueue(self, pod: Pod) -> Status:
        """Anything but success keeps the pod out of the queue, until `handle.activate` has it asked again."""


class QueueSortPlugin(Plugin, ABC):
    @abstractmethod
    def sort_key(self, queued: QueuedPod) -> Any:
        """The lowest key goes first, then the pod that came first. It is taken anew for every attempt."""


class GroupPlugin(Plugin, ABC):
    """Takes pending pods out of the queue, to place them in groups through `handle.attempt`."""

    resubmits: ClassVar[bool] = True
    """Whether, as in a batch system, an evicted pod waits again even if no controller owns it."""

    @abstractmethod
    def claim(self, pod: Pod) -> bool:
        """Whether to take a pod that has become pending, new or evicted. An Observer hears if it is deleted."""

    @abstractmethod
    def schedule_groups(self) -> None:
        """Called when something changed while a pod is pending, and again for as long as it commits an attempt."""


class PreFilterPlugin(Plugin, ABC):
    @abstractmethod
    def pre_filter(self, state: CycleState, pod: Pod) -> Status | Set[str]:
        """Accept, skip or reject the pod, or give the names of the only nodes worth a look.

        Preemption runs it again for each trial, so it should be cheap and change nothing but `state`.
        """


class FilterPlugin(Plugin):
    """Rules nodes out. Write `filter` or `filter_nodes`.

    A class that writes both promises that they agree, and is asked about a few nodes singly and about many at once.
    """

    checks_room: ClassVar[bool] = False
    """True if it rejects nodes for want of free resources. Only then are its pods listed under "cluster full"."""

    def filter(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        raise NotImplementedError

    def filter_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Iterable[tuple[Status, Mask]]:
        """Yield each rejection with the nodes that it applies to. A node gets the reasons of all that do."""
        raise NotImplementedError

    def filter_signature(self, pod: Pod) -> Hashable | None:
        """All of the pod that the verdict depends on, if it depends on nothing else but the node in question.

        Verdicts are then kept until the node changes, and are also sought for nodes that earlier filters reject.
        A subclass that overrides the filter must restate this.
        """
        return None

    def ignores(self, resource: str) -> bool:
        """Whether it was told to leave a resource unchecked, in which case the engine will not check it either."""
        return False


class PostFilterPlugin(Plugin, ABC):
    @abstractmethod
    def post_filter(self, state: CycleState, pod: Pod, diagnosis: Diagnosis) -> Status | Preemption:
        """No node fits. Propose a preemption; or be unschedulable, which lets the next plugin try."""


class PreScorePlugin(Plugin, ABC):
    @abstractmethod
    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Status:
        """Prepare to score the feasible nodes, or skip."""


class ScorePlugin(Plugin):
    """Ranks the feasible nodes. Write `score` or `score_nodes`, or both as for a filter.

    Scores are from 0 to 100 once normalised, and may have fractions. The highest wins.
    """

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> float:
        raise NotImplementedError

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        raise NotImplementedError

    def score_signature(self, pod: Pod) -> Hashable | None:
        """As `filter_signature`, for raw scores. Normalising may still look at anything."""
        return None

    def normalize_scores(self, state: CycleState, pod: Pod, nodes: NodeBatch, scores: Ints) -> Ints:
        """Bring raw scores into 0 to 100."""
        return scores


class DeviceSelector(Plugin, ABC):
    @abstractmethod
    def select_devices(self, pod: Pod, node: NodeInfo) -> Sequence[int] | None:
        """Which devices a GPU pod gets on its chosen node. None takes the fullest that fit."""

    def prefer_devices(self, pod: Pod, node: NodeInfo) -> Callable[["Device"], Any] | None:
        """For claims, a sort key: of the devices that a request could have next, the lowest is tried first.

        None tries those on the cards of `select_devices` first.
        """
        return None


class ReservePlugin(Plugin, ABC):
    @abstractmethod
    def reserve(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        """The pod now holds its room on the node."""

    @abstractmethod
    def unreserve(self, state: CycleState, pod: Pod, node: NodeInfo) -> None:
        """The pod will not be bound after all. This may come without `reserve`, if an earlier plugin refused."""


class PermitPlugin(Plugin, ABC):
    @abstractmethod
    def permit(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        """Allow, reject, or wait until `handle.allow`, `handle.reject` or the timeout."""


class PreBindPlugin(Plugin, ABC):
    @abstractmethod
    def pre_bind(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status: ...


class BindPlugin(Plugin, ABC):
    @abstractmethod
    def bind(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        """The first plugin that does not skip decides."""


class PostBindPlugin(Plugin, ABC):
    @abstractmethod
    def post_bind(self, state: CycleState, pod: Pod, node: NodeInfo) -> None: ...
