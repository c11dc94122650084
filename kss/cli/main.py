"""The `kss` program: its process, and how it ends."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from kss.errors import KssError
from kss.report.escape import printable

_BAD_INPUT = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        if arguments is None:
            arguments = sys.argv[1:]
            _tune_process()
        _run(arguments)
    except BaseException as ending:
        _discard_unwritable_output()
        return _exit_status(ending)
    return 0


def _run(arguments: Sequence[str]) -> None:
    from kss.cli.app import build_app  # Here, so that Ctrl-C during the imports is quiet too.

    try:
        build_app(arguments)(arguments, prog_name="kss")
    finally:
        sys.stdout.flush()


def _exit_status(ending: BaseException) -> int:
    # Libraries wrap these two. Typer and Rich turn a closed pipe into status 1, which here means a failed check.
    if _stems_from(ending, KeyboardInterrupt):
        return _INTERRUPTED
    if _stems_from(ending, BrokenPipeError) and not isinstance(ending, KssError):
        return _PIPE_CLOSED
    if isinstance(ending, SystemExit):
        return int(ending.code or 0)
    if not isinstance(ending, KssError | OSError):
        raise ending
    with suppress(OSError):
        print("error:", "\n".join(map(printable, str(ending).split("\n"))), file=sys.stderr)
    _discard_unwritable_output()
    return _BAD_INPUT


def _stems_from(error: BaseException | None, kind: type[BaseException]) -> bool:
    return error is not None and (isinstance(error, kind) or _stems_from(error.__context__, kind))


def _tune_process() -> None:
    if sys.stdout is None:  # The shell closed it.
        sys.stdout = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name must not crash a terminal that cannot show it; and JSON in a file or a pipe is UTF-8 in any locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    # kss multiplies no large matrices, and idle BLAS threads burn CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # kss has no pydantic plugins, and looking for them reads every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # A run makes many objects that last and few cycles, so frequent collections would find nothing.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)  # The last collection would walk every object for nothing.


def _discard_unwritable_output() -> None:
    """Python would otherwise try to flush it again as it exits, complain, and change the exit status."""
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
