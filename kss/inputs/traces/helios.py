"""The job logs of SenseTime's Helios clusters and of Shanghai AI Lab's Acme, which share their columns."""

from dataclasses import replace

from kss.inputs.formats import Trace
from kss.inputs.headed import headed_format
from kss.inputs.tables import Table
from kss.inputs.traces.job_rows import JobLog, trace_of
from kss.inputs.traces.plain import job_log
from kss.objects.notes import Notes

_HEADINGS = {"job": "job_id", "gpus": "gpu_num", "cpus": "cpu_num", "workers": "node_num"}
# Their `queue` is the wait in seconds, and in Acme's Kalos `duration` includes that wait.
_TIMES = ("submit_time", "start_time", "end_time")


def _read(tables: list[Table], notes: Notes) -> Trace:
    return trace_of(map(_log, tables), notes)


def _log(table: Table) -> JobLog:
    headings = _HEADINGS | {"tenant": "vc" if "vc" in table else "user"}
    log = job_log(table.renamed(headings, others=_TIMES))
    if "mem_per_pod_GB" not in table:
        return log
    rows = zip(log.rows, table.optional_numbers("mem_per_pod_GB"), strict=True)
    return replace(
        log, rows=[replace(row, shape=row.shape._replace(memory_gib=(each or 0) * row.workers)) for row, each in rows]
    )


JOBS = headed_format("a Helios or Acme job log", ("job_id", "gpu_num", *_TIMES), _read, ("cpu_num", "node_num"))
