"""Loads on which a careless scheduler's time grows much faster than its input.

Each is timed at full size, at a tenth, and with one pod. With the last taken off the others, the first should take
about ten times as long as the second, or up to thirty where nodes and pods both grow.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from random import Random
from typing import TypeAlias

from hack.benchmarks.bench import Bench, Benchmark, Case, Manifest, benchmark, kss
from hack.benchmarks.gang_workloads import queue
from hack.benchmarks.manifests import GPU, HOSTNAME, ZONE, deployment, manifest, nodes, pod, pod_spec, times
from hack.benchmarks.measure import KSS, Command, Cost

Load: TypeAlias = Callable[[int], list[Manifest]]

_TENTH, _ONE_POD = "a tenth of the load", "one pod"
_QUEUE = "kai.scheduler/queue"


def grows(size: int, *runs: str) -> Callable[[Load], Benchmark]:
    """Make a benchmark of a load, which is a function of its size. `runs` are the arguments of kss."""

    def register(load: Load) -> Benchmark:
        @wraps(load)
        def cases(bench: Bench) -> Iterator[Case]:
            count = bench.size(size)
            whole, tenth = bench.write("whole", load(count)), bench.write("tenth", load(max(count // 10, 1)))
            least = bench.write("least", [*nodes(1, 8), pod("one", pod_spec(gpus=1))])
            for run in runs:
                command = [*run.split(), "-f"]
                peers: dict[str, Command] = {_TENTH: [*KSS, *command, tenth], _ONE_POD: [*KSS, *command, least]}
                yield Case(f"{run}, N = {count:,}", kss(*command, whole), peers=peers, conclusion=_growth)

        return benchmark(cases)

    return register


def _growth(whole: Cost, peers: Mapping[str, Cost]) -> str:
    start_up = peers[_ONE_POD].cpu_seconds
    tenth = peers[_TENTH].cpu_seconds - start_up
    return f"grows {(whole.cpu_seconds - start_up) / tenth:.1f} times" if tenth > 0.05 else "too quick to tell"


def _jobs(count: int, memory_step: int = 0, labels: Callable[[Random], Manifest] = lambda _: {}) -> list[Manifest]:
    """Pods that ask for twice as much as 16 nodes can get through."""
    dice = Random(0)
    return [
        pod(
            f"job-{index}",
            pod_spec(memory_mib=1024 + index * memory_step, gpus=dice.choice([1, 1, 2, 4, 8])),
            annotations=times(45 * index, dice.expovariate(1 / 3600)),
            labels=labels(dice),
        )
        for index in range(count)
    ]


def _full_nodes(count: int) -> list[Manifest]:
    running = [pod(f"low-{i}", pod_spec(gpus=1, nodeName=f"node-{i // 8}")) for i in range(8 * count)]
    return [*nodes(count, 8), manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000), *running]


@grows(4_000, "replay", "replay --policy kai")
def backlog(n: int) -> list[Manifest]:
    """N jobs of four shapes, more than 16 nodes can keep up with."""
    return nodes(16, 8) + _jobs(n)


@grows(4_000, "replay", "replay --policy kai")
def distinct_backlog(n: int) -> list[Manifest]:
    """The same, with no two jobs alike."""
    return nodes(16, 8) + _jobs(n, memory_step=1)


@grows(4_000, "replay")
def preempting_backlog(n: int) -> list[Manifest]:
    """The same, with three priorities, so that jobs preempt."""
    jobs = _jobs(n)
    return nodes(16, 8) + [job | {"spec": job["spec"] | {"priority": index % 3}} for index, job in enumerate(jobs)]


@grows(1_000, "replay --policy kai")
def queued_backlog(n: int) -> list[Manifest]:
    """The same, from eight queues and with two priorities, so that jobs reclaim and preempt."""

    def labels(dice: Random) -> Manifest:
        return {_QUEUE: f"team-{dice.randrange(8)}", "priorityClassName": dice.choice(["train", "build-preemptible"])}

    return nodes(16, 8) + [queue(f"team-{i}", "", 16, 1) for i in range(8)] + _jobs(n, 1, labels)


@grows(300, "replay --policy coscheduling", "replay --policy kai")
def gang_backlog(n: int) -> list[Manifest]:
    """N gangs, more than 16 nodes can keep up with."""
    dice, gangs = Random(0), []
    for index in range(n):
        worker = {"replicas": dice.choice([2, 4, 8]), "template": {"spec": pod_spec(gpus=dice.choice([1, 4, 8]))}}
        metadata = {"annotations": times(300 * index, dice.expovariate(1 / 3600))}
        spec = {"pytorchReplicaSpecs": {"Worker": worker}}
        gangs.append(manifest("kubeflow.org/v1", "PyTorchJob", f"gang-{index}", metadata, spec=spec))
    return nodes(16, 8) + gangs


@grows(1_000, "apply --policy coscheduling", "apply --policy kai")
def wide_gang(n: int) -> list[Manifest]:
    """One gang of 8N pods that fills N nodes, and one more that cannot start."""
    spec = {"pytorchReplicaSpecs": {"Worker": {"replicas": 8 * n, "template": {"spec": pod_spec(gpus=1)}}}}
    return nodes(n, 8) + [manifest("kubeflow.org/v1", "PyTorchJob", name, spec=spec) for name in ("first", "second")]


@grows(4_000, "replay --policy kai")
def wide_job(n: int) -> list[Manifest]:
    """One Job of N pods, which 16 nodes get through a few at a time."""
    dice = Random(0)
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "sweep", "uid": "sweep", "controller": True}
    runs = (times(0, dice.expovariate(1 / 3600)) for _ in range(n))
    pods = [pod(f"run-{i}", pod_spec(gpus=4), ownerReferences=[owner], annotations=each) for i, each in enumerate(runs)]
    return nodes(16, 8) + pods


@grows(500, "apply --policy kai")
def many_queues(n: int) -> list[Manifest]:
    """N queues, each of which asks for twice its share of N nodes."""
    pods = [pod(f"job-{i}", pod_spec(gpus=4), labels={_QUEUE: f"team-{i % n}"}) for i in range(4 * n)]
    return nodes(n, 8) + [queue(f"team-{i}", "", 8, 1) for i in range(n)] + pods


@grows(300, "apply --policy kai")
def reclaim(n: int) -> list[Manifest]:
    """One queue fills N nodes, and another takes half of them back."""
    specs = (pod_spec(gpus=2, nodeName=f"node-{i // 4}", schedulerName="kai-scheduler") for i in range(4 * n))
    running = [pod(f"old-{i}", spec, labels={_QUEUE: "old"}) for i, spec in enumerate(specs)]
    pending = [pod(f"new-{i}", pod_spec(gpus=2), labels={_QUEUE: "new"}) for i in range(2 * n)]
    return [*nodes(n, 8), queue("old", "", 4 * n, 1), queue("new", "", 4 * n, 1), *running, *pending]


@grows(500, "apply --policy fgd")
def distinct_shares(n: int) -> list[Manifest]:
    """N nodes, and four GPU-sharing pods to each, no two alike."""
    dice = Random(0)
    shares = ({"gpu-fraction": str(dice.randint(1, 19) / 20)} for _ in range(4 * n))
    return nodes(n, 8) + [pod(f"job-{i}", pod_spec(1000 + 7 * i), annotations=each) for i, each in enumerate(shares)]


@grows(300, "replay")
def karpenter(n: int) -> list[Manifest]:
    """N jobs within an hour, on nodes that Karpenter launches."""
    sizes = [
        {"name": f"gpu-{g}", "capacity": {"cpu": 8 * g, "memory": "256Gi", GPU: g}, "hourlyCost": g} for g in (2, 8)
    ]
    catalog = manifest("kss.io/v1alpha1", "InstanceCatalog", "cloud", spec={"instanceTypes": sizes})
    pool = manifest("karpenter.sh/v1", "NodePool", "gpus", spec={"template": {"spec": {"requirements": []}}})
    jobs = [pod(f"job-{i}", pod_spec(gpus=2 ** (i % 4)), annotations=times(3600 * i / n, 3600 + i)) for i in range(n)]
    return [catalog, pool, *jobs]


@grows(2_000, "explain")
def waiting_replicas(n: int) -> list[Manifest]:
    """N full nodes, and N replicas that wait."""
    return [*_full_nodes(n), deployment("web", n, pod_spec(gpus=1))]


@grows(200, "apply")
def constrained_preemptors(n: int) -> list[Manifest]:
    """N replicas that must each preempt, on nodes of their own and evenly over zones."""
    own = {"labelSelector": {"matchLabels": {"app": "web"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": HOSTNAME, **own}]}}
    spread = [{"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", **own}]
    spec = pod_spec(gpus=2, priorityClassName="high", affinity=apart, topologySpreadConstraints=spread)
    return [*_full_nodes(n), deployment("web", n, spec)]


@grows(300, "apply")
def local_volumes(n: int) -> list[Manifest]:
    """Four local volumes on each of N nodes, and a pod with an unbound claim for each."""
    late = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    objects = [*nodes(n), manifest("storage.k8s.io/v1", "StorageClass", "local", {}, **late)]
    kind, size = {"storageClassName": "local", "accessModes": ["ReadWriteOnce"]}, {"storage": "1Ti"}
    for index in range(4 * n):
        term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [f"node-{index // 4}"]}]}
        disk = {
            "capacity": size,
            "local": {"path": "/mnt"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        }
        mount = {"name": "scratch", "persistentVolumeClaim": {"claimName": f"claim-{index}"}}
        objects += [
            manifest("v1", "PersistentVolume", f"disk-{index}", spec=kind | disk),
            manifest("v1", "PersistentVolumeClaim", f"claim-{index}", spec=kind | {"resources": {"requests": size}}),
            pod(f"pod-{index}", pod_spec(volumes=[mount])),
        ]
    return objects


@grows(2_000, "apply")
def tainted_nodes(n: int) -> list[Manifest]:
    """N nodes that each have a taint of their own, and a Deployment that tolerates it."""
    tainted = [
        each | {"spec": {"taints": [{"key": "owner", "value": f"app-{index}", "effect": "NoSchedule"}]}}
        for index, each in enumerate(nodes(n))
    ]
    owners = (f"app-{index}" for index in range(n))
    return tainted + [deployment(app, 4, pod_spec(tolerations=[{"key": "owner", "value": app}])) for app in owners]
