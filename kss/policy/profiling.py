"""Where a run's time goes: calls, time and cache hits by plugin and extension point."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, wraps
from time import perf_counter
from types import GeneratorType
from typing import Any

from kss.framework.plugin import Plugin
from kss.policy.hints import Stage
from kss.policy.plugin_sets import POINTS

_SCORING_SHORT_CUTS = ("_pick", "_weighted_scores")

ACTIVE: ContextVar[Profiler | None] = ContextVar("profiler", default=None)
"""Every profile that is built while this is set reports to it."""


@dataclass(slots=True)
class Cost:
    calls: int = 0
    seconds: float = 0.0
    """Without the time of the plugins that it sets off, as preemption does with filters."""
    asked: int = 0
    """How many nodes a filter or scorer judged."""
    wanted: int = 0
    """How many answers cycles needed of it, for pods with a signature."""

    @property
    def recalled(self) -> int:
        """How many answers the cache gave in its place."""
        return max(self.wanted - self.asked, 0)


@contextmanager
def profiling() -> Iterator[Profiler]:
    token = ACTIVE.set(profiler := Profiler())
    try:
        yield profiler
    finally:
        ACTIVE.reset(token)


class Profiler:
    """Wraps the methods of plugin instances, so that a run without it pays nothing."""

    def __init__(self) -> None:
        self.costs: dict[tuple[str, str], Cost] = {}
        """By plugin and method. The two forms of a filter or scorer count as one."""
        self._inside: Cost | None = None
        self._since = 0.0

    def watch(self, plugin: Plugin) -> None:
        interfaces = [interface for interface in POINTS.values() if isinstance(plugin, interface)]
        for name in dict.fromkeys(["setup", *(name for interface in interfaces for name in vars(interface))]):
            inherited = getattr(next((each for each in interfaces if name in vars(each)), Plugin), name, None)
            if not name.startswith("_") and callable(inherited) and getattr(type(plugin), name) is not inherited:
                setattr(plugin, name, self._timed(plugin, name))
        for name in filter(partial(hasattr, plugin), _SCORING_SHORT_CUTS):
            setattr(plugin, name, self._timed(plugin, name, "score"))

    def count_wanted(self, questions: Iterable[tuple[Stage, object]], nodes: int) -> None:
        for stage, signature in questions:
            if signature is not None:
                self._cost(stage.plugin, stage.point).wanted += nodes

    def _cost(self, plugin: Plugin, method: str) -> Cost:
        return self.costs.setdefault((plugin.name, method.removesuffix("_nodes")), Cost())

    def _timed(self, plugin: Plugin, name: str, point: str = "") -> Callable[..., Any]:
        method, cost = getattr(plugin, name), self._cost(plugin, point or name)
        takes_batch, takes_node = name in ("filter_nodes", "score_nodes"), name in ("filter", "score")

        @wraps(method)
        def timed(*arguments: Any, **keywords: Any) -> Any:
            outer = self._switch_to(cost)
            if outer is not cost:  # One form may be written in terms of the other.
                cost.calls += 1
                cost.asked += len(arguments[-1]) if takes_batch else takes_node
            try:
                answer = method(*arguments, **keywords)
                return list(answer) if isinstance(answer, GeneratorType) else answer
            finally:
                self._switch_to(outer)

        return timed

    def _switch_to(self, cost: Cost | None) -> Cost | None:
        outer, now = self._inside, perf_counter()
        if outer is not None:
            outer.seconds += now - self._since
        self._inside, self._since = cost, now
        return outer
