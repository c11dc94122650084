"""kss's own copy of what the real scheduler sees, foreign nodes and pods included."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from kss.framework.features import Features
from kss.live.client.kinds import BUDGET, Json
from kss.live.validation.claims import certain_devices
from kss.live.validation.results import View
from kss.live.validation.stage import Stage
from kss.objects.documents import Objects
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.objects.scheduler_config import SchedulerConfig
from kss.policy.settings import Settings
from kss.scheduler.dry_run import DryRun
from kss.sim.world import World

# The API server writes this, and the scheduler never gets to speak.
_GATED = "Scheduling is blocked due to non-empty scheduling gates"


@dataclass(frozen=True)
class Opinion:
    """What kss would do with a pod."""

    view: View
    objection: Callable[[str], str]
    """Why a node is not feasible."""
    totals: dict[str, int] = field(default_factory=dict)
    """Of every feasible node."""
    run: DryRun | None = None

    def account(self, node: str) -> str:
        """A feasible node's total, and where it comes from."""
        index, scores = list(self.totals).index(node), self.run.scores if self.run else {}
        return f"{self.totals[node]} ({', '.join(f'{plugin} {each[index]}' for plugin, each in scores.items())})"


class Mirror:
    def __init__(self, stage: Stage, config: Json, features: Features) -> None:
        self._stage = stage
        self._settings = Settings(
            config=SchedulerConfig.model_validate(config),
            kubernetes_version=features.version,
            feature_gates=features.gates,
        )
        self._own = dict(stage.pods)
        self._seen: object = None
        self.nodes: list[Node] = []
        self.objects = Objects()
        self.catch_up()

    def catch_up(self, keep_objects: bool = False) -> bool:
        """Take in what the cluster has done by itself. Says whether anything had changed."""
        nodes = self._stage.fleet.as_stored()
        names = {node.name for node in nodes}
        foreign = {pod.key: pod for pod in self._stage.foreign_pods() if pod.node_name in names}
        objects = self.objects if keep_objects else self._stage.objects()
        seen = [
            *(node.to_manifest() for node in nodes),
            *(pod.to_manifest() for pod in foreign.values()),
            *(document.body for document in objects),
        ]
        lost = [self._own.pop(key) for key in self._stage.forget_lost_pods() if key in self._own]
        if seen == self._seen and not lost:
            return False
        self._seen, self.nodes, self.objects, self._foreign = seen, nodes, objects, foreign
        self._rebuild()
        return True

    def follow(self, bound: Pod | None, victims: Sequence[str]) -> None:
        for key in victims:
            if victim := self._own.pop(key, None) or self._foreign.pop(key, None):
                self._scheduler.delete(victim)
        if bound:
            self._own[bound.key] = bound
            self._scheduler.submit(bound)
        if victims and (self._stage.has_devices or self.objects.documents(BUDGET.group, BUDGET.name)):
            self._rebuild()  # kss has charged budgets and freed claims, as controllers would. The cluster has not.

    def as_input(self) -> Scenario:
        return self._stage.as_input(self._own.values(), self.objects)

    def choose(self, pod: Pod, profile_name: str) -> tuple[str, tuple[int, ...]] | None:
        """A node and devices for the pod, without preemption."""
        run = None if pod.spec.scheduling_gates else self._scheduler.dry_run(pod, score=True, profile=profile_name)
        return (run.node.name, run.gpus) if run and run.node else None

    def devices(self, pod: Pod, node: str) -> list[str] | None:
        """What kss gives the pod's claims on a node, if the real scheduler can only give the same."""
        return certain_devices(self._scheduler.cluster, pod, node)

    def awaits_claims(self, pod: Pod) -> bool:
        ledger = self._scheduler.cluster.ledger
        return bool(pod.spec.resource_claims and (ledger is None or ledger.reader.resolve(pod).missing))

    def judge(self, pod: Pod, profile_name: str) -> Opinion:
        cluster = self._scheduler.cluster
        if not all(gate.pre_enqueue(pod).ok for gate in self._scheduler.profiles[profile_name].pre_enqueue):
            return Opinion(View(message=_GATED), lambda _: "the pod is gated")
        run = self._scheduler.dry_run(pod, score=True, preempt=True, profile=profile_name)

        def objection(node: str) -> str:
            rejection = run.rejection(cluster.node(node)) if node in cluster else None
            return f"{rejection.status.message} ({rejection.plugin})" if rejection else "it has no such node"

        if run.node is None:
            if run.preemption is None:
                return Opinion(View(message=str(run.reason)), objection)
            victims = tuple(sorted(victim.key for victim in run.preemption.victims))
            return Opinion(View(nodes=(run.preemption.node,), message=str(run.reason), victims=victims), objection)
        names = [node.name for node in run.feasible]
        totals = dict(zip(names, [0] * len(names) if run.totals is None else run.totals.tolist(), strict=True))
        top = max(totals.values())
        return Opinion(View(nodes=tuple(name for name in names if totals[name] == top)), objection, totals, run)

    def _rebuild(self) -> None:
        pods = [*self._foreign.values(), *self._own.values()]
        self._scheduler = World(Scenario(self.nodes, pods, self.objects), self._settings, controllers=()).scheduler
        for pod in pods:
            self._scheduler.submit(pod)
