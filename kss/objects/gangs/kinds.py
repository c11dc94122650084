"""The kinds that bear on gangs. Their models are imported on first use, because most runs have none."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, cast

from kss.objects.model import Kind

if TYPE_CHECKING:
    from kss.objects.gangs.workload import GangWorkload

GANG_WORKLOADS = {
    ("kubeflow.org", "PyTorchJob"): ("kubeflow", "PyTorchJob"),
    ("kubeflow.org", "MPIJob"): ("kubeflow", "MPIJob"),
    ("jobset.x-k8s.io", "JobSet"): ("job_set", "JobSet"),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): ("leader_worker_set", "LeaderWorkerSet"),
    ("ray.io", "RayCluster"): ("ray", "RayCluster"),
    ("ray.io", "RayJob"): ("ray", "RayJob"),
    ("ray.io", "RayService"): ("ray", "RayService"),
    ("batch.volcano.sh", "Job"): ("volcano_job", "VolcanoJob"),
}
"""The module and class of each, by API group and kind."""

GANG_OBJECTS = {
    ("scheduling.x-k8s.io", "PodGroup"): ("pod_groups", "CoschedulingPodGroup"),
    ("scheduling.run.ai", "PodGroup"): ("pod_groups", "KaiPodGroup"),
    ("scheduling.volcano.sh", "PodGroup"): ("pod_groups", "VolcanoPodGroup"),
    ("scheduling.run.ai", "Queue"): ("queues", "KaiQueue"),
    ("kai.scheduler", "Topology"): ("topologies", "KaiTopology"),
    ("kueue.x-k8s.io", "Topology"): ("topologies", "KueueTopology"),
}


@cache
def gang_model(group: str, kind: str) -> type[Kind]:
    module, name = (GANG_WORKLOADS | GANG_OBJECTS)[group, kind]
    model: type[Kind] = getattr(import_module(f"{__package__}.{module}"), name)
    return model


def workload_model(group: str, kind: str) -> type[GangWorkload]:
    return cast("type[GangWorkload]", gang_model(group, kind))
