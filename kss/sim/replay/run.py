"""One replay, from its input to its result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

from pydantic.alias_generators import to_camel

from kss.errors import InputError
from kss.files import check_folder, write_csv
from kss.framework.events import Observer
from kss.objects.jobs import JOB_SIZE, job_of
from kss.objects.notes import Notes
from kss.objects.observed import observed_of
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.scheduler.scheduler import Scheduler
from kss.sim.decisions.recorder import Decisions, recording
from kss.sim.decisions.waiting import WaitingJobs
from kss.sim.devices import claimed_devices, listed_gpus, timed_use_by_model
from kss.sim.given import Inputs, Progress, as_scenario
from kss.sim.kueue import kueue_fields
from kss.sim.node_autoscalers import launched_nodes, node_autoscalers
from kss.sim.pace import Pace, arrivals_within
from kss.sim.replay.caveats import add_caveats
from kss.sim.replay.hindsight import hindsight
from kss.sim.replay.ledger import Ledger
from kss.sim.replay.membership import Membership
from kss.sim.replay.metrics import Metrics
from kss.sim.replay.result import PodTimes, ReplayResult, ReplaySettings, Summary, Timeline
from kss.sim.results import RunSettings
from kss.sim.submissions import Submissions
from kss.sim.world import Timing, World

_LONGEST_SECONDS = 1e12


def replay(
    inputs: Inputs,
    settings: Settings | None = None,
    *,
    pace: Pace | None = None,
    decisions: Decisions | None = None,
    out: str | Path | None = None,
    observers: Sequence[Observer] = (),
    progress: Progress | None = None,
) -> ReplayResult:
    """Run arrivals, departures, node events and node autoscalers in virtual time. `out` is a folder for the results."""

    def watch(scheduler: Scheduler, scenario: Scenario) -> None:
        for observer in observers:
            scheduler.observe(observer)

    return play(inputs, settings, pace, decisions=decisions, attach=[watch], out=out, progress=progress)


def play(
    inputs: Inputs,
    settings: Settings | None = None,
    pace: Pace | None = None,
    *,
    decisions: Decisions | None = None,
    out: str | Path | None = None,
    attach: Sequence[Callable[[Scheduler, Scenario], object]] = (),
    progress: Progress | None = None,
) -> ReplayResult:
    """`replay`, calling each of `attach` before the first event, to observe the scheduler or to set timers."""
    scenario, pace = as_scenario(inputs), pace or Pace()
    check_folder(out, "result.json", "timeline.csv", inputs=scenario.sources)
    notes = _opening_notes(scenario)
    arrivals = arrivals_within(pace, chain(scenario.pods, *scenario.apps), notes)
    world = World(replace(scenario, notes=notes), settings, Timing(pace))
    scheduler = world.scheduler
    described = ReplaySettings(**dict(RunSettings.of(scheduler)), **asdict(pace))
    ledger = Ledger(world.cluster, Membership(scheduler))
    world.observe(ledger)
    with recording(decisions, scheduler, "replay", described, arrivals):
        submissions = Submissions(world, arrivals)
        for each in attach:
            each(scheduler, scenario)
        if progress:
            world.observe(_Started(world, submissions, progress))
        world.run()
        if not ledger.node_spans and not scenario.nodes and not node_autoscalers(world):
            raise InputError("there are no nodes in the input, and none was started. Add a file of nodes with -f.")
    ledger.close()
    cut_short = pace.until is not None and any(job.finished is None for job in ledger.jobs)
    summary, timeline, span = _measure(ledger, scheduler.clock.now if cut_short else None)
    add_caveats(ledger, summary, scheduler)
    world.measure_over(span)
    reports = scheduler.reports() | world.interconnect.report() | timed_use_by_model(ledger, *span)
    result = ReplayResult(
        settings=described,
        summary=summary,
        pods=list(_pod_times(ledger, scheduler)),
        hindsight=hindsight(ledger, pace),
        reports=reports | launched_nodes(world, *span),
        notes=list(scheduler.notes),
        timeline=timeline,
        jobs=ledger.jobs,
        stints=ledger.stints,
        **kueue_fields(world),
    )
    if out is not None:
        _write_files(result, Path(out))
    return result


def _measure(ledger: Ledger, cut_at: float | None) -> tuple[Summary, Timeline, tuple[float, float]]:
    """All at once, so that the arrays are freed before each pod's record is made."""
    metrics = Metrics(ledger, cut_at)
    return metrics.summary(), metrics.timeline(), metrics.span


class _Started(Observer):
    """Reports how many of the input's pods no longer wait."""

    def __init__(self, world: World, submissions: Submissions, progress: Progress) -> None:
        self._world, self._submissions, self._progress = world, submissions, progress

    def pass_finished(self) -> None:
        self._progress(max(self._submissions.submitted - len(self._world.pending), 0), len(self._submissions.pods))


def _opening_notes(scenario: Scenario) -> Notes:
    if scenario.untimed_traces:
        name = scenario.untimed_traces[0]
        raise InputError(f"{name}: this trace has no times to replay. Fill the cluster with `kss apply` instead.")
    notes = scenario.notes.copy()
    pods = [*chain(scenario.pods, *scenario.apps)]
    _check_jobs(pods)
    if all(pod.duration is None for pod in pods):
        notes.add("No pod has a kss.io/duration, so none ever finishes.")
        if scenario.finished_pods or any(pod.start_time for pod in pods):
            notes.add("A dump is taken as the cluster's state at time 0. To play its history, use `kss trace import`.")
    if leaving := [pod for pod in pods if pod.terminating and pod.node_name and pod.duration is None]:
        notes.add(
            "Pods that are terminating keep their room for ever. To end one, give it a kss.io/duration.", *leaving
        )
    return notes


def _check_jobs(pods: Sequence[Pod]) -> None:
    """Refuse now what would otherwise stop the run midway, or leave a job waiting for pods that never come."""
    sizes: dict[tuple[str, str], int] = {}
    for pod in pods:
        if (pod.submit_time or 0) > _LONGEST_SECONDS or (pod.duration or 0) > _LONGEST_SECONDS:
            raise InputError(f"pod {pod.key}: its submit time or duration is over 30,000 years. Check the unit.")
        if (job := job_of(pod)) and (size := sizes.setdefault((job.namespace, job.name), job.size)) != job.size:
            raise InputError(f"pod {pod.key}: {JOB_SIZE} is {job.size}, but {size} elsewhere in its job. Correct one.")


def _pod_times(ledger: Ledger, scheduler: Scheduler) -> Iterator[PodTimes]:
    waiting, pending = WaitingJobs(scheduler), scheduler.pending
    for pod in pending:
        waiting.add(pod)
    for run in ledger.runs:
        pod, stint, why, message = run.pod, run.stint, None, None
        if pod in pending:
            message = waiting.final_message(pod)
            why = waiting.obstacle(pod) or message
        yield PodTimes(
            pod.namespace,
            pod.name,
            "finished" if run.finished is not None else "running" if stint else "pending",
            stint.node if stint else None,
            () if not stint else listed_gpus(pod, stint.gpus) if pod.gpu.resource else stint.gpus,
            run.submitted,
            stint.start if stint else None,
            run.finished,
            run.evictions,
            why,
            message,
            claimed_devices(stint.claims) if stint and stint.claims else (),
            observed_of(pod),
        )


def _write_files(result: ReplayResult, folder: Path) -> None:
    result.save(folder)
    columns = list(map(to_camel, Timeline._fields))
    rows = zip(*result.timeline, strict=True)
    write_csv(folder / "timeline.csv", (dict(zip(columns, row, strict=True)) for row in rows))
