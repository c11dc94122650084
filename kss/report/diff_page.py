"""`diff`'s result as a pull-request comment, and as a page."""

from collections.abc import Iterator

from kss.cluster.node_info import Placement
from kss.report import diff_blocks
from kss.report.escape import markdown_text, printable
from kss.report.heat_map import MOST_LABELLED_NODES, grouped_gpu_nodes, node_data
from kss.report.incomplete import incomplete, qualified
from kss.report.markdown import paragraphs
from kss.report.page import Block, Page, Section, Text, Widget
from kss.report.table import Table
from kss.report.terminal import capped, counted
from kss.sim.diff.result import DiffResult, Layout

# GitHub takes 65,536 characters in a comment.
_PODS_IN_A_COMMENT = 40
_NOTES_IN_A_COMMENT = 10
_LONGEST_LINE = 600
_PODS_ON_A_PAGE = 2000


def diff_markdown(result: DiffResult) -> str:
    parts = [f"### kss diff: {diff_blocks.verdict(result)}"]
    parts += [f"**{markdown_text(incomplete(result.unemulated))}**"] if result.unemulated else []
    parts.append(markdown_text(diff_blocks.what_was_done(result)))
    for heading, lines in diff_blocks.regressions(result):
        parts.append("\\\n  ".join((f"- **{markdown_text(heading)}**", *map(_brief, lines))))
    parts += (part for block in _summary(result) for part in paragraphs(block, depth=4))
    if result.pods:
        table = capped(diff_blocks.pods_table(result, why=False), _PODS_IN_A_COMMENT)
        parts += _folded(f"Pods that differ: {len(result.pods):,}", paragraphs(table))
    if result.notes:
        shown = [f"- {_brief(note.message)}" for note in result.notes[:_NOTES_IN_A_COMMENT]]
        parts += _folded(counted(len(result.notes), "warning"), ["\n".join(shown)])
    return "\n\n".join(filter(None, parts)) + "\n"


def diff_page(result: DiffResult) -> Page:
    found = [Text(" ".join((heading, *lines)), warning=True) for heading, lines in diff_blocks.regressions(result)]
    pods = [capped(diff_blocks.pods_table(result), _PODS_ON_A_PAGE)] if result.pods else []
    sections = [
        Section("Regressions", found),
        Section("What changes", list(_summary(result))),
        Section("Every GPU, before and after", list(_heat_map(*result.layouts)) if result.layouts else []),
        Section("Pods that differ", pods),
        Section("Warnings", [Text(note.message, warning=True) for note in result.notes]),
    ]
    subtitle = qualified(diff_blocks.what_was_done(result), result.unemulated)
    return Page(diff_blocks.verdict(result), subtitle, [section for section in sections if section.blocks])


def _summary(result: DiffResult) -> Iterator[Block]:
    for block in diff_blocks.summary_blocks(result):
        if not isinstance(block, Table):
            yield Text(block)
        elif block.rows:
            yield block


def _brief(text: str) -> str:
    return markdown_text(text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…")


def _folded(title: str, parts: list[str]) -> list[str]:
    return [f"<details><summary>{title}</summary>", *parts, "</details>"]


def _on_cards(layout: Layout) -> Iterator[tuple[Placement, tuple[tuple[int, ...], float]]]:
    hardware = {node.name: node.gpu for node in layout.nodes}
    return ((each, hardware[each.node].on_cards(each.gpus, each.milli_each)) for each in layout.placements)


def _heat_map(before: Layout, after: Layout) -> Iterator[Widget]:
    nodes = grouped_gpu_nodes({node.name: node for layout in (before, after) for node in layout.nodes}.values())
    rows = {node.name: row for row, node in enumerate(nodes)}
    pods: dict[str, int] = {}
    runs = [
        {
            "name": name,
            "waiting": [layout.pending_pods],
            "capacity": sum(node.gpu.card_count for node in layout.nodes),
            "stints": [
                [0, 1, pods.setdefault(placement.pod.key, len(pods)), rows[placement.node], milli_each, *cards]
                for placement, (cards, milli_each) in _on_cards(layout)
                if cards and placement.node in rows
            ],
        }
        for name, layout in (("Before", before), ("After", after))
    ]
    names = list(map(printable, pods))
    if nodes:
        yield Widget(
            "heat_map",
            {
                "nodes": node_data(nodes),
                "moments": [""],
                "opening": 0,
                "pods": names,
                "labels": [name.partition("/")[2] for name in names] if len(nodes) <= MOST_LABELLED_NODES else None,
                "runs": runs,
            },
        )
