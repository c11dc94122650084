"""`kss diff` as a function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kss.cluster.node_info import Placement
from kss.controllers.registry import NODE_AUTOSCALERS, REGISTRY
from kss.controllers.taint_eviction import TaintEviction
from kss.errors import InputError
from kss.files import check_folder
from kss.framework.events import Observer
from kss.inputs.loading import Sources
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.diff.drains import drain_in_turn
from kss.sim.diff.findings import Findings
from kss.sim.diff.kubectl import Kubectl
from kss.sim.diff.moves import defragment as carry_out
from kss.sim.diff.request import Defragment, Manifests, read_manifests
from kss.sim.diff.result import Change, Defragmentation, DiffResult
from kss.sim.diff.state import State
from kss.sim.diff.ties import Choices
from kss.sim.given import Inputs, as_scenario
from kss.sim.restart import as_it_stands, unscheduled
from kss.sim.results import RunSettings
from kss.sim.world import World

SEEDS = 3

_MOST_SEEDS = 100
_CONTROLLERS = [each for each in REGISTRY if not each.needs_time or each is NODE_AUTOSCALERS]


def diff(
    inputs: Inputs,
    settings: Settings | None = None,
    *,
    change: Sources = (),
    namespace: str = "default",
    delete: Sequence[str] = (),
    drain: Sequence[str] = (),
    reschedule: bool = False,
    defragment: Defragment | None = None,
    seeds: int = SEEDS,
    out: str | Path | None = None,
) -> DiffResult:
    """Let the cluster come to rest, change it, let it come to rest again, and compare.

    The order is `reschedule`, `change`, `delete`, `drain`, `defragment`. If the verdict may hang on
    the scheduler's ties, all is tried with `seeds` seeds. `out` is a folder for `result.json`.
    """
    scenario, settings = as_scenario(inputs), settings or Settings()
    if not scenario.nodes:
        raise InputError("there are no nodes in the input. Add a dump of the cluster with -f, or use --context.")
    if not 1 <= seeds <= _MOST_SEEDS:
        raise InputError(f"--seeds: {seeds} is out of range. Write a number from 1 to {_MOST_SEEDS}.")
    manifests = read_manifests(change, namespace)
    check_folder(out, "result.json", inputs=[*scenario.sources, *manifests.sources])
    scenario = replace(scenario, notes=scenario.notes.copy())
    scenario.notes.extend(manifests.notes)
    steps = _Steps(manifests, _listed(delete), _listed(drain), reschedule, defragment)

    first = _Trial(scenario, settings, steps)
    found, world = first.findings, first.findings.world
    regressions = {world.seed: found.regressions}
    for seed in range(world.seed + 1, world.seed + seeds) if first.may_depend_on_ties else ():
        regressions[seed] = _Trial(scenario, replace(settings, seed=seed), steps).findings.regressions
    earliest = {(each.title, each.harm): each for some in reversed(regressions.values()) for each in some}
    result = DiffResult(
        settings=RunSettings.of(world.scheduler),
        regressions=sorted(earliest.values(), key=lambda each: each.seed),
        seeds=list(regressions),
        seeds_with_regressions=[seed for seed, some in regressions.items() if some],
        improvements=list(found.improvements()),
        changes=list(found.changes),
        drains=list(found.drains),
        defragmentation=first.defragmentation,
        before=found.before.totals,
        after=found.after.totals,
        owners=list(found.owners()),
        pods=list(found.pods()),
        notes=list(world.notes),
        layouts=(found.before.layout, found.after.layout),
    )
    if out is not None:
        result.save(out)
    return result


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


@dataclass(frozen=True)
class _Steps:
    manifests: Manifests
    delete: Sequence[str]
    drain: Sequence[str]
    reschedule: bool
    defragment: Defragment | None


class _Trial(Observer):
    """The change, played once."""

    def __init__(self, scenario: Scenario, settings: Settings, steps: _Steps) -> None:
        choices = Choices()
        self._evictions: dict[Pod, str] = {}
        world, changes = _at_rest(scenario, settings, self, choices), []
        before = State(world)
        self._evictions.clear()
        if config := steps.manifests.scheduler_config:
            settings = replace(settings, config=config, policy=None)
            changes.append(Change(kind="KubeSchedulerConfiguration", namespace="", name="", action="configured"))
        if config or steps.reschedule:
            # A scheduler takes its configuration when it starts.
            restarted = as_it_stands(world)
            world = _at_rest(unscheduled(restarted) if steps.reschedule else restarted, settings, self, choices)
        kubectl = Kubectl(world)
        changes += [*kubectl.apply(steps.manifests.documents), *map(kubectl.delete, steps.delete)]
        world.settle()
        drains = drain_in_turn(world, steps.drain)
        self.defragmentation: Defragmentation | None = carry_out(world, steps.defragment) if steps.defragment else None
        world.finish()
        self.findings = Findings(world, before, State(world), changes, drains, self._evictions)
        is_changed = any(each.action != "unchanged" for each in changes) or bool(drains) or steps.reschedule
        is_safe = choices.had_room_to_spare and not drains and not self.findings.regressions
        self.may_depend_on_ties = is_changed and choices.were_made and not is_safe

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        self._evictions[placement.pod] = reason


def _at_rest(scenario: Scenario, settings: Settings, *observers: Observer) -> World:
    world = World(scenario, settings, controllers=_CONTROLLERS)
    world.start(TaintEviction)
    for observer in observers:
        world.observe(observer)
    world.create_pods([*scenario.pods, *(pod for app in scenario.apps for pod in app)])
    world.settle()
    return world
