"""A trace format that is recognised by its header."""

from collections.abc import Callable
from functools import partial

from kss.inputs.formats import Trace, TraceFormat
from kss.inputs.tables import Table, find_table, has_header
from kss.inputs.text import TextFile
from kss.objects.notes import Notes


def headed_format(
    name: str, header: tuple[str, ...], read_tables: Callable[[list[Table], Notes], Trace]
) -> TraceFormat:
    def read(files: list[TextFile], notes: Notes) -> Trace:
        return read_tables([table for file in files if (table := find_table(file, header)) is not None], notes)

    return TraceFormat(name, partial(has_header, required=header), read, header)
