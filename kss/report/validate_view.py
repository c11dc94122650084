"""`validate`'s result in the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from kss.live.validation.results import Disagreement, ValidateResult, View
from kss.report.table import Column, Table, number
from kss.report.terminal import counted, stacked

_DISAGREEMENTS_SHOWN = 10
_NAMES_SHOWN = 4
_WHO_DECIDED = {
    "compared": "The real scheduler decided each for itself",
    "vetted": "kss chose the nodes, and the real filters vetted them",
}


def validate_view(result: ValidateResult) -> RenderableType:
    return stacked(_blocks(result))


def _blocks(result: ValidateResult) -> Iterator[str | Table]:
    summary = result.summary
    share = f"{summary.agreed:,} of {counted(summary.decisions, 'decision')}"
    yield f"kss and Kubernetes {result.kubernetes} agree on {share}. {_WHO_DECIDED[result.mode]}."
    rows = [
        *((f"Agreed: {outcome}", count) for outcome, count in summary.agreed_by_outcome.items() if count),
        *((f"Not judged: {each.reason}", len(each.pods)) for each in result.unjudged),
        ("Disagreed", summary.disagreed),
    ]
    yield Table([Column("Outcome"), Column("Pods", number(0))], rows)
    yield from map(_both_sides, result.disagreements[:_DISAGREEMENTS_SHOWN])
    if summary.disagreed > _DISAGREEMENTS_SHOWN:
        yield f"{summary.disagreed - _DISAGREEMENTS_SHOWN:,} more disagreements are in -o json."


def _both_sides(disagreement: Disagreement) -> Table:
    where = "" if disagreement.fuzz_cluster is None else f" in random cluster {disagreement.fuzz_cluster}"
    rows = [
        ("Difference", disagreement.explanation),
        ("kss", _answer(disagreement.kss)),
        ("kube-scheduler", _answer(disagreement.real)),
    ]
    return Table([Column("Pod"), Column(f"{disagreement.namespace}/{disagreement.name}{where}")], rows)


def _answer(view: View) -> str:
    if view.victims:
        return f"{_some(view.nodes)}, after preempting {_some(view.victims)}"
    return _some(view.nodes) or view.message or ""


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
