"""Preemption that evens out the shares of what is borrowed. It follows Kueue's `fairPreemptions`."""

from collections.abc import Iterator
from random import Random

from kss.controllers.kueue.cluster_queue import ClusterQueue
from kss.controllers.kueue.preemption.trial import Trial
from kss.controllers.kueue.quota import QuotaNode, Share, Usage
from kss.controllers.kueue.workload import Workload


class _Candidates(dict[QuotaNode, Workload]):
    """The next candidate of each queue that has any left."""

    def __init__(self, trial: Trial) -> None:
        own = trial.queue
        self._streams: dict[QuotaNode, Iterator[Workload]] = {
            queue: queue.candidates(trial.preemptor, own.within_queue if queue is own else own.reclaim, trial.short)
            for queue in trial.cache.trees[own.root]
            if queue is own or queue.borrows(trial.short)
        }
        self.update((queue, first) for queue, stream in self._streams.items() if (first := next(stream, None)))

    def take(self, queue: QuotaNode) -> Workload:
        taken = self.pop(queue)
        if following := next(self._streams[queue], None):
            self[queue] = following
        return taken


def make_room(trial: Trial) -> bool:
    queue, candidates = trial.queue, _Candidates(trial)
    if not candidates:
        return False
    # Shares are compared as they would be with the preemptor admitted.
    queue.add(trial.usage)
    for _ in _removals(trial, candidates):
        queue.add(trial.usage, -1)
        if trial.fits():
            trial.spare_needless()
            return True
        queue.add(trial.usage)
    queue.add(trial.usage, -1)
    return False


def _removals(trial: Trial, candidates: _Candidates) -> Iterator[None]:
    """Remove one more victim at each step."""
    first_strategy, *second_strategy = trial.cache.fair_strategies
    within_nominal = not trial.queue.borrows(trial.short)
    refused: dict[QuotaNode, Workload] = {}
    for queue in _by_share(trial, candidates):
        if queue is trial.queue or within_nominal:
            trial.remove(candidates.take(queue), "InClusterQueue" if queue is trial.queue else "InCohortReclamation")
            yield
            continue
        ours, theirs = _rivals(trial.queue, queue)
        by_final_share = first_strategy == "LessThanOrEqualToFinalShare"
        if ours.share() > theirs.share() or (ours.share() == theirs.share() and not by_final_share):
            refused.setdefault(queue, candidates.pop(queue))
        too_large: list[Usage] = []
        while queue in candidates:
            candidate = candidates.take(queue)
            assert candidate.admission is not None
            if (usage := candidate.admission.usage) in too_large:
                continue
            if not by_final_share or ours.share() <= _share_without(theirs, queue, usage):
                trial.remove(candidate, "InCohortFairSharing")
                yield
                break
            too_large.append(usage)
            refused.setdefault(queue, candidate)
    # Whatever its name, Kueue's second strategy compares the initial shares, and takes one victim from a queue.
    for queue in _by_share(trial, refused) if second_strategy else ():
        candidate, (ours, theirs) = refused.pop(queue), _rivals(trial.queue, queue)
        if ours.share() < theirs.share():
            trial.remove(candidate, "InCohortFairSharing")
            yield


def _rivals(own: QuotaNode, other: QuotaNode) -> tuple[QuotaNode, QuotaNode]:
    """The two children of the lowest cohort that has both queues under it."""
    theirs = next(node for node in (other, *other.ancestors) if node.parent in own.ancestors)
    return next(node for node in (own, *own.ancestors) if node.parent is theirs.parent), theirs


def _share_without(node: QuotaNode, queue: QuotaNode, usage: Usage) -> Share:
    queue.add(usage, -1)
    share = node.share()
    queue.add(usage)
    return share


def _by_share(trial: Trial, candidates: dict[QuotaNode, Workload]) -> Iterator[QuotaNode]:
    """The queue to take from next, again and again, as the caller uses up the candidates."""
    own = trial.queue
    if own.parent is None:
        while own in candidates:
            yield own
        return
    spent: set[QuotaNode] = set()
    # Kueue chooses between cohorts of equal share by chance, and so leaves circles that a fixed choice would stay in.
    seed = trial.preemptor.victims_taken
    chance = Random(seed) if seed and own.root.height > 1 else None

    def may_give(node: QuotaNode) -> bool:
        has_candidates = node in candidates or not isinstance(node, ClusterQueue)
        return has_candidates and (node is own or node in own.ancestors or node.borrows(node.quotas))

    def rank(node: QuotaNode) -> tuple[object, ...]:
        if not isinstance(node, ClusterQueue):
            return node.share(), True, chance.random() if chance else 0
        priority, recency = candidates[node].victim_order
        return node.share(), False, node is not own, -priority, -recency

    while own.root not in spent:
        node = own.root
        while not isinstance(node, ClusterQueue):
            spent.update(child for child in node.children if child not in spent and not may_give(child))
            if not (children := [child for child in node.children if child not in spent]):
                spent.add(node)
                break
            node = max(reversed(children), key=rank)
        else:
            yield node
