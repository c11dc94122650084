"""The errors that kss reports as one message, without a traceback."""

import difflib
from collections.abc import Collection


class KssError(Exception):
    """A fault in what the user gave us. The text says where, what, and how to mend it."""


class InputError(KssError):
    """A file, flag or argument that cannot be used."""


class PluginError(KssError):
    """A plugin that cannot be loaded, raised, or broke its contract."""


def suggest(name: str, known: Collection[str]) -> str:
    """A sentence that offers the closest known name, or else lists them."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    if close := difflib.get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[close[0]]!r}?"
    return f"Choose from: {', '.join(sorted(known))}."
