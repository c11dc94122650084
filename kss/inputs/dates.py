"""A column of dates, in whichever order of day, month and year a spreadsheet or a job log wrote them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from kss.inputs.tables import Table
from kss.objects.times import parse_timestamp

_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
)  # fmt: skip
_MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES, 1) for end in (3, 4, None)}
_PART = r"(\d{1,4}|[a-z]{3,9})"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}[-/., ]+{_PART}[-/., ]+(\d{{1,4}})\.?"
    r"(?:[t, ]+(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?\s*(?P<half>[ap]m)?)?"
    r"\s*(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?",
    re.ASCII,
)
# Where the year, the month and the day stand.
_ORDERS = {"year first": (0, 1, 2), "day first": (2, 1, 0), "month first": (2, 0, 1)}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LIKE_ISO = "Write dates like 2026-01-05 09:30:00"


def holds_dates(table: Table, column: str) -> bool:
    first = next(filter(_is_given, table.each_text(column)), "")
    return bool(_ISO_DATE.match(first) or _DATE.fullmatch(_plain(first)))


def read_dates(table: Table, column: str) -> list[float | None]:
    """Seconds since 1970. A date with no zone is in UTC. The whole column must allow only one reading."""
    with suppress(ValueError):
        return [parse_timestamp(text) if _is_given(text) else None for text in table.texts(column)]
    orders = set(_ORDERS)

    def narrow(text: str) -> dict[str, float]:
        if not _is_given(text):
            return {}
        readings = _readings(text)
        if orders.isdisjoint(readings):
            problem = f"the dates above it are written {' or '.join(sorted(orders))}" if readings else "not a date"
            raise ValueError(f"{problem}. {_LIKE_ISO}")
        orders.intersection_update(readings)
        return readings

    cells = table.parsed(column, narrow)
    for row, readings in enumerate(cells):
        if len({readings.get(order) for order in orders}) > 1:
            problem = f"{table.texts(column)[row]!r} could be written {' or '.join(sorted(orders))}"
            raise table.error(row, column, f"{problem}, and no other row settles it. {_LIKE_ISO}")
    return [readings.get(min(orders)) for readings in cells]


def _is_given(text: str) -> bool:
    return text not in ("", "Unknown")  # Slurm's word for a time that is yet to come.


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _readings(text: str) -> dict[str, float]:
    """What the text means in each order that makes a date of it."""
    with suppress(ValueError):
        return dict.fromkeys(_ORDERS, parse_timestamp(text))
    readings = {}
    if match := _DATE.fullmatch(_plain(text)):
        for order, places in _ORDERS.items():
            with suppress(ValueError, OverflowError):
                readings[order] = _moment(match, *(match[place + 1] for place in places)).timestamp()
    return readings


def _moment(time: re.Match[str], year: str, month: str, day: str) -> datetime:
    hour = int(time["hour"] or 0)
    if len(year) not in (2, 4) or (time["half"] and not 1 <= hour <= 12):
        raise ValueError("not a date")
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "pm" else 0)
    zone = datetime.fromisoformat(f"2000-01-01T00:00{time['zone']}").tzinfo if time["zone"] else UTC
    century = 2000 if len(year) == 2 else 0
    minute = datetime(
        century + int(year), _MONTHS.get(month) or int(month), int(day), hour, int(time["minute"] or 0), tzinfo=zone
    )
    return minute + timedelta(seconds=float((time["second"] or "0").replace(",", ".")))
