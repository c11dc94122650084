"""HAMi's resource names, and the list of cards that it keeps on a node."""

import json
from typing import NamedTuple

MEMORY = "nvidia.com/gpumem"
MEMORY_PERCENT = "nvidia.com/gpumem-percentage"
CORES = "nvidia.com/gpucores"

NODE_LABEL = ("gpu", "on")
REGISTER = "hami.io/node-nvidia-register"

_FIELDS = ("id", "count", "devmem", "devcore", "type", "numa", "health")


class Card(NamedTuple):
    model: str
    memory_mib: int


def healthy_cards(register: str) -> list[Card]:
    """Read the annotation in its JSON form, or in the older one of commas and colons. Raises ValueError."""
    try:
        if register.lstrip().startswith("["):
            entries = json.loads(register)
        else:
            rows = filter(None, register.strip().split(":"))
            entries = [dict(zip(_FIELDS, row.split(","), strict=False)) for row in rows]
        cards = [(Card(str(entry["type"]), int(entry["devmem"])), entry.get("health")) for entry in entries]
    except (ValueError, KeyError, TypeError, OverflowError):
        raise ValueError("copy the annotation from the node; each card needs its memory and its type") from None
    return [card for card, health in cards if health in (True, "true")]
