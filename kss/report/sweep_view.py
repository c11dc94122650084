"""A sweep's means in the terminal."""

from rich.console import RenderableType

from kss.experiments.sweep.result import SweepResult
from kss.report.sweep_tables import Layout
from kss.report.terminal import stacked


def sweep_view(result: SweepResult) -> RenderableType:
    layout = Layout(result)
    return stacked([layout.headline(), *layout.overview()], may_turn=True)
