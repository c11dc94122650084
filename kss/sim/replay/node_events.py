"""Nodes that join, are cordoned or drained, or fail, at set times."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, Self

from pydantic import model_validator

from kss.errors import suggest
from kss.objects.documents import Source
from kss.objects.model import Kind, StrictModel
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.objects.selectors import LabelSelector
from kss.objects.times import Duration
from kss.scheduler.scheduler import Scheduler

Action = Literal["add", "cordon", "drain", "fail"]

NODE_FAILED = "its node failed"


class NodeEventSpec(StrictModel):
    at: Duration
    action: Action
    duration: Duration | None = None
    """After this long it is undone."""
    nodes: tuple[str, ...] = ()
    selector: LabelSelector | None = None

    @model_validator(mode="after")
    def _names_or_selects(self) -> Self:
        if bool(self.nodes) == (self.selector is not None):
            raise ValueError("give either `nodes`, a list of names, or `selector`, a label selector")
        if self.selector and self.selector.model_extra:
            raise ValueError("a selector has only `matchLabels` and `matchExpressions`")
        return self


class NodeEvent(Kind):
    API_GROUP = "kss.io"
    KIND = "NodeEvent"

    spec: NodeEventSpec


class NodeEvents:
    """Events may overlap: a node is as the events now in force leave it."""

    def __init__(self, scenario: Scenario) -> None:
        self._nodes = {node.name: node for node in scenario.nodes}
        self._events = list(self._read(scenario))
        self._added_later = {name for spec, names in self._events if spec.action == "add" for name in names}
        self._in_force: Counter[tuple[str, Action]] = Counter()
        self._away: dict[str, list[Pod]] = {name: [] for name in self._added_later}
        """The nodes that events keep out of the cluster, each with the DaemonSet pods that come back with it."""

    @property
    def initial_nodes(self) -> list[Node]:
        return [node for name, node in self._nodes.items() if name not in self._added_later]

    @property
    def drains(self) -> bool:
        return any(spec.action == "drain" for spec, _ in self._events)

    def schedule(self, scheduler: Scheduler, to_virtual: Callable[[float], float], order: int) -> float:
        """Set the timers, and return when the last one fires. `to_virtual` converts the input's times."""
        last = 0.0
        for spec, names in self._events:
            times = [spec.at] if spec.duration is None else [spec.at, spec.at + spec.duration]
            for time, change in zip(map(to_virtual, times), (1, -1), strict=False):
                scheduler.clock.at(time, partial(self._apply, scheduler, names, spec.action, change), order)
                last = max(last, time)
        return last

    def _read(self, scenario: Scenario) -> Iterator[tuple[NodeEventSpec, list[str]]]:
        for document in scenario.objects.documents(NodeEvent.API_GROUP, NodeEvent.KIND):
            spec = document.parse(NodeEvent).spec
            yield spec, self._targets(spec, document.source.at("spec"))

    def _targets(self, spec: NodeEventSpec, source: Source) -> list[str]:
        if spec.selector is not None:
            selected = [name for name, node in self._nodes.items() if spec.selector.matches(node.labels)]
            if not selected:
                raise source.at("selector").error("no node of the input has these labels. Correct them.")
            return selected
        for index, name in enumerate(spec.nodes):
            if name not in self._nodes:
                hint = suggest(name, self._nodes) if self._nodes else ""
                advice = hint if hint.endswith("?") else "Even a node that is added later needs a manifest or a row."
                raise source.at("nodes", index).error(f"the input has no node {name!r}. {advice}")
        return list(dict.fromkeys(spec.nodes))

    def _apply(self, scheduler: Scheduler, names: list[str], action: Action, change: int) -> None:
        for name in names:
            self._in_force[name, action] += change
            self._settle(scheduler, name, NODE_FAILED if action == "fail" else "its node was removed")
            if action == "drain" and change > 0 and name in scheduler.cluster:
                for pod in scheduler.cluster.node(name).pods:
                    if not pod.is_daemon:
                        scheduler.evict(pod, "its node was drained")

    def _settle(self, scheduler: Scheduler, name: str, why_gone: str) -> None:
        """A node that is neither in the cluster nor away was removed by an autoscaler, and stays gone."""
        in_force, cluster = self._in_force, scheduler.cluster
        cordoned = self._nodes[name].unschedulable or in_force[name, "cordon"] + in_force[name, "drain"] > 0
        if in_force[name, "fail"] or (name in self._added_later and not in_force[name, "add"]):
            if name in cluster:
                self._away[name] = [pod for pod in cluster.node(name).pods if pod.is_daemon]
                scheduler.remove_node(name, why_gone)
        elif name in self._away:
            scheduler.add_node(replace(self._nodes[name], unschedulable=cordoned))
            for pod in self._away.pop(name):
                scheduler.submit(replace(pod, node_name=name))
        elif name in cluster and (node := cluster.node(name).node).unschedulable != cordoned:
            scheduler.update_node(replace(node, unschedulable=cordoned))
