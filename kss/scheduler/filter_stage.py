"""Asking one filter plugin about nodes. Its verdicts become small integers: 0 passes, any other is a rejection."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from kss.framework import Cluster, CycleState, FilterPlugin, Ints, NodeInfo, Pod
from kss.framework.demands import Demands
from kss.framework.outcomes import Rejection
from kss.framework.status import SUCCESS, Code, Status
from kss.policy.blame import broken_contract, expect_status
from kss.policy.hints import SEALED_STATE, Stage, no_signature, promise
from kss.scheduler.cache import Column, as_rows

_MOST_REJECTIONS_AT_ONCE = 62


class RejectionCodes(dict[Rejection, int]):
    """Numbers each different rejection on first sight."""

    def __init__(self) -> None:
        self.known = [Rejection("", SUCCESS)]
        self.has_errors = False
        """Whether a filter has ever answered with an error, which fails a pod even if other nodes fit."""

    def __missing__(self, rejection: Rejection) -> int:
        self.known.append(rejection)
        return self.setdefault(rejection, len(self.known) - 1)


class FilterStage(Stage):
    def __init__(self, plugin: FilterPlugin, cluster: Cluster, codes: RejectionCodes) -> None:
        super().__init__(plugin, "filter")
        self.demands: Callable[[Pod], Demands | None]
        """What a node must have free to pass, if that is all there is to it."""
        self.demands = promise(plugin, "_column_demands", "filter", "filter_nodes") or no_signature
        self.cluster = cluster
        self._rejections = codes
        self._codes: dict[Status, int] = {}
        self._merged: dict[tuple[Status, ...], dict[int, int]] = {}

    def judge_one(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        if not self.most_singly:
            return int(self.judge(state, pod, np.array([node.row]))[0])
        status = self.plugin.filter(state, pod, node)
        return 0 if status is SUCCESS else self._code(status)

    def judge(self, state: CycleState, pod: Pod, rows: Ints) -> Ints | list[int]:
        if len(rows) > self.most_singly:
            return self._judge_batch(state, pod, rows)
        ask, infos, code = self.plugin.filter, self.cluster.infos, self._code
        return [0 if (status := ask(state, pod, infos[row])) is SUCCESS else code(status) for row in rows.tolist()]

    def _judge_batch(self, state: CycleState, pod: Pod, rows: Ints) -> Ints | list[int]:
        found = self.plugin.filter_nodes(state, pod, self.cluster.batch(rows))
        hits = [hit for hit in found if np.count_nonzero(hit[1])]
        if not hits:
            return np.zeros(len(rows), np.int64)
        statuses, masks = zip(*hits, strict=True)
        if len(hits) > _MOST_REJECTIONS_AT_ONCE or {mask.shape for mask in masks} != {rows.shape}:
            problem = f"yield at most {_MOST_REJECTIONS_AT_ONCE} rejections, each with one boolean for every node."
            raise broken_contract(self.plugin, "filter_nodes", pod, problem)
        if len(hits) == 1:
            return np.where(masks[0], self._code(statuses[0]), 0)
        # Each node's rejections as a set of bits, and one code for each set that occurs.
        combinations = ((1 << np.arange(len(masks))) @ np.array(masks)).tolist()
        merged = self._merged.setdefault(statuses, {0: 0})
        for bits in sorted(set(combinations) - merged.keys()):
            parts = [status for bit, status in enumerate(statuses) if bits >> bit & 1]
            reasons = tuple(dict.fromkeys(reason for part in parts for reason in part.reasons))
            merged[bits] = self._code(Status(max(part.code for part in parts), reasons))
        return list(map(merged.__getitem__, combinations))

    def _code(self, answer: Any) -> int:
        status = answer if type(answer) is Status else expect_status(answer, self.plugin, "filter", None)
        code = self._codes.get(status)
        if code is None:
            plugin = self.plugin
            about: Any = "room" if plugin.checks_room else "node" if self.ignores_pods else "other"
            code = self._codes[status] = 0 if status.ok else self._rejections[Rejection(plugin.name, status, about)]
            self._rejections.has_errors |= status.code is Code.ERROR
        return code


class Verdicts(Column):
    """One filter's codes for the pods of one signature."""

    def __init__(self, questions: Sequence[tuple[FilterStage, Hashable]]) -> None:
        self._stage = stage = questions[0][0]
        super().__init__(stage.cluster.table, stage.ignores_pods)
        self._codes = np.zeros(self._table.size, np.int64)
        self._has_rejected = False

    def rejections(self, pod: Pod) -> Ints | None:
        """None if it has never rejected a node."""
        stage, stale = self._stage, self._catch_up()
        if isinstance(stale, set) and len(stale) <= stage.most_singly:
            for row in stale:
                node = stage.cluster.infos[row]
                self._codes[row] = code = 0 if node is None else stage.judge_one(SEALED_STATE, pod, node)
                self._has_rejected |= code > 0
        elif len(stale):
            rows = as_rows(stale)
            if len(rows := rows[self._table.present[rows]]):
                self._codes[rows] = stage.judge(SEALED_STATE, pod, rows)
                self._has_rejected = self._has_rejected or bool(np.count_nonzero(self._codes))
        return self._codes if self._has_rejected else None
