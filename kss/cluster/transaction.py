"""Trying changes, and taking them back."""

from collections.abc import Callable
from typing import Self


class UndoLog:
    """How to reverse each change made since the outermost open transaction began."""

    def __init__(self) -> None:
        self.steps: list[Callable[[], object]] = []
        self.depth = 0


class Transaction:
    """A `with` block whose changes to the cluster are undone at its end, unless it commits. They nest."""

    def __init__(self, log: UndoLog) -> None:
        self._log = log
        self._kept = len(log.steps)

    def __enter__(self) -> Self:
        self._log.depth += 1
        return self

    def __exit__(self, *exception: object) -> None:
        self.rollback()
        self._log.depth -= 1
        if not self._log.depth:
            self._log.steps.clear()

    def checkpoint(self) -> int:
        """A mark to roll back to."""
        return len(self._log.steps)

    def rollback(self, checkpoint: int = 0) -> None:
        """Undo the changes since a checkpoint, or all that are not committed. The transaction stays open."""
        steps, keep = self._log.steps, max(checkpoint, self._kept)
        while len(steps) > keep:
            steps.pop()()

    def commit(self) -> None:
        """Keep the changes so far. An enclosing transaction can still undo them."""
        self._kept = len(self._log.steps)
