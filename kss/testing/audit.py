"""Asks a filter or scorer what the engine would not: the questions that the cache spares it, and in both forms."""

import math
from collections.abc import Hashable, Sequence

from kss.cluster.node_info import NodeInfo
from kss.cluster.table import NodeBatch
from kss.framework.cycle_state import CycleState
from kss.framework.points import FilterPlugin, PreScorePlugin, ScorePlugin
from kss.framework.status import Status
from kss.objects.pod import Pod
from kss.scheduler.blame import broken_contract
from kss.scheduler.forms import SEALED_STATE, form_of
from kss.testing.runner import PluginRun

_PASS = "a pass"


class Audit:
    """Remembers answers under the cache's own keys. Two different answers under one key show a false signature."""

    def __init__(self, run: PluginRun) -> None:
        self._run = run
        self._answers: dict[Hashable, tuple[Pod, NodeInfo, object]] = {}

    def ask_about(self, pod: Pod) -> None:
        plugin, filters, cluster = self._run.plugin, self._run.profile.filters, self._run.scheduler.cluster
        state = CycleState()
        feasible = cluster.batch(filters.run(state, pod, None, False)[0].nonzero()[0])
        if isinstance(plugin, FilterPlugin):
            screening = filters.screen(CycleState(), pod)
            if not screening.refusal and any(stage.plugin is plugin for stage in screening.stages):
                self._ask("filter", state, pod, cluster.batch())
                self._check_sweep(plugin, state, pod)
            if form_of(plugin, "filter").has_quick_test:
                for node in (node for node in feasible if not plugin.may_fit(pod, node)):
                    raise broken_contract(plugin, "may_fit", pod, f"it ruled out {node.name}, which the filter passes.")
        is_scored = isinstance(plugin, ScorePlugin) and len(feasible) > 1
        if is_scored and (not isinstance(plugin, PreScorePlugin) or plugin.pre_score(state, pod, feasible).ok):
            self._ask("score", state, pod, feasible)

    def _ask(self, point: str, state: CycleState, pod: Pod, nodes: NodeBatch) -> None:
        plugin, cache = self._run.plugin, self._run.scheduler.cache
        form = form_of(plugin, point)
        signature = form.signature(pod)
        state = state if signature is None else SEALED_STATE
        singly = self._singly(point, state, pod, nodes) if form.most_singly else None
        answers = self._as_batch(point, state, pod, nodes) if form.most_singly < math.inf else singly or []
        for node, answer, alone in zip(nodes, answers, singly or answers, strict=True):
            if answer != alone:
                problem = f"node {node.name} got {answer}, but {alone} from {point}. Make the two forms agree."
                raise broken_contract(plugin, f"{point}_nodes", pod, problem)
            if signature is not None and cache is not None:
                # The cache's entry is a new object once the plugin has called `handle.invalidate`.
                key = (cache.answers(plugin, point, signature), node.node if form.ignores_pods else node)
                if problem := self._contradiction(key, pod, node, answer):
                    raise broken_contract(plugin, f"{point}_signature", pod, problem)

    def _check_sweep(self, plugin: FilterPlugin, state: CycleState, pod: Pod) -> None:
        form, cluster = form_of(plugin, "filter"), self._run.scheduler.cluster
        if not form.sweeps or (swept := plugin.sweep(pod, cluster.table)) is None:
            return
        nodes, ask = cluster.batch(), self._singly if form.most_singly else self._as_batch
        for node, answer in zip(nodes, ask("filter", state, pod, nodes), strict=True):
            if swept[node.row] != (answer == _PASS):
                problem = (
                    f"it gave {swept[node.row]} for {node.name}, where the filter gives {answer}. Make them agree."
                )
                raise broken_contract(plugin, "sweep", pod, problem)

    def _singly(self, point: str, state: CycleState, pod: Pod, nodes: NodeBatch) -> Sequence[object]:
        answers = [getattr(self._run.plugin, point)(state, pod, node) for node in nodes]
        return [int(answer) if point == "score" else _verdict([answer]) for answer in answers]

    def _as_batch(self, point: str, state: CycleState, pod: Pod, nodes: NodeBatch) -> Sequence[object]:
        answers = list(getattr(self._run.plugin, f"{point}_nodes")(state, pod, nodes))
        if point == "score":
            return list(map(int, answers))
        return [_verdict([status for status, mask in answers if mask[index]]) for index in range(len(nodes))]

    def _contradiction(self, key: Hashable, pod: Pod, node: NodeInfo, answer: object) -> str:
        first_pod, first_node, first = self._answers.setdefault(key, (pod, node, answer))
        if first == answer:
            return ""
        found = f"node {node.name} got {answer}, and earlier {first}"
        if first_node is not node:
            return f"{found}, when it held other pods. Remove `ignores_pods`."
        if first_pod is not pod:
            return (
                f"{found} for pod {first_pod.key}, though both pods have the same signature. "
                "Add to it all that the plugin reads of the pod."
            )
        return (
            f"{found}, though it has not changed. A signed method may read only the pod and that node: "
            "drop the signature, or call handle.invalidate when the rest changes."
        )


def _verdict(statuses: Sequence[Status]) -> str:
    rejections = [status for status in statuses if not status.ok]
    if not rejections:
        return _PASS
    reasons = sorted({reason for status in rejections for reason in status.reasons})
    return f"{max(status.code for status in rejections).name.lower()} ({', '.join(reasons)})"
