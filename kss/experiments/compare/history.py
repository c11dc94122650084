"""What happened to each pod in a run, and why: the matter of a report's heat map and pod search."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from kss.cluster.clock import Clock
from kss.cluster.node_info import NodeInfo, Placement
from kss.framework.events import Observer
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.scheduler.scheduler import Scheduler
from kss.sim.decisions.recorder import Record


@dataclass(slots=True)
class Span:
    start: float
    end: float = math.inf


@dataclass(slots=True, kw_only=True)
class Stay(Span):
    """A pod's time on a node."""

    pod: Pod
    node: str
    gpus: tuple[int, ...]
    """Cards, as the figures count them."""
    milli_each: float


@dataclass(slots=True)
class PodStory:
    """`stay` and `wait` are its latest."""

    pod: Pod
    submitted: float
    stay: Stay | None = None
    wait: Span | None = None
    why_evicted: str = ""
    why_waited: str = ""
    why_placed: str = ""


class History(Observer):
    """Time is the clock's once `follow` is called. In a fill, which has none, it is the number of pods tried."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = {node.name: node for node in nodes}
        self.stories: dict[str, PodStory] = {}
        self.stays: list[Stay] = []
        self.waits: list[Span] = []
        self._clock: Clock | None = None
        self._tried: set[Pod] = set()

    def follow(self, scheduler: Scheduler, _scenario: Scenario) -> None:
        self._clock = scheduler.clock
        scheduler.observe(self)

    def close(self) -> None:
        """Let go of the run, which the clock's timers would keep in memory."""
        self._clock = None

    def hear(self, record: Record) -> None:
        """Take the reasons from a decision record."""
        if record["type"] not in ("bind", "wait"):
            return
        story = self.stories[f"{record['namespace']}/{record['name']}"]
        if record["type"] == "wait":
            story.why_waited = sys.intern(record["why"])
        else:
            story.why_placed = sys.intern(record["why"] + _margin(record))

    def pod_submitted(self, pod: Pod) -> None:
        story = self.stories[pod.key] = PodStory(pod, self._now)
        if self._clock:
            self._begin_wait(story)

    def pod_rejected(self, pod: Pod, reason: object) -> None:
        if not self._clock and pod not in self._tried:
            self._tried.add(pod)
            self._begin_wait(self.stories[pod.key])

    def pod_bound(self, placement: Placement, evaluation: object) -> None:
        pod, story = placement.pod, self.stories[placement.pod.key]
        if not self._clock:
            self._tried.add(pod)
        self._end_wait(story)
        cards, milli_each = self.nodes[placement.node].gpu.on_cards(placement.gpus, placement.milli_each)
        story.stay = Stay(self._now, pod=pod, node=placement.node, gpus=cards, milli_each=milli_each)
        self.stays.append(story.stay)

    def pod_evicted(self, placement: Placement, reason: str, by: Pod | None) -> None:
        story = self.stories[placement.pod.key]
        self._end_stay(story)
        story.stay, story.why_evicted = None, f"from {placement.node}: {reason}"
        self._begin_wait(story)

    def pod_deleted(self, pod: Pod, placement: Placement | None) -> None:
        story = self.stories[pod.key]
        self._end_stay(story)
        # A fill deletes a pod that failed its one try, yet counts it as pending.
        if self._clock or story.why_evicted:
            self._end_wait(story)

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if new is not None:
            self.nodes[new.name] = new.node

    @property
    def _now(self) -> float:
        return self._clock.now if self._clock else len(self._tried)

    def _begin_wait(self, story: PodStory) -> None:
        story.wait = Span(self._now)
        self.waits.append(story.wait)

    def _end_wait(self, story: PodStory) -> None:
        if story.wait and story.wait.end == math.inf:
            story.wait.end = self._now

    def _end_stay(self, story: PodStory) -> None:
        if story.stay:
            story.stay.end = self._now


def _margin(record: Record) -> str:
    if "runnerUp" not in record:
        return ""
    score, next_score = sum(record["scores"].values()), sum(record["runnerUp"]["scores"].values())
    return f" ({score}, against {next_score} for {record['runnerUp']['node']})" if score != next_score else ""
