"""Downloading a public trace. A file reaches the cache only once its checksum is right."""

import http.client
import tarfile
import urllib.request
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import IO

from kss.errors import InputError, suggest
from kss.files import replacing
from kss.inputs import limits
from kss.inputs.traces.catalogue import PublicTrace, PublishedFile, find_trace

_CHUNK_BYTES = 2**18
_TIMEOUT_SECONDS = 60


def fetch_trace(
    trace: str | PublicTrace,
    files: Sequence[str] = (),
    *,
    out: str | Path | None = None,
    mirror: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Path]:
    """Bring all of a trace's files, or the named ones, into the folder `out` or the cache. Sound copies are kept.

    `mirror` replaces the publisher's address. `progress` hears how many files are done, and of how many.
    """
    trace = find_trace(trace) if isinstance(trace, str) else trace
    published = {file.name: file for file in trace.files}
    for name in files:
        if name not in published:
            raise InputError(f"{trace.name} has no file named {name!r}. {suggest(name, published)}")
    address = mirror or trace.address
    if not address.startswith(("https://", "http://")):
        raise InputError(f"--mirror: {address!r} is not a web address. Start it with https:// or http://.")

    paths = {Path(out or trace.cache_folder, name): published[name] for name in files or published}
    for done, (path, file) in enumerate(paths.items()):
        if progress:
            progress(done, len(paths))
        if path.is_file() and file.checksum_of(path) == file.checksum:
            continue
        if out and path.exists():
            raise InputError(f"{path}: this is not the published file. Move it away, or choose another --out.")
        _download(file, f"{address.rstrip('/')}/{file.archive or file.name}", path)
    return list(paths)


def _download(file: PublishedFile, url: str, path: Path) -> None:
    with replacing(path) as scratch:
        with scratch.open("wb") as target:
            for chunk in _chunks(file, url):
                target.write(chunk)
                limits.FILE_BYTES.check(target.tell(), url)
        if (found := file.checksum_of(scratch)) != file.checksum:
            raise InputError(
                f"{url}: the checksum is {found}, not {file.checksum}, so the file was not kept. "
                "The download was damaged or the file has changed: try again, or another --mirror."
            )


def _chunks(file: PublishedFile, url: str) -> Iterator[bytes]:
    try:
        with (
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            closing(_opened(file, response)) as body,
        ):
            while chunk := body.read(_CHUNK_BYTES):
                yield chunk
    except (OSError, ValueError, EOFError, zlib.error, http.client.HTTPException, tarfile.TarError) as error:
        reason = getattr(error, "reason", error)
        raise InputError(f"{url}: cannot download it ({reason}). Check the connection, or give a --mirror.") from error


def _opened(file: PublishedFile, response: IO[bytes]) -> IO[bytes]:
    """The response, or the wanted member of it. No path in an archive is ever written to."""
    if not file.archive:
        return response
    archive = tarfile.open(fileobj=response, mode="r|gz")  # noqa: SIM115 (it holds nothing but the response)
    for member in archive:
        if member.isfile() and PurePosixPath(member.name).name == file.name and (body := archive.extractfile(member)):
            return body
    raise tarfile.ReadError(f"the archive does not hold {file.name}")
