"""A page's table for the terminal."""

import textwrap
from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table as RichTable
from rich.text import Text

from kss.report.escape import printable
from kss.report.page import Table

_Line = list[tuple[str, bool]]
_UNBOUNDED_WIDTH = 10_000


def terminal_table(table: Table) -> RichTable:
    return _drawn(table, _lines(table), [column.show is not None for column in table.columns])


@dataclass(frozen=True)
class FittedTable:
    """A table of numbers in the first layout that fits the terminal: as it is, squeezed, or on its side."""

    table: Table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = _lines(self.table)
        columns = [list(cells) for cells in zip(*lines, strict=True)]
        layouts = [
            terminal_table(self.table),
            _drawn(self.table, lines, [index > 0 for index in range(len(columns))], squeezed=True),
            _drawn(self.table, columns, [index > 0 for index in range(len(lines))]),
        ]
        unbounded = options.update_width(_UNBOUNDED_WIDTH)
        yield min(layouts, key=lambda drawn: max(console.measure(drawn, options=unbounded).maximum, options.max_width))


def _lines(table: Table) -> list[_Line]:
    return [[(column.title, False) for column in table.columns], *table.shown_rows()]


def _drawn(table: Table, lines: list[_Line], to_the_right: list[bool], squeezed: bool = False) -> RichTable:
    drawn = RichTable(
        title=Text(printable(table.title), "bold") if table.title else None,
        caption=Text(printable(table.caption), "dim") if table.caption else None,
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        padding=0 if squeezed else (0, 1),
    )
    for index, right in enumerate(to_the_right):
        title = printable(lines[0][index][0])
        if squeezed:
            widest = max((len(line[index][0]) for line in lines[1:]), default=0)
            title = textwrap.fill(title, max(widest, 1), break_long_words=False, break_on_hyphens=False)
        drawn.add_column(Text(title), justify="right" if right else "left", overflow="fold")
    for line in lines[1:]:
        drawn.add_row(*(Text(printable(text), "bold green" if best else "") for text, best in line))
    return drawn
