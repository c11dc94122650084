"""Laying out a view for the terminal."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from kss.report.escape import printable
from kss.report.table import Column, Table
from kss.report.terminal_table import TerminalTable

_ROWS_SHOWN = 30


def stacked(blocks: Iterable[str | Table], *, may_turn: bool = False) -> RenderableType:
    """Lines of plain text and tables, a blank line apart. Tables with no rows are left out."""
    drawn = [
        Text(printable(block)) if isinstance(block, str) else TerminalTable(block, may_turn)
        for block in blocks
        if isinstance(block, str) or block.rows
    ]
    return Group(*[part for block in drawn for part in (Text(), block)][1:])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def capped(table: Table, limit: int = _ROWS_SHOWN) -> Table:
    """A table's first rows, saying how many more there are."""
    if len(table.rows) <= limit:
        return table
    return Table(table.columns, table.rows[:limit], table.title, f"{len(table.rows) - limit:,} more are in -o json.")


def plugin_reports(reports: Mapping[str, Any]) -> Iterator[str | Table]:
    """What plugins added to a result: a table for each list of mappings, and a line for anything else."""
    for key, value in reports.items():
        if not isinstance(value, list) or not all(isinstance(row, dict) for row in value):
            yield f"{_title(key)}: {_cell(value)}"
        elif value:
            names = list(value[0])
            rows = [[_cell(row.get(name)) for name in names] for row in value]
            yield capped(Table([Column(_title(name)) for name in names], rows, _title(key)))


def _title(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key).capitalize().replace("gpu", "GPU").replace("Gpu", "GPU")


def _cell(value: object) -> str | None:
    if isinstance(value, float):
        return f"{value:,.2f}".rstrip("0").rstrip(".")
    return None if value is None else str(value)
