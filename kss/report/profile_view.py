"""The table that `--profile` prints."""

from collections.abc import Mapping

from rich.console import RenderableType

from kss.policy.profiling import Cost
from kss.report.table import Column, Table
from kss.report.terminal import stacked

_ROWS_SHOWN = 12
_COLUMNS = (
    Column("Plugin"),
    Column("Method"),
    Column("Seconds", "{:.3f}".format),
    Column("Calls", "{:,}".format),
    Column("Nodes judged", "{:,}".format),
    Column("Cache hits", "{:.1%}".format),
)


def profile_view(costs: Mapping[tuple[str, str], Cost], seconds: float) -> RenderableType:
    ranked = sorted(costs.items(), key=lambda item: -item[1].seconds)
    rows = [
        [plugin, method, cost.seconds, cost.calls, cost.asked or None, _hit_rate(cost)]
        for rank, ((plugin, method), cost) in enumerate(ranked)
        if cost.asked or (cost.calls and rank < _ROWS_SHOWN)
    ]
    in_plugins = sum(cost.seconds for cost in costs.values())
    summary = f"Plugins took {in_plugins:.2f} s of {seconds:.2f} s. Timing each call slows the run."
    return stacked([Table(_COLUMNS, rows, "Time by plugin"), summary])


def _hit_rate(cost: Cost) -> float | None:
    return cost.recalled / (cost.recalled + cost.asked) if cost.asked else None
