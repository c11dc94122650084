"""One admission cycle: the head of each queue is judged, and then they take their turns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from kss.controllers.kueue.assigner import Assigner
from kss.controllers.kueue.assignment import Assignment, Mode
from kss.controllers.kueue.cache import Cache
from kss.controllers.kueue.cluster_queue import ClusterQueue
from kss.controllers.kueue.quota import QuotaNode, Usage
from kss.controllers.kueue.workload import Workload

Outcome = Literal["admitted", "preempts", "skipped", "inadmissible"]


@dataclass(slots=True, eq=False)
class Entry:
    queue: ClusterQueue
    workload: Workload
    assignment: Assignment
    outcome: Outcome = "inadmissible"
    skipped_because: str = ""

    def message(self) -> str:
        return self.skipped_because or self.assignment.message()


class Cycle:
    """Decides each entry's outcome, as Kueue's `processEntry` does. It leaves the cache as it found it."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._victims: dict[Workload, None] = {}
        self._held: list[tuple[Entry, Usage]] = []

    def run(self, entries: Sequence[Entry]) -> list[Entry]:
        """Returns the entries in the order of their turns."""
        done = []
        for entry in _by_share(entries) if self._cache.fair_strategies else sorted(entries, key=_classical_order):
            done.append(entry)
            if (usage := self._process(entry)) and len(done) < len(entries):
                self._held.append((entry, usage))
                self._hold(entry, usage, 1)
        for entry, usage in self._held:
            self._hold(entry, usage, -1)
        return done

    def _process(self, entry: Entry) -> Usage | None:
        """Returns what the entry keeps from those after it."""
        if entry.assignment.mode is Mode.NO_FIT:
            return None
        fits_quota, fits_domains = self._fits(entry)
        if fits_quota and not fits_domains:
            pinned = [pod_set.flavors for pod_set in entry.assignment.pod_sets]
            entry.assignment = Assigner(self._cache, entry.queue, entry.workload, pinned=pinned).assign()
            fits_quota, fits_domains = self._fits(entry)
        assignment = entry.assignment
        if assignment.mode is Mode.NO_FIT:
            return None
        if assignment.mode is Mode.PREEMPT and not assignment.victims:
            return None if entry.queue.reclaim == "Any" else _reservation(entry)
        if not self._victims.keys().isdisjoint(assignment.victims):
            entry.outcome = "skipped"
            entry.skipped_because = "Workload has overlapping preemption targets with another workload"
        elif not (fits_quota and fits_domains):
            entry.outcome = "skipped"
            entry.skipped_because = "Workload no longer fits after processing another workload"
        else:
            entry.outcome = "preempts" if assignment.victims else "admitted"
            self._victims.update(dict.fromkeys(assignment.victims))
            return assignment.usage
        return None

    def _fits(self, entry: Entry) -> tuple[bool, bool]:
        """Whether quota and domains suffice, once this cycle's victims are gone."""
        assignment = entry.assignment
        if assignment.victims and not (self._held or assignment.placements):
            return True, True  # Nothing has changed since its victims were chosen.
        if not (self._victims or assignment.victims or assignment.placements):
            return entry.queue.fits(assignment.usage), True
        with self._cache.without({**self._victims, **assignment.victims}):
            return entry.queue.fits(assignment.usage), self._cache.topologies.hold(assignment.placements.values())

    def _hold(self, entry: Entry, usage: Usage, sign: int) -> None:
        entry.queue.add(usage, sign)
        for placement in entry.assignment.placements.values():
            self._cache.topologies.add(placement, sign)


def _reservation(entry: Entry) -> Usage:
    """What a head without victims keeps, lest others borrow quota that it could not take back."""
    reserved = {}
    for key, amount in entry.assignment.usage.items():
        quota = entry.queue.quotas[key]
        if not entry.assignment.borrowing:
            reserved[key] = max(0, min(amount, quota.nominal - quota.used))
        elif quota.borrowing_limit is None:
            reserved[key] = amount
        else:
            reserved[key] = min(amount, quota.nominal + quota.borrowing_limit - quota.used)
    return reserved


def _classical_order(entry: Entry) -> tuple[object, ...]:
    return entry.assignment.borrowing, entry.workload.order[1:]


def _by_share(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Fair sharing's order. Each turn changes the shares, so the next is found only afterwards."""
    waiting: dict[QuotaNode, Entry] = {entry.queue: entry for entry in entries}
    while waiting:
        winner = _tournament(next(iter(waiting)).root, waiting)
        assert winner is not None
        yield waiting.pop(winner.queue)


def _tournament(node: QuotaNode, waiting: dict[QuotaNode, Entry]) -> Entry | None:
    if not node.children:
        return waiting.get(node)
    winners = [(child, entry) for child in node.children if (entry := _tournament(child, waiting))]
    if len(winners) < 2:
        return winners[0][1] if winners else None
    return min(winners, key=lambda winner: _fair_order(*winner))[1]


def _fair_order(node: QuotaNode, entry: Entry) -> tuple[object, ...]:
    usage = entry.assignment.usage
    entry.queue.add(usage)
    order = node.borrows(key for key, amount in usage.items() if amount), node.share(), entry.workload.order[1:]
    entry.queue.add(usage, -1)
    return order
