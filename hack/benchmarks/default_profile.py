"""kube-scheduler's default profile at Kubernetes' stated limit, and under three loads that are hard on a cache.

python -m hack.benchmarks.default_profile [limit] [apart] [different] [preemption]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from hack.benchmarks.measure import KSS, Cost, measure, report
from kss.objects.keys import HOSTNAME, ZONE

Json = dict[str, Any]


def nodes(count: int) -> list[Json]:
    status = {"allocatable": {"cpu": 64, "memory": "256Gi", "pods": 110}}
    labels = [{HOSTNAME: f"node-{index}", ZONE: f"zone-{index % 5}"} for index in range(count)]
    return [
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": each[HOSTNAME], "labels": each}, "status": status}
        for each in labels
    ]


def pod_spec(cpu_milli: int, memory_mib: int, **fields: Any) -> Json:
    requests = {"cpu": f"{cpu_milli}m", "memory": f"{memory_mib}Mi"}
    return {"containers": [{"name": "main", "image": "app", "resources": {"requests": requests}}], **fields}


def pod(name: str, spec: Json) -> Json:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": name}}, "spec": spec}


def deployment(name: str, replicas: int, spec: Json) -> Json:
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    body = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": body}


def run(label: str, manifests: list[Json], pods: int, evictions: int = 0) -> Cost:
    """Time `kss apply`, and make sure that it did all the work. `pods` is how many it has to place."""
    with tempfile.TemporaryDirectory() as folder:
        cluster, output = Path(folder, "cluster.json"), Path(folder, "result.json")
        cluster.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))
        cost = measure([*KSS, "apply", "-f", cluster, "-o", "json"], output=output)
        result = json.loads(output.read_text())
    if result["summary"]["pendingPods"] or len(result["evictions"]) != evictions:
        sys.exit(f"{label}: {result['summary']['pendingPods']} pods pending, {len(result['evictions'])} evicted")
    report(label, cost, f"{pods / cost.cpu_seconds:,.0f} pods/s")
    return cost


def limit() -> None:
    def at_size(node_count: int, pods: int) -> Cost:
        apps = [deployment(f"app-{i}", pods // 50, pod_spec(100 + 50 * i, 128 + 64 * i)) for i in range(50)]
        return run(f"{node_count:,} nodes, {pods:,} pods of 50 Deployments", nodes(node_count) + apps, pods)

    tenth, whole = at_size(500, 15_000), at_size(5_000, 150_000)
    print(f"Ten times the size takes {whole.cpu_seconds / tenth.cpu_seconds:.1f} times the CPU.")


def apart() -> None:
    def app(name: str) -> Json:
        own = {"labelSelector": {"matchLabels": {"app": name}}}
        refusal = {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": HOSTNAME, **own}]}
        spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", **own}
        spec = pod_spec(500, 512, affinity={"podAntiAffinity": refusal}, topologySpreadConstraints=[spread])
        return deployment(name, 2_000, spec)

    run(
        "5,000 nodes, 20,000 pods, anti-affinity and spread",
        nodes(5_000) + [app(f"app-{i}") for i in range(10)],
        20_000,
    )


def different() -> None:
    pods = [pod(f"pod-{i}", pod_spec(100 + i % 2_000, 128 + i)) for i in range(20_000)]
    run("5,000 nodes, 20,000 pods that are all different", nodes(5_000) + pods, 20_000)


def preemption() -> None:
    """Sixteen pods fill each node, and each newcomer needs the room of two."""
    held = [pod(f"pod-{i}", pod_spec(4_000, 512, priority=i % 3, nodeName=f"node-{i // 16}")) for i in range(16_000)]
    urgent = deployment("urgent", 1_000, pod_spec(8_000, 512, priority=100))
    run("1,000 preemptions on 1,000 full nodes", [*nodes(1_000), *held, urgent], 1_000, evictions=2_000)


def main() -> None:
    loads = {load.__name__: load for load in (limit, apart, different, preemption)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("loads", nargs="*", help="the default is all four")
    names = parser.parse_args().loads or list(loads)
    if unknown := set(names) - loads.keys():
        parser.error(f"there is no load called {', '.join(sorted(unknown))}")
    for name in names:
        loads[name]()


if __name__ == "__main__":
    main()
