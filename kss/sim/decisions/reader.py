"""Reading back the records that change the cluster."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from kss.errors import InputError
from kss.objects.documents import Source, validate
from kss.objects.model import Model

SCHEMA_VERSION = 1


class Run(Model):
    """The first record. Its other fields are the run's settings."""

    command: str
    nodes: tuple[str, ...]
    """Those that were there at the start."""


class PodRecord(Model):
    time: float
    namespace: str
    name: str

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Bind(PodRecord):
    node: str
    gpus: tuple[int, ...]
    given: bool = False
    """The input bound it; the scheduler had no say."""
    manifest: dict[str, Any] | None = None
    """Only for a pod that the input does not have."""


class Evict(PodRecord):
    """The pod lost its node and is pending again."""

    node: str
    why: str
    by: str | None = None
    """The pod that it made room for, as namespace/name."""


class Finish(PodRecord):
    """The pod is gone."""

    node: str | None = None


class NodeChange(Model):
    time: float
    name: str
    change: Literal["add", "update", "remove"]
    manifest: dict[str, Any] | None = Field(default=None, repr=False)
    """The node as it now is, unless it was removed."""


Change = Bind | Evict | Finish | NodeChange
_MODELS: dict[str, type[Run | Change]] = {
    "run": Run,
    "bind": Bind,
    "evict": Evict,
    "finish": Finish,
    "node": NodeChange,
}
_ADVICE = "Give a file that `--decisions` wrote."


def read_changes(path: Path) -> Iterator[Run | Change]:
    """The run's header, then every change in the order that it happened. Explanations are passed over."""
    started = False
    for source, record in _records(path):
        if not started and record["type"] != "run":
            raise source.error(f"the first record is not of type 'run'. {_ADVICE}")
        started = True
        if model := _MODELS.get(record["type"]):
            yield validate(model, record, source)
    if not started:
        raise InputError(f"{path}: there are no records. {_ADVICE}")


def _records(path: Path) -> Iterator[tuple[Source, dict[str, Any]]]:
    """A line at a time, because these files can be larger than memory."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    source = Source(str(path), number)
                    yield source, _record(line, source)
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot read the file ({reason}). {_ADVICE}") from error


def _record(line: str, source: Source) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        raise source.error(f"this line is not JSON, or is cut short. {_ADVICE}") from None
    if not (isinstance(record, dict) and isinstance(record.get("type"), str)):
        raise source.error(f"this is not a decision record. {_ADVICE}")
    if (version := record.get("schemaVersion")) != SCHEMA_VERSION:
        raise source.error(f"schemaVersion is {version!r}, and this kss reads {SCHEMA_VERSION}. Record the run again.")
    return record
