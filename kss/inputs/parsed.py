"""What the YAML and JSON parsers return, and the rules that they share."""

import re
from dataclasses import dataclass, field
from typing import Any

# In these maps of strings the API server reads a null as "". Anywhere else a null field is an absent one.
STRING_MAPS = frozenset({"labels", "annotations", "nodeSelector", "matchLabels"})
UNRENDERED = "this is a template that was never rendered. Pass what `helm template` (or your own tool) prints"
PLACEHOLDER = re.compile(r"\{\{|\$[{(]\w")
"""What Helm, Jinja, envsubst or Kustomize would replace. Look for it only where a cluster refuses such text."""
# Half of a dump can be this bookkeeping, which nothing in scheduling reads.
UNREAD_KEY = "managedFields"


@dataclass
class Parsed:
    """The documents of one file."""

    values: list[Any] = field(default_factory=list)
    repeats: list[tuple[str, str]] = field(default_factory=list)
    """The place and the name of each key that a mapping repeats."""
    lines: dict[int, int] = field(default_factory=dict)
    """The first line of each document and of each `List` item, by `id`, where the parser knows it."""


def settle_nulls(mapping: dict[str, Any], *, as_text: bool) -> None:
    for key in [key for key, value in mapping.items() if value is None]:
        if as_text:
            mapping[key] = ""
        else:
            del mapping[key]
