"""`kss compare` as a function."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from kss.errors import InputError
from kss.experiments.compare.bound import Offers, allocation_bound, check_boundable
from kss.experiments.compare.contenders import Contender, line_up, under_each
from kss.experiments.compare.history import History
from kss.experiments.compare.result import Bound, Comparison, FillComparison, FillRun, ReplayComparison, ReplayRun
from kss.experiments.quotas import scenarios_by_set_up
from kss.files import check_folder, write_text
from kss.framework.events import Observer
from kss.objects.notes import Note
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.apply import apply
from kss.sim.decisions.recorder import Decisions
from kss.sim.given import Inputs, Progress
from kss.sim.pace import Pace
from kss.sim.replay.run import play
from kss.sim.restart import unscheduled

Mode = Literal["fill", "replay"]

BATCH_POLICIES = ("fifo", "bin-packing", "cost-aware", "priority")
GPU_POLICIES = ("lookahead", "fgd", "best-fit", "dot-product", "gpu-packing", "gpu-clustering", "random")


def compare(
    inputs: Inputs,
    settings: Settings | None = None,
    *,
    policies: Sequence[str] = (),
    configs: Sequence[str | Path] = (),
    quotas: Sequence[str | Path] = (),
    mode: Mode | None = None,
    load: float | None = None,
    pace: Pace | None = None,
    bound: bool = False,
    reschedule: bool = False,
    own_ties: bool = False,
    detail: Sequence[str] = (),
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run presets and configuration files on the same input, with `settings` in common.

    Pods that have durations are replayed, by default under the batch policies. Otherwise, or with `load`, the cluster
    is filled, by default under the GPU policies. `out` is a folder for `comparison.json` and the decision records.
    `bound` adds the most that any policy could allocate. With `own_ties`, each policy breaks ties as it does alone.
    `reschedule` has them place the running pods too. Each of `quotas` is a file or folder of queues that is added to
    the input for a run of each policy, by default of `default` alone.
    """
    scenarios, pace = scenarios_by_set_up(inputs, quotas), pace or Pace()
    mode = _choose_mode(next(iter(scenarios.values())), mode, load, pace)
    if reschedule or mode == "fill":
        scenarios = {
            name: (unscheduled if reschedule else _noting_bound_pods)(each) for name, each in scenarios.items()
        }
    scenario = next(iter(scenarios.values()))
    if detail and out is None:
        raise InputError("--detail adds to the decision records, which are written only with --out. Add --out DIR.")
    if not policies and not configs:
        policies = ("default",) if quotas else BATCH_POLICIES if mode == "replay" else GPU_POLICIES
    if bound:
        if load is None:
            raise InputError("--bound is for the FGD paper's experiment. Add a --load, such as 1.3.")
        check_boundable(scenario)
    # The paper's protocol has its own rule for every policy.
    one_tie_rule = not own_ties and (mode == "replay" or (load is None and scenario.simon is None))
    lined_up = under_each(line_up(policies, configs, settings or Settings(), one_tie_rule=one_tie_rule), scenarios)
    sources = [path for each in scenarios.values() for path in each.sources]
    check_folder(out, "comparison.json", *(each.decisions_file for each in lined_up), inputs=sources)
    contenders = _reported(lined_up, progress)
    runner = _Runner(scenarios, None if out is None else Path(out), detail, bound)

    comparison: Comparison
    if mode == "fill":
        fills = [runner.fill(contender, load) for contender in contenders]
        comparison = FillComparison(
            load=runner.load, runs=fills, bound=runner.bound(fills), notes=runner.notes(len(fills))
        )
    else:
        replays = [runner.replay(contender, pace) for contender in contenders]
        notes = runner.notes(len(replays))
        comparison = ReplayComparison(
            speedup=pace.speedup, start=pace.start, until=pace.until, runs=replays, notes=notes
        )
    if out is not None:
        write_text(Path(out, "comparison.json"), comparison.model_dump_json(indent=2) + "\n")
    return comparison


def _choose_mode(scenario: Scenario, mode: Mode | None, load: float | None, pace: Pace) -> Mode:
    if scenario.objects.documents("kss.io", "ServiceModel"):
        raise InputError("the input has a ServiceModel, which only autoscaling runs serve. Compare with --scenario.")
    if not scenario.pods and not scenario.apps:
        raise InputError("there are no pods in the input, so nothing to compare. Add a workload with -f.")
    asks_fill, asks_replay = mode == "fill" or load is not None, mode == "replay" or pace != Pace()
    if asks_fill and asks_replay:
        raise InputError("--load is for a fill, and --speedup, --from and --until are for a replay. Ask for one mode.")
    timed = scenario.simon is None and any(pod.duration is not None for pod in scenario.pods)
    return "replay" if asks_replay or (timed and not asks_fill) else "fill"


