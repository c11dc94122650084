"""PreScore, Score and NormalizeScore for one profile."""

from collections.abc import Mapping, Sequence

import numpy as np

from kss.cluster.state import Cluster
from kss.cluster.table import Ints, NodeBatch
from kss.framework.cycle_state import CycleState
from kss.framework.plugin import Plugin
from kss.framework.points import MAX_SCORE, PreScorePlugin, ScorePlugin
from kss.framework.status import SKIP, SUCCESS, Code
from kss.objects.pod import Pod
from kss.scheduler.blame import broken_contract, expect_status
from kss.scheduler.cache import Answers, ResultCache
from kss.scheduler.forms import SEALED_STATE, form_of

_FEW_ROWS = 4  # So few are quicker to store one by one than through an array.


class ScoreStage:
    def __init__(self, plugin: ScorePlugin, weight: int, cluster: Cluster, cache: ResultCache | None) -> None:
        self.plugin = plugin
        self._weight = weight
        self._most_singly, self._signature, self._ignores_pods, *_ = form_of(plugin, "score")
        self._point = "score" if self._most_singly else "score_nodes"
        self._normalizes = type(plugin).normalize_scores is not ScorePlugin.normalize_scores
        self._cluster = cluster
        self._cache = cache

    def weighted(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        signature, rows = self._signature(pod), nodes.rows
        if signature is None or self._cache is None:
            scores = self._ask(state if signature is None else SEALED_STATE, pod, rows)
        else:
            scores = self._recall(self._cache.answers(self.plugin, "score", signature), pod, rows)
        if self._normalizes:
            scores = self._as_scores(
                self.plugin.normalize_scores(state, pod, nodes, scores), "normalize_scores", pod, rows
            )
        # Seen as unsigned, a negative score is a huge one, so one pass finds either fault.
        extreme = scores.view(np.uint64).argmax()
        if not 0 <= scores.item(extreme) <= MAX_SCORE:
            node = self._cluster.infos[rows[extreme]].name
            problem = (
                f"node {node} scored {scores[extreme]}. Keep scores from 0 to 100, or scale them in normalize_scores."
            )
            raise broken_contract(self.plugin, self._point, pod, problem)
        return scores if self._weight == 1 else scores * self._weight

    def _recall(self, answers: Answers, pod: Pod, rows: Ints) -> Ints:
        """A scorer is asked only about nodes that fit, so a changed node is marked, and scored when needed."""
        known, stale = answers.passed, answers.catch_up(self._cluster.table, self._ignores_pods)
        if isinstance(stale, np.ndarray):
            known[stale] = False
        else:
            for row in stale:
                known[row] = False
        missing = rows[~known[rows]]
        if len(missing) > min(self._most_singly, _FEW_ROWS):
            answers.values[missing] = self._ask(SEALED_STATE, pod, missing)
            known[missing] = True
        else:
            for row in missing.tolist():
                score = self.plugin.score(SEALED_STATE, pod, self._cluster.infos[row])
                plain = type(score) is int and 0 <= score <= MAX_SCORE
                answers.values[row] = score if plain else self._as_scores([score], "score", pod, missing[:1])[0]
                known[row] = True
        return answers.values[rows]

    def _ask(self, state: CycleState, pod: Pod, rows: Ints) -> Ints:
        if len(rows) > self._most_singly:
            return self._as_scores(
                self.plugin.score_nodes(state, pod, self._cluster.batch(rows)), "score_nodes", pod, rows
            )
        score, infos = self.plugin.score, self._cluster.infos
        return self._as_scores([score(state, pod, infos[row]) for row in rows.tolist()], "score", pod, rows)

    def _as_scores(self, answer: object, point: str, pod: Pod, rows: Ints) -> Ints:
        try:
            scores = np.asarray(answer, np.int64)
        except (TypeError, ValueError, OverflowError) as error:
            raise broken_contract(self.plugin, point, pod, f"a score must be a finite number ({error}).") from None
        if scores.shape != rows.shape:
            raise broken_contract(self.plugin, point, pod, f"it must give one score for each of {len(rows)} nodes.")
        return scores


class Scorers:
    def __init__(
        self,
        pre_scorers: Sequence[PreScorePlugin],
        weights: Mapping[ScorePlugin, int],
        cluster: Cluster,
        cache: ResultCache | None,
    ) -> None:
        self._pre_scorers = pre_scorers
        self.stages = [ScoreStage(plugin, weight, cluster, cache) for plugin, weight in weights.items()]

    def run(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> dict[str, Ints]:
        """The weighted scores of each plugin that does not skip the pod."""
        skipped: set[Plugin] = set()
        for plugin in self._pre_scorers:
            status = plugin.pre_score(state, pod, nodes)
            if status is SUCCESS:
                continue
            if status is SKIP or expect_status(status, plugin, "pre_score", pod).code is Code.SKIP:
                skipped.add(plugin)
            elif not status.ok:
                raise broken_contract(plugin, "pre_score", pod, status.message or "it may only succeed or skip.")
        return {
            stage.plugin.name: stage.weighted(state, pod, nodes) for stage in self.stages if stage.plugin not in skipped
        }
