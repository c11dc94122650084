"""`kss apply`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from kss.cli import options
from kss.cli.output import emit, progress_bar, warn
from kss.errors import InputError
from kss.sim.apply import apply

if TYPE_CHECKING:
    from rich.console import RenderableType

FailOnPending = Annotated[bool, typer.Option("--fail-on-pending", help="Exit with 1 if any pod stays pending.")]
ExtendedResources = Annotated[
    list[str] | None,
    typer.Option("-e", "--extended-resources", metavar="gpu", help="simon's flag. GPUs are always shown."),
]


def command(
    files: options.Files = None,
    config: options.ConfigFile = None,
    policy: options.PolicyName = None,
    plugins: options.PluginFiles = None,
    load: options.Load = None,
    seed: options.Seed = None,
    ties: options.Ties = None,
    output: options.Output = options.Format.TABLE,
    out: options.OutFolder = None,
    fail_on_pending: FailOnPending = False,
    no_cache: options.NoCache = False,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    extended_resources: ExtendedResources = None,
) -> None:
    """Schedule the pending pods, and say where they land and why the rest do not."""
    if others := {name for value in extended_resources or () for name in value.split(",")} - {"gpu"}:
        raise InputError(f"--extended-resources: {', '.join(sorted(others))} is not emulated. Give only gpu.")
    scenario = options.read_scenario(files, context, kubeconfig)
    settings = options.make_settings(config, policy, plugins, seed, ties, no_cache)
    with progress_bar("Scheduling") as progress:
        result = apply(scenario, settings, load=load, out=out, progress=progress)

    def view() -> RenderableType:
        from kss.report.apply_view import apply_view

        return apply_view(result)

    warn(result.notes)
    emit(result, output, view)
    if fail_on_pending and result.summary.pending_pods:
        raise typer.Exit(1)
