"""Nodes that join, are cordoned or drained, or fail, at set times."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, Self

from pydantic import model_validator

from kss.controllers.api import NODE_ORDER, Api, Controller
from kss.controllers.eviction import Drainer
from kss.errors import suggest
from kss.objects.documents import Source
from kss.objects.model import Kind, StrictModel
from kss.objects.node import Node
from kss.objects.own_kinds import located
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.objects.selectors import LabelSelector
from kss.objects.times import Duration

Action = Literal["add", "cordon", "drain", "fail"]

NODE_FAILED = "its node failed"


class NodeEventSpec(StrictModel):
    at: Duration
    action: Action
    duration: Duration | None = None
    """After this long it is undone."""
    nodes: tuple[str, ...] = ()
    selector: LabelSelector | None = None
    force: bool | None = None
    """Whether a drain evicts every pod at once, whatever its PodDisruptionBudget allows."""

    @model_validator(mode="after")
    def _names_or_selects(self) -> Self:
        if bool(self.nodes) == (self.selector is not None):
            raise ValueError("give either `nodes`, a list of names, or `selector`, a label selector")
        if self.force is not None and self.action != "drain":
            raise ValueError("only a drain has `force`. Remove it")
        if self.selector and self.selector.model_extra:
            raise ValueError("a selector has only `matchLabels` and `matchExpressions`")
        return self


class NodeEvent(Kind):
    API_GROUP = "kss.io"
    KIND = "NodeEvent"

    spec: NodeEventSpec

    @property
    def is_forced(self) -> bool:
        """In v1alpha1 a drain is forced unless it says otherwise, and from v1alpha2 it keeps budgets."""
        return self.api_version == "kss.io/v1alpha1" if self.spec.force is None else self.spec.force


class NodeEvents(Controller):
    """Events may overlap: a node is as the events now in force leave it."""

    def __init__(self, api: Api) -> None:
        super().__init__(api)
        self._nodes = {node.name: node for node in api.scenario.nodes}
        self._added_later = added_later(api.scenario)
        self._in_force: Counter[tuple[str, Action]] = Counter()
        self._away: dict[str, list[Pod]] = {name: [] for name in self._added_later}
        """The nodes that events keep out of the cluster, each with its own pods, which come back with it."""
        api.notes.acts_on(NodeEvent.API_GROUP, NodeEvent.KIND)
        for event, names in _events(api.scenario):
            spec = event.spec
            times = [spec.at] if spec.duration is None else [spec.at, spec.at + spec.duration]
            for time, change in zip(map(api.to_virtual, times), (1, -1), strict=False):
                api.clock.at(time, partial(self._apply, event, names, change), NODE_ORDER)
                api.expect(time)

    def _apply(self, event: NodeEvent, names: list[str], change: int) -> None:
        action = event.spec.action
        for name in names:
            self._in_force[name, action] += change
            self._settle(name, NODE_FAILED if action == "fail" else "its node was removed")
            if action == "drain" and change > 0 and name in self.api.cluster:
                self.api.start(Drainer).drain(name, "its node was drained", force=event.is_forced)
            elif action == "drain" and not self._in_force[name, action]:
                self._end_drain(name)

    def _end_drain(self, name: str) -> None:
        if why := self.api.start(Drainer).give_up(name):
            self.api.notes.add(f"The drain of {name} was undone before it had finished. {why}")

    def _settle(self, name: str, why_gone: str) -> None:
        """A node that is neither in the cluster nor away was removed by an autoscaler, and stays gone."""
        api, in_force, cluster = self.api, self._in_force, self.api.cluster
        cordoned = self._nodes[name].unschedulable or in_force[name, "cordon"] + in_force[name, "drain"] > 0
        if in_force[name, "fail"] or (name in self._added_later and not in_force[name, "add"]):
            if name in cluster:
                self._away[name] = [pod for pod in cluster.node(name).pods if pod.belongs_to_node]
                api.remove_node(name, why_gone)
        elif name in self._away:
            api.add_node(replace(self._nodes[name], unschedulable=cordoned))
            for pod in self._away.pop(name):
                api.create_pod(replace(pod, node_name=name))
        elif name in cluster and (node := cluster.node(name).node).unschedulable != cordoned:
            api.update_node(replace(node, unschedulable=cordoned))


def added_later(scenario: Scenario) -> set[str]:
    return {name for event, names in _events(scenario) if event.spec.action == "add" for name in names}


def _events(scenario: Scenario) -> Iterator[tuple[NodeEvent, list[str]]]:
    nodes = {node.name: node for node in scenario.nodes}
    for event, source in located(scenario.objects, NodeEvent):
        yield event, _targets(event.spec, nodes, source)


def _targets(spec: NodeEventSpec, nodes: dict[str, Node], source: Source) -> list[str]:
    if spec.selector is not None:
        selected = [name for name, node in nodes.items() if spec.selector.matches(node.labels)]
        if not selected:
            raise source.at("selector").error("no node of the input has these labels. Correct them.")
        return selected
    for index, name in enumerate(spec.nodes):
        if name not in nodes:
            hint = suggest(name, nodes) if nodes else ""
            advice = hint if hint.endswith("?") else "Even a node that is added later needs a manifest or a row."
            raise source.at("nodes", index).error(f"the input has no node {name!r}. {advice}")
    return list(dict.fromkeys(spec.nodes))
