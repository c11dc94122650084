"""Notes on the parts of an input that a run does not act on."""

from collections.abc import Iterator
from itertools import chain

from kss.objects.scenario import Scenario
from kss.objects.scheduler_config import DEFAULT_SCHEDULER
from kss.scheduler.scheduler import Scheduler
from kss.scheduler.settings import Settings

_FOR_REPLAY = (("kss.io", "NodeEvent"), ("kss.io", "ClusterAutoscaler"), ("karpenter.sh", "NodePool"))
_FOR_AUTOSCALE = (
    ("autoscaling", "HorizontalPodAutoscaler"),
    ("keda.sh", "ScaledObject"),
    ("kss.io", "ReplicaScaler"),
    ("kss.io", "ServiceModel"),
)


def note_unused(scenario: Scenario, settings: Settings | None, scheduler: Scheduler) -> None:
    """For a run that serves no requests."""
    notes, objects, settings = scheduler.notes, scenario.objects, settings or Settings()

    def held(kinds: tuple[tuple[str, str], ...]) -> Iterator[str]:
        return (f"{kind}s" for group, kind in kinds if objects.documents(group, kind))

    if not scheduler.timed and (kinds := " and ".join(held(_FOR_REPLAY))):
        notes.add(f"{kinds} have no effect here: the nodes are as the input lists them. To play them out, use replay.")
    if kinds := " and ".join(held(_FOR_AUTOSCALE)):
        notes.add(f"{kinds} have no effect here: workloads keep their `replicas`. To play them out, use autoscale.")
    if settings.config is not None or settings.policy is not None:
        return
    for config in objects.documents("kubescheduler.config.k8s.io", "KubeSchedulerConfiguration"):
        notes.add(f"{config.source}: a KubeSchedulerConfiguration has no effect under -f. Give it with -s.")
    for pod in chain(scenario.pods, *scenario.apps):
        if (name := pod.spec.scheduler_name) not in ("", DEFAULT_SCHEDULER) and not pod.node_name:
            notes.add(
                f"Pods with the schedulerName {name!r} are scheduled as kube-scheduler would. "
                "Give their own scheduler with -s or --policy.",
                pod,
            )
