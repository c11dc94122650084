"""Fills a node with twins one by one, to see whether what a plugin promises of them comes true."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kss.cluster.node_info import NodeInfo
from kss.framework.cycle_state import CycleState
from kss.framework.points import FilterPlugin, PreFilterPlugin, ScorePlugin
from kss.objects.pod import Pod
from kss.scheduler.blame import broken_contract
from kss.scheduler.forms import form_of, states
from kss.testing.runner import PluginRun

_MOST_TWINS = 9


def audit_twins(run: PluginRun, pod: Pod) -> None:
    plugin, cluster = run.plugin, run.scheduler.cluster
    if not any(states(plugin, promise) and getattr(plugin, promise)(pod) for promise in ("allows_bulk", "packs")):
        return
    draws = run.scheduler.random.getstate()
    node = run.profile.evaluate(pod).node
    if node is not None and not pod.gpu.is_share:
        with cluster.transaction():
            _fill(run, pod, node)
    run.scheduler.random.setstate(draws)


def _fill(run: PluginRun, pod: Pod, node: NodeInfo) -> None:
    plugin, cluster = run.plugin, run.scheduler.cluster
    first = last = _observe(run, pod, node.row)
    for count in range(1, _MOST_TWINS):
        cluster.place(replace(pod, name=f"{pod.name}-twin-{count}"), node.name)
        rejection = run.profile.filters.check(pod, node.name)
        if rejection and rejection.plugin != plugin.name:
            return
        after = f"after {count} twin(s) on node {node.name}"
        if first.room is not None and bool(rejection) != (count >= first.room):
            found = f"the filter {'rejects' if rejection else 'passes'} one more {after}"
            raise broken_contract(plugin, "room", pod, f"it gave {first.room}, but {found}. Make them agree.")
        now = _observe(run, pod, node.row)
        if now.screening != first.screening:
            raise broken_contract(plugin, "allows_bulk", pod, f"PreFilter changed its answer {after}. Return False.")
        if rejection:
            return
        if now.score < last.score:
            fall = f"the score fell from {last.score} to {now.score}"
            raise broken_contract(plugin, "packs", pod, f"{fall} {after}. Return False.")
        last = now


class _Answers(NamedTuple):
    screening: object
    room: int | None
    score: int


def _observe(run: PluginRun, pod: Pod, row: int) -> _Answers:
    """Those of the plugin's answers that it has promised something about."""
    plugin, cluster, state = run.plugin, run.scheduler.cluster, CycleState()
    nodes, screening, room, score = cluster.batch(np.array([row])), None, None, 0
    if states(plugin, "allows_bulk") and plugin.allows_bulk(pod):
        if isinstance(plugin, PreFilterPlugin):
            screening = plugin.pre_filter(state, pod)
        is_asked = any(stage.plugin is plugin for stage in run.profile.filters.screen(state, pod).stages)
        if isinstance(plugin, FilterPlugin) and is_asked and states(plugin, "room"):
            room = None if (rooms := plugin.room(pod, nodes)) is None else rooms.item()
    if isinstance(plugin, ScorePlugin) and states(plugin, "packs") and plugin.packs(pod):
        singly = form_of(plugin, "score").most_singly
        score = int(
            plugin.score(state, pod, cluster.infos[row]) if singly else plugin.score_nodes(state, pod, nodes)[0]
        )
    return _Answers(screening, room, score)
