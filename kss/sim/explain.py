"""Judging pending pods against the cluster as it stands, placing none."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from pydantic import Field

from kss.controllers.api import CONTROLLER_ORDER
from kss.errors import InputError, suggest
from kss.files import check_folder
from kss.framework.points import FilterPlugin, GroupPlugin
from kss.objects.documents import Objects
from kss.objects.gangs.keys import GROUP_KEYS
from kss.objects.jobs import JOB
from kss.objects.kueue.keys import POD_GROUP_NAME
from kss.objects.notes import Note
from kss.objects.pod import Pod
from kss.policy.blame import blame
from kss.policy.settings import Settings
from kss.scheduler.dry_run import DryRun
from kss.scheduler.scheduler import Scheduler
from kss.sim.given import Inputs, as_scenario
from kss.sim.kueue import podless_names, workload_verdicts
from kss.sim.kueue.records import WorkloadVerdict
from kss.sim.nearest_miss import NearestMiss, nearest_miss
from kss.sim.node_autoscalers import node_autoscalers
from kss.sim.results import Record, Result, RunSettings, from_notes
from kss.sim.world import World
from kss.workloads.owners import Owners

_GROUP_KEYS = GROUP_KEYS | {JOB, POD_GROUP_NAME}


class NodeVerdict(Record):
    name: str
    feasible: bool
    plugin: str | None = None
    """The first plugin that turned the node down."""
    reasons: tuple[str, ...] = ()
    scores: dict[str, int | float]
    """Weighted, by plugin. A lone feasible node is not scored."""
    total: int | float | None = None


class PreemptionPlan(Record):
    node: str
    victims: tuple[str, ...]
    """As namespace/name."""


class PodVerdict(Record):
    namespace: str
    name: str
    node: str | None = None
    """Where it would go."""
    message: str | None = None
    """Why it stays pending, in kube-scheduler's words or those of its gang's plugin. None if it would be placed."""
    details: tuple[str, ...] = ()
    """What plugins have to add."""
    nearest_miss: NearestMiss | None = None
    preemption: PreemptionPlan | None = None
    nodes: tuple[NodeVerdict, ...] = ()
    """Every node; none for a pod that is held back before any is looked at."""


class ExplainResult(Result):
    settings: RunSettings
    pods: list[PodVerdict]
    workloads: list[WorkloadVerdict] = Field(default_factory=list)
    """What Kueue does with the jobs of these pods."""
    notes: list[Note]
    unemulated: list[str] = from_notes()


def explain(
    inputs: Inputs, settings: Settings | None = None, *, pods: Sequence[str] = (), out: str | Path | None = None
) -> ExplainResult:
    """Judge each pending pod alone: all of them, or those in `pods`, as `name` or `namespace/name`.

    The name of a workload or a PodGroup stands for its pending pods.
    """
    scenario = as_scenario(inputs)
    check_folder(out, "result.json", inputs=scenario.sources)
    given = [*chain(scenario.pods, *scenario.apps)]
    world = World(scenario, settings)
    scheduler = world.scheduler
    world.create_pods(given)
    world.clock.run_before(CONTROLLER_ORDER + 1)
    podless = podless_names(world)
    names = [name for name in pods if name not in podless]
    chosen = _named(given, names, scenario.objects) if pods else [pod for pod in given if not pod.node_name]
    chosen = [found for pod in chosen if (found := world.pod(pod.key))]
    try:
        verdicts = list(map(_Judge(scheduler).verdict, chosen))
    except Exception as error:
        blame(error)
    verdicts = _with_new_nodes(world, chosen, verdicts)
    workloads = workload_verdicts(world, chosen, pods)
    result = ExplainResult(
        settings=RunSettings.of(scheduler), pods=verdicts, workloads=workloads, notes=list(scheduler.notes)
    )
    if out is not None:
        result.save(out)
    return result


def _with_new_nodes(world: World, pods: Sequence[Pod], verdicts: list[PodVerdict]) -> list[PodVerdict]:
    """Add what the node autoscalers would do for each pod that finds no node."""
    if not (autoscalers := node_autoscalers(world)):
        return verdicts
    autoscalers.finish()
    unschedulable = set(world.unschedulable_pods())
    return [
        verdict.model_copy(update={"details": (*verdict.details, *autoscalers.explain(pod))})
        if pod in unschedulable and not (verdict.node or verdict.preemption)
        else verdict
        for pod, verdict in zip(pods, verdicts, strict=True)
    ]


def _named(pods: Sequence[Pod], names: Sequence[str], objects: Objects) -> list[Pod]:
    chosen: dict[Pod, None] = {}
    for name in names:
        found = [pod for pod in pods if name.removeprefix("pod/") in (pod.name, pod.key) or name == pod.key]
        found = found or _members(pods, name, objects)
        pending = [pod for pod in found if not pod.node_name]
        if found and not pending:
            raise InputError(f"pod {found[0].key} is not pending: it is on node {found[0].node_name}.")
        if not found:
            known = [pod.key if "/" in name else pod.name for pod in pods if not pod.node_name]
            advice = suggest(name, known) if known else "It has no pending pod at all."
            raise InputError(f"the input has no pod, workload or gang {name!r}. {advice}")
        chosen |= dict.fromkeys(pending)
    return list(chosen)


def _members(pods: Sequence[Pod], name: str, objects: Objects) -> list[Pod]:
    """The pods of the workload or PodGroup of this name."""
    owners = Owners(objects)

    def belongs(pod: Pod) -> bool:
        groups = (keys[key] for keys in (pod.labels, pod.annotations) for key in _GROUP_KEYS & keys.keys())
        above = chain(groups, (owner.name for owner in owners.chain(pod.namespace, pod.owner)))
        return any(name in (each, f"{pod.namespace}/{each}") for each in above)

    return list(filter(belongs, pods))


class _Judge:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._misses: dict[Hashable, NearestMiss | None] = {}
        # Pods that fare alike share their node verdicts, or a whole trace would not fit in memory.
        self._seen: dict[Hashable, tuple[NodeVerdict, ...]] = {}

    def verdict(self, pod: Pod) -> PodVerdict:
        profile, held_back = self._scheduler.profile_of(pod), self._scheduler.why_pending(pod)
        plugins = list(profile.plugins.values()) if profile else []
        remarks = {plugin: text for plugin in plugins if (text := plugin.explain(pod))}
        verdict = PodVerdict(namespace=pod.namespace, name=pod.name, details=tuple(remarks.values()))
        if profile is None or held_back is not None:
            return verdict.model_copy(update={"message": str(held_back)})
        run = self._scheduler.dry_run(pod, score=True, preempt=True)
        nodes = self._node_verdicts(profile.name, run)
        if run.node is not None:
            # A filter's remark is about the nodes that it turned down. Any other is about the pod, or its gang.
            for plugin, text in remarks.items():
                if isinstance(plugin, GroupPlugin) or not isinstance(plugin, FilterPlugin):
                    return verdict.model_copy(update={"nodes": nodes, "message": text})
            return verdict.model_copy(update={"nodes": nodes, "node": run.node.name})
        key = (id(nodes), *pod.requests.items(), pod.gpu, pod.priority, pod.nominated_node and pod)
        if key not in self._misses:
            self._misses[key] = nearest_miss(self._scheduler, pod, run)
        plan = run.preemption
        findings = {
            "nodes": nodes,
            "message": str(run.reason),
            "nearest_miss": self._misses[key],
            "preemption": plan and PreemptionPlan(node=plan.node, victims=tuple(each.key for each in plan.victims)),
        }
        return verdict.model_copy(update=findings)

    def _node_verdicts(self, profile: str, run: DryRun) -> tuple[NodeVerdict, ...]:
        key = (profile, run.diagnosis.fingerprint(), *((name, each.tobytes()) for name, each in run.scores.items()))
        known = self._seen.get(key)
        if known is None:
            known = self._seen[key] = tuple(self._describe(run))
        return known

    def _describe(self, run: DryRun) -> Iterator[NodeVerdict]:
        columns = {plugin: scores.tolist() for plugin, scores in run.scores.items()}
        positions = {row: position for position, row in enumerate(run.feasible.rows.tolist())}
        for node in self._scheduler.cluster:
            if rejection := run.rejection(node):
                plugin, status, _ = rejection
                yield NodeVerdict(name=node.name, feasible=False, plugin=plugin, reasons=status.reasons, scores={})
            else:
                scores = {plugin: column[positions[node.row]] for plugin, column in columns.items()}
                total = sum(scores.values()) if len(positions) > 1 else None
                yield NodeVerdict(name=node.name, feasible=True, scores=scores, total=total)
