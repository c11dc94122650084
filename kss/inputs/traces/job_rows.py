"""What every table or log of jobs comes to: a row for each job, and the pods that it stands for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kss.inputs import limits
from kss.inputs.formats import Trace
from kss.inputs.traces.shapes import PodMaker, PodShape
from kss.objects.documents import Source
from kss.objects.notes import Notes
from kss.objects.observed import Observed

NEVER_RAN = -1.0
"""The duration of a job that was cancelled while it waited."""


@dataclass(slots=True)
class JobRow:
    line: int
    name: str
    shape: PodShape
    """Of the whole job."""
    workers: int
    submit: float | None
    duration: float | None
    started: float | None = None
    nodes: Sequence[str] = ()


@dataclass(frozen=True)
class JobLog:
    file: str
    rows: list[JobRow]
    dated: bool = False
    """Whether its times are seconds since 1970."""
    observed: bool = False
    """Whether it tells when its jobs really started."""


def run_time(started: float | None, ended: float | None) -> float | None:
    """None for a job that still waits or runs."""
    if ended is None:
        return None
    return NEVER_RAN if started is None else max(ended - started, 0)


def trace_of(logs: Iterable[JobLog], notes: Notes) -> Trace:
    logs, trace = list(logs), Trace()
    # Dates count from the first one in any file, so that files keep their order in time.
    origin = min((row.submit for log in logs if log.dated for row in log.rows if row.submit is not None), default=0)
    for log in logs:
        rows = [row for row in log.rows if row.duration != NEVER_RAN]
        if len(rows) < len(log.rows):
            notes.add(f"{log.file}: {len(log.rows) - len(rows):,} job(s) ended before they started, and are left out.")
        limits.PODS.check(sum(row.workers for row in rows), log.file)
        maker = PodMaker(log.file)
        for row in rows:
            _add(maker, row, origin if log.dated else 0, observed=log.observed)
        trace.pods += maker.pods
        endless = [row for row in rows if row.duration is None]
        if 0 < len(endless) < len(rows):
            trace.timing_notes.append(
                f"{log.file}:{endless[0].line}: {len(endless):,} job(s) have no duration, so they never end and keep "
                f"their GPUs. The first is {endless[0].name!r}."
            )
    return trace


def _add(maker: PodMaker, row: JobRow, origin: float, *, observed: bool) -> None:
    submit = None if row.submit is None else row.submit - origin
    if row.workers == 1 and not observed:
        maker.add(row.line, row.name, row.shape, submit, row.duration)
        return
    histories: list[Observed] = []
    if observed:
        # Clocks that disagree can put a start before its submission.
        start = None if row.started is None else max(row.started - origin, submit or 0)
        finish = None if start is None or row.duration is None else start + row.duration
        nodes: Sequence[str | None] = row.nodes if len(row.nodes) == row.workers else [None] * row.workers
        histories = [Observed(start, finish, node) for node in nodes]
    maker.add_each(row.line, row.name, _split(row, Source(maker.file, row.line)), submit, row.duration, histories)


def _split(row: JobRow, source: Source) -> list[PodShape]:
    """A job's amounts, shared among its pods. Where whole GPUs do not divide evenly, the first pods have one more."""
    shape, count = row.shape, row.workers
    if count == 1:
        return [shape]
    each = shape._replace(cores=shape.cores / count, memory_gib=shape.memory_gib / count)
    if 0 < shape.gpus < 1:
        raise source.error(f"{count} workers cannot split a share of one GPU. Give whole GPUs, or one worker.")
    fewer, larger = divmod(int(shape.gpus), count)
    return [each._replace(gpus=fewer + 1)] * larger + [each._replace(gpus=fewer)] * (count - larger)
