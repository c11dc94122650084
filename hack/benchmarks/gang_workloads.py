"""Seeded clusters and training jobs for the gang benchmarks."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any

Manifest = dict[str, Any]

ZONE, BLOCK, RACK = "topology.kubernetes.io/zone", "example.com/block", "example.com/rack"
NODES_IN = {RACK: 20, BLOCK: 100, ZONE: 500}
GPUS_PER_NODE = 8
MEAN_DURATION = 7200


def node(name: str, product: str, labels: dict[str, str]) -> Manifest:
    labels = {"kubernetes.io/hostname": name, "nvidia.com/gpu.product": product, **labels}
    allocatable = {"cpu": "128", "memory": "1Ti", "pods": "110", "nvidia.com/gpu": str(GPUS_PER_NODE)}
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": allocatable}}


def pod_spec(gpus: int) -> Manifest:
    limits = {"cpu": str(8 * gpus), "memory": f"{64 * gpus}Gi", "nvidia.com/gpu": str(gpus)}
    return {"containers": [{"name": "main", "image": "trainer", "resources": {"limits": limits}}]}


def queue(name: str, parent: str, quota: int, weight: int) -> Manifest:
    unlimited = {"quota": -1, "overQuotaWeight": 1, "limit": -1}
    gpu = {"quota": quota, "overQuotaWeight": weight, "limit": -1}
    spec = {"parentQueue": parent, "resources": {"gpu": gpu, "cpu": unlimited, "memory": unlimited}}
    return {"apiVersion": "scheduling.run.ai/v2", "kind": "Queue", "metadata": {"name": name}, "spec": spec}


def large_cluster(nodes: int, queues: int, gangs: int, load: float, skew: float = 1) -> Iterator[Manifest]:
    """Three levels of topology, queues in five departments, and PyTorchJobs of 2 to 256 pods.

    Sizes are log-uniform, and a `skew` above 1 makes small gangs more common still.
    """
    rng, capacity = Random(0), nodes * GPUS_PER_NODE
    for index in range(nodes):
        domains = {label: f"{label.rpartition('/')[2]}-{index // size}" for label, size in NODES_IN.items()}
        yield node(f"node-{index:04}", "NVIDIA-H100-80GB-HBM3", domains)
    levels = {"levels": [{"nodeLabel": label} for label in (ZONE, BLOCK, RACK)]}
    yield {"apiVersion": "kai.scheduler/v1alpha1", "kind": "Topology", "metadata": {"name": "fabric"}, "spec": levels}
    for index in range(5):
        yield queue(f"department-{index}", "", capacity // 5, 1)
    for index in range(queues):
        yield queue(f"team-{index}", f"department-{index % 5}", capacity // queues, rng.randint(1, 3))
    shapes = [(round(2 ** (1 + 7 * rng.random() ** skew)), rng.choice([1, 2, 4, 8])) for _ in range(gangs)]
    gap = sum(map(math.prod, shapes)) / gangs * MEAN_DURATION / capacity / load
    now = 0.0
    for index, (pods, gpus) in enumerate(shapes):
        now += rng.expovariate(1 / gap)
        times = {"kss.io/submit-time": f"{now:.0f}", "kss.io/duration": f"{rng.expovariate(1 / MEAN_DURATION) + 1:.0f}"}
        classes = rng.choices(["train", "build-preemptible", "build"], [80, 15, 5 * (pods * gpus <= 64)])
        labels = {"kai.scheduler/queue": f"team-{rng.randrange(queues)}", "priorityClassName": classes[0]}
        roles = {"Master": 1, "Worker": pods - 1}
        specs = {role: {"replicas": count, "template": {"spec": pod_spec(gpus)}} for role, count in roles.items()}
        yield {
            "apiVersion": "kubeflow.org/v1",
            "kind": "PyTorchJob",
            "metadata": {"name": f"job-{index}", "labels": labels, "annotations": times | _placement(pods * gpus, rng)},
            "spec": {"pytorchReplicaSpecs": specs},
        }


def _placement(gpus: int, rng: Random) -> dict[str, str]:
    """A third of the jobs go anywhere. The others prefer a rack, and half of those need a domain twice their size."""
    kind = rng.randrange(3)
    if not kind:
        return {}
    annotations = {"kai.scheduler/topology": "fabric", "kai.scheduler/topology-preferred-placement": RACK}
    if kind == 2:
        level = next((label for label, size in NODES_IN.items() if 2 * gpus <= size * GPUS_PER_NODE), ZONE)
        annotations["kai.scheduler/topology-required-placement"] = level
    return annotations


def dgx1_cluster(nodes: int) -> Iterator[Manifest]:
    return (node(f"dgx-{index}", "Tesla-V100-SXM2-32GB", {}) for index in range(nodes))


def dgx1_jobs(nodes: int, jobs: int, load: float, seed: int) -> Iterator[Manifest]:
    """Pods of 1, 2 or 4 GPUs that run ten minutes on average. Those with several communicate 30% of the time."""
    rng, now = Random(seed), 0.0
    sizes = rng.choices([1, 2, 4], [4, 4, 2], k=jobs)
    gap = sum(sizes) / jobs * 600 / (nodes * GPUS_PER_NODE) / load
    for index, gpus in enumerate(sizes):
        now += rng.expovariate(1 / gap)
        annotations = {"kss.io/submit-time": f"{now:.0f}", "kss.io/duration": f"{rng.expovariate(1 / 600) + 1:.0f}"}
        if gpus > 1:
            annotations["kss.io/communication-share"] = "0.3"
        metadata = {"name": f"job-{index}", "annotations": annotations}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(gpus)}
