"""Evicting the pods that fragment the cluster, and scheduling them again."""

import math
from fractions import Fraction
from functools import cache
from itertools import islice

from kss.cluster.node_info import Placement
from kss.objects.gangs.directory import GangDirectory
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.sim.arrivals import fresh_copy
from kss.sim.fill import Fill
from kss.sim.what_if.records import Descheduling, GpuState, Move
from kss.sim.what_if.victims import Movable, choose_victims


def deschedule(fill: Fill, policy: str, ratio: float, waiting: list[Pod]) -> Descheduling:
    """All victims leave before any is tried again. The `waiting` pods then get a chance at the room."""
    scheduler, cluster = fill.scheduler, fill.cluster
    before = GpuState.of(scheduler)
    most = math.ceil(Fraction(str(ratio)) * sum(len(node.placements) for node in cluster))  # As floats, 0.07 x 100 > 7.
    victims = list(islice(choose_victims(policy, cluster, scheduler.workload.fragmentation, _movable(fill)), most))
    successors = {victim.pod: fresh_copy(victim.pod, victim.pod.name) for victim in victims}
    _note_liberties(fill, successors)
    for pod in successors:
        scheduler.delete(pod)
    fill.pods = {successors.get(pod, pod): None for pod in fill.pods}
    moves = [_place_again(fill, victim, successors[victim.pod]) for victim in victims]
    after = GpuState.of(scheduler)
    if lost := [pod for pod in successors.values() if pod in fill.dropped]:
        scheduler.notes.add("Descheduling evicted pods that then found no node.", *lost)
    fill.settle(waiting)
    admitted = [pod.key for pod in waiting if cluster.placement_of(pod)]
    return Descheduling(policy=policy, most_evictions=most, before=before, after=after, moves=moves, admitted=admitted)


def _movable(fill: Fill) -> Movable:
    gangs = GangDirectory(fill.scheduler.objects, Notes())

    @cache
    def movable(pod: Pod) -> bool:
        return not (belongs_to_node(pod) or pod.terminating or gangs.member(pod).gang.minimum > 1)

    return movable


def belongs_to_node(pod: Pod) -> bool:
    """Whether it is a DaemonSet's pod or a static one, which can run nowhere else."""
    return pod.is_daemon or (pod.owner is not None and pod.owner.kind == "Node")


def _note_liberties(fill: Fill, successors: dict[Pod, Pod]) -> None:
    notes = fill.scheduler.notes
    if pinned := [old for old, new in successors.items() if old.spec.node_selector != new.spec.node_selector]:
        notes.add("Descheduling lifted the selectors that tied some pods to one host, as simon does.", *pinned)
    if successors and fill.scheduler.objects.documents("policy", "PodDisruptionBudget"):
        notes.add("Descheduling evicts all its pods at once, whatever their PodDisruptionBudgets allow.")


def _place_again(fill: Fill, old: Placement, pod: Pod) -> Move:
    fill.try_once(pod)
    new = fill.cluster.placement_of(pod)
    return Move(
        namespace=pod.namespace,
        name=pod.name,
        from_node=old.node,
        from_gpus=old.gpus,
        to_node=new.node if new else None,
        to_gpus=new.gpus if new else (),
        message=None if new else str(fill.dropped[pod]),
    )
