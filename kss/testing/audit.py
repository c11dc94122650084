"""Asks a filter or scorer what the engine would not: the questions that the cache spares it, and in both forms."""

import math
from collections.abc import Hashable, Sequence

from kss.cluster.node_info import NodeInfo
from kss.cluster.table import NodeBatch
from kss.framework.cycle_state import CycleState
from kss.framework.points import FilterPlugin, PreFilterPlugin, PreScorePlugin, ScorePlugin
from kss.framework.status import SKIP, Status
from kss.objects.pod import Pod
from kss.policy.blame import broken_contract
from kss.policy.hints import SEALED_STATE, Stage, pre_signature_of
from kss.testing.runner import PluginRun

_PASS = "a pass"


class Audit:
    """Remembers answers under the cache's own keys. Two different answers under one key show a false signature."""

    def __init__(self, run: PluginRun) -> None:
        self._run = run
        self._answers: dict[Hashable, tuple[Pod, NodeInfo, object]] = {}
        self._kept: dict[Hashable, object] = {}

    def ask_about(self, pod: Pod) -> None:
        plugin, cycle = self._run.plugin, self._run.cycle
        filters = cycle.pre_filter(state := CycleState(), pod)
        feasible = cycle.cluster.batch(cycle.find_nodes_that_fit(filters, state, pod, None, False)[0].nonzero()[0])
        self._check_pre_signature(pod, feasible)
        if any(stage.plugin is plugin for stage, _ in filters.questions):
            self._ask("filter", state, pod, cycle.cluster.batch())
        is_scored = isinstance(plugin, ScorePlugin) and len(feasible) > 1
        if is_scored and (not isinstance(plugin, PreScorePlugin) or plugin.pre_score(state, pod, feasible).ok):
            self._ask("score", state, pod, feasible)

    def _ask(self, point: str, state: CycleState, pod: Pod, nodes: NodeBatch) -> None:
        plugin = self._run.plugin
        stage = Stage(plugin, point)
        signature = stage.signature(pod)
        state = state if signature is None else SEALED_STATE
        singly = self._singly(point, state, pod, nodes) if stage.most_singly else None
        answers = self._as_batch(point, state, pod, nodes) if stage.most_singly < math.inf else singly or []
        for node, answer, alone in zip(nodes, answers, singly or answers, strict=True):
            if answer != alone:
                problem = f"node {node.name} got {answer}, but {alone} from {point}. Make the two forms agree."
                raise broken_contract(plugin, f"{point}_nodes", pod, problem)
            if signature is not None:
                key = (self._invalidations(), point, signature, node.node if stage.ignores_pods else node)
                if problem := self._contradiction(key, pod, node, answer):
                    raise broken_contract(plugin, f"{point}_signature", pod, problem)

    def _check_pre_signature(self, pod: Pod, feasible: NodeBatch) -> None:
        """A Skip that the engine would keep must be given again, and so must a signature."""
        plugin, sign = self._run.plugin, pre_signature_of(self._run.plugin)
        if sign is None or (signature := sign(pod)) is None:
            return
        answers: dict[str, object] = {}
        if isinstance(plugin, FilterPlugin | PreFilterPlugin):
            skips = isinstance(plugin, PreFilterPlugin) and plugin.pre_filter(CycleState(), pod) == SKIP
            answers["filtering"] = (
                SKIP if skips else isinstance(plugin, FilterPlugin) and Stage(plugin, "filter").signature(pod)
            )
        if isinstance(plugin, ScorePlugin) and len(feasible) > 1:
            skips = isinstance(plugin, PreScorePlugin) and plugin.pre_score(CycleState(), pod, feasible) == SKIP
            answers["scoring"] = SKIP if skips else Stage(plugin, "score").signature(pod)
        for phase, answer in answers.items():
            key = (self._invalidations(), phase, pod.spec, pod.gpu, signature)
            if answer is not None and answer is not False:
                self._kept.setdefault(key, answer)
            if self._kept.get(key, answer) != answer:
                problem = f"its {phase} changed for pods of one pre-signature. Add what it rests on, or return None."
                raise broken_contract(plugin, "pre_signature", pod, problem)

    def _invalidations(self) -> int:
        return self._run.cycle.planner.cache.invalidations.get(self._run.plugin, 0)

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
