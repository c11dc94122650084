"""Which topology domains a gang or subgroup tries, and in what order."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kss.framework import WHOLE_GPU, Cluster, Handle, Ints, Mask, Observer, Placement, Pod
from kss.framework.internal import Hierarchy, Level, suggest
from kss.objects.documents import Document
from kss.objects.gangs.gang import Constraint
from kss.objects.gangs.topologies import KaiTopology
from kss.objects.gpu import NVIDIA_GPU
from kss.objects.keys import HOSTNAME
from kss.objects.pod import runs_of_twins
from kss.objects.quantity import PODS, format_amount
from kss_plugins.gang.kai.amounts import LARGEST
from kss_plugins.gang.kai.mig_nodes import need_of

_PREFERENCE_STEPS = 10
_LACKING = 1000.0


class UnknownLevelError(Exception):
    """A constraint names a Topology or a level that does not exist."""


class Span(NamedTuple):
    """The depths of a hierarchy that a constraint allows. Depth 0 is the whole cluster."""

    hierarchy: Hierarchy
    widest: int
    narrowest: int
    prefers: bool
    is_volcano: bool
    """It comes from a Volcano gang, which names no Topology."""

    @property
    def required(self) -> Level:
        return self.hierarchy.levels[self.widest]


def span_of(constraint: Constraint, handle: Handle) -> Span:
    return handle.shared(_Spans).get(constraint)


class _Spans(Observer):
    """Remembers each constraint's until a node or a Topology changes."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._known: dict[Constraint, Span] = {}
        self._node_version = -1
        handle.observe(self)

    def get(self, constraint: Constraint) -> Span:
        if self._node_version != (version := self._handle.cluster.table.node_version):
            self._known, self._node_version = {}, version
        return self._known.get(constraint) or self._known.setdefault(constraint, _span(constraint, self._handle))

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        self._known.clear()


def _span(constraint: Constraint, handle: Handle) -> Span:
    topology = handle.topology
    name = constraint.topology or next(iter(topology.names), "")
    if name not in topology.names:
        advice = suggest(name, topology.names) if topology.names else "Add one to the input."
        raise UnknownLevelError(f"there is no Topology{' ' * bool(name)}{name}. {advice}")
    hierarchy = topology.hierarchy(name)
    declared = handle.objects.find(KaiTopology, name)
    aliases: dict[str | int, str] = (
        {level.alias: level.node_label for level in declared.spec.levels if level.alias} if declared else {}
    )
    required, preferred = (_depth(hierarchy, aliases.get(level, level)) for level in constraint[1:])
    if not (constraint.required or constraint.preferred):
        raise UnknownLevelError(f"it names Topology {name} but no level. Add a required or a preferred one.")
    if constraint.preferred and preferred < required:
        raise UnknownLevelError("its preferred level is wider than its required one. Swap them.")
    return Span(hierarchy, required, max(required, preferred), bool(constraint.preferred), not constraint.topology)


def _depth(hierarchy: Hierarchy, level: str | int) -> int:
    if not level:
        return 0
    if isinstance(level, int):
        return max(sum(label != HOSTNAME for label in hierarchy.labels) + 1 - level, 0)
    if level not in hierarchy.labels:
        raise UnknownLevelError(f"Topology {hierarchy.name} has no level {level}. {suggest(level, hierarchy.labels)}")
    return hierarchy.labels.index(level) + 1


