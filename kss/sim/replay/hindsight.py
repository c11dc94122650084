"""What really happened, beside what a replay predicts."""

from collections.abc import Sequence

import numpy as np

from kss.cluster.physical import demand_on, milli_on
from kss.objects.gpu import WHOLE_GPU
from kss.objects.observed import Observed, observed_of
from kss.objects.pod import Pod
from kss.sim.pace import Pace
from kss.sim.replay.ledger import Ledger, PodRun
from kss.sim.results import Record

_Span = tuple[float | None, float | None]


class Outcome(Record):
    """Of the pods with a history, until the end of that history."""

    started_pods: int
    mean_wait_seconds: float
    """A pod that had not started by the end counts with its wait until then."""
    p95_wait_seconds: float
    gpu_utilization: float


class Hindsight(Record):
    pods: int
    """Those with a history, apart from DaemonSets' and those that were deleted while they waited."""
    until_seconds: float
    """The last thing that the history tells of."""
    observed: Outcome
    predicted: Outcome
    mean_wait_error_seconds: float
    """How far a pod's predicted wait is from its real one, on average, in either direction."""


def hindsight(ledger: Ledger, pace: Pace) -> Hindsight | None:
    """None if no pod has a history, or if the replay's clock is not the history's."""
    known = [
        (run, seen)
        for run in ledger.runs
        if (seen := observed_of(run.pod)) and run.job and not _was_given_up(run, seen)
    ]
    if not known or pace.speedup != 1 or pace.start:
        return None
    last = max(max(run.submitted, seen.started or 0, seen.finished or 0) for run, seen in known)
    until = last if pace.until is None else min(last, pace.until)
    capacity = sum(
        span.node.gpu.card_count * WHOLE_GPU * max(min(span.end, until) - span.start, 0) for span in ledger.node_spans
    )
    runs = [run for run, _ in known]
    real = [(seen.started, seen.finished) for _, seen in known]
    nodes = {span.node.name: span.node for span in ledger.node_spans}
    demand = demand_on(nodes.values())

    def milli(pod: Pod, node: str | None) -> float:
        return milli_on(pod, nodes[node].gpu) if node in nodes else demand(pod)

    real_milli = [milli(run.pod, seen.node) for run, seen in known]
    predicted_milli = [milli(run.pod, run.stint.node if run.stint else None) for run in runs]
    predicted = [(run.stint.start if run.stint else None, run.finished) for run in runs]
    return Hindsight(
        pods=len(known),
        until_seconds=until,
        observed=_outcome(runs, real, real_milli, until, capacity),
        predicted=_outcome(runs, predicted, predicted_milli, until, capacity),
        mean_wait_error_seconds=float(np.abs(_waits(runs, real, until) - _waits(runs, predicted, until)).mean()),
    )


def _was_given_up(run: PodRun, seen: Observed) -> bool:
    return seen.started is None and run.pod.duration == 0


def _waits(runs: Sequence[PodRun], spans: Sequence[_Span], until: float) -> np.ndarray:
    starts = np.array([until if start is None else min(start, until) for start, _ in spans])
    waits: np.ndarray = np.maximum(starts - np.array([run.submitted for run in runs]), 0)
    return waits


def _outcome(
    runs: Sequence[PodRun], spans: Sequence[_Span], milli: Sequence[float], until: float, capacity: float
) -> Outcome:
    held = [
        each * (min(until if end is None else end, until) - start)
        for each, (start, end) in zip(milli, spans, strict=True)
        if start is not None and start <= until
    ]
    waits = _waits(runs, spans, until)
    return Outcome(
        started_pods=len(held),
        mean_wait_seconds=float(waits.mean()),
        p95_wait_seconds=float(np.percentile(waits, 95)),
        gpu_utilization=sum(held) / capacity if capacity else 0,
    )