def _noting_bound_pods(scenario: Scenario) -> Scenario:
    """In a dump nearly every pod has a node, so the policies would seem alike."""
    pods, notes = [pod for pod in scenario.pods if not pod.belongs_to_node], scenario.notes.copy()
    if (pending := sum(not pod.node_name for pod in pods)) < len(pods):
        notes.add(
            f"Only {pending:,} of {len(pods):,} pods are placed by these policies; the rest keep their nodes. "
            "Add --reschedule to place them all afresh."
        )
    return replace(scenario, notes=notes)


def _reported(contenders: Sequence[Contender], progress: Progress | None) -> Iterator[Contender]:
    for done, contender in enumerate(contenders):
        if progress:
            progress(done, len(contenders))
        yield contender


class _Runner:
    """Keeps of each run only what a comparison shows, so that the rest is freed before the next."""

    def __init__(self, scenarios: Mapping[str, Scenario], out: Path | None, detail: Sequence[str], bound: bool) -> None:
        self._scenarios = scenarios
        self._out = out
        self._detail = detail
        self._offers: dict[str, Offers] | None = defaultdict(Offers) if bound else None
        self._noted_by: dict[Note, list[str]] = defaultdict(list)
        self.load: float | None = None
        """That of the fills, which a simon Config may have set."""

    def fill(self, contender: Contender, load: float | None) -> FillRun:
        history, decisions = self._recorders(contender)
        observers: list[Observer] = [history] if history else []
        if self._offers is not None:
            observers.append(self._offers[contender.name])
        scenario = self._scenarios[contender.set_up]
        result = apply(scenario, contender.settings, load=load, observers=observers, decisions=decisions)
        self._note(contender, result.notes)
        self.load = result.load
        return FillRun(
            policy=contender.name,
            seed=result.settings.seed,
            tie_break=result.settings.tie_break,
            summary=result.summary,
            curve=result.curve,
            queues=result.queues,
            reports=dict(result.reports),
            history=history,
        )

    def replay(self, contender: Contender, pace: Pace) -> ReplayRun:
        history, decisions = self._recorders(contender)
        attach = [history.follow] if history else []
        scenario = self._scenarios[contender.set_up]
        result = play(scenario, contender.settings, pace, decisions=decisions, attach=attach)
        self._note(contender, result.notes)
        if history:
            history.close()
        latencies = [job.latency for job in result.jobs if job.ever_started and job.latency is not None]
        return ReplayRun(
            policy=contender.name,
            seed=result.settings.seed,
            tie_break=result.settings.tie_break,
            summary=result.summary,
            latency_percentiles_seconds=np.percentile(latencies, range(101)).round(3).tolist() if latencies else [],
            timeline=result.timeline,
            queues=result.queues,
            reports=dict(result.reports),
            history=history,
        )

    def bound(self, fills: Sequence[FillRun]) -> Bound | None:
        if self._offers is None:
            return None
        leader = max(fills, key=lambda run: run.summary.allocated_gpu_milli)
        at = partial(allocation_bound, next(iter(self._scenarios.values())), self._offers[leader.policy])
        return Bound(
            policy=leader.policy,
            allocated_percent=round(at(None), 2),
            # A curve's value at 100% is a mean over the pods up to 100.5%.
            allocated_at_full_load_percent=round(at(100.5), 2) if self.load and self.load >= 1 else None,
        )

    def notes(self, runs: int) -> list[Note]:
        """Each note once. One that is not true of every run names its policies."""
        return [
            note if len(names) == runs else replace(note, message=f"{', '.join(names)}: {note.message}")
            for note, names in self._noted_by.items()
        ]

    def _recorders(self, contender: Contender) -> tuple[History | None, Decisions | None]:
        if self._out is None:
            return None, None
        history = History(self._scenarios[contender.set_up].nodes)
        return history, Decisions(self._out / contender.decisions_file, self._detail, history.hear)

    def _note(self, contender: Contender, notes: Iterable[Note]) -> None:
        for note in notes:
            self._noted_by[note].append(contender.name)
