"""Results go to standard output; progress and warnings to standard error."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from kss.cli.options import Format
from kss.inputs import dump_yaml
from kss.objects.notes import Note
from kss.report.escape import printable
from kss.report.incomplete import incomplete
from kss.sim.given import Progress
from kss.sim.results import Result

if TYPE_CHECKING:
    from rich.console import RenderableType

_NAMES_SHOWN = 3
_WIDTH_WHEN_PIPED = 120
_SECONDS_BETWEEN_REDRAWS = 0.1


def emit(result: BaseModel | Mapping[str, Any], output: Format, view: Callable[[], RenderableType]) -> None:
    """Print a result. `view` is called only for a table, so import Rich and the view's module inside it."""
    if output is Format.TABLE:
        from rich.console import Console

        sized = sys.stdout.isatty() or "COLUMNS" in os.environ
        console = Console(markup=False, emoji=False, highlight=False, width=None if sized else _WIDTH_WHEN_PIPED)
        if unemulated := getattr(result, "unemulated", ()):
            console.print(printable(incomplete(unemulated)), style="bold")
        console.print(view())
    elif output is Format.YAML:
        plain = result.model_dump(mode="json", by_alias=True) if isinstance(result, BaseModel) else result
        sys.stdout.write(dump_yaml(plain))
    elif isinstance(result, Result):
        sys.stdout.writelines(result.json_pieces())
    elif isinstance(result, BaseModel):
        print(result.model_dump_json(indent=2, by_alias=True))
    else:
        print(json.dumps(result, indent=2, ensure_ascii=False))


def warn(notes: Iterable[Note]) -> None:
    for note in notes:
        more = len(note.pods) - _NAMES_SHOWN
        names = ", ".join(note.pods[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
        print(printable(f"warning: {note.message}" + (f" ({names})" if names else "")), file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    """A bar with the time left, which disappears at the end. None if standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn(label),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task, due = bar.add_task(label, total=None), 0.0

        def advance(done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + _SECONDS_BETWEEN_REDRAWS
                bar.update(task, completed=done, total=total, refresh=True)

        yield advance
