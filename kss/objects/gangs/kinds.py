"""The workloads that make gangs. Their models are imported on first use, because most runs have none."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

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


@cache
def workload_model(group: str, kind: str) -> type[GangWorkload]:
    module, name = GANG_WORKLOADS[group, kind]
    model: type[GangWorkload] = getattr(import_module(f"{__package__}.{module}"), name)
    return model
