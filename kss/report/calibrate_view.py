"""A calibration in the terminal."""

from collections.abc import Callable

from rich.console import Group, RenderableType
from rich.text import Text

from kss.inputs import dump_yaml
from kss.report.table import Cell, Column, Table
from kss.report.terminal import stacked
from kss.report.units import COUNT, PERCENT
from kss.serving.calibration.result import CalibrationResult, CalibrationRow

_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "ttft_seconds": ("First token, ms", lambda seconds: f"{seconds * 1000:,.0f}"),
    "inter_token_seconds": ("Between tokens, ms", lambda seconds: f"{seconds * 1000:,.1f}"),
    "latency_seconds": ("Latency, s", lambda seconds: f"{seconds:,.2f}"),
    "output_tokens_per_second": ("Tokens a second", COUNT),
}


def calibrate_view(result: CalibrationResult) -> RenderableType:
    columns = [Column("Prompt", COUNT), Column("Output", COUNT), Column("Clients")]
    runs = Table(
        [*columns, *(Column(title) for title, _ in _FIGURES.values())],
        list(map(_cells, result.rows)),
        "Predicted / measured (error)",
    )
    errors = Table(
        [Column("Error"), *(Column(title.partition(",")[0], PERCENT) for title, _ in _FIGURES.values())],
        [["Median", *dict(result.median_errors).values()], ["p90", *dict(result.p90_errors).values()]],
        "On the measured rows",
        "To test the fit, leave some rows blank and compare their predictions.",
    )
    profile = dump_yaml({"replica": {"llm": [result.profile]}}).rstrip()
    return Group(stacked([runs, errors, "For the ServiceModel's spec (--out DIR writes a whole one):"]), Text(profile))


def _cells(row: CalibrationRow) -> list[Cell]:
    cells: list[Cell] = [row.prompt_tokens, row.output_tokens]
    cells.append(f"{row.request_rate:g} a second" if row.request_rate else f"{row.clients:,}")
    for field, (_, show) in _FIGURES.items():
        predicted, measured, error = (getattr(each, field) for each in (row.predicted, row.measured, row.errors))
        cells.append(show(predicted) + (f" / {show(measured)} ({error:+z.0%})" if measured else ""))
    return cells
