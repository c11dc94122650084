"""What pods need free on a node, as amounts in the node table's `free` columns."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from kss.cluster.node_info import Placement
from kss.cluster.table import IDLE_GPUS, ROOMIEST_GPU, NodeTable
from kss.objects.gpu import WHOLE_GPU
from kss.objects.quantity import PODS

Demands: TypeAlias = tuple[tuple[str, int], ...]
"""Each column with the least that it must hold."""

T = TypeVar("T")

_NO_DEMAND, _MOST = -(2**63), 2**63 - 1
_FEW_ITEMS = 6


def room_on(table: NodeTable, row: int, leaving: Sequence[Placement], column: str) -> int:
    """What a node has free in one column; or, if some pods left, at least as much as it then would."""
    free: int = table.free_cells[column][row]
    if not leaving:
        return free
    if column == IDLE_GPUS:
        return free + sum([len(each.gpus) for each in leaving])
    if column == ROOMIEST_GPU:
        return WHOLE_GPU if any(each.gpus for each in leaving) else free
    return free + sum([each.pod.requests.get(column, 0) for each in leaving]) + len(leaving) * (column == PODS)


class DemandIndex(Generic[T]):
    """Items in the order of their keys. One NumPy comparison finds those that fit, however long the list is."""

    def __init__(self) -> None:
        self._keys: list[Any] = []
        self._items: list[tuple[T, Demands]] = []
        self._columns: dict[str, int] = {}
        self._amounts = np.zeros((0, 8), np.int64)

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, key: Any, item: T, demands: Demands) -> None:
        """Keys must differ."""
        position, end = bisect_left(self._keys, key), len(self._keys)
        self._keys.insert(position, key)
        self._items.insert(position, (item, demands))
        for column, _ in demands:
            if column not in self._columns:
                self._columns[column] = len(self._columns)
                self._amounts = np.pad(self._amounts, ((0, 1), (0, 0)), constant_values=_NO_DEMAND)
        if end == self._amounts.shape[1]:
            self._amounts = np.pad(self._amounts, ((0, 0), (0, end)))
        if position < end:
            self._amounts[:, position + 1 : end + 1] = self._amounts[:, position:end]
        wanted = dict(demands)
        self._amounts[:, position] = [min(wanted.get(column, _NO_DEMAND), _MOST) for column in self._columns]

    def remove(self, key: Any) -> None:
        position, end = bisect_left(self._keys, key), len(self._keys)
        del self._keys[position], self._items[position]
        self._amounts[:, position : end - 1] = self._amounts[:, position + 1 : end]

    def fitting(self, room: Callable[[str], int], after: Any = None) -> Iterator[T]:
        """In order, the items whose demands are within `room(column)`. Do not change the index meanwhile."""
        start = 0 if after is None else bisect_right(self._keys, after)
        if len(self._keys) - start > _FEW_ITEMS:
            free = np.array([[min(room(column), _MOST)] for column in self._columns], np.int64).reshape(-1, 1)
            for offset in np.flatnonzero((self._amounts[:, start : len(self._keys)] <= free).all(axis=0)):
                yield self._items[start + offset][0]
            return
        for item, demands in self._items[start:]:
            for column, amount in demands:
                if room(column) < amount:
                    break
            else:
                yield item
