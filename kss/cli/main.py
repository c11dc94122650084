"""The `kss` program."""

import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from kss.errors import KssError
from kss.report.escape import printable
from kss.version import __version__

COMMANDS = (
    *("demo", "apply", "explain", "replay", "compare", "sweep", "plan", "autoscale", "validate"),
    *("topology", "trace", "config", "plugins", "init"),
)

_BAD_INPUT = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        arguments = sys.argv[1:]
        _tune_process()
    try:
        try:
            build_app(arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS)(arguments, prog_name="kss")
        finally:
            sys.stdout.flush()
    except SystemExit as done:
        return int(done.code or 0)
    except KssError as error:
        print("error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except OSError as error:
        _discard_output()
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return _BAD_INPUT
    return 0


def build_app(commands: Sequence[str]) -> typer.Typer:
    """Only the modules of these commands are imported, which keeps start-up short."""
    app = typer.Typer(
        no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(_root)
    for name in commands:
        module = importlib.import_module(f"kss.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"kss {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A Kubernetes-faithful scheduler emulator for GPU clusters."""


def _tune_process() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name must not crash a terminal that cannot show it.
    # kss multiplies no large matrices, and idle BLAS threads burn CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # kss has no pydantic plugins, and looking for them reads every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # A run makes many objects that last and few cycles, so frequent collections would find nothing.
    gc.set_threshold(100_000, 20, 100)


def _discard_output() -> None:
    """Python would otherwise try to flush standard output again as it exits, and complain."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
