"""A replay together with the node autoscalers that its input describes."""

from collections.abc import Sequence
from pathlib import Path

from kss.framework.events import Observer
from kss.objects.scenario import Scenario
from kss.scheduler.scheduler import Scheduler
from kss.scheduler.settings import Settings
from kss.sim.decisions.recorder import Decisions
from kss.sim.given import Inputs, Progress
from kss.sim.replay.pace import Pace
from kss.sim.replay.result import ReplayResult
from kss.sim.replay.run import play

_AUTOSCALER_KINDS = (("karpenter.sh", "NodePool"), ("kss.io", "ClusterAutoscaler"))


def replay(
    inputs: Inputs,
    settings: Settings | None = None,
    *,
    pace: Pace | None = None,
    decisions: Decisions | None = None,
    out: str | Path | None = None,
    observers: Sequence[Observer] = (),
    progress: Progress | None = None,
) -> ReplayResult:
    """Run arrivals, departures, node events and node autoscalers in virtual time. `out` is a folder for the results."""

    def watch(scheduler: Scheduler, scenario: Scenario) -> None:
        for observer in observers:
            scheduler.observe(observer)

    controllers = (watch, start_autoscalers)
    return play(inputs, settings, pace, decisions=decisions, controllers=controllers, out=out, progress=progress)


def start_autoscalers(scheduler: Scheduler, scenario: Scenario) -> None:
    if any(scenario.objects.documents(*kind) for kind in _AUTOSCALER_KINDS):
        from kss.serving.nodes.autoscalers import start_node_autoscalers  # Most runs need none of its many models.

        start_node_autoscalers(scheduler, scenario)
