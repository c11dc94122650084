"""What the YAML and JSON parsers return, and the rules that they share."""

from dataclasses import dataclass, field
from typing import Any

# In these maps of strings the API server reads a null as "". Anywhere else a null field is an absent one.
STRING_MAPS = frozenset({"labels", "annotations", "nodeSelector", "matchLabels"})
# Half of a dump can be this bookkeeping, which nothing in scheduling reads.
UNRENDERED = "this is a template that was never rendered. Pass what `helm template` (or your own tool) prints"

UNREAD_KEY = "managedFields"


@dataclass
class Parsed:
    """The documents of one file."""

    values: list[Any] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    lines: dict[int, int] = field(default_factory=dict)
    """The first line of each document and of each `List` item, by `id`, where the parser knows it."""
