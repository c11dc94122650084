"""The options that commands share, and what they stand for."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

import typer

from kss.errors import InputError
from kss.framework.features import parse_gates
from kss.framework.plugin import TieBreak
from kss.inputs.loading import load_with
from kss.objects.documents import Document
from kss.objects.notes import Notes
from kss.objects.scenario import Scenario
from kss.policy.registry import Registry
from kss.policy.settings import Settings


def _run_plugins(files: list[Path] | None) -> list[Path] | None:
    """A file may add a workload kind, which has to be known before the input is read."""
    Registry(files or ())
    return files


class Mode(StrEnum):
    FILL = "fill"
    REPLAY = "replay"


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"


class TieRule(StrEnum):
    CHANCE = "chance"
    RANK = "rank"
    NAME = "name"


Files = Annotated[
    list[str] | None,
    typer.Option(
        "-f",
        "--file",
        "--simon-config",
        metavar="PATH",
        help="Manifests, a trace or a simon Config: a file, a folder, or - for standard input. Repeat for more.",
    ),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "-s", "--scheduler-config", "--default-scheduler-config", metavar="FILE", help="A KubeSchedulerConfiguration."
    ),
]
PolicyName = Annotated[
    str | None,
    typer.Option("--policy", metavar="NAME", help="A preset or a plugin that schedules every pod; see `kss plugins`."),
]
PluginFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin", metavar="FILE.py", callback=_run_plugins, help="A Python file of plugins. Repeat for more."
    ),
]
Seed = Annotated[int | None, typer.Option("--seed", metavar="N", help="The default is 0, or a simon Config's own.")]
Ties = Annotated[
    TieRule | None,
    typer.Option(
        "--tie-break", help="Among equal scores: a draw each time, one seeded node order, or the lowest name."
    ),
]
NoCache = Annotated[
    bool, typer.Option("--no-cache", help="Ask plugins afresh every time. It decides the same, slower.")
]
KubernetesVersion = Annotated[
    str | None,
    typer.Option(
        "--kubernetes-version",
        metavar="1.NN",
        help="From 1.34 to 1.37. The default is that of the input's kubelets, or 1.34.",
    ),
]
FeatureGates = Annotated[
    list[str] | None, typer.Option("--feature-gates", metavar="A=true,B=false", help="As kube-scheduler's own flag.")
]
Load = Annotated[
    float | None,
    typer.Option(
        "--load", metavar="RATIO", help="Scale GPU demand to this times capacity, shuffle, and try each pod once."
    ),
]
Reschedule = Annotated[
    bool, typer.Option("--reschedule", help="Place the running pods afresh, as if the cluster had been empty.")
]
Output = Annotated[Format, typer.Option("-o", "--output", help="How to print the result.")]
OutFolder = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", file_okay=False, help="A folder for result files.")
]
Context = Annotated[
    str | None, typer.Option("--context", metavar="NAME", help="Also copy this live cluster's state, read-only.")
]
Kubeconfig = Annotated[Path | None, typer.Option("--kubeconfig", metavar="FILE", help="Where to look for --context.")]


def read_scenario(files: Sequence[str] | None, context: str | None = None, kubeconfig: Path | None = None) -> Scenario:
    if not files and context is None:
        raise InputError("there is nothing to read. Give nodes and pods with -f, or try `kss demo`.")
    if kubeconfig is not None and context is None:
        raise InputError("--kubeconfig needs --context NAME: kss never reads the current context unasked.")
    notes = Notes()
    live = [] if context is None else _read_cluster(kubeconfig, notes, context)
    scenario = load_with([*live, *(files or ())], read_cluster=_read_cluster)
    scenario.notes.extend(notes)
    return scenario


def _read_cluster(kubeconfig: Path | None, notes: Notes, context: str | None = None) -> list[Document]:
    from kss.live.snapshot import read_cluster

    return read_cluster(context, kubeconfig, notes)


def make_settings(
    config: Path | None = None,
    policy: str | None = None,
    plugins: Sequence[Path] | None = None,
    seed: int | None = None,
    ties: TieRule | None = None,
    no_cache: bool = False,
    *,
    version: str | None = None,
    gates: Sequence[str] | None = None,
) -> Settings:
    tie_break = cast(TieBreak, str(ties)) if ties else None
    return Settings(
        config=config,
        policy=policy,
        plugins=tuple(plugins or ()),
        seed=seed,
        tie_break=tie_break,
        cache=not no_cache,
        kubernetes_version=version,
        feature_gates=parse_gates(",".join(gates or ())),
    )
