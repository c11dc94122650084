"""`kss validate`: check kss's decisions against a real control plane."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from kss.errors import InputError, KssError
from kss.files import check_folder
from kss.framework.features import Features
from kss.inputs import load as load_inputs
from kss.live.client.errors import ClusterError
from kss.live.client.versions import for_server, server_version
from kss.live.validation.claims import with_claims_made
from kss.live.validation.fuzz import random_cluster, random_config
from kss.live.validation.fuzz_devices import random_device_cluster
from kss.live.validation.lockstep import Comparison, Lockstep
from kss.live.validation.profiles import exhaustive_config, is_stock
from kss.live.validation.reproducer import FILES, is_alike, save, shrink
from kss.live.validation.results import Reproducer, ValidateResult, ValidateSettings
from kss.live.validation.stage import Cluster, staged
from kss.live.validation.steps import Binding, Script, StepRecorder, read_script
from kss.live.validation.tally import Case, Tally
from kss.live.validation.targets import Target, connect
from kss.live.validation.vetting import vet, vet_steps
from kss.objects.documents import Document, Source
from kss.objects.notes import Notes
from kss.objects.scenario import Scenario
from kss.objects.scheduler_config import SchedulerConfig
from kss.policy.resolution import Policy, load_policy
from kss.policy.settings import Settings
from kss.sim.apply import apply
from kss.sim.given import Inputs, Progress, as_scenario
from kss.sim.opening import features_of

_SHRINK_SECONDS = 30


def validate(
    inputs: Inputs | None,
    settings: Settings | None = None,
    *,
    target: Target,
    decisions: str | Path | None = None,
    fuzz: int | None = None,
    load: float | None = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> ValidateResult:
    """Put each decision before a real kube-scheduler, and report where the two differ.

    With stock plugins the real scheduler decides for itself. Otherwise, and with `load` or a file of recorded
    `decisions`, it vets the nodes that kss chose. `fuzz` takes so many random clusters in place of `inputs`.
    """
    settings = settings or Settings()
    _check_arguments(inputs, settings, decisions, fuzz, load)
    seed = settings.seed or 0
    if fuzz and settings.config is None and settings.policy is None and target.context is None:
        settings = replace(settings, config=SchedulerConfig.model_validate(random_config(seed)))
    scenario = Scenario() if inputs is None else as_scenario(inputs)
    read = [*scenario.sources, *filter(None, [decisions])]
    check_folder(out, "result.json", *(f"reproducer/{name}" for name in FILES), inputs=read)
    notes = Notes()
    policy = load_policy(settings, notes)
    compares = is_stock(policy) and decisions is None and load is None and scenario.simon is None
    config = exhaustive_config(policy, settings) if compares else None
    if compares:
        notes.extend(scenario.notes)  # Otherwise it is for the run that decides to say what it left out.
    if compares and target.context:
        notes.add(f"kss takes it that context {target.context} schedules by {policy.name}. If not, say how with -s.")

    runs: Iterable[Scenario | Script] = [scenario]
    if decisions is not None:
        runs = [read_script(Path(decisions), scenario)]
        notes.extend(note for note in scenario.notes if not note.unemulated)
    elif not (compares or fuzz):
        runs = [_record(scenario, settings, load, notes)]
    total = fuzz or sum(map(_count_decisions, runs))
    if not total:
        raise InputError("there is no decision to check: no pod is pending, or kss places none. Try `kss explain`.")

    tally = Tally(progress=None if fuzz else progress, total=total)
    with connect(target, config, partial(print, file=sys.stderr), features_of(scenario, settings)) as cluster:
        version = server_version(cluster.client)
        settings = for_server(settings, version, notes)
        comparison = Comparison(policy, config, settings.features()) if config else None
        if fuzz:
            drawn = _random_scenarios(
                fuzz, seed, policy, settings.features() if compares and not target.context else None
            )
            runs = drawn if compares else (_record(each, settings, load, notes) for each in drawn)
        for index, run in enumerate(runs):
            tally.fuzz_cluster = index if fuzz else None
            try:
                _check(cluster, run, comparison, tally, notes)
            except ClusterError as error:
                raise ClusterError(f"{error}{tally.so_far}") from error
            if fuzz and progress:
                progress(index + 1, fuzz)
        reproducer = _reproduce(cluster, comparison, tally, out, notes)
    result = ValidateResult(
        kubernetes=version,
        settings=ValidateSettings(policy=str(decisions or policy.name), seed=seed),
        mode="compared" if compares else "vetted",
        summary=tally.summary,
        disagreements=tuple(tally.disagreements),
        unjudged=tally.unjudged,
        reproducer=reproducer,
        notes=tuple(notes),
    )
    if out is not None:
        result.save(out)
    return result


def _check_arguments(
    inputs: Inputs | None, settings: Settings, decisions: str | Path | None, fuzz: int | None, load: float | None
) -> None:
    if fuzz is not None and (inputs is not None or decisions is not None or load is not None):
        raise InputError("--fuzz makes its own clusters. Leave out -f, --decisions and --load.")
    if fuzz is not None and fuzz < 1:
        raise InputError(f"--fuzz {fuzz}: give the number of random clusters, 1 or more.")
    if fuzz is None and inputs is None:
        raise InputError("there is nothing to validate. Give nodes and pods with -f, or use --fuzz 5.")
    if decisions is not None and (settings.config or settings.policy or settings.plugins or load is not None):
        raise InputError(
            "--decisions replays a run that is already decided. Leave out -s, --policy, --plugin and --load."
        )


def _random_scenarios(count: int, seed: int, policy: Policy, features: Features | None) -> Iterator[Scenario]:
    """With `features`, the pods of one cluster in four claim devices."""
    profiles = tuple(profile.name for profile in policy.profiles)
    for index in range(count):
        source = Source(f"random cluster {index}")
        if features and index % 4 == 3:
            manifests = random_device_cluster(seed, index, features)
        else:
            manifests = random_cluster(seed, index, profiles)
        yield load_inputs([Document(manifest, source) for manifest in manifests])


def _record(scenario: Scenario, settings: Settings, load: float | None, notes: Notes) -> Script:
    recorder = StepRecorder()
    result = apply(scenario, settings, load=load, observers=[recorder])
    notes.extend(result.notes)
    if result.summary.pending_pods:
        notes.add("Pods that kss leaves pending are not sent: a policy of its own may have reasons to hold them.")
    return Script.of(scenario, recorder.steps)


def _count_decisions(run: Scenario | Script) -> int:
    if isinstance(run, Script):
        return sum(isinstance(step, Binding) and not step.given for step in run.steps)
    return sum(not pod.node_name for pod in run.pods)


def _check(cluster: Cluster, run: Scenario | Script, comparison: Comparison | None, tally: Tally, notes: Notes) -> None:
    run = run if isinstance(run, Script) else with_claims_made(run)
    with staged(cluster, run.start if isinstance(run, Script) else run, notes) as stage:
        if isinstance(run, Script):
            vet_steps(stage, run.steps, tally)
        elif comparison:
            Lockstep(stage, comparison, tally).run(run.pods)


def _reproduce(
    cluster: Cluster, comparison: Comparison | None, tally: Tally, out: str | Path | None, notes: Notes
) -> Reproducer | None:
    if tally.first_case is None:
        return None
    first = tally.disagreements[0]

    def persists(case: Case) -> bool:
        trial = Tally()
        try:
            with staged(cluster, case.whole, Notes()) as stage:
                if case.pinned:
                    vet(stage, Binding(case.pod, case.pinned, case.gpus), trial)
                elif comparison:
                    Lockstep(stage, comparison, trial).run([case.pod])
        except KssError:
            return False  # What was left out was needed. The findings must not be lost over that.
        return any(is_alike(first, other) for other in trial.disagreements)

    case = tally.first_case
    if persists(case):
        case = shrink(case, first, persists, _SHRINK_SECONDS)
    else:
        notes.add("The first disagreement did not recur when set up afresh, so it may be a matter of timing or chance.")
    folder = Path(out, "reproducer") if out is not None else Path(tempfile.mkdtemp(prefix="kss-reproducer-"))
    return save(case, comparison.config if comparison else None, folder)
