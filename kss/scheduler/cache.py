"""Plugins' raw answers, kept by signature until the node changes."""

import sys
from collections import OrderedDict
from collections.abc import Collection, Hashable

import numpy as np

from kss.cluster.table import Ints, Mask, NodeTable
from kss.framework.plugin import Plugin
from kss.scheduler.blame import broken_contract

_BUDGET_BYTES = 128 * 2**20


class Answers:
    """One plugin's answers for one signature, by row, as of one version of the node table."""

    __slots__ = ("asked_at", "passed", "values", "version")

    def __init__(self, size: int) -> None:
        self.values = np.zeros(size, np.int64)
        self.passed: Mask = np.zeros(size, np.bool_)
        """For a filter, the nodes that it accepts."""
        self.version = self.asked_at = -sys.maxsize

    def catch_up(self, table: NodeTable, ignores_pods: bool) -> Collection[int]:
        """The rows whose answers are out of date, which the caller must now deal with. Some may hold no node."""
        since, self.version = self.version, table.version
        if ignores_pods:
            return () if since >= table.node_version else (table.node_generation > since).nonzero()[0]
        recent = table.recent_changes(since)
        return (table.generation > since).nonzero()[0] if recent is None else recent


def as_rows(rows: Collection[int]) -> Ints:
    return rows if isinstance(rows, np.ndarray) else np.fromiter(rows, np.int64, len(rows))


class ResultCache:
    """Bounded in bytes; the oldest entry goes first."""

    def __init__(self, table: NodeTable) -> None:
        self._table = table
        self._size = table.size
        self._entries: OrderedDict[tuple[Plugin, str, Hashable], Answers] = OrderedDict()
        self.invalidations = 0

    def answers(self, plugin: Plugin, point: str, signature: Hashable) -> Answers:
        if self._size != self._table.size:
            self._size = self._table.size
            self.clear()
        key = (plugin, point, signature)
        try:
            answers = self._entries.get(key)
        except TypeError as error:
            raise broken_contract(plugin, f"{point}_signature", None, f"{error}. Use tuples, not lists.") from None
        if answers is None:
            if len(self._entries) * (9 * self._size + 512) > _BUDGET_BYTES:
                self._entries.popitem(last=False)
            answers = self._entries[key] = Answers(self._size)
        return answers

    def forget(self, plugin: Plugin) -> None:
        self.invalidations += 1
        for key in [key for key in self._entries if key[0] is plugin]:
            del self._entries[key]

    def clear(self) -> None:
        self.invalidations += 1
        self._entries.clear()
