"""Score and NormalizeScore, for the scorers that apply to a pod."""

import math
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

import numpy as np

from kss.framework import MAX_SCORE, Cluster, CycleState, Ints, Mask, NodeBatch, Pod, ScorePlugin
from kss.policy.blame import broken_contract
from kss.policy.hints import SEALED_STATE, Stage, pre_signature_of, promise
from kss.scheduler.cache import Cache, Column, as_rows

_SIGNED, _UNSIGNED = np.dtype(np.int64), np.dtype(np.uint64)
_UNKNOWN = -(2**63)
_FEW_CHANGES = 10
_SMALL_BATCH = 1500


class ScoreStage(Stage):
    def __init__(self, plugin: ScorePlugin, weight: int, cluster: Cluster) -> None:
        super().__init__(plugin, "score")
        self.weight, self._factor = weight, np.array(weight)
        self.cluster = cluster
        self.normalizes = type(plugin).normalize_scores is not ScorePlugin.normalize_scores
        self.is_plain = not self.normalizes and pre_signature_of(plugin) is not None
        """Whether its scores may be added up, or found to be all equal, ahead of a cycle."""
        self.short_cut: Callable[[Pod, NodeBatch, int], Ints | None] | None
        """Scores, normalises and weights in one step, unless it gives None."""
        self.short_cut = promise(plugin, "_weighted_scores", "score", "score_nodes", "normalize_scores")
        self._method = "score" if self.most_singly else "score_nodes"

    def raw(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        rows = nodes.rows
        if len(rows) > self.most_singly:
            return self._as_scores(self.plugin.score_nodes(state, pod, nodes), "score_nodes", pod, rows.shape)
        score, infos = self.plugin.score, self.cluster.infos
        return self._as_scores([score(state, pod, infos[row]) for row in rows.tolist()], "score", pod, rows.shape)

    def weighted(self, state: CycleState, pod: Pod, nodes: NodeBatch, scores: Ints) -> Ints:
        """Normalise raw scores, check their range, and apply the weight."""
        if self.normalizes:
            normalized = self.plugin.normalize_scores(state, pod, nodes, scores)
            scores = self._as_scores(normalized, "normalize_scores", pod, scores.shape)
        # Seen as unsigned, a negative score is a huge one, so one pass finds either fault.
        extreme = scores.view(_UNSIGNED).argmax()
        if not 0 <= scores.item(extreme) <= MAX_SCORE:
            found = f"node {self.cluster.infos[nodes.rows[extreme]].name} scored {scores[extreme]}"
            advice = "Keep scores from 0 to 100, or scale them in normalize_scores."
            raise broken_contract(self.plugin, self._method, pod, f"{found}. {advice}")
        return scores if self.weight == 1 else _whole_if_possible(scores * self._factor)

    def _as_scores(self, answer: object, method: str, pod: Pod, shape: tuple[int, ...]) -> Ints:
        try:
            scores = np.asarray(answer)
            if scores.dtype is not _SIGNED:
                has_fractions = scores.dtype.kind == "f" and np.isfinite(scores).all()
                # Adding 0 turns -0.0 into 0.0, which the range check would take for negative.
                scores = (
                    _whole_if_possible(scores + np.float64(0)) if has_fractions else np.array(scores.tolist(), _SIGNED)
                )
        except (TypeError, ValueError, OverflowError) as error:
            raise broken_contract(self.plugin, method, pod, f"a score must be a finite number ({error}).") from None
        if scores.shape != shape:
            raise broken_contract(self.plugin, method, pod, f"it must give one score for each of {shape[0]} nodes.")
        return scores


Question: TypeAlias = tuple[ScoreStage, Hashable | None]
_Reader: TypeAlias = Callable[[CycleState, Pod, NodeBatch, Mask], Ints]


class ScoreColumn(Column):
    """The raw scores of one scorer that normalises, or the weighted sum of some that do not.

    A scorer is asked only about nodes that fit, so any other that changed is left unknown until it does.
    """

    def __init__(self, questions: Sequence[Question]) -> None:
        self._stages = stages = [stage for stage, _ in questions]
        self._cluster = stages[0].cluster
        super().__init__(self._cluster.table, all(stage.ignores_pods for stage in stages))
        self._normalizer = stages[0] if stages[0].normalizes else None
        self._most_singly = min(stage.most_singly for stage in stages)
        self._prefers_batches = self._most_singly < math.inf and not (
            self._ignores_pods or stages[0].is_slow_in_batches
        )
        self._values = np.empty(self._table.size, np.int64)
        self._read_at = -sys.maxsize

    def read(self, state: CycleState, pod: Pod, nodes: NodeBatch, feasible: Mask) -> Ints:
        scores = self.stored(pod, nodes, feasible)
        return self._normalizer.weighted(state, pod, nodes, scores) if self._normalizer else scores

    def stored(self, pod: Pod, nodes: NodeBatch, feasible: Mask) -> Ints:
        version, rows = self._table.version, nodes.rows
        is_rare, self._read_at = version - self._read_at > _FEW_CHANGES, version
        if is_rare and self._prefers_batches and len(rows) <= _SMALL_BATCH:
            return self._ask(pod, nodes)  # That costs less than finding out what has changed.
        self._refresh(pod, feasible)
        scores = self._values.take(rows)
        if scores.item(scores.argmin()) == _UNKNOWN:
            missing = rows[scores == _UNKNOWN]
            found = self._ask(pod, self._cluster.batch(missing))
            if found.dtype is not _SIGNED:
                self._values = self._values.astype(found.dtype)
            self._values[missing] = found
            scores = self._values.take(rows)
        return scores if scores.dtype is _SIGNED else _whole_if_possible(scores)

    def _refresh(self, pod: Pod, feasible: Mask) -> None:
        stale = self._catch_up()
        if isinstance(stale, set) and len(stale) <= self._most_singly:
            for row in stale:
                self._values[row] = self._ask_one(pod, row) if feasible.item(row) else _UNKNOWN
        elif len(stale):
            self._values[as_rows(stale)] = _UNKNOWN

    def _ask_one(self, pod: Pod, row: int) -> int:
        """Anything but a whole number in range is left unknown, for `_ask` to convert or refuse."""
        node, total = self._cluster.infos[row], 0
        for stage in self._stages:
            score = stage.plugin.score(SEALED_STATE, pod, node)
            if type(score) is not int or not (abs(score) < 2**63 if self._normalizer else 0 <= score <= MAX_SCORE):
                return _UNKNOWN
            total += score if self._normalizer else score * stage.weight
        return total

    def _ask(self, pod: Pod, nodes: NodeBatch) -> Ints:
        if self._normalizer:
            return self._normalizer.raw(SEALED_STATE, pod, nodes)
        return sum_of(
            [each.weighted(SEALED_STATE, pod, nodes, each.raw(SEALED_STATE, pod, nodes)) for each in self._stages]
        )


class _Uniformity:
    """Whether a scorer that ignores pods gives every node the same, and so cannot change the winner."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self._stage = questions[0][0]
        self._node_version, self._holds = -1, False

    def holds(self, pod: Pod) -> bool:
        cluster = self._stage.cluster
        if self._node_version != cluster.table.node_version:
            scores = self._stage.raw(SEALED_STATE, pod, cluster.batch())
            self._node_version, self._holds = cluster.table.node_version, 0 <= scores.min() == scores.max() <= MAX_SCORE
        return self._holds


class Scorers:
    """What PreScore leaves to do for a pod, until a node changes."""

    def __init__(self, questions: Sequence[Question], cache: Cache) -> None:
        self.questions = questions
        self.picker: Callable[[NodeBatch], int] | None = None
        """For a lone scorer that gives one node the top score: that node's row."""
        if len(questions) == 1 and cache.enabled:
            self.picker = promise(questions[0][0].plugin, "_pick", "score", "score_nodes", "normalize_scores")
        self._cache = cache
        self._each: dict[str, _Reader] | None = None
        self._parts: list[_Reader] | None = None

    def scores(self, state: CycleState, pod: Pod, nodes: NodeBatch, feasible: Mask) -> dict[str, Ints]:
        """Each scorer's weighted scores."""
        if self._each is None:
            self._each = {question[0].plugin.name: self._reader(question) for question in self.questions}
        return {name: read(state, pod, nodes, feasible) for name, read in self._each.items()}

    def totals(self, state: CycleState, pod: Pod, nodes: NodeBatch, feasible: Mask) -> Ints | None:
        """The sum of `scores`, less what every node gets alike. None if that leaves nothing."""
        totals = None
        for read in self._plan_totals(pod) if self._parts is None else self._parts:
            scores = read(state, pod, nodes, feasible)
            totals = scores if totals is None else totals + scores
        return totals

    def _plan_totals(self, pod: Pod) -> list[_Reader]:
        summed, self._parts = [], []
        for question in self.questions:
            stage, signature = question
            is_plain = stage.is_plain and signature is not None and self._cache.enabled
            if is_plain and stage.ignores_pods and self._cache.column(_Uniformity, [question]).holds(pod):
                continue
            has_both_forms = 0 < stage.most_singly < math.inf and not stage.is_slow_in_batches
            if is_plain and has_both_forms and not stage.ignores_pods:
                summed.append(question)
            else:
                self._parts.append(self._reader(question))
        if summed:
            self._parts.append(self._cache.column(ScoreColumn, summed).read)
        return self._parts

    def _reader(self, question: Question) -> _Reader:
        stage, signature = question
        if signature is not None and self._cache.enabled:
            return self._cache.column(ScoreColumn, [question]).read
        short_cut = stage.short_cut if self._cache.enabled else None

        def ask_afresh(state: CycleState, pod: Pod, nodes: NodeBatch, _: Mask) -> Ints:
            if short_cut and (scores := short_cut(pod, nodes, stage.weight)) is not None:
                return scores
            return stage.weighted(
                state, pod, nodes, stage.raw(state if signature is None else SEALED_STATE, pod, nodes)
            )

        return ask_afresh


def sum_of(parts: Sequence[Ints]) -> Ints:
    return sum(parts[1:], parts[0])


def _whole_if_possible(scores: Ints) -> Ints:
    """Scores are floats only while some have a fraction, so their type does not depend on what was cached."""
    if scores.dtype is _SIGNED or (scores % 1).any() or abs(scores).max() >= 2**63:
        return scores
    return scores.astype(_SIGNED)
