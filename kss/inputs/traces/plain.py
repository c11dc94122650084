"""Our own two CSV files: a row for each job, and a row for each node."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import repeat
from typing import Any

from kss.errors import InputError, suggest
from kss.inputs.dates import holds_dates, read_dates
from kss.inputs.formats import Trace, TraceFormat
from kss.inputs.headed import column_hint, headed_format
from kss.inputs.spelling import closest
from kss.inputs.tables import Table
from kss.inputs.traces.job_rows import JobLog, JobRow, run_time, trace_of
from kss.inputs.traces.shapes import (
    AMPLE_CORES,
    AMPLE_MEMORY_GIB,
    Labels,
    NodeShape,
    PodShape,
    gpu_amounts,
    make_nodes,
    unique_names,
)
from kss.inputs.units import GIBIBYTES, SECONDS, column_in_units, read_gibibytes, read_prices, read_seconds
from kss.objects.node import Node
from kss.objects.notes import Notes

JOB_COLUMNS = (
    "job", "submit_time", "duration", "gpus", "cpus", "memory_gib", "gpu_model", "gpu_memory_gib", "spread", "priority",
    "tenant",
)  # fmt: skip
NODE_COLUMNS = ("node", "gpus", "gpu_model", "gpu_memory_gib", "cpus", "memory_gib", "hourly_cost")
ALL_JOB_COLUMNS = (*JOB_COLUMNS, "workers", "queue", "node_selector", "start_time", "end_time", "ran_on")
ALL_NODE_COLUMNS = (*NODE_COLUMNS, "labels")

_UNITS = {
    **dict.fromkeys(("submit_time", "start_time", "end_time", "duration"), SECONDS),
    **dict.fromkeys(("memory_gib", "gpu_memory_gib"), GIBIBYTES),
}
_FLAGS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0", ""), False)
_LABEL = re.compile(r"\s*([\w./-]+)\s*=\s*([\w.-]*)\s*", re.ASCII)


def job_log(table: Table) -> JobLog:
    """The rows of a table that has our headings."""
    has_submit = _has(table, "submit_time")
    clock = "submit_time" if has_submit else "start_time"
    dated = clock in table and holds_dates(table, clock)
    submits, starts, ends = (_times(table, column, dated=dated) for column in (clock, "start_time", "end_time"))
    durations = read_seconds(table, *_heading(table, "duration"))
    if _has(table, "start_time") and _has(table, "end_time"):
        spans = zip(durations, starts, ends, strict=True)
        durations = [run_time(start, end) if given is None else given for given, start, end in spans]
    gpus = gpu_amounts(table, "gpus")
    fields = zip(
        gpus,
        table.optional_numbers("cpus"),
        _gibibytes(table, "memory_gib"),
        _texts(table, "gpu_model"),
        _gibibytes(table, "gpu_memory_gib"),
        table.optional_integers("priority", minimum=-(2**31)),
        _texts(table, "tenant"),
        _texts(table, "queue"),
        _labels(table, "node_selector"),
        strict=True,
    )
    shapes = map(cache(_shape), fields)
    nodes = table.parsed("ran_on", str.split) if "ran_on" in table else repeat(())
    columns = unique_names(table, "job"), shapes, _workers(table, gpus), submits, durations, starts, nodes
    rows = list(map(JobRow, table.lines, *columns))
    return JobLog(table.name, rows, dated, observed=has_submit and _has(table, "start_time"))


def _shape(cells: tuple[Any, ...]) -> PodShape:
    amounts: list[Any] = [0 if cell is None else cell for cell in cells]
    return PodShape(*amounts)


def nodes_of(table: Table, notes: Notes) -> list[Node]:
    """The nodes of a table that has our headings."""
    cores, memory = table.optional_numbers("cpus"), _gibibytes(table, "memory_gib")
    for column, amounts, ample in (("cpus", cores, AMPLE_CORES), ("memory_gib", memory, AMPLE_MEMORY_GIB)):
        if None in amounts:
            notes.add(
                f"{table.name}: {amounts.count(None):,} node(s) give no {column}, so each has an ample {ample:,}."
            )
    shapes = map(
        NodeShape,
        table.integers("gpus"),
        _texts(table, "gpu_model"),
        (AMPLE_CORES if amount is None else amount for amount in cores),
        (AMPLE_MEMORY_GIB if amount is None else amount for amount in memory),
        (amount or 0 for amount in _gibibytes(table, "gpu_memory_gib")),
        read_prices(table, "hourly_cost") if "hourly_cost" in table else repeat(None),
        _labels(table, "labels"),
    )
    return make_nodes(table, "node", list(shapes))


def named_by_user(headings: Mapping[str, str]) -> TraceFormat:
    """The format of a table that has its own heading, `headings[name]`, for each of our columns that it has."""
    own, known, read = (
        (NODES, ALL_NODE_COLUMNS, _read_nodes) if "node" in headings else (JOBS, ALL_JOB_COLUMNS, _read_jobs)
    )
    for column in headings:
        stems = ((each.removesuffix("_gib"), units) for each, units in _UNITS.items())
        if column not in known and not any(column.removeprefix(f"{stem}_") in units for stem, units in stems):
            raise InputError(f"--column {column}: a table of {own.name} has no such column. {suggest(column, known)}")
    if lacking := [column for column in own.required if column not in headings]:
        raise InputError(f"--column: say which heading is {lacking[0]!r} too, like --column {lacking[0]}=HEADING.")

    def read_renamed(tables: list[Table], notes: Notes) -> Trace:
        for table in tables:
            for heading in headings.values():
                table.require(heading)
        # A heading that happens to be one of ours may mean something else, so only those that were named count.
        return read([table.renamed(headings, others=()) for table in tables], notes)

    return headed_format(own.name, (headings[own.required[0]],), read_renamed)


def _read_jobs(tables: list[Table], notes: Notes) -> Trace:
    tables = [table.renamed({"workers": "nodes"}) if "workers" not in table else table for table in tables]
    for table in tables:
        _note_unread_columns(table, ALL_JOB_COLUMNS, notes)
    logs = list(map(job_log, tables))
    trace = trace_of(logs, notes)
    trace.timing_notes += (
        f"{log.file}: submit_time is read as seconds, but looks like a spreadsheet's day numbers. "
        "If it holds dates, format them like 2026-01-05 09:30:00."
        for log in logs
        if _look_like_spreadsheet_days(log.rows)
    )
    return trace


def _read_nodes(tables: list[Table], notes: Notes) -> Trace:
    for table in tables:
        _note_unread_columns(table, ALL_NODE_COLUMNS, notes)
    return Trace(nodes=[node for table in tables for node in nodes_of(table, notes)])


def _workers(table: Table, gpus: Sequence[float]) -> list[int]:
    spread = table.parsed("spread", _flag) if "spread" in table else [False] * len(table)
    if "workers" not in table and not any(spread):
        return [1] * len(table)
    rows = zip(table.optional_integers("workers"), gpus, spread, strict=True)
    return [given or (max(int(count), 1) if spreads else 1) for given, count, spreads in rows]


def _note_unread_columns(table: Table, known: Sequence[str], notes: Notes) -> None:
    headings = [_heading(table, column)[0] for column in known]
    absent = [heading for heading in headings if heading not in table]
    for column in table.columns_besides(headings):
        # A column that looks like one that the table has is not a slip for any.
        is_variant = closest(column, headings, cutoff=0.6) not in absent
        hint = (not is_variant and column_hint(column, absent)) or f"Those that are read: {', '.join(known)}."
        notes.add(f"{table.name}: the column {column!r} is not read. {hint}")


def _heading(table: Table, column: str) -> tuple[str, float]:
    """The column as the table has it, perhaps with another unit in its heading, and the size of that unit."""
    if column in table or column not in _UNITS:
        return column, 1
    return column_in_units(table, column.removesuffix("_gib"), _UNITS[column]) or (column, 1)


def _has(table: Table, column: str) -> bool:
    return _heading(table, column)[0] in table


def _texts(table: Table, column: str) -> list[str]:
    return table.texts(column) if column in table else [""] * len(table)


def _times(table: Table, column: str, *, dated: bool) -> list[float | None]:
    return read_dates(table, column) if dated and column in table else read_seconds(table, *_heading(table, column))


def _gibibytes(table: Table, column: str) -> list[float | None]:
    return read_gibibytes(table, *_heading(table, column))


def _labels(table: Table, column: str) -> list[Labels]:
    def parse(text: str) -> Labels:
        pairs = [_LABEL.fullmatch(pair) for pair in re.split("[,;]", text) if pair.strip()]
        if not all(pairs):
            raise ValueError("write labels like zone=a,disk=ssd")
        return tuple((pair[1], pair[2]) for pair in pairs if pair)

    return table.parsed(column, parse) if column in table else [()] * len(table)


def _look_like_spreadsheet_days(rows: Sequence[JobRow]) -> bool:
    """Days from 1900 to some time between 2009 and 2064, with a time of day."""
    return all(40_000 < (row.submit or 0) < 60_000 for row in rows) and any((row.submit or 0) % 1 for row in rows)


def _flag(text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise ValueError(f"{text[:60]!r} is neither true nor false. Write one of them")
    return _FLAGS[text.lower()]


def _optional(columns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(column for column in columns[1:] if column != "gpus")


JOBS = headed_format("kss jobs", ("job", "gpus"), _read_jobs, _optional(JOB_COLUMNS), hints=False)
NODES = headed_format("kss nodes", ("node", "gpus"), _read_nodes, _optional(NODE_COLUMNS), hints=False)
