"""Request traces: Alibaba's GenAI trace of 2026, and a plain CSV of our own."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from kss.errors import InputError
from kss.inputs.tables import Table, find_table
from kss.inputs.text import TextFile
from kss.objects.notes import Notes
from kss.objects.times import parse_timestamp
from kss.serving.requests.rates import Floats

_ALIBABA_COLUMNS = ("gmt_create", "predict_status", "exec_time_seconds")
_PLAIN_COLUMNS = ("arrival_seconds",)


@dataclass(frozen=True)
class RequestTrace:
    """Rows in file order. Times are seconds since 1970 if `dated`, else since the start of the run."""

    times: Floats
    work: Floats | None
    tenants: list[str]
    dated: bool


def read_request_trace(file: TextFile, statuses: Collection[str], notes: Notes) -> RequestTrace:
    if (table := find_table(file, _ALIBABA_COLUMNS)) is not None:
        trace = _alibaba(table, statuses, notes)
    elif (table := find_table(file, _PLAIN_COLUMNS)) is not None:
        work = np.array(table.numbers("service_seconds")) if "service_seconds" in table else None
        trace = RequestTrace(np.array(table.numbers("arrival_seconds")), work, _tenants(table, "tenant"), dated=False)
    else:
        raise InputError(
            f"{file.name}: not a request trace. Give it the column {_PLAIN_COLUMNS[0]} (and, if known, "
            f"service_seconds and tenant), or Alibaba's columns {', '.join(_ALIBABA_COLUMNS)}."
        )
    if not len(trace.times):
        raise InputError(f"{file.name}: the trace holds no request to replay. Check its rows, and statuses.")
    return trace


def _alibaba(table: Table, statuses: Collection[str], notes: Notes) -> RequestTrace:
    wanted = {status.upper() for status in statuses}
    rows = [row for row, status in enumerate(table.names("predict_status")) if status.upper() in wanted]
    if len(rows) < len(table):
        notes.add(
            f"{table.name}: left out {len(table) - len(rows):,} rows whose status is not {' or '.join(statuses)}."
        )
    times, work = np.array(table.parsed("gmt_create", parse_timestamp)), np.array(table.numbers("exec_time_seconds"))
    tenants = _tenants(table, "groupId")
    return RequestTrace(times[rows], work[rows], [tenants[row] for row in rows], dated=True)


def _tenants(table: Table, column: str) -> list[str]:
    return table.texts(column) if column in table else [""] * len(table)
