"""A long replay behind Kueue: 200 queues in 20 cohorts on 2,000 nodes, with thousands of jobs waiting."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hack.benchmarks.bench import Bench, Case, benchmark, kss
from hack.benchmarks.measure import KSS

NODES, QUEUES, COHORTS = 2000, 200, 20
GPU, RACK, HOST = "nvidia.com/gpu", "example.com/rack", "kubernetes.io/hostname"
QUOTA = 72
"""GPUs for each queue, which makes nine tenths of the cluster."""
SIZES = {(1, 1): 40, (2, 1): 20, (4, 1): 20, (8, 1): 15, (16, 2): 4, (32, 4): 1}
"""GPUs and workers, with the percentage of the jobs."""
PRIORITIES = {0: 70, 10: 25, 100: 5}
MEAN_SECONDS = 7200
OPENING_RUSH = 8500
"""So many jobs arrive at ten times the pace, and the rest as fast as the quota serves them."""
JOB_MANIFEST = """\
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {job}
  labels:
    kueue.x-k8s.io/queue-name: {queue}
    kueue.x-k8s.io/priority-class: p{priority}
spec:
  suspend: true
  parallelism: {workers}
  completions: {workers}
  template:
    metadata:
      annotations:
        kss.io/submit-time: "{submit_time}"
        kss.io/duration: "{duration}"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          resources:
            requests: {{cpu: {cpus}, memory: {memory_gib}Gi}}
            limits: {{nvidia.com/gpu: {gpus}}}
"""


@benchmark
def classical(bench: Bench) -> Iterator[Case]:
    """Queues that borrow, reclaim, and preempt by priority."""
    yield _case(bench, "classical", 100_000, write_rows)


@benchmark
def packed(bench: Bench) -> Iterator[Case]:
    """The same under `bin-packing`, which leaves few admitted jobs without a node."""
    yield _case(bench, "classical", 100_000, write_rows, "--policy", "bin-packing")


@benchmark
def manifests(bench: Bench) -> Iterator[Case]:
    """As `classical` from Job manifests, in place of rows of a CSV."""
    yield _case(bench, "classical", 100_000, write_manifests)


@benchmark
def fair(bench: Bench) -> Iterator[Case]:
    """As `classical` under fair sharing."""
    yield _case(bench, "fair", 10_000, write_rows)


@benchmark
def topology(bench: Bench) -> Iterator[Case]:
    """As `classical` with every job placed by topology-aware scheduling."""
    yield _case(bench, "topology", 10_000, write_rows)


class Job(NamedTuple):
    """Its fields are the columns of the job CSV."""

    job: str
    queue: str
    submit_time: float
    duration: int
    workers: int
    gpus: int
    cpus: int
    memory_gib: int
    priority: int


def random_jobs(count: int) -> Iterator[Job]:
    draw, time = random.Random(0), 0.0
    mean_gpus = sum(gpus * percent for (gpus, _), percent in SIZES.items()) / 100
    rate = QUEUES * QUOTA / (mean_gpus * MEAN_SECONDS)
    busyness = [draw.uniform(0.5, 1.5) for _ in range(QUEUES)]
    queues = draw.choices(range(QUEUES), busyness, k=count)
    for number, (gpus, workers) in enumerate(draw.choices(list(SIZES), list(SIZES.values()), k=count)):
        time += draw.expovariate(rate * (10 if number < OPENING_RUSH else 1))
        seconds = round(60 + draw.expovariate(1 / (MEAN_SECONDS - 60)))
        [priority] = draw.choices(list(PRIORITIES), list(PRIORITIES.values()))
        queue = f"team-{queues[number]}"
        yield Job(f"job-{number}", queue, round(time, 2), seconds, workers, gpus, 8 * gpus, 64 * gpus, priority)


def write_rows(bench: Bench, count: int) -> Path:
    path = bench.folder / f"{count}.csv"
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in (Job._fields, *random_jobs(count))))
    return path


def write_manifests(bench: Bench, count: int) -> Path:
    path = bench.folder / f"{count}.yaml"
    with path.open("w") as file:
        for job in random_jobs(count):
            each = {"gpus": job.gpus, "cpus": job.cpus, "memory_gib": job.memory_gib}
            file.write(JOB_MANIFEST.format_map(job._asdict() | {key: n // job.workers for key, n in each.items()}))
    return path


def cluster_objects(set_up: str) -> Iterator[dict[str, Any]]:
    def kueue(kind: str, name: str, spec: dict[str, Any]) -> dict[str, Any]:
        return {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec}

    for number in range(NODES):
        labels = {HOST: f"node-{number}", RACK: f"rack-{number // 20}", "pool": "gpu"}
        status = {"allocatable": {GPU: 8, "cpu": 96, "memory": "1Ti", "pods": 110}}
        yield {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": labels[HOST], "labels": labels},
            "status": status,
        }
    flavor: dict[str, Any] = {"nodeLabels": {"pool": "gpu"}}
    if set_up == "topology":
        flavor["topologyName"] = "racks"
        yield kueue("Topology", "racks", {"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOST}]})
    if set_up == "fair":
        yield {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", "fairSharing": {}}
    for value in PRIORITIES:
        head = kueue("WorkloadPriorityClass", f"p{value}", {})
        yield {key: field for key, field in head.items() if field} | {"value": value}
    yield kueue("ResourceFlavor", "gpu", flavor)
    amounts = {GPU: QUOTA, "cpu": 12 * QUOTA, "memory": f"{128 * QUOTA}Gi"}
    quotas = [{"name": name, "nominalQuota": amount} for name, amount in amounts.items()]
    for number in range(QUEUES):
        spec = {
            "cohortName": f"department-{number % COHORTS}",
            "namespaceSelector": {},
            "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
            "resourceGroups": [{"coveredResources": list(amounts), "flavors": [{"name": "gpu", "resources": quotas}]}],
        }
        yield kueue("ClusterQueue", f"team-{number}", spec)
        yield kueue("LocalQueue", f"team-{number}", {"clusterQueue": f"team-{number}"})


def _case(bench: Bench, set_up: str, jobs: int, write: Callable[[Bench, int], Path], *flags: str) -> Case:
    def replay(count: int) -> list[str | Path]:
        return ["replay", "-f", cluster, "-f", write(bench, count), "-o", "json", *flags]

    cluster, jobs = bench.write("cluster", cluster_objects(set_up)), bench.size(jobs)
    return Case(f"{jobs:,} jobs", kss(*replay(jobs)), _load, {"a tenth of the jobs": [*KSS, *replay(jobs // 10 or 1)]})


def _load(output: Path) -> str:
    with output.open() as file:
        summary, _ = json.JSONDecoder().raw_decode(file.read(2**20).partition('"summary":')[2].lstrip())
    waiting = f"{summary['meanQueueDepth']:,.0f} waiting on average and {summary['peakQueueDepth']:,} at most"
    return f"{waiting}, {summary['preemptions']:,} pods preempted"
