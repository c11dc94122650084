"""A page's table for the terminal."""

from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table as RichTable
from rich.text import Text

from kss.report.escape import printable
from kss.report.table import Table

_Cells = list[tuple[str, bool]]


@dataclass(frozen=True)
class TerminalTable:
    """A table in the first layout that fits: as it is, with titles of two lines, squeezed, or on its side."""

    table: Table
    may_turn: bool = False
    """Whether it still reads well with its rows as columns, as a few rows of numbers do."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # Rich would wrap its own title and caption to the width of the table, however narrow.
        if self.table.title:
            yield Text(printable(self.table.title), "bold")
        yield self._layout(options.max_width).drawn()
        if self.table.caption:
            yield Text(printable(self.table.caption), "dim")

    def _layout(self, room: int) -> "_Layout":
        titles = [(column.title, False) for column in self.table.columns]
        rows = [[(printable(text), best) for text, best in row] for row in (titles, *self.table.shown_rows())]
        columns = [list(cells) for cells in zip(*rows, strict=True)]
        numeric = [column.show is not None for column in self.table.columns]
        folded = [_title_folded(cells) if right else cells for cells, right in zip(columns, numeric, strict=True)]
        roomy = _Layout(folded, numeric)
        layouts = [_Layout(columns, numeric), roomy, _Layout(folded, numeric, gap=1)]
        if self.may_turn:
            layouts.append(_Layout(rows, [index > 0 for index in range(len(rows))]))
        cramped = min(layouts, key=_Layout.width) if self.may_turn else roomy
        return next((layout for layout in layouts if layout.width() <= room), cramped)


@dataclass(frozen=True)
class _Layout:
    columns: list[_Cells]
    """Each begins with its title."""
    to_the_right: list[bool]
    gap: int = 2

    def width(self) -> int:
        return sum(_widest(cells) + self.gap for cells in self.columns) - self.gap

    def drawn(self) -> RichTable:
        grid = RichTable(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, self.gap - 1)
        )
        titles, *rows = zip(*self.columns, strict=True)
        for (title, _), right in zip(titles, self.to_the_right, strict=True):
            grid.add_column(Text(title), justify="right" if right else "left", overflow="fold")
        for row in rows:
            grid.add_row(*(Text(text, "bold green" if best else "") for text, best in row))
        return grid


def _widest(cells: _Cells) -> int:
    return max(cell_len(line) for text, _ in cells for line in text.split("\n"))


def _title_folded(cells: _Cells) -> _Cells:
    """The column with its title on two lines, if that makes it narrower."""
    title = cells[0][0]
    folds = [f"{title[:at]}\n{title[at + 1 :]}" for at, character in enumerate(title) if character == " "]
    return min(([(each, False), *cells[1:]] for each in (title, *folds)), key=_widest)
