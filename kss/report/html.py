"""A page as one HTML file that works offline."""

import itertools
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from kss.report.escape import printable
from kss.report.interactive import plotly_figure
from kss.report.page import BarChart, Block, Chart, Page, Widget
from kss.report.palette import Palette
from kss.version import __version__

_CHARACTERS_IN_HALF_A_PAGE = 100


def render_html(page: Page) -> str:
    environment = Environment(
        loader=PackageLoader("kss.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    charts = page.charts()
    palette = Palette(charts)
    return environment.get_template("page.html").render(
        page=page,
        runs_of_a_kind=_runs_of_a_kind,
        crowded=_crowded,
        figures={chart.name: plotly_figure(chart, palette) for chart in charts},
        widgets=[block for block in page.blocks() if isinstance(block, Widget)],
        plotly=get_plotlyjs() if charts else "",
        version=__version__,
    )


def _crowded(charts: Sequence[Chart]) -> bool:
    """Whether some chart's legend or categories would leave it little room beside another."""
    labels = [[series.name for series in chart.series] for chart in charts]
    labels += [list(chart.categories) for chart in charts if isinstance(chart, BarChart)]
    return any(sum(map(len, each)) > _CHARACTERS_IN_HALF_A_PAGE for each in labels)


def _runs_of_a_kind(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """Neighbouring blocks of one kind, so that charts can stand side by side."""
    groups = itertools.groupby(blocks, lambda block: "Chart" if isinstance(block, Chart) else type(block).__name__)
    return [(kind, list(group)) for kind, group in groups]
