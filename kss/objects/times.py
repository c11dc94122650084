"""Durations and timestamps, as seconds."""

import math
import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNITS)})")
_DURATION = re.compile(rf"(?:{_PART.pattern})+")


def parse_duration(value: object) -> float:
    """Seconds in a number, or in a text like `90s` or `1h30m`. Raises ValueError."""
    text = str(value).strip()
    if _DURATION.fullmatch(text):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(text))
    else:
        try:
            seconds = float(text)
        except ValueError:
            raise ValueError("not a duration; write seconds, or like 90s, 1h30m or 2d") from None
    if not 0 <= seconds < math.inf:
        raise ValueError("a duration must be finite and not negative")
    return seconds


def parse_timestamp(text: str) -> float:
    """Seconds since 1970 in an RFC 3339 timestamp; one with no zone is UTC. Raises ValueError."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError("not a timestamp; write it like 2026-01-05T09:30:00Z") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def format_timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def _checked_timestamp(text: str) -> str:
    parse_timestamp(text)
    return text


Duration = Annotated[float, BeforeValidator(parse_duration)]
"""A field that holds seconds, written as a number or like `1h30m`."""

Timestamp = Annotated[str, AfterValidator(_checked_timestamp)]
"""A field that holds a valid RFC 3339 text."""
