"""What a report says, apart from how it is drawn. Every string here is plain text: each renderer escapes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kss.report.table import Table


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Headline:
    """One figure in large type."""

    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Headlines:
    items: Sequence[Headline]


@dataclass(frozen=True)
class Line:
    """A named series; None in `y` leaves a gap. `low` and `high` shade a band around it."""

    name: str
    x: Sequence[float]
    y: Sequence[float | None]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    dashed: bool = False
    step: bool = False
    labels: Sequence[str] = ()
    """With a label for each, the points stand apart with no line, and `low` and `high` are error bars."""


@dataclass(frozen=True)
class LineChart:
    """`name` is the stem of the picture's file."""

    name: str
    title: str
    x_label: str
    y_label: str
    series: Sequence[Line]
    caption: str = ""
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    log_x: bool = False
    counts: bool = False
    """Whether the values count things, so that the axis shows no fractions."""

    def highest(self) -> float:
        return max((value or 0 for line in self.series for value in line.y), default=0)


@dataclass(frozen=True)
class Bars:
    """One bar for each category. `errors` are half-widths."""

    name: str
    values: Sequence[float | None]
    errors: Sequence[float] = ()


@dataclass(frozen=True)
class BarChart:
    """With `show`, each bar carries its value."""

    name: str
    title: str
    y_label: str
    categories: Sequence[str]
    series: Sequence[Bars]
    caption: str = ""
    x_label: str = ""
    y_range: tuple[float, float] | None = None
    stacked: bool = False
    show: Callable[[float], str] | None = None


@dataclass(frozen=True)
class Widget:
    """An interactive part, in HTML only: `templates/<name>.html` and `<name>.js`, given `data` as JSON."""

    name: str
    data: Mapping[str, object] = field(default_factory=dict)


Chart = LineChart | BarChart
Block = Text | Headlines | Table | Chart | Widget


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: Sequence[Section]

    def blocks(self) -> Iterator[Block]:
        for section in self.sections:
            yield from section.blocks

    def charts(self) -> list[Chart]:
        return [block for block in self.blocks() if isinstance(block, Chart)]
