"""Topology domains, and numbers summed over them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kss.framework import Cluster, Ints, Mask

NO_DOMAIN = 0

_MOST_SUMMED_ENTRIES = 8_000_000


@dataclass(frozen=True, eq=False)
class Domains:
    """The nodes grouped by the value of one label, until a node changes."""

    ids: Ints
    """Each row's domain, from 1 up; NO_DOMAIN for a node without the label."""
    counted: Ints
    """As `ids`, but NO_DOMAIN also for a node whose pods are left out of the sums."""
    numbers: Mapping[str, int]
    """The id of each value of the label."""
    cover_all: bool
    """Whether every node has the label."""
    start: Ints | None = None
    step: int = 1
    """A sum over these domains is its `start`, if there is one, and this much for each unit of the tally."""

    @classmethod
    def by_label(cls, cluster: Cluster, key: str) -> "Domains":
        return cls._of(cluster, {info.row: info.labels[key] for info in cluster if key in info.labels})

    @classmethod
    def by_node(cls, cluster: Cluster, key: str) -> "Domains":
        """Every node that has the label is its own domain, whatever the value."""
        return cls._of(cluster, {info.row: info.name for info in cluster if key in info.labels})

    @classmethod
    def _of(cls, cluster: Cluster, values: Mapping[int, str]) -> "Domains":
        numbers: dict[str, int] = {}
        ids = np.zeros(cluster.table.size, np.int64)
        ids[list(values)] = [numbers.setdefault(value, len(numbers) + 1) for value in values.values()]
        return cls(ids, ids, numbers, len(values) == len(cluster))

    def counting(self, nodes: Mask) -> "Domains":
        """The same domains, with sums over some nodes only."""
        return Domains(self.ids, self.ids * nodes, self.numbers, self.cover_all)

    @property
    def size(self) -> int:
        return len(self.numbers) + 1 if self.start is None else len(self.start)

    @cached_property
    def inhabited(self) -> Ints:
        """The domains that have a counted node."""
        return np.bincount(self.counted, minlength=1)[1:].nonzero()[0] + 1


class Tally:
    """A number on each node, such as how many of its pods match a selector, with running sums by domain."""

    __slots__ = ("by_row", "cells", "sums")

    def __init__(self) -> None:
        self.by_row: dict[int, int] = {}
        self.sums: dict[Domains, Ints] = {}
        self.cells: list[tuple[memoryview, memoryview, int]] = []
        """The memory of each of `sums` and of its domains, with its step. One number is quicker to change there."""

    def add(self, row: int, amount: int) -> None:
        if total := self.by_row.get(row, 0) + amount:
            self.by_row[row] = total
        else:
            del self.by_row[row]
        for sums, domain_of, step in self.cells:
            if domain := domain_of[row]:
                sums[domain] += step * amount


class Sums:
    """Starts the running sums that are asked for, and bounds the memory that they take."""

    def __init__(self) -> None:
        self._tallies: list[Tally] = []
        self._entries = 0

    def of(self, tally: Tally, domains: Domains) -> Ints:
        """The tally's sum in each domain, and 0 at NO_DOMAIN. Do not write to it."""
        sums = tally.sums.get(domains)
        if sums is None:
            if self._entries > _MOST_SUMMED_ENTRIES:
                self.forget()
            sums = tally.sums[domains] = np.zeros(domains.size, np.int64)
            if tally.by_row:
                np.add.at(sums, domains.counted[list(tally.by_row)], list(tally.by_row.values()))
                sums[NO_DOMAIN] = 0
            if domains.start is not None:
                sums[:] = domains.start + domains.step * sums
            tally.cells.append((sums.data, domains.counted.data, domains.step))
            self._tallies.append(tally)
            self._entries += len(domains.ids)
        return sums

    def forget(self) -> None:
        for tally in self._tallies:
            tally.sums.clear()
            tally.cells.clear()
        self._tallies.clear()
        self._entries = 0
