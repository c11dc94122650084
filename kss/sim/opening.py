"""What a World takes from its input before anything runs."""

from itertools import chain

from kss.framework.features import DEFAULT_VERSION, VERSIONS, Features, minor_version
from kss.objects.kueue import keys as kueue
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.scenario import Scenario
from kss.objects.scheduler_config import DEFAULT_SCHEDULER
from kss.objects.server_version import ServerVersion
from kss.policy.settings import Settings

_FOR_OTHER_COMMANDS = {
    "NodeEvent": "the nodes are as the input lists them. To play them, use replay.",
    "ServiceModel": "no requests are served. To serve them, use autoscale.",
}


def features_of(scenario: Scenario, settings: Settings) -> Features:
    version = _cluster_version(scenario) or DEFAULT_VERSION
    return settings.features(min(max(version, VERSIONS[0], key=_numbers), VERSIONS[-1], key=_numbers))


def _cluster_version(scenario: Scenario) -> str | None:
    """The API server's if the input has it, and else the newest kubelet's, which is never ahead of the server."""
    given = [each.git_version for each in scenario.objects.of(ServerVersion)]
    versions = map(minor_version, given or {node.kubelet_version for node in scenario.nodes})
    return max(filter(None, versions), key=_numbers, default=None)


def _numbers(version: str) -> list[int]:
    return list(map(int, version.split(".")))


def _note_version(scenario: Scenario, settings: Settings, notes: Notes) -> None:
    version = None if settings.kubernetes_version else _cluster_version(scenario)
    if version and _numbers(version) > _numbers(VERSIONS[-1]):
        message = f"The cluster runs Kubernetes {version}, which kss does not know. It is scheduled as {VERSIONS[-1]}."
        notes.unemulated("kubernetesVersion", message)
    elif version and version not in VERSIONS:
        notes.add(
            f"The cluster runs Kubernetes {version}. It is scheduled as {VERSIONS[0]}, the oldest that kss knows."
        )
    if settings.feature_gates.get("WorkloadWithJob"):
        notes.unemulated("WorkloadWithJob", "kss makes no PodGroup for a Job. Write one, and name it in the pods.")


def nodes_at_start(scenario: Scenario) -> list[Node]:
    """Those that no NodeEvent adds later."""
    if not scenario.objects.documents("kss.io", "NodeEvent"):
        return scenario.nodes
    from kss.controllers.node_events import added_later  # Most runs have no events, and start-up time counts.

    absent = added_later(scenario)
    return [node for node in scenario.nodes if node.name not in absent]


def _note_topology_without_kueue(scenario: Scenario, notes: Notes) -> None:
    if scenario.objects.documents(kueue.GROUP, "ClusterQueue"):
        return
    for key in (kueue.REQUIRED_TOPOLOGY, kueue.PREFERRED_TOPOLOGY):
        if pods := [pod for pod in scenario.pods if key in pod.annotations and not pod.node_name]:
            notes.add(f"{key} has no effect without Kueue. Add its ClusterQueues, flavors and Topology with -f.", *pods)


def note_unused(scenario: Scenario, settings: Settings, notes: Notes) -> None:
    """Say what the input holds for another command, or for a scheduler that the settings do not give."""
    _note_version(scenario, settings, notes)
    _note_topology_without_kueue(scenario, notes)
    for kind, message in _FOR_OTHER_COMMANDS.items():
        if scenario.objects.documents("kss.io", kind):
            notes.add_unless_acted_on("kss.io", kind, f"{kind}s have no effect here: {message}")
    if settings.config is not None or settings.policy is not None:
        return
    for config in scenario.objects.documents("kubescheduler.config.k8s.io", "KubeSchedulerConfiguration"):
        notes.unemulated(config.kind, f"{config.source}: a {config.kind} has no effect under -f. Give it with -s.")
    for pod in chain(scenario.pods, *scenario.apps):
        if (name := pod.spec.scheduler_name) not in ("", DEFAULT_SCHEDULER) and not pod.node_name:
            notes.unemulated(
                "schedulerName",
                f"Pods with the schedulerName {name!r} are scheduled as kube-scheduler would. "
                "Give their own scheduler with -s or --policy.",
                pod,
            )
