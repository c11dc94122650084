"""The promises that a plugin makes to the engine, checked by running it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from random import Random
from typing import Any

from kss.errors import PluginError
from kss.framework.cycle_state import CycleState
from kss.framework.plugin import Plugin
from kss.framework.points import ReservePlugin
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.scheduler.binding import take_room
from kss.scheduler.blame import blame, broken_contract
from kss.testing.runner import Decision, PluginRun
from kss.testing.samples import sample_nodes, sample_pods
from kss.testing.signatures import SignatureAudit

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
) -> None:
    """Raise PluginError unless scores stay in range, runs repeat, signatures are true and Unreserve undoes Reserve.

    Pods come and go on a varied sample cluster. Give your own if the plugin reads labels that those lack.
    """
    scenario = Scenario(
        sample_nodes() if nodes is None else list(nodes), sample_pods(seed) if pods is None else list(pods)
    )

    def start(*, cache: bool) -> PluginRun:
        return PluginRun(plugin, scenario, args, seed, cache=cache)

    def expect_same(run: PluginRun, step: Step | None, circumstance: str, mend: str) -> None:
        for pod, usual, found in zip(scenario.pods, plain, _play(run, scenario.pods, step), strict=True):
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
        "Check its signatures, `ignores_pods` and `may_fit`.",
    )
    if issubclass(plugin, ReservePlugin):
        disturbed = start(cache=False)
        expect_same(
            disturbed,
            lambda pod: _abandon_reservations(disturbed, pod),
            "decides differently after reservations that were given up",
            "Make unreserve undo all that reserve did, and nothing if reserve never ran for the pod.",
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
        scheduler.submit(pod)
        scheduler.clock.run(scheduler.clock.now + 1)
        # Pending pods that are alike share one message, which may be older than this pod.
        decisions.append(replace(run.decision(pod), message=None))
    return decisions


def _auditing(run: PluginRun, pods: list[Pod]) -> Step:
    audit, choose = SignatureAudit(run), Random(0).sample

    def step(pod: Pod) -> None:
        waiting = [each for each in pods if run.scheduler.cluster.placement_of(each) is None]
        audit.ask_about([pod, *choose(waiting, min(len(waiting), _PODS_ASKED_ABOUT))])
        _check_quick_test(run, pod)

    return step


def _check_quick_test(run: PluginRun, pod: Pod) -> None:
    filters, cluster = run.profile.filters, run.scheduler.cluster
    stage = next((each for each in filters.stages if each.plugin is run.plugin and each.has_quick_test), None)
    if stage is None:
        return
    for node in cluster.batch(filters.run(CycleState(), pod, None, False)[0].nonzero()[0]):
        if not stage.plugin.may_fit(pod, node):
            raise broken_contract(
                run.plugin, "may_fit", pod, f"it ruled out node {node.name}, which the filter passes."
            )


def _abandon_reservations(run: PluginRun, pod: Pod) -> None:
    """Do what the engine does when a later plugin refuses the pod, and once what it does when an earlier one has."""
    cluster, random = run.scheduler.cluster, run.scheduler.random
    draws = random.getstate()
    for attempt in range(_ABANDONED_RESERVATIONS + 1):
        evaluation = run.profile.evaluate(pod)
        if pod.node_name or evaluation.node is None:
            break
        reservation = take_room(run.profile, cluster, evaluation, evaluation.node)
        if attempt:
            reservation.reserve()
        reservation.unreserve()
        cluster.remove(pod)
    random.setstate(draws)


def _difference(pod: Pod, usual: Decision, found: Decision) -> str:
    before, after = asdict(usual), asdict(found)
    field = next(field for field in before if before[field] != after[field])
    return f"pod {pod.key} got {field} {after[field]!r}, not {before[field]!r}"
