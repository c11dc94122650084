"""Catches a signature that promises more than is true, by asking again what the cache would not."""

from collections.abc import Hashable, Iterator, Sequence

from kss.cluster.node_info import NodeInfo
from kss.cluster.table import Ints
from kss.framework.cycle_state import CycleState
from kss.framework.points import FilterPlugin, PreScorePlugin, ScorePlugin
from kss.objects.pod import Pod
from kss.scheduler.blame import broken_contract
from kss.scheduler.cache import SEALED_STATE, form_of
from kss.testing.runner import PluginRun

_PASSES = "a pass"


class SignatureAudit:
    """Remembers answers under the cache's own keys. Two different answers under one key are a lie."""

    def __init__(self, run: PluginRun) -> None:
        self._run = run
        self._answers: dict[Hashable, tuple[Pod, NodeInfo, object]] = {}

    def ask_about(self, pods: Sequence[Pod]) -> None:
        plugin = self._run.plugin
        for pod in pods:
            if isinstance(plugin, FilterPlugin):
                self._compare("filter", pod, self._verdicts(plugin, pod))
            if isinstance(plugin, ScorePlugin):
                self._compare("score", pod, self._scores(plugin, pod))

    def _verdicts(self, plugin: FilterPlugin, pod: Pod) -> Iterator[tuple[NodeInfo, object]]:
        screening, nodes = self._run.profile.filters.screen(CycleState(), pod), self._run.scheduler.cluster.batch()
        if screening.refusal or not any(stage.plugin is plugin for stage in screening.stages):
            return
        if form_of(plugin, "filter").batched:
            rejections = list(plugin.filter_nodes(SEALED_STATE, pod, nodes))
            statuses = [[status for status, mask in rejections if mask[index]] for index in range(len(nodes))]
        else:
            statuses = [[plugin.filter(SEALED_STATE, pod, node)] for node in nodes]
        for node, found in zip(nodes, statuses, strict=True):
            yield node, [status.message for status in found if not status.ok] or _PASSES

    def _scores(self, plugin: ScorePlugin, pod: Pod) -> Iterator[tuple[NodeInfo, object]]:
        state = CycleState()
        rows: Ints = self._run.profile.filters.run(state, pod, None, False)[0].nonzero()[0]
        nodes = self._run.scheduler.cluster.batch(rows)
        if len(nodes) < 2 or (isinstance(plugin, PreScorePlugin) and not plugin.pre_score(state, pod, nodes).ok):
            return
        if form_of(plugin, "score").batched:
            yield from zip(nodes, map(int, plugin.score_nodes(SEALED_STATE, pod, nodes)), strict=True)
        else:
            yield from ((node, int(plugin.score(SEALED_STATE, pod, node))) for node in nodes)

    def _compare(self, point: str, pod: Pod, answers: Iterator[tuple[NodeInfo, object]]) -> None:
        plugin, cache = self._run.plugin, self._run.scheduler.cache
        form = form_of(plugin, point)
        signature = form.signature(pod)
        if signature is None or cache is None:
            return
        for node, answer in answers:
            # The cache's entry is a new object once the plugin has called `handle.invalidate`.
            key = (cache.answers(plugin, point, signature), node.node if form.ignores_pods else node)
            first_pod, first_node, first = self._answers.setdefault(key, (pod, node, answer))
            if first == answer:
                continue
            problem = f"node {node.name} got {answer}, and earlier {first}"
            if first_pod is not pod and first_node is node:
                problem += (
                    f" for pod {first_pod.key}, though both pods have the signature {signature!r}. "
                    f"Add all that {point} reads of the pod to the signature."
                )
            elif first_node is not node:
                problem += ", when it held other pods. Remove `ignores_pods`."
            else:
                problem += (
                    ", though it has not changed. A signed method may read only the pod and that node: "
                    "drop the signature, or call handle.invalidate when the rest changes."
                )
            raise broken_contract(plugin, f"{point}_signature", pod, problem)
