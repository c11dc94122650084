"""A trace format that is recognised by its header."""

from collections.abc import Callable
from functools import partial

from kss.inputs.formats import Trace, TraceFormat
from kss.inputs.spelling import closest
from kss.inputs.tables import Table, column_key, find_table, has_header, other_columns
from kss.inputs.text import TextFile
from kss.objects.notes import Notes


def headed_format(
    name: str,
    required: tuple[str, ...],
    read_tables: Callable[[list[Table], Notes], Trace],
    optional: tuple[str, ...] = (),
) -> TraceFormat:
    def read(files: list[TextFile], notes: Notes) -> Trace:
        for file in files:
            note_misspelt_columns(file, required, optional, notes)
        return read_tables([table for file in files if (table := find_table(file, required)) is not None], notes)

    return TraceFormat(name, partial(has_header, required=required), read, required, optional)


def note_misspelt_columns(file: TextFile, required: tuple[str, ...], optional: tuple[str, ...], notes: Notes) -> None:
    """A slip in the name of an optional column would otherwise drop its values in silence."""
    others = {column_key(column): column for column in other_columns(file, required)}
    absent = [column for column in optional if others.pop(column_key(column), None) is None]
    for column in others.values():
        if meant := closest(column, absent, cutoff=0.6):
            notes.add(f"{file.name}: the column {column!r} is not read. Did you mean {meant!r}?")
