"""What a cycle finds: the nodes that fit and their scores, or why none does."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from kss.cluster.node_info import NodeInfo
from kss.cluster.table import Ints
from kss.framework.cycle_state import CycleState
from kss.framework.reasons import Category, Reason
from kss.framework.status import Code, Status
from kss.objects.pod import Pod

_ERROR = Code.ERROR  # Looking up an enum's member is slow.
_NO_FREE_DEVICES = ("cannot allocate all claims",)


class Rejection(NamedTuple):
    """The first plugin that turned a node down, and what it said."""

    plugin: str
    status: Status
    about: Literal["room", "node", "other"] = "other"
    """What the plugin checks: free resources, the node whatever runs on it, or something else, such as other pods."""


def unavailable_message(nodes: int, reasons: Mapping[str, int]) -> str:
    """kube-scheduler's sentence for how many nodes gave each reason."""
    tally = ", ".join(sorted(f"{count} {reason}" for reason, count in reasons.items()))
    return f"0/{nodes} nodes are available:" + (f" {tally}." if tally else "")


@dataclass(frozen=True)
class Failure(Reason):
    """Why a pod found no node. Small enough to keep; `str` builds kube-scheduler's message."""

    nodes: int
    rejections: Mapping[Rejection, int]
    """How many nodes each rejection ruled out."""
    pre_filter: Rejection | None = None
    """Set if the pod was refused before any node was looked at."""
    post_filter_message: str = ""

    @property
    def reasons(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for rejection, nodes in self.rejections.items():
            for reason in rejection.status.reasons:
                counts[reason] += nodes
        return counts

    @property
    def resolvable(self) -> bool:
        """Whether some node might do if other pods left."""
        return self.pre_filter is None and any(each.status.code is Code.UNSCHEDULABLE for each in self.rejections)

    @cached_property
    def category(self) -> Category:
        """The cluster is full if the nodes that the pod may use lack room, and no other rule keeps it off any."""
        # Upstream calls a lack of free claimed devices unresolvable, since it never preempts for them.
        lacks_room = self.resolvable or any(each.status.reasons == _NO_FREE_DEVICES for each in self.rejections)
        is_full = lacks_room and all(each.about != "other" for each in self.rejections)
        return Category.CLUSTER_FULL if is_full else Category.BLOCKED

    @property
    def error(self) -> Rejection | None:
        """The answer of a plugin that could not judge the pod at all."""
        for rejection in self.rejections:
            if rejection.status.code is _ERROR:
                return rejection
        return None

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        if not self.nodes:
            return "no nodes available to schedule pods"
        if error := self.error:
            return f'running "{error.plugin}" {"" if self.pre_filter else "filter "}plugin: {error.status.message}'
        if self.pre_filter is None:
            message = unavailable_message(self.nodes, self.reasons)
        else:
            message = f"0/{self.nodes} nodes are available: {self.pre_filter.status.message}."
        return f"{message} {self.post_filter_message}".rstrip()


class Diagnosis:
    """Each node's rejection in one cycle."""

    def __init__(
        self, codes: Ints, known: Sequence[Rejection], nodes: int, pre_filter: Rejection | None = None
    ) -> None:
        self._codes = codes
        self._known = known
        self._counts = {code: count for code, count in enumerate(np.bincount(codes).tolist()) if count and code}
        self.failure = Failure(nodes, {known[code]: count for code, count in self._counts.items()}, pre_filter)

    def rejection(self, node: NodeInfo) -> Rejection | None:
        """None for a node that passed, or that was not asked about."""
        code = self._codes[node.row]
        return self._known[code] if code else None

    def fingerprint(self) -> bytes:
        """Equal for diagnoses of one profile that give every node the same verdict."""
        return self._codes.tobytes()

    def resolvable_rows(self) -> Ints:
        """The rows of the nodes where evicting pods might help."""
        resolvable = np.zeros(len(self._known), np.bool_)
        resolvable[[code for code in self._counts if self._known[code].status.code is Code.UNSCHEDULABLE]] = True
        return resolvable[self._codes].nonzero()[0]


@dataclass(slots=True)
class Evaluation:
    """One pod judged against the cluster, with nothing changed."""

    pod: Pod
    state: CycleState
    rows: Ints
    """The feasible nodes that were considered."""
    diagnosis: Diagnosis | None = None
    """Present if no node fits, or if it was asked for."""
    node: NodeInfo | None = None
    """The best of them."""
    scores: dict[str, Ints] = field(default_factory=dict)
    """Each scorer's weighted scores, in the order of `rows`. Empty for a lone feasible node, or if nobody asked."""
    totals: Ints | None = None


class Preemption(NamedTuple):
    """A PostFilter's plan. The engine evicts the victims and gives the pod first call on the node."""

    node: str
    victims: Sequence[Pod]
