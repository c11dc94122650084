"""`kss compare --scenario`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kss.cli.options import Format
from kss.cli.output import emit, progress_bar, warn
from kss.cli.report_hint import check_report, point_to_report
from kss.files import write_text
from kss.policy.settings import Settings

if TYPE_CHECKING:
    from rich.console import RenderableType

Scenarios = Annotated[
    list[str] | None,
    typer.Option(
        "--scenario",
        metavar="PATH|OPTION=VALUE,...",
        help="Compare autoscaling runs: what this one adds to -f. OPTION=* runs every value. Repeat for more.",
    ),
]


def run_scenarios(
    files: Sequence[str] | None,
    scenarios: Sequence[str],
    settings: Sequence[Settings],
    output: Format,
    out: Path | None,
) -> None:
    from kss.experiments.scenarios import compare_scenarios

    check_report(out, "comparison.json")
    with progress_bar("Serving") as progress:
        comparison = compare_scenarios(files or (), scenarios, settings, progress)
    if out is not None:
        from kss.report.publish import write_report
        from kss.report.scenarios_page import scenarios_page

        write_text(out / "comparison.json", comparison.model_dump_json(indent=2) + "\n")
        write_report(scenarios_page(comparison), out)

    def view() -> RenderableType:
        from kss.report.scenarios_view import scenarios_view

        return scenarios_view(comparison)

    warn(comparison.all_notes())
    emit(comparison, output, view)
    point_to_report(out)
