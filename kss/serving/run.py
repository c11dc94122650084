"""Serve a request load under replica and node autoscalers."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median_high

import numpy as np

from kss.controllers.node_events import NodeEvent
from kss.controllers.nodes.autoscalers import NodeAutoscalers
from kss.controllers.registry import REGISTRY
from kss.controllers.timers import every
from kss.controllers.workloads import WorkloadController
from kss.errors import InputError
from kss.files import check_folder
from kss.objects.notes import Notes
from kss.objects.own_kinds import located
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.serving.bill import Bill
from kss.serving.missing import check_complete
from kss.serving.options import load_with_options
from kss.serving.replicas.cold_start import NodeCaches
from kss.serving.replicas.service import Service
from kss.serving.replicas.signals import SCRAPE_SECONDS
from kss.serving.replicas.volumes import Attachments
from kss.serving.replicas.workload import ScalableWorkload
from kss.serving.requests.demand import Demand
from kss.serving.requests.ledger import bucket_seconds
from kss.serving.requests.rates import Floats
from kss.serving.results import AutoscaleResult, ClusterTimeline, ServiceResult
from kss.serving.scalers import start_scalers
from kss.serving.specs.service import ServiceModel
from kss.serving.specs.simulation import simulation_spec
from kss.serving.summaries import service_result, summarize
from kss.serving.timeline import ServiceSampler
from kss.sim.given import Inputs, Progress
from kss.sim.node_autoscalers import launched_nodes
from kss.sim.pace import submit_time
from kss.sim.results import RunSettings
from kss.sim.submissions import Submissions
from kss.sim.world import Timing, World
from kss.workloads.expansion import Expander

_USUAL_WARM_UP = 3600.0


def autoscale(
    inputs: Inputs,
    settings: Settings | None = None,
    *,
    options: Mapping[str, str] | None = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> AutoscaleResult:
    """Simulate the services of the input. `options` choose among the alternatives that its Simulation declares."""
    if not isinstance(inputs, Scenario):
        scenario, chosen = load_with_options(inputs, options or {})
    elif options or simulation_spec(inputs.objects).options:
        raise InputError("options choose which objects to load, so give the files and not a loaded scenario.")
    else:
        scenario, chosen = inputs, {}
    check_folder(out, "result.json", inputs=scenario.sources)
    result = serve(scenario, settings, chosen, progress)
    if out is not None:
        result.save(out)
    return result


def serve(
    scenario: Scenario,
    settings: Settings | None,
    options: dict[str, str],
    progress: Progress | None = None,
    *,
    warms_up: bool = False,
) -> AutoscaleResult:
    """`autoscale` on a scenario that was loaded under `options`. An LLM service warms up even without `warms_up`."""
    check_complete(scenario)
    warm_up = simulation_spec(scenario.objects).warm_up
    if warm_up is None:
        has_llm = any(model.spec.replica.llm for model in scenario.objects.of(ServiceModel))
        warm_up = _USUAL_WARM_UP if warms_up or has_llm else 0
    run = _Run(scenario, settings)
    if warm_up and any(service.scaler for service in run.services):
        run.open_with(_Run(scenario, settings, warm_up).settled_replicas(), warm_up)
    return run.finish(options, progress)


class _Run:
    def __init__(self, scenario: Scenario, settings: Settings | None, warm_up: float = 0) -> None:
        """With `warm_up`, it is a rehearsal of that length, in which nothing changes after the opening."""
        seed, notes = scenario.seed if settings is None or settings.seed is None else settings.seed, Notes()
        self._demand = Demand(scenario, seed, notes, warm_up=warm_up)
        controllers = [
            each for each in REGISTRY if not warm_up or each.kinds != [(NodeEvent.API_GROUP, NodeEvent.KIND)]
        ]
        timing = Timing(start_date=self._demand.start, warm=True)
        self._world = world = World(scenario, settings, timing, controllers=controllers)
        world.notes.acts_on(ServiceModel.API_GROUP, ServiceModel.KIND)
        self._warm_up, self._bill = 0.0, Bill(world)
        self.services = self._create_services()
        world.notes.extend(notes)
        others = [replace(pod, submit_time=None) if pod.node_name else pod for pod in self._create_replicas()]
        Submissions(world, sorted((pod for pod in others if not (warm_up and pod.submit_time)), key=submit_time))
        for service in self.services:
            every(world.clock, SCRAPE_SECONDS, service.signals.scrape, first=0)
        start_scalers(self.services, world)

    def _create_services(self) -> list[Service]:
        world = self._world
        # Pods made during the run draw notes and objects that belong to this run, not to the scenario.
        expander = Expander(replace(world.scenario, objects=world.objects, notes=world.notes))
        caches, attachments = NodeCaches(world), Attachments(world.objects, world.notes)
        world.observe(attachments)
        services: dict[object, Service] = {}
        for model, source in located(world.objects, ServiceModel):
            workload = ScalableWorkload(model.target, model.namespace, source, world.objects, expander)
            workload.check(world.notes)
            if controller := world.controller(WorkloadController):
                controller.cede(workload.document)
            if workload.key in services:
                raise source.error(f"{services[workload.key].model.name} already describes this workload. Keep one.")
            services[workload.key] = Service(model, workload, source, self._demand, caches, attachments, world)
        return list(services.values())

    def _create_replicas(self) -> list[Pod]:
        """Create the input's pods that are replicas, and return the others."""
        given, replicas = self._world.scenario.pods, {}
        for service in self.services:
            for index, pods in service.workload.existing(given).items():
                service.add_replica(index, pods)
                replicas.update({pod.key: pod for pod in pods})
        self._world.create_pods(replicas[pod.key] for pod in given if pod.key in replicas)
        return [pod for pod in given if pod.key not in replicas]

    def settled_replicas(self) -> list[int]:
        """Each service's usual count in the last third of the run. A scaler may never stop moving."""
        counts = []
        for time in np.linspace(2 / 3 * self._demand.duration, self._demand.duration, 21).tolist():
            self._world.clock.run(time)
            counts.append([service.replicas for service in self.services])
        return list(map(median_high, zip(*counts, strict=True)))

    def open_with(self, replicas: list[int], warm_up: float) -> None:
        self._warm_up = warm_up
        for service, count in zip(self.services, replicas, strict=True):
            service.scale(count)

    def finish(self, options: dict[str, str], progress: Progress | None) -> AutoscaleResult:
        world, duration = self._world, self._demand.duration
        step = bucket_seconds(duration)
        ends = np.append(np.arange(step, duration, step), duration)
        samplers, counts = [ServiceSampler(service) for service in self.services], []
        for done, end in enumerate(ends.tolist(), start=1):
            world.clock.run(end)
            counts.append((round(self._bill.nodes.level), len(world.cluster), len(world.pending)))
            for sampler in samplers:
                sampler.sample()
            if progress:
                progress(done, len(ends))

        services = [self._close(sampler, ends) for sampler in samplers]
        world.finish()
        if round(self._bill.nodes.level) == len(world.cluster):  # Otherwise their nodes may be booting.
            for pod in world.pending:
                world.notes.add(f"Still pending at the end: {world.why_pending(pod)}", pod)
        nodes, ready_nodes, pending = map(list, zip(*counts, strict=True))
        simulation, autoscalers = simulation_spec(world.objects), world.controller(NodeAutoscalers)
        fleet = autoscalers.fleet if autoscalers else None
        return AutoscaleResult(
            settings=RunSettings.of(world.scheduler),
            options=options,
            start=self._demand.start.isoformat(),
            duration_seconds=duration,
            warm_up_seconds=self._warm_up,
            score_weights=simulation.score_weights.model_dump(by_alias=True),
            summary=summarize(services, self._bill, fleet, simulation, duration),
            services=services,
            timeline=ClusterTimeline(seconds=ends.tolist(), nodes=nodes, ready_nodes=ready_nodes, pending_pods=pending),
            reports=world.scheduler.reports() | world.interconnect.report() | launched_nodes(world, 0, duration),
            notes=list(world.notes),
        )

    def _close(self, sampler: ServiceSampler, ends: Floats) -> ServiceResult:
        service = sampler.service
        slo, busy, last = service.model.spec.slo, service.busy_gpu_seconds, service.signals.now()
        if last.queue_age > (slo.time_to_first_token or slo.latency or 0) and last.ready:
            self._world.notes.add(
                f"{service.model.name}: {last.waiting:,} requests were still waiting at the end. They were served on "
                "the replicas then ready, at no cost. Lengthen the Simulation to pay for them."
            )
        if not service.endpoint.server and len(gpus := sorted(service.gpu_models)) > 1:
            self._world.notes.add(
                f"{service.model.name}: its replicas ran on {' and '.join(map(repr, gpus))} with one serviceTime. "
                "Keep them on one GPU model, or describe each in replica.llm."
            )
        service.endpoint.pool.close()
        service.endpoint.ledger.flush()
        return service_result(service, last, busy, sampler.timeline(ends))
