"""A page's table for the terminal."""

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from kss.report.escape import printable
from kss.report.page import Table


def terminal_table(table: Table) -> RichTable:
    drawn = RichTable(
        title=Text(printable(table.title), "bold") if table.title else None,
        caption=Text(printable(table.caption), "dim") if table.caption else None,
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for column in table.columns:
        drawn.add_column(Text(printable(column.title)), justify="right" if column.show else "left", overflow="fold")
    for row in table.shown_rows():
        drawn.add_row(*(Text(printable(text), "bold green" if best else "") for text, best in row))
    return drawn
