"""Remembering what is derived from the nodes alone."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from kss.framework import Cluster

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_MOST_ENTRIES = 512


class NodeMemo(Generic[K, V]):
    """Calls a function once for each argument, and afresh after any node is added, edited or removed."""

    def __init__(self, cluster: Cluster, function: Callable[[K], V]) -> None:
        self._table = cluster.table
        self._function = function
        self._version = -1
        self._values: dict[K, V] = {}

    def __getitem__(self, key: K) -> V:
        if self._version != self._table.node_version:
            self._version = self._table.node_version
            self._values.clear()
        try:
            return self._values[key]
        except KeyError:
            if len(self._values) >= _MOST_ENTRIES:
                self._values.clear()
        value = self._values[key] = self._function(key)
        return value