class DomainChoice:
    """The domains within some rows that have room for some pods, judged by resources alone."""

    def __init__(
        self,
        cluster: Cluster,
        free_gpus: Ints,
        span: Span,
        pods: Sequence[Pod],
        rows: Ints | None,
        running: Iterable[Placement],
    ) -> None:
        self._span = span
        self._count = len(pods)
        usable = span.hierarchy.levels[0].domain_of >= 0
        if rows is not None:
            usable &= np.bincount(rows, minlength=cluster.table.size) > 0
        self._common_depth, self._inside = _common_domain(span, usable)
        domain_of = span.required.domain_of
        homes = {int(domain_of[cluster.node(placed.node).row]) for placed in running} if span.widest else set()
        self._pinned = bool(homes)
        self._counted = self._inside & np.isin(domain_of, list(homes)) if homes else self._inside
        self._allowed = self._counted & usable
        runs = list(runs_of_twins(pods))
        needs = [_needs(twins[0]) for twins in runs]
        largest: dict[str, int] = {}
        self._request: dict[str, int] = {}
        for twins, need in zip(runs, needs, strict=True):
            for resource, amount in need.items():
                largest[resource] = max(largest.get(resource, 0), amount)
                self._request[resource] = self._request.get(resource, 0) + amount * len(twins)
        free = {name: free_gpus * WHOLE_GPU if name == NVIDIA_GPU else cluster.table.free[name] for name in largest}
        self._free = {name: column * self._inside if self._common_depth else column for name, column in free.items()}
        self._room: Ints | None = None
        if len({frozenset(name for name in need if "/" in name) for need in needs}) == 1:
            if 0 < largest.get(NVIDIA_GPU, 0) < WHOLE_GPU:
                free[NVIDIA_GPU] = cluster.table.free_gpu_milli + (free_gpus - cluster.table.idle_gpus) * WHOLE_GPU
            room = reduce(np.minimum, (free[resource] // amount for resource, amount in largest.items()))
            self._room = np.maximum(room, 0) * self._inside
        self._ratios = self._ratios_by_depth()
        self._orders = self._tightest_first()

    def candidates(self) -> Iterator[tuple[str, Ints]]:
        """Each domain's name and rows: the narrowest level first, and the tightest fit within it."""
        room = None if self._room is None else self._room * self._counted
        for depth in range(self._span.narrowest, max(self._span.widest, self._common_depth) - 1, -1):
            level, order = self._span.hierarchy.levels[depth], self._orders[depth]
            if room is None:
                fits = (self._ratios[depth] <= 1) & (level.totals(self._allowed) > 0)
            else:
                fits = level.totals(room) >= self._count
            for domain in order[fits[order]].tolist():
                yield level.name(domain), np.flatnonzero((level.domain_of == domain) & self._allowed)

    def preference(self) -> Ints:
        """By row, a rank from 0 to 10 that outweighs every score. The roomiest preferred domains have the highest."""
        level, order = self._span.hierarchy.levels[self._span.narrowest], self._orders[-1]
        order = order[level.totals(self._inside)[order] > 0] if self._common_depth else order
        ranks = np.zeros(len(level.paths) + 1, np.int64)
        ranks[order] = np.arange(1, len(order) + 1) * _PREFERENCE_STEPS // max(len(order), 1)
        return ranks[level.domain_of]

    def shortage(self) -> str:
        """Words for why there is no candidate."""
        level = self._span.required
        if not self._allowed.any():
            return f"no node has the labels of every level of Topology {self._span.hierarchy.name}"
        if self._common_depth > self._span.narrowest:
            narrower = self._span.hierarchy.levels[self._common_depth].label
            return (
                f"every node that it may use is in one {narrower}, and KAI then finds no room in any {level.label}. "
                f"Require or prefer {narrower}"
            )
        if self._room is None:
            return self._shortage_in_sum()
        wanted = f"it needs room for {self._count} pod(s)" + (f" in one {level.label}" if level.label else "")
        room = level.totals(self._room * self._allowed)
        if not level.label:
            return f"{wanted}, and there is room for {room[0]}"
        best = int(level.domain_of[self._allowed.argmax()] if not room.any() else room.argmax())
        return f"{wanted}; {self._describe(best)} has room for {room[best]}"

    def _shortage_in_sum(self) -> str:
        """For pods of unlike kinds: the resource that the roomiest domain lacks most."""
        level = self._span.required
        allowed = level.totals(self._allowed) > 0
        best = int(np.where(allowed, self._ratios[self._span.widest], np.inf).argmin())
        free = {name: int(level.totals(self._free[name])[best]) for name in self._request if name != PODS}
        scarce = min(free, key=lambda name: free[name] / self._request[name])
        wanted, has = (_words(scarce, amount) for amount in (self._request[scarce], free[scarce]))
        if not level.label:
            return f"it needs {wanted} {scarce}, and the Topology's nodes have {has} free"
        return f"it needs {wanted} {scarce} in one {level.label}; {self._describe(best)} has {has} free"

    def _describe(self, domain: int) -> str:
        return f"{self._span.required.name(domain)}, {'where its other pods run' if self._pinned else 'the roomiest'},"

    def _ratios_by_depth(self) -> list[np.ndarray]:
        """For each domain, the greatest part of what it has free that the pods would take."""
        levels = self._span.hierarchy.levels[self._span.narrowest :: -1]
        names = [name for name in self._request if name != PODS]
        wanted = np.array([0, *(self._request[name] for name in names)], float)[:, None]
        free = [np.array([np.ones(len(levels[0].paths)), *(levels[0].totals(self._free[name]) for name in names)])]
        for level, above in pairwise(levels):
            free.append(np.add.reduceat(free[-1], level.parents.searchsorted(np.arange(len(above.paths))), axis=1))
        return [np.where(each > 0, wanted / np.maximum(each, 1), _LACKING).max(axis=0) for each in reversed(free)]

    def _tightest_first(self) -> list[Ints]:
        """For each level, its domains in the order of their parents, and the tightest first under each."""
        orders = [np.arange(len(self._ratios[0]))]
        for level, ratio in zip(self._span.hierarchy.levels[1:], self._ratios[1:], strict=False):
            orders.append(np.lexsort((-ratio, orders[-1].argsort()[level.parents])))
        return orders


def _common_domain(span: Span, usable: Mask) -> tuple[int, Mask]:
    """The depth and the rows of the narrowest domain that holds all usable rows. KAI counts room only under it."""
    levels, depth = span.hierarchy.levels, 0
    rows = np.flatnonzero(usable)
    for level in levels[1 : span.narrowest + 1 if span.prefers or span.is_volcano else None] if len(rows) else ():
        first = level.domain_of[rows[0]]
        if level.domain_of[rows[-1]] != first or (level.domain_of[rows] != first).any():
            break
        depth += 1
    return depth, levels[depth].domain_of == levels[depth].domain_of[rows[0]] if len(rows) else usable


def _needs(pod: Pod) -> dict[str, int]:
    needs = {**pod.requests, NVIDIA_GPU: 0 if need_of(pod) == "slice" else min(pod.gpu_milli, LARGEST), PODS: 1}
    return {resource: amount for resource, amount in needs.items() if amount}


def _words(resource: str, amount: int) -> str:
    return f"{amount / WHOLE_GPU:g}" if resource == NVIDIA_GPU else format_amount(resource, amount)
