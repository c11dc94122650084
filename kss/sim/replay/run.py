"""`kss replay` as a function."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

from kss.cluster.clock import Clock
from kss.errors import InputError
from kss.objects.notes import Notes
from kss.objects.scenario import Scenario
from kss.scheduler.scheduler import Scheduler
from kss.scheduler.settings import Settings
from kss.sim.decisions.recorder import Decisions, recording
from kss.sim.replay.caveats import add_caveats
from kss.sim.replay.engine import NODE_ORDER, Replay
from kss.sim.replay.ledger import Ledger
from kss.sim.replay.metrics import Metrics
from kss.sim.replay.node_events import NodeEvents
from kss.sim.replay.pace import Pace
from kss.sim.replay.result import ReplayResult

Controller = Callable[[Scheduler, Scenario], object]
"""Called once before the first event, to set timers on the scheduler's clock or to observe it."""


def replay(
    scenario: Scenario,
    settings: Settings | None = None,
    pace: Pace | None = None,
    *,
    decisions: Decisions | None = None,
    controllers: Sequence[Controller] = (),
) -> ReplayResult:
    """Run a scenario's arrivals, departures and node events in virtual time."""
    pace, events = pace or Pace(), NodeEvents(scenario)
    notes = _opening_notes(scenario, events)
    arrivals = pace.arrivals(chain(scenario.pods, *scenario.apps), notes)
    at_start = replace(scenario, nodes=events.initial_nodes, notes=notes)
    scheduler = Scheduler(at_start, settings, Clock(pace.start))
    described = {
        "policy": scheduler.policy.name,
        "seed": scheduler.seed,
        "tieBreak": scheduler.tie_breaker.rule,
        "speedup": pace.speedup,
        "from": pace.start,
        "until": pace.until,
    }
    ledger = Ledger(scheduler.cluster)
    scheduler.observe(ledger)
    with recording(decisions, scheduler, "replay", described, arrivals):
        run = Replay(scheduler, arrivals, pace)
        run.expect(events.schedule(scheduler, pace.to_virtual, NODE_ORDER))
        for controller in controllers:
            controller(scheduler, scenario)
        run.run()
    ledger.close(lambda pod: str(scheduler.why_pending(pod) or "it has not been tried"))
    cut_short = pace.until is not None and any(job.finished is None for job in ledger.jobs)
    metrics = Metrics(ledger, scheduler.clock.now if cut_short else None)
    summary = metrics.summary()
    add_caveats(ledger, summary, scheduler.notes)
    return ReplayResult(
        described,
        summary,
        metrics.timeline(),
        list(ledger.pods.values()),
        ledger.jobs,
        ledger.stints,
        scheduler.reports(),
        scheduler.notes,
    )


def _opening_notes(scenario: Scenario, events: NodeEvents) -> Notes:
    if scenario.untimed_traces:
        name = scenario.untimed_traces[0]
        raise InputError(f"{name}: this trace has no times to replay. Fill the cluster with `kss apply` instead.")
    notes = scenario.notes.copy()
    for note in scenario.timing_notes:
        notes.add(note.message)
    if not any(pod.duration is not None for pod in chain(scenario.pods, *scenario.apps)):
        notes.add("No pod has a kss.io/duration, so none ever finishes.")
    if events.drains and scenario.objects.documents("policy", "PodDisruptionBudget"):
        notes.add("A drain evicts every pod at once, whatever its PodDisruptionBudget allows.")
    return notes
