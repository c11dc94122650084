"""Running the filters that apply to a pod, in their order."""

import sys
from collections.abc import Hashable, Sequence, Set
from functools import cached_property
from itertools import groupby
from typing import TypeAlias

import numpy as np

from kss.cluster.node_info import NodeInfo, empty_node
from kss.framework import Cluster, CycleState, Ints, Mask, Pod
from kss.framework.demands import Demands
from kss.framework.events import Event
from kss.framework.outcomes import Diagnosis, Rejection
from kss.objects.quantity import PODS
from kss.policy.hints import SEALED_STATE
from kss.scheduler.cache import Cache, mask_of
from kss.scheduler.filter_stage import FilterStage, RejectionCodes, Verdicts

Question: TypeAlias = tuple[FilterStage, Hashable | None]
"""A filter, and a pod's signature for it. Only the answers to a question with a signature can be cached."""

_FEW_CHANGES = 4
_ALL_EVENTS = frozenset(Event)


class _Passing:
    """The nodes that pass several cacheable filters. Between two like pods, usually just one node has changed."""

    def __init__(self, questions: Sequence[Question], pod: Pod, cluster: Cluster, cache: Cache) -> None:
        self._cluster, self._cache = cluster, cache
        self._static = [each for each in questions if each[0].ignores_pods]
        counted = {stage: stage.demands(pod) for stage, _ in questions if not stage.ignores_pods}
        self._demands = [demand for demands in counted.values() for demand in demands or ()]
        # NumPy compares with an array of its own much faster than with a Python number.
        self._thresholds = [(column, np.array(amount)) for column, amount in self._demands]
        self._but_for_slots = [each for each in self._thresholds if each[0] != PODS or each[1] > 1]
        self._others = [each for each in questions if counted.get(each[0], ()) is None]
        self._version = -sys.maxsize
        self._everywhere = self._suitable = self._mask = cluster.table.present

    def mask(self, pod: Pod) -> Mask:
        """It never changes once it is given out, and the same one is given for as long as it holds."""
        table, since = self._cluster.table, self._version
        if since < table.node_version or table.version - since > _FEW_CHANGES:
            if since < table.node_version:
                self._everywhere = table.present.copy()
                self._suitable = self._narrowed(self._everywhere, self._static, pod)
            mask, free = self._suitable, table.free
            for column, amount in self._but_for_slots if table.all_have_a_slot() else self._thresholds:
                enough = free[column] >= amount  # A row with no node has nothing free.
                mask = enough if mask is self._everywhere and amount else mask & enough
            self._mask = self._narrowed(mask, self._others, pod) if self._others else mask
        else:
            for row in table.recent_rows(since):
                if (passes := self._passes(pod, row)) != self._mask.item(row):
                    self._mask = self._mask.copy()
                    self._mask[row] = passes
        self._version = table.version
        return self._mask

    def _passes(self, pod: Pod, row: int) -> bool:
        free = self._cluster.table.free_cells
        for column, amount in self._demands:
            if free[column][row] < amount:
                return False
        for stage, _ in self._others:
            if stage.judge_one(SEALED_STATE, pod, self._cluster.infos[row]):
                return False
        return self._suitable.item(row)

    def _narrowed(self, mask: Mask, questions: Sequence[Question], pod: Pod) -> Mask:
        for question in questions:
            if (codes := self._cache.column(Verdicts, [question]).rejections(pod)) is not None:
                mask = mask & (codes == 0)
        return mask


