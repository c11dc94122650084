"""Columns of plugins' answers, a value for each node, kept by signature until that node changes."""

import sys
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from kss.cluster.table import Ints, Mask, NodeTable
from kss.framework.plugin import Plugin
from kss.policy.blame import broken_contract
from kss.policy.hints import Stage

T = TypeVar("T")

_BUDGET_BYTES = 64 * 2**20
_OVERHEAD_BYTES = 1024


class Column:
    """Values by row, as of one version of the node table."""

    def __init__(self, table: NodeTable, ignores_pods: bool) -> None:
        self._table = table
        self._ignores_pods = ignores_pods
        self._version = -sys.maxsize

    def _catch_up(self) -> Collection[int]:
        """The rows that are out of date, which the caller must now deal with. Some may hold no node."""
        table = self._table
        since, self._version = self._version, table.version
        if self._ignores_pods:
            return () if since >= table.node_version else (table.node_generation > since).nonzero()[0]
        recent = table.recent_changes(since)
        return (table.generation > since).nonzero()[0] if recent is None else recent


class Cache:
    """Holds the columns. When they outgrow their budget it starts afresh, and so do the plans that point at them."""

    def __init__(self, table: NodeTable, *, enabled: bool) -> None:
        self.enabled = enabled
        self.epoch = 0
        """Goes up whenever the plans made so far must be dropped."""
        self.invalidations: dict[Plugin, int] = {}
        self._table = table
        self._size = table.size
        self._columns: dict[Hashable, Any] = {}

    def column(self, make: Callable[..., T], questions: Sequence[tuple[Stage, Hashable]], *arguments: object) -> T:
        """The one `make(questions, *arguments)` for these stages and signatures."""
        if self._size != self._table.size or len(self._columns) * (9 * self._size + _OVERHEAD_BYTES) > _BUDGET_BYTES:
            self.clear()
        key = (make, *questions, *[self.invalidations.get(stage.plugin) for stage, _ in questions])
        try:
            column: T | None = self._columns.get(key)
        except TypeError as error:
            stage = next(stage for stage, signature in questions if not _is_hashable(signature))
            raise broken_contract(stage.plugin, f"{stage.point}_signature", None, f"{error}. Use tuples.") from None
        if column is None:
            column = self._columns[key] = make(questions, *arguments)
        return column

    def invalidate(self, plugin: Plugin) -> None:
        self.invalidations[plugin] = self.invalidations.get(plugin, 0) + 1
        self.epoch += 1

    def clear(self) -> None:
        self._columns, self._size = {}, self._table.size
        self.epoch += 1


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def as_rows(rows: Collection[int]) -> Ints:
    return rows if isinstance(rows, np.ndarray) else np.fromiter(rows, np.int64, len(rows))


def any_in(mask: Mask) -> bool:
    return 1 in mask.tobytes()  # Several times quicker than NumPy's own.


def mask_of(rows: Ints | list[int], size: int) -> Mask:
    mask = np.zeros(size, np.bool_)
    mask[rows] = True
    return mask
