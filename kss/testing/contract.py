"""The promises that a plugin makes to the engine, checked by running it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from random import Random
from typing import Any

from kss.errors import PluginError
from kss.framework.plugin import Plugin
from kss.framework.points import ReservePlugin
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.policy.blame import blame
from kss.sim.arrivals import fresh_copy
from kss.testing.audit import Audit
from kss.testing.runner import Decision, PluginRun
from kss.testing.samples import sample_nodes, sample_pods

Step = Callable[[Pod], None]
"""Something done just before each pod is submitted."""

_DEPARTURE_CHANCE = 0.3
_PODS_ASKED_ABOUT = 6
# Enough for a small leak to reach a quota.
_ABANDONED_RESERVATIONS = 5


def check_plugin(
    plugin: type[Plugin],
    nodes: Iterable[Node] | None = None,
    pods: Iterable[Pod] | None = None,
    *,
    args: Mapping[str, Any] | None = None,
    seed: int = 0,
    remembers: bool = False,
) -> None:
    """Raise PluginError unless scores stay in range, runs repeat, promises are true and no state leaks.

    Pods come and go on a varied sample cluster. Give your own if the plugin reads labels that those lack.
    `remembers` says that pods which have gone are meant to bear on its decisions, as when it learns from them.
    """
    scenario = Scenario(
        sample_nodes() if nodes is None else list(nodes), sample_pods(seed) if pods is None else list(pods)
    )

    def start(*, cache: bool) -> PluginRun:
        return PluginRun(plugin, scenario, args, seed, cache=cache)

    def expect_same(
        run: PluginRun, step: Step | None, circumstance: str, mend: str, expected: list[Decision] | None = None
    ) -> None:
        for pod, usual, found in zip(scenario.pods, expected or plain, _play(run, scenario.pods, step), strict=True):
            if found != usual:
                raise PluginError(f"plugin {plugin.name} {circumstance}: {_difference(pod, usual, found)}. {mend}")

    plain = _play(start(cache=False), scenario.pods, None)
    expect_same(
        start(cache=False),
        None,
        "decides differently in a second run with the same seed",
        "Draw from self.handle.random, read self.handle.clock, and make its state in setup, not on the class.",
    )
    audited = start(cache=True)
    _play(audited, scenario.pods, _auditing(audited, scenario.pods))
    expect_same(
        start(cache=True),
        None,
        "decides differently with the cache",
        "Check its signatures and `ignores_pods`.",
    )
    if issubclass(plugin, ReservePlugin):
        disturbed = start(cache=False)
        expect_same(
            disturbed,
            lambda pod: _abandon_reservations(disturbed, pod),
            "decides differently after reservations that were given up",
            "Make unreserve undo all that reserve did, and nothing if reserve never ran for the pod.",
        )
    if not remembers:
        used, idle = start(cache=False), start(cache=False)
        _come_and_go(used, scenario.pods)
        idle.scheduler.clock.run(used.scheduler.clock.now)
        expect_same(
            used,
            None,
            "decides differently on an empty cluster that has had pods",
            "Subclass Observer and forget a pod in pod_left; unreserve is not called when a pod ends. "
            "If it is meant to remember them, pass remembers=True.",
            _play(idle, scenario.pods, None),
        )


def _play(run: PluginRun, pods: list[Pod], step: Step | None) -> list[Decision]:
    """Submit the pods one at a time while earlier ones leave, and give the first decision on each."""
    scheduler, departures = run.scheduler, Random(0)
    decisions = []
    for index, pod in enumerate(pods):
        try:
            if index and departures.random() < _DEPARTURE_CHANCE:
                scheduler.delete(pods[departures.randrange(index)])
                scheduler.clock.run(scheduler.clock.now)
            if step:
                step(pod)
        except Exception as error:
            blame(error)
        run.world.create_pod(pod)
        scheduler.clock.run(scheduler.clock.now + 1)
        # Pending pods that are alike share one message, which may be older than this pod.
        decisions.append(replace(run.decision(pod), message=None))
    return decisions


def _come_and_go(run: PluginRun, pods: list[Pod]) -> None:
    """Play copies of the pods, and empty the cluster again: every other pod that is left by an eviction."""
    scheduler = run.scheduler
    draws = scheduler.handle.random.getstate()
    copies = [fresh_copy(pod, f"earlier-{pod.name}") for pod in pods]
    _play(run, copies, None)
    try:
        for index, pod in enumerate(copies):
            if index % 2 and scheduler.cluster.placement_of(pod):
                scheduler.evict(pod, "check_plugin evicted it")
            scheduler.delete(pod)
    except Exception as error:
        blame(error)
    scheduler.clock.run(scheduler.clock.now + 1)
    scheduler.handle.random.setstate(draws)


def _auditing(run: PluginRun, pods: list[Pod]) -> Step:
    audit, choose = Audit(run), Random(0).sample

    def step(pod: Pod) -> None:
        waiting = [each for each in pods if run.scheduler.cluster.placement_of(each) is None]
        for each in (pod, *choose(waiting, min(len(waiting), _PODS_ASKED_ABOUT))):
            audit.ask_about(each)

    return step


def _abandon_reservations(run: PluginRun, pod: Pod) -> None:
    """Do what the engine does when a later plugin refuses the pod, and once what it does when an earlier one has."""
    cluster, random = run.scheduler.cluster, run.scheduler.handle.random
    draws = random.getstate()
    for attempt in range(_ABANDONED_RESERVATIONS + 1):
        evaluation = run.cycle.evaluate(pod)
        if pod.node_name or evaluation.node is None:
            break
        reservation = run.cycle.assume(evaluation, evaluation.node)
        if attempt:
            reservation.reserve()
        reservation.unreserve()
        cluster.remove(pod)
    random.setstate(draws)


def _difference(pod: Pod, usual: Decision, found: Decision) -> str:
    before, after = asdict(usual), asdict(found)
    field = next(field for field in before if before[field] != after[field])
    return f"pod {pod.key} got {field} {after[field]!r}, not {before[field]!r}"
