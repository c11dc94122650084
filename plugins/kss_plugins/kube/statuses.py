"""Verdicts that several plugins give."""

from collections.abc import Iterable, Iterator

from kss.framework import Mask, Status

SUCCESS = Status.success()
SKIP = Status.skip()


def first_of(rejections: Iterable[tuple[Status, Mask]]) -> Iterator[tuple[Status, Mask]]:
    """Leave each node with only the first rejection that applies to it."""
    rejected = None
    for status, nodes in rejections:
        yield status, nodes if rejected is None else nodes & ~rejected
        rejected = nodes if rejected is None else rejected | nodes
