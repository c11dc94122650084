"""`kss init`."""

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
        for name, path in known.items():
            print(f"{name:{width}}  {describe(path)}".rstrip())
    else:
        for path in init(example, folder):
            print(f"wrote {printable(str(path))}")
