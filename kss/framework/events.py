"""What happens in a run, for plugins that wait for it or keep track of it."""

from enum import StrEnum

from kss.cluster.node_info import NodeInfo, Placement
from kss.framework.outcomes import Evaluation
from kss.objects.node import Node
from kss.objects.pod import Pod


class Event(StrEnum):
    """A change that may let a rejected pod in."""

    POD_SUBMITTED = "pod submitted"
    POD_BOUND = "pod bound"
    POD_REMOVED = "pod removed"
    """A pod gave up its room on a node."""
    NODE_CHANGED = "node changed"
    """A node was added, edited or removed."""


class Observer:
    """Hears of what really happens; unlike a ClusterListener, never of a trial."""

    def pod_submitted(self, pod: Pod) -> None:
        """A new pod exists, pending or already bound."""

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        """`evaluation` is how its node was chosen; None for a pod that came with one."""

    def pod_rejected(self, pod: Pod, reason: object) -> None:
        """An attempt failed. `str(reason)` builds the message, and a Failure has the details."""

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        """A bound pod lost its node. It is pending again, unless `pod_deleted` follows."""

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        """A pod finished or was withdrawn. `placement` is where it was, if it held a node."""

    def node_launched(self, node: Node) -> None:
        """An autoscaler started a machine. It costs money from now, and is added once it has booted."""

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        """A node was added (no `old`), edited, or removed (no `new`)."""

    def pass_finished(self) -> None:
        """The scheduler has tried all that it can at this instant."""
