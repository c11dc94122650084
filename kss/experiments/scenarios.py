"""Several autoscaling scenarios side by side."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from kss.errors import InputError
from kss.inputs import read_documents
from kss.inputs.text import STANDARD_INPUT
from kss.objects.documents import Document
from kss.objects.notes import Note, Notes, unemulated_in
from kss.policy.settings import Settings
from kss.serving.options import check_option, declared_options, load_with_options, parse_choices
from kss.serving.results import AutoscaleResult
from kss.serving.run import serve
from kss.sim.given import Progress
from kss.sim.results import Result


class ScenarioRun(AutoscaleResult):
    scenario: str
    policy: str


class ScenarioComparison(Result):
    runs: list[ScenarioRun]
    notes: list[Note]
    """On the reading of the input. Each run has its own as well."""
    unemulated: list[str] = Field(default_factory=list)

    def all_notes(self) -> list[Note]:
        """Each note once. One that is not true of every run names its scenarios."""
        noted_in: dict[Note, list[str]] = defaultdict(list)
        for run in self.runs:
            for note in run.notes:
                noted_in[note].append(run.scenario)
        of_runs = [
            note
            if len(names) == len(self.runs)
            else replace(note, message=f"{'; '.join(dict.fromkeys(names))}: {note.message}")
            for note, names in noted_in.items()
        ]
        return list(dict.fromkeys([*self.notes, *of_runs]))


class _Variant(NamedTuple):
    name: str
    sources: list[str | Path | Document]
    options: dict[str, str]


def compare_scenarios(
    files: Sequence[str | Path],
    scenarios: Sequence[str],
    settings: Sequence[Settings] = (),
    progress: Progress | None = None,
) -> ScenarioComparison:
    """Run each scenario under each of the settings, on top of the common `files`.

    A scenario is a comma-separated list of paths and of `OPTION=VALUE` choices. `OPTION=*` stands for every value.
    """
    notes = Notes()
    common: list[str | Path | Document] = []
    for file in files:
        common += read_documents(file, notes) if file == STANDARD_INPUT else [file]  # That can be read only once.
    variants = [variant for text in scenarios for variant in _variants(text, common)]
    loaded = [load_with_options(variant.sources, variant.options) for variant in variants]
    plans = list(itertools.product(zip(variants, loaded, strict=True), settings or [Settings()]))
    runs = []
    for (variant, (scenario, options)), each in plans:
        result = serve(scenario, each, options)
        runs.append(ScenarioRun(scenario=variant.name, policy=result.settings.policy, **dict(result)))
        if progress:
            progress(len(runs), len(plans))
    unemulated = unemulated_in(note for run in runs for note in run.notes)
    return ScenarioComparison(runs=runs, notes=list(notes), unemulated=unemulated)


def _variants(text: str, common: Sequence[str | Path | Document]) -> Iterator[_Variant]:
    items = [text] if text and Path(text).exists() else [item.strip() for item in text.split(",")]
    if "" in items:
        raise InputError(f"--scenario: {text!r}: give paths or OPTION=VALUE choices, joined by commas.")
    paths = [item for item in items if "=" not in item or Path(item).exists()]
    sources = [*common, *paths]
    declared = declared_options(sources)
    choices = parse_choices([item for item in items if item not in paths], "--scenario")
    for name, value in choices.items():
        check_option(declared, name, {value} - {"*"}, "--scenario")
    for values in itertools.product(*(declared[name] if value == "*" else [value] for name, value in choices.items())):
        options = dict(zip(choices, values, strict=True))
        yield _Variant(", ".join([*paths, *(f"{name}={value}" for name, value in options.items())]), sources, options)