class Filters:
    """What PreFilter leaves to do for a pod: the filters that are not skipped, on the nodes not ruled out."""

    def __init__(
        self,
        questions: Sequence[Question],
        cluster: Cluster,
        cache: Cache,
        codes: RejectionCodes,
        only: Set[str] | None = None,
        rejection: Rejection | None = None,
    ) -> None:
        self.questions = questions
        self.only = only
        """The names of the only nodes worth a look, if PreFilter gave any. The others get `rejection`."""
        self.rejection = rejection
        self.refusal = None if only else rejection
        self._cluster, self._cache, self._codes = cluster, cache, codes
        self._steps: list[tuple[Sequence[Question], _Passing | None]] | None = None
        self._verdicts: dict[FilterStage, Verdicts] | None = None
        self._demands: dict[FilterStage, Demands | None] | None = None
        self._fits_as_of = -1
        self._last: tuple[int, Diagnosis] | None = None

    def run(self, state: CycleState, pod: Pod, within: Mask | None) -> tuple[Mask, dict[FilterStage, Ints]]:
        """The feasible rows; and for `diagnose`, the verdicts of the filters that were asked afresh."""
        table, asked = self._cluster.table, {}
        alive = within if self.rejection is None else self._allowed() & (table.present if within is None else within)
        for questions, passing in self._steps or self._make_steps(pod):
            if passing is not None:
                alive = passing.mask(pod) if alive is None else alive & passing.mask(pod)
                continue
            (stage, signature), alive = questions[0], table.present if alive is None else alive
            if len(rows := alive.nonzero()[0]):
                codes = asked[stage] = np.zeros(table.size, np.int64)
                codes[rows] = stage.judge(state if signature is None else SEALED_STATE, pod, rows)
                alive = alive & (codes == 0)
        return table.present.copy() if alive is None else alive, asked

    def diagnose(
        self, pod: Pod, within: Mask | None, asked: dict[FilterStage, Ints], refused: dict[int, Rejection]
    ) -> Diagnosis:
        """`refused` has the rows that the pods nominated to them rule out."""
        table = self._cluster.table
        may_repeat = within is None and not (asked or refused)
        if may_repeat and self._last is not None and self._last[0] == table.version:
            return self._last[1]
        within = table.present if within is None else within
        first = self._first_rejections(pod, asked) * within
        for row, rejection in refused.items():
            first[row] = self._codes[rejection]
        diagnosis = Diagnosis(first, self._codes.known, int(np.count_nonzero(within)), self.refusal)
        self._last = (table.version, diagnosis) if may_repeat else None
        return diagnosis

    def _first_rejections(self, pod: Pod, asked: dict[FilterStage, Ints]) -> Ints:
        if self._verdicts is None:
            cached = filter(self._is_cached, self.questions)
            self._verdicts = {question[0]: self._cache.column(Verdicts, [question]) for question in cached}
        first = None
        for stage, _ in reversed(self.questions):
            codes = self._verdicts[stage].rejections(pod) if stage in self._verdicts else asked.get(stage)
            if codes is not None:
                first = codes if first is None else np.where(codes, codes, first)
        first = np.zeros(self._cluster.table.size, np.int64) if first is None else first
        return first if self.rejection is None else np.where(self._allowed(), first, self._codes[self.rejection])

    def check(self, state: CycleState, pod: Pod, node: NodeInfo) -> Rejection | None:
        """One node's first rejection."""
        if self.rejection is not None and node.name not in (self.only or ()):
            return self.rejection
        for stage, signature in self.questions:
            if code := stage.judge_one(state if signature is None else SEALED_STATE, pod, node):
                return self._codes.known[code]
        return None

    @cached_property
    def cacheable(self) -> list[FilterStage]:
        """The filters whose verdict on a node depends on that node alone."""
        return [stage for stage, signature in self.questions if signature is not None]

    def demands(self, pod: Pod) -> Demands:
        return tuple(demand for demands in self._counted(pod).values() for demand in demands or ())

    def only_count(self, pod: Pod) -> bool:
        """Whether the pods on a node bear on the cacheable filters through `demands` alone."""
        return all(stage.ignores_pods or demands is not None for stage, demands in self._counted(pod).items())

    def may_fit(self, pod: Pod, node: NodeInfo, events: Set[Event] = _ALL_EVENTS) -> bool:
        """False only if a filter that judges a node by itself rejects this one, and will until one of the events."""
        table = self._cluster.table
        is_current = self._cluster.infos[node.row] is node
        for stage, demands in self._counted(pod).items():
            if not (stage.ignores_pods or stage.plugin.retry_on <= events):
                continue
            if demands is None or not is_current:
                if stage.judge_one(SEALED_STATE, pod, node):
                    return False
            else:
                for column, amount in demands:
                    if table.free_cells[column][node.row] < amount:
                        return False
        return True

    def _counted(self, pod: Pod) -> dict[FilterStage, Demands | None]:
        if self._demands is None:
            self._demands = {stage: stage.demands(pod) for stage in self.cacheable}
        return self._demands

    def never_fit(self, pod: Pod) -> bool:
        """Whether the filters that judge a node by itself would reject every node, even with no pod on it."""
        cluster = self._cluster
        if self.refusal or self._fits_as_of == cluster.table.node_version:
            return False
        static = [question for question in self.questions if question[0].ignores_pods]
        rows, _ = Filters(static, cluster, self._cache, self._codes, self.only, self.rejection).run(
            CycleState(), pod, None
        )
        for column, amount in self.demands(pod):
            rows = rows & (cluster.table.allocatable[column] >= amount) if column in pod.requests else rows
        # A batch reads the node table, in which no node is empty.
        stages = [stage for stage in self.cacheable if stage.most_singly and not stage.ignores_pods]
        emptied = (empty_node(node.node, node.row) for node in cluster.batch(rows.nonzero()[0]))
        if all(any(stage.judge_one(SEALED_STATE, pod, node) for stage in stages) for node in emptied):
            return True
        self._fits_as_of = cluster.table.node_version
        return False

    def _allowed(self) -> Mask:
        cluster = self._cluster
        return mask_of([cluster.node(name).row for name in self.only or () if name in cluster], cluster.table.size)

    def _is_cached(self, question: Question) -> bool:
        # A pod that is pinned to its nodes, like a DaemonSet's, shares its signature with no other.
        return question[1] is not None and self._cache.enabled and self.only is None

    def _make_steps(self, pod: Pod) -> list[tuple[Sequence[Question], _Passing | None]]:
        """Each run of cacheable filters is one step. Any other filter is asked about the nodes that are left."""
        self._steps = []
        for cached, run in groupby(self.questions, self._is_cached):
            questions = list(run)
            if cached:
                self._steps.append(
                    (questions, self._cache.column(_Passing, questions, pod, self._cluster, self._cache))
                )
            else:
                self._steps += [([question], None) for question in questions]
        return self._steps
