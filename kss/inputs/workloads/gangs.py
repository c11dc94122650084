"""PyTorchJob, MPIJob, JobSet, LeaderWorkerSet, the Ray kinds and Volcano's Job."""

from collections.abc import Iterator

from kss.inputs.workloads.replicas import Expander, Replicas, Workload
from kss.objects.gangs.kinds import GANG_WORKLOADS, workload_model


def _gang_pods(workload: Workload) -> Iterator[Replicas]:
    document = workload.document
    parsed = workload.parse(workload_model(document.group, document.kind))
    if workload.has_started or parsed.has_ended:
        return
    if parsed.suspended:
        workload.notes.add(f"{document.kind} {parsed.name!r} is suspended, so it has no pods. Remove `suspend`.")
        return
    for role in parsed.roles():
        source = document.source.at("spec", *role.path)
        yield Replicas(role.template, source, range(role.size), role.name, labels_of=role.labels)


EXPANDERS: dict[tuple[str, str], Expander] = dict.fromkeys(GANG_WORKLOADS, _gang_pods)
