"""Running one plugin on a few nodes and pods, through the real scheduler."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from kss.cluster.node_info import Placement
from kss.framework.events import Observer
from kss.framework.outcomes import Evaluation
from kss.framework.plugin import Plugin
from kss.inputs.checks import check_names
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.scheduler.handle import ProfileHandle
from kss.sim.world import World


@dataclass
class Decision:
    """What became of one pod."""

    node: str | None = None
    gpus: tuple[int, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)
    """The plugin's normalised score for each feasible node. A lone feasible node is not scored."""
    message: str | None = None
    """Why it has no node."""


def run_plugin(
    plugin: type[Plugin],
    nodes: Iterable[Node],
    pods: Iterable[Pod],
    *,
    args: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> dict[str, Decision]:
    """Schedule the pods as `--policy PLUGIN` would, and give the decisions by pod name.

    Score ties go to the lowest node name. A pod made with `node_name` is running before any other is tried.
    """
    scenario = Scenario(list(nodes), list(pods))
    check_names("node", (node.name for node in scenario.nodes))
    check_names("pod", (pod.name for pod in scenario.pods))
    run = PluginRun(plugin, scenario, args, seed)
    for pod in scenario.pods:
        run.world.create_pod(pod)
    run.scheduler.settle()
    return {pod.name: run.decision(pod) for pod in scenario.pods}


class PluginRun(Observer):
    """A scheduler built around one plugin, and a record of what it decides."""

    wants_scores = True

    def __init__(
        self, plugin: type[Plugin], scenario: Scenario, args: Mapping[str, Any] | None, seed: int, *, cache: bool = True
    ) -> None:
        plugin_args = {plugin.name: args} if args else {}
        settings = Settings(
            policy=plugin.name, plugins=[plugin], plugin_args=plugin_args, seed=seed, tie_break="name", cache=cache
        )
        self.world = World(scenario, settings, controllers=())
        self.scheduler = self.world.scheduler
        self.scheduler.observe(self)
        self.cycle = cast(ProfileHandle, self.scheduler.handle).cycle
        self.plugin = self.scheduler.handle.plugin(plugin.name)
        self._decisions: dict[Pod, Decision] = {}

    def decision(self, pod: Pod) -> Decision:
        if pod in self.scheduler.pending:
            return Decision(message=str(self.scheduler.why_pending(pod)))
        return self._decisions.get(pod, Decision())

    def pod_bound(self, placement: Placement, evaluation: Evaluation | None) -> None:
        decision = self._decisions[placement.pod] = Decision(placement.node, placement.gpus)
        if evaluation and self.plugin.name in evaluation.scores:
            names = (node.name for node in self.scheduler.cluster.batch(evaluation.rows))
            decision.scores = dict(zip(names, evaluation.scores[self.plugin.name].tolist(), strict=True))

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        self._decisions[placement.pod] = Decision(message=reason)
