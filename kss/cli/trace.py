"""`kss trace`."""

from __future__ import annotations

import sys
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kss.cli import options
from kss.cli.output import emit, progress_bar, warn
from kss.errors import InputError
from kss.files import check_folder, writing
from kss.inputs.traces.catalogue import find_trace, list_traces
from kss.inputs.traces.convert import convert_trace, yaml_texts
from kss.inputs.traces.generate import generate_trace
from kss.inputs.traces.mix import built_in_mixes, load_mix
from kss.own_files import SIGNATURE
from kss.report.escape import printable
from kss.report.table import Column, Table

if TYPE_CHECKING:
    from rich.console import RenderableType

app = typer.Typer(no_args_is_help=True, help="List, fetch, generate, import and convert traces.")


@app.command("list")
def list_command(output: options.Output = options.Format.TABLE) -> None:
    """Show the public traces that can be fetched, and the mixes that can be generated."""
    traces, mixes = list_traces(), {name: load_mix(name).description for name in built_in_mixes()}

    def view() -> RenderableType:
        from kss.report.terminal import stacked

        rows = [(trace.name, trace.description, trace.terms) for trace in traces]
        public = Table([Column("Name"), Column("Holds"), Column("Terms")], rows, "kss trace fetch NAME")
        synthetic = Table([Column("Name"), Column("Holds")], list(mixes.items()), "kss trace generate --mix NAME")
        return stacked([public, synthetic])

    listing = {
        "schemaVersion": 1,
        "traces": [trace.to_dict() for trace in traces],
        "mixes": [{"name": name, "description": description} for name, description in mixes.items()],
    }
    emit(listing, output, view)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help="A public trace; see `kss trace list`.")],
    files: Annotated[list[str] | None, typer.Argument(help="Only these of its files.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder to use in place of the cache.")] = None,
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="A web folder that holds the same files.")] = None,
) -> None:
    """Download a public trace from its publisher, verify it, and print the paths of its files."""
    from kss.inputs.traces.fetch import fetch_trace

    trace = find_trace(name)
    print(f"{trace.name} is published by the {trace.publisher}. Terms: {trace.terms}.", file=sys.stderr)
    print(f"How to cite it: {trace.homepage}", file=sys.stderr)
    with progress_bar("Fetching") as progress:
        paths = fetch_trace(trace, files or (), out=out, mirror=mirror, progress=progress)
    _print_paths(paths)


@app.command()
def generate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for nodes.csv and jobs.csv.")],
    mix: Annotated[str, typer.Option(metavar="NAME|FILE", help="A recipe; see `kss trace list`.")] = "alibaba",
    nodes: Annotated[int | None, typer.Option(metavar="N", help="How many nodes, if not the mix's own.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="How many jobs, if not the mix's own.")] = None,
    load: Annotated[
        float | None, typer.Option(metavar="RATIO", help="The arrival rate, as GPU time asked for over capacity.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same files.")] = 0,
) -> None:
    """Write a synthetic cluster, and jobs that arrive at it as a Poisson process."""
    check_folder(out, "nodes.csv", "jobs.csv")
    trace = generate_trace(mix, nodes=nodes, jobs=jobs, load=load, seed=seed)
    _print_paths(trace.write(out))
    print(f"{trace.nodes:,} nodes, {trace.gpus:,} GPUs, {trace.jobs:,} jobs, load {trace.load:g}.", file=sys.stderr)


@app.command()
def convert(
    files: options.Files = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write manifests.yaml here, not to the output.")
    ] = None,
) -> None:
    """Turn traces into Kubernetes manifests that kubectl and kss both accept."""
    scenario = options.read_scenario(files)
    notes = scenario.notes.copy()
    texts = yaml_texts(convert_trace(scenario, notes))
    if out is None:
        sys.stdout.writelines(texts)
    else:
        check_folder(out, "manifests.yaml", inputs=scenario.sources)
        with writing(out / "manifests.yaml") as file:
            file.writelines(chain([SIGNATURE], texts))
        _print_paths([out / "manifests.yaml"])
    warn([*notes, *scenario.timing_notes])


@app.command("import")
def import_command(
    files: Annotated[
        list[str],
        typer.Option("-f", "--file", metavar="PATH", help="A dump, a KAI snapshot, a job log or a node list."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write, for `kss replay -f`.")],
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="NAME=HEADING", help="Read a table's HEADING as kss's column NAME."),
    ] = None,
) -> None:
    """Turn a cluster's history, or a log of jobs, into a folder that `replay` plays with the real times."""
    from kss.inputs.history.importing import import_trace

    headings = {name.strip(): heading for name, _, heading in (each.partition("=") for each in columns or ())}
    if not all(headings.values()):
        raise InputError("--column takes kss's name and the table's own, like --column gpus=num_gpu.")
    imported = import_trace(files, out, columns=headings)
    _print_paths(list(imported.files))
    print(f"Kept {imported.nodes:,} node(s) and {imported.pods:,} pod(s).", file=sys.stderr)
    warn(imported.notes)


def _print_paths(paths: list[Path]) -> None:
    print(*(printable(str(path)) for path in paths), sep="\n")
