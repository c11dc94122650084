"""The domains of one flavor's topology, and the search for those that take a pod set."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from kss.cluster.topology.hierarchy import levels_over
from kss.controllers.kueue.workload import Domain, PodSet, TopologyRequest
from kss.objects.keys import HOSTNAME
from kss.objects.kueue.queues import ResourceFlavor
from kss.objects.node import Node
from kss.objects.pod_spec import PodSpec
from kss.objects.quantity import PODS

Counts = NDArray[np.int64]

_LARGEST_USAGE = 2**55  # More than any node has, and still far from overflowing when it is summed.


class _Amounts(dict[str, Counts]):
    """For each resource, an amount in every lowest domain."""

    def __init__(self, size: int) -> None:
        self._size = size

    def __missing__(self, resource: str) -> Counts:
        self[resource] = amounts = np.zeros(self._size, dtype=np.int64)
        return amounts

    def add(self, leaf: int, requests: Mapping[str, int], pods: int) -> None:
        self[PODS][leaf] += pods
        for resource, amount in requests.items():
            self[resource][leaf] += max(-_LARGEST_USAGE, min(amount * pods, _LARGEST_USAGE))


class FlavorTopology:
    """Domains are numbered at each level in the order of their label values, which is how Kueue breaks ties."""

    def __init__(self, flavor: ResourceFlavor, levels: Sequence[str], nodes: Iterable[Node]) -> None:
        self.flavor = flavor
        self.levels = levels
        self.has_hosts = levels[-1] == HOSTNAME
        members: dict[Domain, list[Node]] = {}
        for node in filter(self._covers, nodes):
            members.setdefault(tuple(node.labels[level] for level in levels), []).append(node)
        self.paths = sorted(members)
        self.leaves = [path[-1:] if self.has_hosts else path for path in self.paths]
        self.leaf_of = {domain: leaf for leaf, domain in enumerate(self.leaves)}
        self.leaf_of_node = {node.name: leaf for leaf, path in enumerate(self.paths) for node in members[path]}
        self.capacity = _Amounts(len(self.paths))
        """What is allocatable, less what pods use that Kueue did not place."""
        self.used = _Amounts(len(self.paths))
        self._nodes = [members[path][0] for path in self.paths]
        for leaf, path in enumerate(self.paths):
            for node in members[path]:
                for resource, amount in node.allocatable.items():
                    self.capacity[resource][leaf] += amount
        _, *self._domains = levels_over(levels, dict(enumerate(self.paths)), len(self.paths))
        self._exclusions: dict[PodSet, tuple[Counts, Counter[str]]] = {}
        self._exclusions_by_rules: dict[object, tuple[Counts, Counter[str]]] = {}

    def room(self, pod_set: PodSet, *, empty: bool = False) -> Counts:
        """How many of these pods each lowest domain holds."""
        room = self._excluded(pod_set)[0] * 2**31
        for counts in self._room_by_resource(pod_set.spec, empty).values():
            np.minimum(room, counts, out=room)
        return np.maximum(room, 0, out=room)

    def holds(self, leaf: int, requests: Mapping[str, int], pods: int) -> bool:
        needs = {**requests, PODS: 1}.items()
        return all(self.capacity[name][leaf] - self.used[name][leaf] >= each * pods for name, each in needs if each)

    def most(self, room: Counts, request: TopologyRequest) -> int:
        """The largest number of pods that could be placed."""
        if request.mode != "required" or not self.leaves:
            return int(room.sum())
        return int(self._sums(room, self.levels.index(request.level)).max())

    def roomiest(self, room: Counts, level: str) -> str:
        depth = self.levels.index(level)
        return self._domains[depth].paths[int(self._sums(room, depth).argmax())][-1]

    def place(self, room: Counts, request: TopologyRequest, pods: int) -> dict[Domain, int]:
        """Choose the domains, for no more pods than `most` allows."""
        if request.mode == "unconstrained":
            chosen = _fill_tightest_first(room, pods)
        else:
            level = self.levels.index(request.level)
            while level > 0 and self._sums(room, level).max() < pods:
                level -= 1
            sums = self._sums(room, level)
            chosen = (
                {_tightest(sums, pods): pods} if sums.max() >= pods else _pack(dict(enumerate(sums.tolist())), pods)
            )
            for depth in range(level + 1, len(self.levels)):
                # The children of all chosen domains are pooled, and the whole count is packed again.
                parents, sums = self._domains[depth].parents, self._sums(room, depth)
                children = (child for domain in chosen for child in range(*parents.searchsorted((domain, domain + 1))))
                chosen = _pack({child: sums.item(child) for child in children}, pods)
        return {self.leaves[leaf]: chosen[leaf] for leaf in sorted(chosen)}

    def replace(self, pod_set: PodSet, kept: Collection[Domain], pods: int) -> dict[Domain, int] | None:
        """New hosts for the pods of a lost one, inside the domain that the others are required to share."""
        request, room = pod_set.topology or TopologyRequest("unconstrained"), self.room(pod_set)
        if request.mode == "required" and kept:
            depth = self.levels.index(request.level) + 1
            shared = self.paths[self.leaf_of[next(iter(kept))]][:depth]
            room *= [path[:depth] == shared for path in self.paths]
        return self.place(room, request, pods) if self.most(room, request) >= pods else None

    def refusal(self, pod_set: PodSet, request: TopologyRequest, pods: int) -> str:
        """Kueue's words for a pod set that does not fit now."""
        if not self.leaves:
            return f"no topology domains at level: {request.level or self.levels[-1]}"
        room = self.room(pod_set)
        most = self.most(room, request)
        verdict = f"allows to fit only {most} out of" if most else "doesn't allow to fit any of"
        text = f'topology "{self.flavor.spec.topology_name}" {verdict} {pods} pod(s)'
        allowed, excluded = self._excluded(pod_set)
        excluded, unexplained = excluded.copy(), allowed > 0
        for resource, counts in sorted(self._room_by_resource(pod_set.spec, empty=False).items()):
            excluded[f'resource "{resource}"'] = int((unexplained & (counts <= 0)).sum())
            unexplained &= counts > 0
        reasons = ", ".join(sorted(f"{reason}: {count}" for reason, count in excluded.items() if count))
        return f"{text}. Total nodes: {len(self.leaves)}; excluded: {reasons}" if reasons else text

    def _covers(self, node: Node) -> bool:
        selected = self.flavor.spec.node_labels.items() <= node.labels.items()
        return selected and not node.unschedulable and all(level in node.labels for level in self.levels)

    def _sums(self, room: Counts, level: int) -> Counts:
        return room if level == len(self.levels) - 1 else self._domains[level].totals(room)

    def _room_by_resource(self, spec: PodSpec, empty: bool) -> dict[str, Counts]:
        return {
            resource: (self.capacity[resource] if empty else self.capacity[resource] - self.used[resource]) // amount
            for resource, amount in {**spec.requests, PODS: 1}.items()
            if amount
        }

    def _excluded(self, pod_set: PodSet) -> tuple[Counts, Counter[str]]:
        """1 for each lowest domain that the pods may use, and why they may not use the others."""
        if pod_set not in self._exclusions:
            spec = pod_set.spec
            parts = (spec.affinity, *spec.tolerations)
            rules = (
                pod_set.gpu_models,
                frozenset(spec.node_selector.items()),
                *(part.fingerprint for part in parts if part),
            )
            if rules not in self._exclusions_by_rules:
                reasons = [self._exclusion(pod_set, node) if self.has_hosts else "" for node in self._nodes]
                allowed = np.array([not reason for reason in reasons], dtype=np.int64)
                self._exclusions_by_rules[rules] = allowed, Counter(filter(None, reasons))
            self._exclusions[pod_set] = self._exclusions_by_rules[rules]
        return self._exclusions[pod_set]

    def _exclusion(self, pod_set: PodSet, node: Node) -> str:
        spec = pod_set.spec
        tolerations = (*spec.tolerations, *self.flavor.spec.tolerations)
        for taint in node.taints:
            if taint.effect != "PreferNoSchedule" and not any(each.tolerates(taint) for each in tolerations):
                value = f"={taint.value}" if taint.value else ""
                return f'taint "{taint.key}{value}:{taint.effect}"'
        if not spec.node_selector.items() <= node.labels.items():
            return "nodeSelector"
        return "" if spec.selects_node(node.name, node.labels) and pod_set.accepts_model(node.gpu.model) else "affinity"


def _tightest(room: Counts, pods: int) -> int:
    return int(np.where(room >= pods, room, np.iinfo(np.int64).max).argmin())


def _pack(room: Mapping[int, int], pods: int) -> dict[int, int]:
    """Take the roomiest domains, but for the last pods the tightest that holds them."""
    chosen: dict[int, int] = {}
    ranked = sorted(room, key=lambda domain: (-room[domain], domain))
    for position, domain in enumerate(ranked):
        if room[domain] >= pods:
            last = min((each for each in ranked[position:] if room[each] >= pods), key=room.__getitem__)
            return chosen | {last: pods}
        chosen[domain] = room[domain]
        pods -= room[domain]
    return chosen


def _fill_tightest_first(room: Counts, pods: int) -> dict[int, int]:
    if room.max() >= pods:
        return {_tightest(room, pods): pods}
    chosen: dict[int, int] = {}
    usable = np.flatnonzero(room)
    for leaf in usable[np.argsort(room[usable], kind="stable")][:pods].tolist():
        chosen[leaf] = min(pods, room.item(leaf))
        pods -= chosen[leaf]
        if not pods:
            break
    return chosen
