"""An autoscaling run in the terminal."""

from rich.console import RenderableType

from kss.report.autoscale_tables import describe_run, run_tables, verdict
from kss.report.terminal import plugin_reports, stacked
from kss.serving.results import AutoscaleResult


def autoscale_view(result: AutoscaleResult) -> RenderableType:
    verdicts = map(verdict, result.services)
    return stacked([describe_run(result), *verdicts, *run_tables(result), *plugin_reports(result.reports)])
