"""Whether the running pods would find room again after the loss of a node or a zone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from kss.controllers.eviction import EvictionApi
from kss.errors import InputError, suggest
from kss.objects.keys import REGION, ZONE
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.policy.blame import blame
from kss.scheduler.scheduler import Scheduler
from kss.sim.kueue import pods_in_domains
from kss.sim.plan.result import Loss, Resilience, Unplaced
from kss.sim.what_if.evictions import template_names_node
from kss.sim.world import World
from kss.workloads.gangs.directory import GangDirectory

NODE = "node"
_LABELS = {"zone": ZONE, "region": REGION}


def lose_each(world: World, unit: str) -> Resilience:
    """`unit` is `node`, `zone`, `region` or a node label. Each loss is rolled back before the next."""
    unit, scheduler = _LABELS.get(unit, unit), world.scheduler
    try:
        losses = [_lose(world, domain, nodes) for domain, nodes in sorted(_domains(scheduler, unit).items())]
    except Exception as error:
        blame(error)
    _note_constraints(scheduler)
    if pinned := pods_in_domains(world):
        message = "After a loss pods keep the domain that Kueue gave them, where Kueue would look for another."
        world.notes.unemulated("topologyConstraint", message, *pinned)
    return Resilience(unit=unit, survives=not any(loss.unplaced or loss.blocked for loss in losses), losses=losses)


def _domains(scheduler: Scheduler, unit: str) -> dict[str, list[str]]:
    domains: dict[str, list[str]] = defaultdict(list)
    for node in scheduler.cluster:
        if (domain := node.name if unit == NODE else node.labels.get(unit)) is not None:
            domains[domain].append(node.name)
    if not domains:
        known = {NODE, *(label for node in scheduler.cluster for label in node.labels)}
        raise InputError(f"--lose: no node has the label {unit!r}. {suggest(unit, known)}")
    if unlabelled := len(scheduler.cluster) - sum(map(len, domains.values())):
        scheduler.notes.add(f"{unlabelled:,} node(s) lack the label {unit}, so they are never lost.")
    return domains


def _lose(world: World, domain: str, nodes: Sequence[str]) -> Loss:
    scheduler = world.scheduler
    with scheduler.cluster.transaction():
        lost = [placement.pod for node in nodes for placement in scheduler.cluster.remove_node(node)]
        displaced = sorted(filter(_is_missed, lost), key=lambda pod: -pod.priority)
        unplaced = list(_place_again(scheduler, displaced))
    blocked = list(_blocked(EvictionApi(world), displaced, {(each.namespace, each.name) for each in unplaced}))
    return Loss(domain=domain, nodes=len(nodes), displaced_pods=len(displaced), unplaced=unplaced, blocked=blocked)


def _blocked(evictions: EvictionApi, pods: Sequence[Pod], unplaced: set[tuple[str, str]]) -> Iterator[Unplaced]:
    """The pods that a drain could not evict. An eviction is earned back only by a replacement that starts."""
    for pod in pods:
        if refusal := evictions.refusal(pod):
            yield Unplaced(namespace=pod.namespace, name=pod.name, message=refusal)
        elif (pod.namespace, pod.name) in unplaced:
            evictions.suppose_evicted(pod)


def _is_missed(pod: Pod) -> bool:
    return not pod.belongs_to_node and not pod.terminating


def _place_again(scheduler: Scheduler, pods: Sequence[Pod]) -> Iterator[Unplaced]:
    with ExitStack() as attempts:
        for pod in pods:
            if pod.owner is None or template_names_node(pod):
                why = "its template names the lost node" if pod.owner else "it has no controller to make it again"
                yield Unplaced(namespace=pod.namespace, name=pod.name, message=why)
                continue
            attempt = attempts.enter_context((scheduler.profile_of(pod) or scheduler.default_profile).handle.attempt())
            if not attempt.place(replace(pod, node_name="", held_gpus=(), nominated_node="")):
                yield Unplaced(namespace=pod.namespace, name=pod.name, message=str(attempt.failure))


def _note_constraints(scheduler: Scheduler) -> None:
    if not any(profile.groups for profile in scheduler.profiles.values()):
        return
    gangs, pods = GangDirectory(scheduler.objects, Notes()), (each.pod for each in scheduler.cluster.placements())
    if bound := [pod for pod in pods if any(part.constraint for part in gangs.member(pod).gang.root.walk())]:
        message = "After a loss pods are placed one by one, without their gangs' topology constraints."
        scheduler.notes.unemulated("topologyConstraint", message, *bound)
