import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from kss.report.markdown import render_markdown
from kss.report.page import BarChart, Bars, Line, LineChart, Page, Section, Text
from kss.report.palette import Palette
from kss.report.publish import write_report
from kss.report.table import Column, Table, number
from kss.report.terminal_table import TerminalTable

AWKWARD = [
    "<script>alert(1)</script>",
    "a|b",
    "**bold** _x_ `code` ~~gone~~",
    "[link](target) ![picture](target)",
    r"$\frac{$ \\",
    "&amp;",
    "- item",
    "12. item",
    "# heading",
    "[red]x[/red]",
]


def lines(name, *names):
    return LineChart(name, "Title", "x", "y", [Line(each, [0, 1], [1, None]) for each in names])


@pytest.mark.parametrize(
    ("best", "values", "want"),
    [
        pytest.param("high", [1, 3, 2], [False, True, False], id="highest"),
        pytest.param("low", [2, None, 1], [False, False, True], id="a missing value never leads"),
        pytest.param("high", [2.96, 3.04, 1], [True, True, False], id="values that look equal share the lead"),
        pytest.param("high", [3.01, 3.02], [False, False], id="no leader when all look equal"),
        pytest.param(None, [1, 2], [False, False], id="no direction"),
    ],
)
def test_best_cells(best, values, want):
    table = Table([Column("value", number(1), best)], [[value] for value in values])
    assert [row[0][1] for row in table.shown_rows()] == want


@pytest.mark.parametrize("name", AWKWARD)
def test_markdown_keeps_names_as_text(name):
    page = Page("Title", "", [Section("Part", [Text(name), Table([Column("name")], [[name]])])])
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(render_markdown(page))
    inlines = [[(child.type, child.content) for child in token.children] for token in tokens if token.children]
    assert inlines == [[("text", text)] for text in ("Title", "Part", name, "name", name)]


def test_terminal_keeps_names_as_text():
    console = Console(width=100)
    with console.capture() as capture:
        console.print(TerminalTable(Table([Column("name")], [["[red]x[/red] :smile: \x1b[2J"]])))
    assert r"[red]x[/red] :smile: \x1b[2J" in capture.get()


@pytest.mark.parametrize(
    ("width", "words"),
    [(80, "Policy Mean wait Mean latency Longest queue"), (28, "Mean Mean Longest"), (20, "Policy a")],
)
def test_a_table_of_numbers_fits_the_terminal(width, words):
    columns = [Column("Policy"), *(Column(title, number()) for title in ("Mean wait", "Mean latency", "Longest queue"))]
    console = Console(width=width)
    with console.capture() as capture:
        console.print(TerminalTable(Table(columns, [("a", 1, 2, 3)]), may_turn=True))
    assert capture.get().splitlines()[0].split() == words.split()


def test_a_narrow_table_keeps_its_title_and_caption_on_one_line():
    console = Console(width=40)
    with console.capture() as capture:
        console.print(TerminalTable(Table([Column("n")], [["1"]], "A long title", "And a longer caption.")))
    shown = capture.get().splitlines()
    assert (shown[0], shown[-1]) == ("A long title", "And a longer caption.")


def test_a_name_keeps_its_colour_and_no_chart_repeats_one():
    charts = [lines("one", "a", "b"), lines("two", "c", "b"), lines("three", "a", "c")]
    one, two, three = map(Palette(charts).series, charts)
    assert one[1] == two[1]
    assert one[0] == three[0]
    assert all(len(set(colours)) == 2 for colours in (one, two, three))


def test_every_form_is_written_and_repeatable(tmp_path):
    bars = BarChart("bars", AWKWARD[4], "y", AWKWARD[3:5], [Bars("_a", [1, None], [0.1, 0])], show=number())
    page = Page(AWKWARD[0], "", [Section("Part", [lines("lines", *AWKWARD[3:5]), bars])])
    first, second = (write_report(page, tmp_path / name, ("png", "pdf")) for name in "ab")
    names = ["report.html", "report.md", "lines.png", "lines.pdf", "bars.png", "bars.pdf"]
    assert [path.name for path in first] == names
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert AWKWARD[0] not in first[0].read_text()
