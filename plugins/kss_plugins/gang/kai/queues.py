"""The tree of queues, with what each one holds and deserves."""

import math
from collections.abc import Iterator, Sequence

from kss.framework import WHOLE_GPU, Handle
from kss.objects.gangs.queues import KaiQueue
from kss.objects.times import parse_timestamp
from kss_plugins.gang.kai.amounts import LARGEST, NOTHING, QUEUE_UNITS, RESOURCES, Amount, Excess, passes
from kss_plugins.gang.kai.fair_share import Claim, divide
from kss_plugins.gang.kai.terms import DEFAULT_QUEUE

_UNIT = (WHOLE_GPU, 1, 1)


class Queue:
    def __init__(self, manifest: KaiQueue, parent: "Queue | None", age: int) -> None:
        self.name = manifest.name
        self.spec = spec = manifest.spec
        self.priority = spec.priority
        self.age = age
        """0 for the oldest."""
        self.parent = parent
        self.children: list[Queue] = []
        self.lineage: tuple[Queue, ...] = (self, *(parent.lineage if parent else ()))
        """Itself, then its ancestors."""
        resources = (spec.resources.gpu, spec.resources.cpu, spec.resources.memory)
        self.quota = _scaled([resource.quota for resource in resources])
        self.limit = _scaled([resource.limit for resource in resources])
        self.weight = [min(resource.over_quota_weight, LARGEST) for resource in resources]
        self.allocated = self.non_preemptible = self.fair_share = NOTHING
        self.usage = NOTHING
        """The part of the cluster that it has held of late, if that counts in its share."""
        self.wanted = NOTHING
        """What its pods hold, and what those that are pending ask for."""
        self.cap = _cap(self, NOTHING)
        """What it may hold before others can reclaim: the greater of quota and fair share, up to the limit."""

    def admits(self, request: Amount, preemptible: bool) -> bool:
        return self.refusal(request, preemptible) is None

    def refusal(self, request: Amount, preemptible: bool) -> Excess | None:
        """The limit or quota, here or above, that a request would break."""
        for queue in self.lineage:
            if passes(queue.allocated, request, queue.limit):
                return Excess(queue.name, queue.allocated, request, queue.limit, "limit")
        return None if preemptible else self.quota_refusal(request)

    def quota_refusal(self, request: Amount) -> Excess | None:
        for queue in self.lineage:
            if passes(queue.non_preemptible, request, queue.quota):
                return Excess(queue.name, queue.non_preemptible, request, queue.quota, "quota")
        return None

    def rivals(self, other: "Queue") -> tuple["Queue", "Queue"]:
        """The ancestors of two different leaves that are siblings."""
        paths = zip(reversed(self.lineage), reversed(other.lineage), strict=False)
        return next((mine, theirs) for mine, theirs in paths if mine is not theirs)


class QueueTree:
    def __init__(self, handle: Handle) -> None:
        handle.notes.acts_on(KaiQueue.API_GROUP, KaiQueue.KIND)
        oldest_first = sorted(handle.objects.of(KaiQueue) or [_default_queue()], key=_creation_time)
        children: dict[str, list[tuple[int, KaiQueue]]] = {}
        for age, manifest in enumerate(oldest_first):
            children.setdefault(manifest.spec.parent_queue, []).append((age, manifest))

        def grow(parent: Queue | None) -> list[Queue]:
            queues = [Queue(manifest, parent, age) for age, manifest in children.pop(parent.name if parent else "", ())]
            for queue in queues:
                queue.children = grow(queue)
            return queues

        self.roots = grow(None)
        self.by_name = {queue.name: queue for queue in _walk(self.roots)}
        self.total = NOTHING
        self.k_value = 1.0
        self.stale: set[Queue | None] = {None, *self}
        """The parents whose children's shares have to be worked out again."""
        for parent, strays in children.items():
            for _, stray in strays:
                handle.notes.add(f"Queue {stray.name} is left out: its parentQueue {parent} leads to no top queue.")

    def __iter__(self) -> Iterator[Queue]:
        """Each parent before its children."""
        return iter(self.by_name.values())

    def leaf(self, name: str) -> Queue | None:
        queue = self.by_name.get(name)
        return queue if queue and not queue.children else None

    def share_out(self, total: Amount) -> None:
        """Work out afresh the fair shares of those siblings whose total or demands have changed."""
        if total != self.total:
            self.total = total
            self.stale.add(None)
        if self.stale:
            for parent in (None, *self):
                if parent in self.stale and (parent is None or parent.children):
                    self._divide(parent.fair_share if parent else total, parent.children if parent else self.roots)
            self.stale.clear()

    def _divide(self, total: Amount, siblings: Sequence[Queue]) -> None:
        by_resource = [self._divide_one(each, total[each], siblings) for each in RESOURCES]
        for queue, share in zip(siblings, zip(*by_resource, strict=True), strict=True):
            if share != queue.fair_share:
                queue.fair_share, queue.cap = share, _cap(queue, share)
                self.stale.add(queue)

    def _divide_one(self, resource: int, total: float, siblings: Sequence[Queue]) -> list[float]:
        demands = [min(queue.wanted[resource], queue.limit[resource]) for queue in siblings]
        if sum(demands) <= total and all(queue.weight[resource] and not queue.usage[resource] for queue in siblings):
            return demands
        claims = [
            Claim(
                queue.quota[resource],
                queue.weight[resource],
                queue.priority,
                demand,
                queue.usage[resource],
                self.k_value,
            )
            for queue, demand in zip(siblings, demands, strict=True)
        ]
        return divide(total, claims, _UNIT[resource])


def _cap(queue: Queue, share: Amount) -> Amount:
    return tuple(map(min, queue.limit, map(max, queue.quota, share)))


def _walk(queues: Sequence[Queue]) -> Iterator[Queue]:
    for queue in queues:
        yield queue
        yield from _walk(queue.children)


def _scaled(values: Sequence[float]) -> Amount:
    scaled = (value * unit for value, unit in zip(values, QUEUE_UNITS, strict=True))
    return tuple(math.inf if value < 0 else round(min(value, LARGEST)) for value in scaled)


def _creation_time(manifest: KaiQueue) -> float:
    created = manifest.metadata.creation_timestamp
    return parse_timestamp(created) if created else math.inf


def _default_queue() -> KaiQueue:
    """What KAI's chart installs."""
    resources = {name: {"quota": 0, "overQuotaWeight": 1, "limit": -1} for name in ("gpu", "cpu", "memory")}
    return KaiQueue.model_validate({"metadata": {"name": DEFAULT_QUEUE}, "spec": {"resources": resources}})
