"""The commands, as one Typer application."""

import importlib
import os
from collections.abc import Sequence
from typing import Annotated

import typer

from kss.version import __version__

COMMANDS = (
    *("demo", "apply", "explain", "replay", "compare", "sweep", "plan", "autoscale", "validate"),
    *("topology", "trace", "config", "plugins", "schema", "init"),
)


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """If the arguments name a command, no other is imported, which keeps start-up short."""
    app = typer.Typer(
        no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(_root)
    words = arguments or _words_to_complete()
    for name in words[:1] if words and words[0] in COMMANDS else COMMANDS:
        module = importlib.import_module(f"kss.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def _words_to_complete() -> list[str]:
    """A shell that asks for completions passes the command line in the environment."""
    if "_KSS_COMPLETE" not in os.environ:
        return []
    return (os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")).split()[1:]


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
