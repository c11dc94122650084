"""`kss schema`."""

import json
from typing import Annotated

import typer


def _names() -> list[str]:
    from kss.schemas import FORMATS

    return list(FORMATS)


Name = Annotated[
    str | None, typer.Argument(metavar="[FORMAT]", help="Which one. Leave it out to list them.", autocompletion=_names)
]


def command(name: Name = None) -> None:
    """Print the JSON Schema of a result, or of a file in one of kss's own formats."""
    from kss.schemas import FORMATS, json_schema

    if name is None:
        width = max(map(len, FORMATS))
        for known, format in FORMATS.items():
            print(f"{known:{width}}  {format.description}")
    else:
        print(json.dumps(json_schema(name), indent=2))
