"""Writing files so that none is ever left half written."""

import csv
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from kss.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    A link keeps pointing at its file. A device or a pipe cannot be replaced, so it is written in place.
    """
    try:
        if _is_stream(path):
            yield path
            return
        target = Path(os.path.realpath(path))
        scratch = target.with_name(f".{os.getpid()}.{target.name}")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"{path}: cannot write the file ({reason}). Check the path and the free space.") from error


def _is_stream(path: Path) -> bool:
    # /dev/stdout is a stream even when the shell has pointed it at an ordinary file.
    return path.exists() and (path.parent in (Path("/dev"), Path("/dev/fd")) or not (path.is_file() or path.is_dir()))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_csv(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows under the first one's keys. Text that a spreadsheet would run as a formula gets a leading quote."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for index, row in enumerate(rows):
            if not index:
                writer.writerow(map(_inert, row))
            writer.writerow(map(_inert, row.values()))


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
