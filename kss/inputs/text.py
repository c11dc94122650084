"""Bytes to text, however the file was compressed or encoded."""

import gzip
import io
import sys
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from kss.errors import InputError, suggest
from kss.inputs import limits
from kss.inputs.parquet import PARQUET_MAGIC, parquet_as_csv

STANDARD_INPUT = "-"

_CHUNK_BYTES = 2**20
_GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = b"PK\x03\x04"
# Another code page is read as one of the last two: every name that scheduling reads is ASCII, which they all share.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_CONTAINERS = (
    (
        0,
        _ZIP_MAGIC,
        "a workbook, or a zip archive that does not hold exactly one file. Unpack it, or save the sheet as CSV",
    ),
    (0, b"\xd0\xcf\x11\xe0", "a workbook. Save the sheet as CSV"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd. Unpack it first"),
    (0, b"\xfd7zXZ", "compressed with xz. Unpack it first"),
    (4, b"1AY&SY", "compressed with bzip2. Unpack it first"),
    (256, b"\0ustar", "a tar archive. Unpack it first"),
)


@dataclass(frozen=True)
class TextFile:
    """Decoded text whose lines end in LF. `path` is None if it did not come from a file."""

    name: str
    text: str = field(repr=False)
    path: Path | None = None


def read_text(source: str | Path) -> TextFile:
    """Read a file, or standard input for "-"."""
    path = None if str(source) == STANDARD_INPUT else Path(source)
    name = "standard input" if path is None else str(source)
    try:
        if path is None:
            data = _read_within_limit(sys.stdin.buffer, name)
        else:
            limits.FILE_BYTES.check(path.stat().st_size, name)
            with path.open("rb") as stream:
                data = _read_within_limit(stream, name)
    except FileNotFoundError as error:
        raise InputError(f"{name}: no such file or folder. {_nearest_file(Path(source))}") from error
    except OSError as error:
        raise InputError(f"{name}: cannot read the file ({error.strerror or error}).") from error
    if data.startswith(_GZIP_MAGIC):
        data = _decompress(data, name)
    elif data.startswith(_ZIP_MAGIC):
        data = _only_member(data, name)
    elif data.startswith(PARQUET_MAGIC) and 0 in data:
        data = parquet_as_csv(data, name)
    return TextFile(name, _decode(data, name), path)


def _read_within_limit(stream: IO[bytes] | gzip.GzipFile, name: str) -> bytes:
    data, most = io.BytesIO(), limits.FILE_BYTES.value
    while chunk := stream.read(_CHUNK_BYTES):
        data.write(chunk)
        if data.tell() > most:
            raise limits.FILE_BYTES.exceeded(name)
    return data.getvalue()


def _decompress(data: bytes, name: str) -> bytes:
    try:
        return _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(data)), f"{name}, decompressed")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip data is damaged or cut short ({error}). Copy the file again.") from error


def _only_member(data: bytes, name: str) -> bytes:
    """The one file in a zip archive, such as KAI's snapshot. Any other archive is returned as it is."""
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            [member] = [each for each in archive.infolist() if not each.is_dir()]
            with archive.open(member) as stream:
                return _read_within_limit(stream, f"{name}, decompressed")
    except (zipfile.BadZipFile, ValueError, RuntimeError, EOFError, OSError, zlib.error):
        return data


def _decode(data: bytes, name: str) -> str:
    for offset, magic, description in _CONTAINERS:
        if data.startswith(magic, offset):
            raise InputError(f"{name}: this is {description}.")
    # With no sample to look at, the library takes the first encoding in which all the bytes are valid.
    text = str(from_bytes(data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False)[0])
    if "\0" in text:
        raise InputError(
            f"{name}: this is not a text file, or is UTF-16 without its byte order mark. "
            "kss reads YAML, JSON and CSV, plain or gzipped. Save it as UTF-8."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Joining files leaves their byte order marks at the start of lines.
    return text.replace("\n\ufeff", "\n")


def _nearest_file(path: Path) -> str:
    try:
        hint = suggest(path.name, [sibling.name for sibling in path.parent.iterdir()])
    except OSError:
        hint = ""
    return hint if hint.endswith("?") else "Check the path."
