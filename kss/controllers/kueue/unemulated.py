"""What Kueue would act on and kss does not, and what passes Kueue by."""

from kss.cluster.store import Store
from kss.controllers.kueue.settings import configuration_of
from kss.objects.documents import Document
from kss.objects.kueue.configuration import Configuration
from kss.objects.kueue.keys import GROUP
from kss.objects.kueue.queues import AdmissionCheck, ClusterQueue
from kss.objects.notes import Notes
from kss.objects.pod import Pod

EMULATED_KINDS = (
    "ClusterQueue",
    "Cohort",
    "LocalQueue",
    "ResourceFlavor",
    "Topology",
    "Workload",
    "WorkloadPriorityClass",
)

_ON = """FairSharingPreemptWithinNominal FairSharingPrioritizeNonBorrowing FlavorFungibility HierarchicalCohorts
    FlavorFungibilityPreserveScanProgress LendingLimit LocalQueueDefaulting PartialAdmission PrioritySortingWithinCohort
    QuotaCheckStrategy ReclaimablePods SchedulingEquivalenceHashing TASFailedNodeReplacement TASHandleOverlappingFlavors
    TASFailedNodeReplacementFailFast TASProfileMixed TASRecomputeAssignmentWithinSchedulingCycle
    TopologyAwareScheduling"""
_OFF = """ConcurrentAdmission PrioritizePreemptorWorkloads PriorityBoost RecomputeAssignmentUponPreemptionTargetsOverlap
    SchedulerLibraryIntegration SchedulerTimestampPreemptionBuffer TASBalancedPlacement TASRespectNodeAffinityPreferred
    WorkloadPriorityClassDefaulting"""
_GATES = dict.fromkeys(_ON.split(), True) | dict.fromkeys(_OFF.split(), False)
"""The feature gates that bear on admission, as they are emulated."""

_SLICE_KEYS = frozenset(
    f"{GROUP}/podset-{name}"
    for name in ("group-name", "slice-required-topology", "slice-required-topology-constraints")
)


def note_objects(notes: Notes, objects: Store) -> None:
    notes.acts_on(GROUP, *EMULATED_KINDS)
    notes.acts_on(Configuration.API_GROUP, Configuration.KIND)
    for queue in objects.of(ClusterQueue):
        spec, subject = queue.spec, f"ClusterQueue {queue.name}"
        for check in (*spec.admission_checks, *(each.name for each in spec.admission_checks_strategy.admission_checks)):
            _note_check(notes, objects, subject, check)
        if spec.admission_scope.admission_mode == "UsageBasedAdmissionFairSharing":
            notes.unemulated(
                "AdmissionFairSharing", f"{subject} orders its jobs by past usage. Here, priority and age do."
            )
        if spec.concurrent_admission_policy:
            notes.unemulated("ConcurrentAdmission", f"{subject} moves running jobs to better flavors. Here, they stay.")
    _note_configuration(notes, objects)


def note_job(notes: Notes, objects: Store, owner: Document, pod: Pod) -> None:
    frameworks = [name for each in objects.of(Configuration) for name in each.integrations.frameworks]
    if frameworks and {f"{owner.group}/{owner.kind}".lower(), owner.kind.lower()}.isdisjoint(frameworks):
        message = (
            f"Kueue's integrations do not list {owner.kind}, so it would leave these alone. Here, they are queued."
        )
        notes.unemulated("integrations", message, pod)
    annotations = owner.metadata.get("annotations") or {}
    if annotations.get(f"{GROUP}/elastic-job") == "true":
        notes.unemulated("ElasticJobs", "Kueue's elastic jobs are admitted whole, and again whole if they grow.", pod)
    if owner.kind == "RayJob" and owner.body["spec"].get("submissionMode", "K8sJobMode") == "K8sJobMode":
        notes.unemulated("RayJobSubmitter", "Kueue also charges for a RayJob's submitter pod, which is left out.", pod)
    if annotations.get(f"{GROUP}/admission-gated-by"):
        notes.unemulated(
            "AdmissionGatedBy", "Jobs that another controller gates are queued as if it had let them go.", pod
        )


def note_pod(notes: Notes, pod: Pod) -> None:
    if not _SLICE_KEYS.isdisjoint(pod.annotations):
        note_topology_slices(notes, pod)
    if pod.gpu_milli and not pod.gpu.resource and all("/" not in name for name in pod.requests):
        notes.add("Kueue charges only resource requests, so GPUs that are asked for by annotation use no quota.", pod)


def note_topology_slices(notes: Notes, *pods: Pod) -> None:
    message = "Kueue's pod set slices and pod set groups are left out: each pod set gets its domains alone and whole."
    notes.unemulated("TopologySlices", message, *pods)


def note_bypass(notes: Notes, pod: Pod) -> None:
    if pod.gpu_milli and not pod.node_name:
        notes.add("Some pods that need GPUs name no queue, so Kueue neither holds nor counts them.", pod)


def _note_check(notes: Notes, objects: Store, subject: str, check: str) -> None:
    found = objects.find(AdmissionCheck, check)
    if found and found.spec.controller_name == f"{GROUP}/multikueue":
        notes.unemulated("MultiKueue", f"{subject} sends its jobs to other clusters. Here, they run in this one.")
    else:
        notes.unemulated("AdmissionCheck", f"{subject} has the AdmissionCheck {check}, which passes at once here.")


def _note_configuration(notes: Notes, objects: Store) -> None:
    configuration = configuration_of(objects)
    for gate, value in configuration.feature_gates.items():
        if _GATES.get(gate, value) != value:
            notes.unemulated(gate, f"Kueue's feature gate {gate} stays {'off' if value else 'on'} here.")
    if any(mapping.sources for mapping in configuration.resources.device_class_mappings):
        notes.unemulated("deviceClassMappings", "Claimed devices are charged by their number here, not by `sources`.")
    if objects.of(Configuration):
        return
    if any(each.name == "kueue-manager-config" for each in objects.documents("", "ConfigMap")):
        advice = "Save its controller_manager_config.yaml as a file, and add that with -f."
        notes.unemulated("Configuration", f"Kueue's Configuration is not read from its ConfigMap. {advice}")
    elif any(queue.metadata.uid for queue in objects.of(ClusterQueue)):
        fair = "on, as the queues' status shows" if configuration.fair_strategies else "off"
        notes.add(f"The input has no Configuration of Kueue, so the defaults apply, with fair sharing {fair}.")
