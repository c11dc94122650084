"""What pods need free on a node, as amounts in the node table's `free` columns."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from kss.cluster.node_info import Placement
from kss.cluster.table import IDLE_GPUS, ROOMIEST_GPU, Ints, NodeTable
from kss.objects.gpu import WHOLE_GPU
from kss.objects.quantity import PODS

Demands: TypeAlias = tuple[tuple[str, int], ...]
"""Each column with the least that it must hold."""

T = TypeVar("T")

_NO_DEMAND, _MOST = -(2**63), 2**63 - 1
_FEW_ITEMS = 64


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
    """Items in the order of their keys. Once there are many, one NumPy comparison finds those that fit."""

    def __init__(self) -> None:
        self._keys: list[Any] = []
        self._items: list[tuple[T, Demands]] = []
        self._columns: dict[str, None] = {}
        self._amounts: Ints | None = None
        """A row for each column and a column for each item, with room to spare. Made when it is first needed."""

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, key: Any, item: T, demands: Demands) -> None:
        """Keys must differ."""
        position, end = bisect_left(self._keys, key), len(self._keys)
        self._keys.insert(position, key)
        self._items.insert(position, (item, demands))
        for column, _ in demands:
            self._columns[column] = None
        if (amounts := self._amounts) is not None and amounts.shape[0] == len(self._columns) and end < amounts.shape[1]:
            amounts[:, position + 1 : end + 1] = amounts[:, position:end]
            amounts[:, position] = self._by_column(demands)
        else:
            self._amounts = None

    def remove(self, key: Any) -> None:
        position, end = bisect_left(self._keys, key), len(self._keys)
        del self._keys[position], self._items[position]
        if self._amounts is not None and end > _FEW_ITEMS // 2:
            self._amounts[:, position : end - 1] = self._amounts[:, position + 1 : end]
        else:
            self._amounts = None

    def fitting(self, room: Callable[[str], int], after: Any = None) -> Iterator[T]:
        """In order, the items whose demands are within `room(column)`. Do not change the index meanwhile."""
        start, end = 0 if after is None else bisect_right(self._keys, after), len(self._keys)
        free = {column: room(column) for column in self._columns} if start < end else {}
        if end - start <= _FEW_ITEMS:
            for item, demands in self._items[start:]:
                for column, amount in demands:
                    if free[column] < amount:
                        break
                else:
                    yield item
            return
        if self._amounts is None:
            self._amounts = np.zeros((len(free), 2 * end), np.int64)
            self._amounts[:, :end] = np.transpose([self._by_column(demands) for _, demands in self._items])
        most = np.array([min(amount, _MOST) for amount in free.values()], np.int64)
        for offset in np.flatnonzero((self._amounts[:, start:end] <= most[:, np.newaxis]).all(axis=0)):
            yield self._items[start + offset][0]

    def _by_column(self, demands: Demands) -> list[int]:
        wanted = dict(demands)
        return [min(wanted.get(column, _NO_DEMAND), _MOST) for column in self._columns]
