"""`kss apply`: schedule what is pending."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kss.cluster.node_info import Placement
from kss.controllers.registry import REGISTRY, WORKLOADS
from kss.errors import InputError
from kss.files import check_folder
from kss.framework.events import Observer
from kss.inputs import limits
from kss.objects.keys import DELETION_TIME
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.apply_result import ApplyResult
from kss.sim.arrivals import Step, as_steps, in_arrival_order, node_ranking, scaled_to_demand
from kss.sim.curve import Curve, CurvePoint
from kss.sim.fill import Fill
from kss.sim.given import Inputs, Progress, as_scenario
from kss.sim.results import RunSettings
from kss.sim.simon_export import check_exports, export_stage
from kss.sim.what_if.options import WhatIf, completed
from kss.sim.what_if.records import Findings

if TYPE_CHECKING:
    from kss.sim.decisions.recorder import Decisions


def apply(
    inputs: Inputs,
    settings: Settings | None = None,
    *,
    load: float | None = None,
    what_if: WhatIf | None = None,
    decisions: Decisions | None = None,
    out: str | Path | None = None,
    observers: Sequence[Observer] = (),
    progress: Progress | None = None,
) -> ApplyResult:
    """Schedule the pending pods until the cluster settles.

    With `load`, follow the FGD paper instead: shuffle the pods, scale their GPU demand to `load` times the capacity,
    and try each once. A simon Config does the same by its own settings. `what_if` adds experiments on the filled
    cluster. `out` is a folder for the result files.
    """
    scenario, settings = as_scenario(inputs), settings or Settings()
    _check(scenario, load)
    check_folder(out, "result.json", "snapshot.yaml", inputs=scenario.sources)
    check_exports(scenario)
    what_if = completed(what_if or WhatIf(), scenario)
    tries_once = load is not None or scenario.simon is not None
    fill = _protocol_fill(scenario, settings) if tries_once else Fill(scenario, settings)
    for observer in observers:
        fill.scheduler.observe(observer)
    curve: list[CurvePoint] = []
    with _recording(decisions, fill):
        if tries_once:
            load, curve = _follow_protocol(fill, load, progress)
            export_stage(fill, "InitSchedule")
        else:
            _settle(fill, progress)
        findings = _explore(fill, what_if)
        for pod in (pod for app in scenario.apps for pod in app):
            fill.try_once(pod)
    result = fill.result().model_copy(update={"load": load, "curve": curve, "what_if": findings})
    if out is not None:
        from kss.sim.snapshot import write_snapshot

        write_snapshot(fill, Path(out, "snapshot.yaml"))
        result.save(out)
    return result


def _check(scenario: Scenario, load: float | None) -> None:
    if not scenario.nodes:
        raise InputError("there are no nodes in the input. Add a file of nodes with -f.")
    if load is not None and not 0 < load < math.inf:
        raise InputError(f"--load: {load} is not a positive ratio. For demand of 130% of the GPUs, write 1.3.")


def _protocol_fill(scenario: Scenario, settings: Settings) -> Fill:
    """The protocol says which pods there are and in what order they come, so no workload's controller may."""
    controllers = [each for each in REGISTRY if each is not WORKLOADS and not each.needs_time]
    return Fill(scenario, replace(settings, tie_break=settings.tie_break or "rank"), controllers)


def _recording(decisions: Decisions | None, fill: Fill) -> AbstractContextManager[None]:
    if decisions is None:
        return nullcontext()
    from kss.sim.decisions.recorder import recording  # Most runs need not wait for this import, or the next.

    return recording(decisions, fill.scheduler, "apply", RunSettings.of(fill.scheduler), fill.scenario.pods)


def _explore(fill: Fill, what_if: WhatIf) -> Findings | None:
    if what_if == WhatIf():
        return None
    from kss.sim.what_if.run import explore

    return explore(fill, what_if)


def _settle(fill: Fill, progress: Progress | None) -> None:
    pods, notes = fill.scenario.pods, fill.scheduler.notes
    if any(pod.duration is not None or pod.submit_time or DELETION_TIME in pod.annotations for pod in pods):
        notes.add("apply creates all pods at once and ends none, whatever their times. To play those out, use replay.")
    if leaving := [pod for pod in pods if pod.terminating and pod.node_name]:
        notes.add("Pods that are terminating keep their room here, as they do until their kubelet ends them.", *leaving)
    if progress:
        fill.scheduler.observe(_Counter(progress, len(pods)))
    fill.settle(pods)


def _follow_protocol(
    fill: Fill, load: float | None, progress: Progress | None
) -> tuple[float | None, list[CurvePoint]]:
    """Returns the load that was used, and the curve if there was one."""
    simon, scheduler, cluster = fill.scenario.simon, fill.scheduler, fill.cluster
    shuffle = load is not None or bool(simon and simon.spec.custom_config.shuffle_pod)
    load = load or (simon.spec.custom_config.workload_tuning_config.ratio if simon else None) or None
    if scheduler.knows_gangs:
        scheduler.notes.add("Each pod is tried once and alone, so a gang may never form. Use plain apply or replay.")

    hardware = scheduler.workload.usual_hardware
    bound = [pod for pod in fill.scenario.pods if pod.node_name]
    pods = in_arrival_order((pod for pod in fill.scenario.pods if not pod.node_name), fill.generator, shuffle=shuffle)
    if load:
        limits.LOAD.check(load, "the load")
        if not cluster.capacity_gpu_milli:
            raise InputError("the load is a ratio of GPU demand to capacity, but no node has a GPU. Leave it out.")
        target = load * cluster.capacity_gpu_milli - sum(pod.gpu.on(hardware).total_milli for pod in bound)
        pods = scaled_to_demand(pods, scheduler.workload.pods, target, fill.generator, hardware)
    scheduler.tie_breaker.set_ranking(node_ranking((node.name for node in cluster), fill.generator))

    steps = [*map(Step, bound), *(step for step in as_steps([*bound, *pods]) if step.leaves or not step.pod.node_name)]
    curve = Curve(cluster, scheduler.workload.fragmentation) if load else None
    for done, (pod, leaves) in enumerate(steps, start=1):
        if leaves:
            fill.depart(pod)
        else:
            fill.try_once(pod)
        if curve:
            curve.sample(0 if leaves else pod.gpu.on(hardware).total_milli)
        if progress:
            progress(done, len(steps))
    return load, curve.points() if curve else []


class _Counter(Observer):
    """Reports how many pods have had a first verdict."""

    def __init__(self, progress: Progress, total: int) -> None:
        self._progress = progress
        self._total = total
        self._seen: set[Pod] = set()

    def pod_bound(self, placement: Placement, evaluation: object) -> None:
        self.pod_rejected(placement.pod, None)

    def pod_rejected(self, pod: Pod, reason: object) -> None:
        self._seen.add(pod)
        self._progress(len(self._seen), self._total)
