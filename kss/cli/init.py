"""`kss init`."""

import shutil
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from kss.examples import describe, examples, init
from kss.report.escape import printable


def command(
    example: Annotated[str | None, typer.Argument(help="Which one. Leave it out to list them.")] = None,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put its files.")] = Path(),
) -> None:
    """Copy an example, or the template of a plugin, into a folder."""
    if example is None:
        known = examples()
        width = max(map(len, known))
        # Piped, each example stays on one line, for grep.
        columns = max(shutil.get_terminal_size().columns, 2 * width) if sys.stdout.isatty() else sys.maxsize
        for name, path in known.items():
            print(textwrap.fill(f"{name:{width}}  {describe(path)}", columns, subsequent_indent=" " * (width + 2)))
    else:
        for path in init(example, folder):
            print(f"wrote {printable(str(path))}")
