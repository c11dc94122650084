"""The labels and annotations that kss reads, and reading them with a clear error."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from kss.objects.documents import Source

T = TypeVar("T")

NAMESPACE_NAME = "kubernetes.io/metadata.name"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"

SUBMIT_TIME = "kss.io/submit-time"
DURATION = "kss.io/duration"
HOURLY_COST = "kss.io/hourly-cost"

CREATION_TIME = "alibabacloud.com/creation-time"
DELETION_TIME = "alibabacloud.com/deletion-time"


def read_key(values: Mapping[str, str], key: str, parse: Callable[[str], T], source: Source) -> T | None:
    """Parse a label or annotation, if it is there. `parse` raises ValueError with the mend as its text."""
    if key not in values:
        return None
    try:
        return parse(values[key])
    except ValueError as error:
        raise source.error(f"{key}: {values[key]!r}: {error}") from None


def whole_number(text: str) -> int:
    if not (text.isascii() and text.strip().isdigit() and len(text) < 19):
        raise ValueError("write a whole number, 0 or more")
    return int(text)


def price(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = -1.0
    if not 0 <= value < float("inf"):
        raise ValueError("write a plain number, 0 or more, like 12.50")
    return value
