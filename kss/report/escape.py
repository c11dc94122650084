"""Keeping users' text as text."""

import re

# C0 and C1 controls, line separators, lone surrogates, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(
    r"""[\\`*\[\]<>|~&$#@]
    | (?<![^\W_])_ | _(?![^\W_])         # an underscore inside a word is harmless
    | :(?=//) | (?<=www)\.               # bare addresses turn into links
    | ^[-+](?=[-\s])                     # list markers and rules
    """,
    re.VERBOSE,
)


def printable(text: str) -> str:
    """Spell out the characters that would move the cursor or reorder a line."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", printable(text))
    return re.sub(r"^(\d+)([.)]\s)", r"\1\\\2", escaped)
