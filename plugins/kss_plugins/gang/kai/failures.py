"""KAI spares itself the search for a job that is no easier to place than one whose search has failed."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kss.framework import Pod
from kss.objects.pod import runs_of_twins
from kss_plugins.gang.kai.amounts import mig_milli, within
from kss_plugins.gang.kai.backlog import node_rules
from kss_plugins.gang.kai.jobs import Job, Step


class _Footprint(NamedTuple):
    signature: Hashable
    requests: Sequence[tuple[int, int, int, int]]
    """Of its pending pods, smallest first."""


class FailedSearches:
    """For each scheduling signature, the smallest job that has failed in this action."""

    def __init__(self) -> None:
        self._by_queue = False
        self._smallest: dict[Hashable, Sequence[tuple[int, int, int, int]]] = {}
        self._known: WeakKeyDictionary[Job, tuple[Step | None, _Footprint]] = WeakKeyDictionary()
        """A job gets a new step whenever its pods change, so a footprint holds for as long as its step does."""

    def start_action(self, by_queue: bool) -> None:
        self._by_queue = by_queue
        self._smallest.clear()

    def rule_out(self, job: Job) -> bool:
        if not self._smallest:
            return False
        signature, requests = self._footprint(job)
        if (failed := self._smallest.get(signature)) is None:
            return False
        return not any(ours != theirs and _within(ours, theirs) for ours, theirs in zip(requests, failed, strict=True))

    def add(self, job: Job) -> None:
        signature, requests = self._footprint(job)
        failed = self._smallest.get(signature)
        if failed is None or all(map(_within, requests, failed)):
            self._smallest[signature] = requests

    def _footprint(self, job: Job) -> _Footprint:
        step, footprint = self._known.get(job, (None, None))
        if footprint is None or step is not job.step:
            self._known[job] = job.step, (footprint := _footprint_of(job))
        return _Footprint((self._by_queue and job.queue, footprint.signature), footprint.requests)


def _footprint_of(job: Job) -> _Footprint:
    requests: list[tuple[int, int, int, int]] = []
    leaves = []
    for leaf in job.leaves.values():
        runs = list(runs_of_twins(leaf.pending()))
        requests += [request for twins in runs for request in [_request(twins[0])] * len(twins)]
        rules = frozenset(node_rules(twins[0]) for twins in runs)
        leaves.append((sum(map(len, runs)), rules, leaf.subgroup.constraint if leaf is not job.tree else None))
    return _Footprint((job.gang.root.constraint, len(requests), frozenset(leaves), len(leaves)), sorted(requests))


def _request(pod: Pod) -> tuple[int, int, int, int]:
    return pod.gpu_milli, pod.cpu, pod.memory, mig_milli(pod.requests)


def _within(ours: Sequence[int], theirs: Sequence[int]) -> bool:
    return within(ours, theirs) and ours[3] <= theirs[3]
