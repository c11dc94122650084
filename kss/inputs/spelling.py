"""Telling a slip of the keyboard from another name."""

import difflib
from collections.abc import Collection


def closest(name: str, known: Collection[str], cutoff: float) -> str:
    """The known name that `name` is probably a slip for, or "". `cutoff` is the likeness needed, up to 1."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name[:200].lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[close[0]] if close else ""
