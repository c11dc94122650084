"""Writing a page in every form."""

from collections.abc import Sequence
from pathlib import Path

from kss.files import write_text
from kss.report.markdown import render_markdown
from kss.report.page import Page


def write_report(page: Page, folder: Path, picture_formats: Sequence[str] = ("png",)) -> list[Path]:
    """Write `report.html`, `report.md` and a picture of each chart ("png", "pdf"). Return the paths, HTML first."""
    # These load plotly, Jinja and matplotlib, which a run without `--out` should not wait for.
    from kss.report.html import render_html
    from kss.report.pictures import save_pictures

    texts = {folder / "report.html": render_html(page), folder / "report.md": render_markdown(page)}
    for path, text in texts.items():
        write_text(path, text)
    return [*texts, *save_pictures(page.charts(), folder, picture_formats)]
