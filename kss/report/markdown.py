"""A page as Markdown. Charts are links to the pictures beside it."""

from collections.abc import Iterable

from kss.report.escape import markdown_text
from kss.report.page import BarChart, Block, Headlines, LineChart, Page, Text, Widget
from kss.report.table import Table


def render_markdown(page: Page) -> str:
    parts = [f"# {markdown_text(page.title)}", markdown_text(page.subtitle)]
    for section in page.sections:
        if any(isinstance(block, Widget) for block in section.blocks):
            continue
        parts.append(f"## {markdown_text(section.title)}")
        for block in section.blocks:
            parts += paragraphs(block)
    return "\n\n".join(filter(None, parts)) + "\n"


def paragraphs(block: Block, depth: int = 3) -> list[str]:
    match block:
        case Text(text, warning):
            return [("> **Note:** " if warning else "") + markdown_text(text)]
        case Headlines(items):
            lines = (
                f"- {markdown_text(item.label)}: **{markdown_text(item.value)}**"
                + (f" ({markdown_text(item.detail)})" if item.detail else "")
                for item in items
            )
            return ["\n".join(lines)]
        case Table():
            heading = block.title and f"{'#' * depth} {markdown_text(block.title)}"
            return [heading, _table(block), markdown_text(block.caption)]
        case LineChart() | BarChart():
            return [f"![{markdown_text(block.title)}]({block.name}.png)", markdown_text(block.caption)]
        case Widget():
            return []


def _table(table: Table) -> str:
    lines = [
        _row(markdown_text(column.title) for column in table.columns),
        _row("---:" if column.show else "---" for column in table.columns),
    ]
    for row in table.shown_rows():
        lines.append(_row(f"**{markdown_text(text)}**" if best else markdown_text(text) for text, best in row))
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
