"""What a table says, apart from how it is drawn. Every string here is plain text: each renderer escapes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

Cell = str | float | None
MISSING = "-"


def number(digits: int = 0, unit: str = "", scale: float = 1) -> Callable[[float], str]:
    """A column format: `number(1, "%", 100)` shows 0.9312 as `93.1%`."""
    return lambda value: f"{value * scale:,.{digits}f}{unit}"


@dataclass(frozen=True)
class Column:
    """A column of text or, with `show`, of numbers. With `best`, its leading cells stand out."""

    title: str
    show: Callable[[float], str] | None = None
    best: Literal["high", "low"] | None = None

    def text(self, cell: Cell) -> str:
        if cell is None:
            return MISSING
        return str(cell) if isinstance(cell, str) or self.show is None else self.show(cell)

    def leading_text(self, cells: Sequence[Cell]) -> str | None:
        """The best cell as it is shown, so that cells which look equal are marked alike. None if all look equal."""
        values = [cell for cell in cells if cell is not None and not isinstance(cell, str)]
        if self.best is None or len({self.text(value) for value in values}) < 2:
            return None
        return self.text(max(values) if self.best == "high" else min(values))


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    caption: str = ""
    folded: bool = False
    """Whether HTML shows only the title until it is clicked."""

    def shown_rows(self) -> list[list[tuple[str, bool]]]:
        """Each cell's text, and whether it is the best of its column."""
        leading = [column.leading_text([row[i] for row in self.rows]) for i, column in enumerate(self.columns)]
        texts = [[column.text(cell) for column, cell in zip(self.columns, row, strict=True)] for row in self.rows]
        return [[(text, text == best) for text, best in zip(row, leading, strict=True)] for row in texts]
