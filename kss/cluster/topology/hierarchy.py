"""The domains above the nodes, such as zones, blocks and racks, as arrays over the node table's rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kss.cluster.node_info import NodeInfo
from kss.cluster.table import Ints, Mask

Path = tuple[str, ...]

OUTSIDE = -1
"""The domain of a row that holds no node, or a node that lacks the label of some level."""


class Level(NamedTuple):
    """The domains at one depth, numbered in the order of their paths."""

    label: str
    """Empty for the root, which is the whole cluster."""
    paths: Sequence[Path]
    """Each domain's label values from the top, so that equal rack names in two zones are two racks."""
    parents: Ints
    """Each domain's number in the level above."""
    domain_of: Ints
    """By row."""
    members: Ints
    """The rows that are in some domain, domain after domain."""
    starts: Ints
    """Where each domain's begin among those."""

    def name(self, domain: int) -> str:
        return "/".join(self.paths[domain]) or "the cluster"

    def totals(self, by_row: Ints | Mask) -> Ints:
        """Sum a column over each domain."""
        return np.add.reduceat(by_row[self.members], self.starts, dtype=np.int64)


class Hierarchy:
    """One Topology over the nodes of one moment. `levels` runs from the root to the narrowest."""

    def __init__(self, name: str, labels: Sequence[str], nodes: Iterable[NodeInfo], rows: int) -> None:
        self.name = name
        self.labels = tuple(labels)
        full_paths = {
            node.row: tuple(node.labels[label] for label in labels)
            for node in nodes
            if all(label in node.labels for label in labels)
        }
        self.levels = levels_over(labels, full_paths, rows, order=lambda path: (".".join(path), path))


def levels_over(
    labels: Sequence[str], full_paths: Mapping[int, Path], rows: int, order: Callable[[Path], Any] | None = None
) -> list[Level]:
    """Group rows into domains, from the root down. Domains are numbered by `order`, or else value by value."""
    levels = []
    above: dict[Path, int] = {(): 0}
    for depth, label in enumerate(("", *labels)):
        paths = sorted({path[:depth] for path in full_paths.values()}, key=order)
        numbers = {path: number for number, path in enumerate(paths)}
        domain_of = np.full(rows, OUTSIDE, np.int64)
        domain_of[list(full_paths)] = [numbers[path[:depth]] for path in full_paths.values()]
        parents = np.array([above[path[:-1]] for path in paths], np.int64)
        members = domain_of.argsort(kind="stable")[rows - len(full_paths) :]
        starts = domain_of[members].searchsorted(np.arange(len(paths)))
        levels.append(Level(label, paths, parents, domain_of, members, starts))
        above = numbers
    return levels
