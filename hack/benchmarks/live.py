"""kss beside the real kube-scheduler, on the same nodes and pods. Needs the control plane on PATH.

python -m hack.benchmarks.live [--nodes 1000] [--pods 10000]
"""

import argparse
import json
import random
import resource
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from hack.benchmarks.measure import KSS, measure, report
from kss.inputs import dump_yaml_documents
from kss.live.kinds import NODE, POD, Json, manifest_of
from kss.live.local import local_control_plane
from kss.live.pod_log import PodLog
from kss.live.profiles import with_stock_profile
from kss.objects.keys import HOSTNAME, ZONE


def manifests(nodes: int, pods: int) -> tuple[list[Json], list[Json]]:
    """Three sizes of node, and separate pods of 24 sizes. All of them fit."""
    dice = random.Random(0)

    def node(name: str) -> Json:
        cpu = dice.choice((32, 64, 96))
        capacity = {"cpu": str(cpu), "memory": f"{cpu * 4}Gi", "pods": "110"}
        labels = {HOSTNAME: name, ZONE: dice.choice("abc")}
        return manifest_of("v1", "Node", {"name": name, "labels": labels}, status={"capacity": capacity})

    def pod(name: str) -> Json:
        requests = {"cpu": f"{dice.randint(1, 6) * 500}m", "memory": f"{2 ** dice.randint(0, 3)}Gi"}
        containers = [{"name": "main", "image": "example.com/main:1", "resources": {"requests": requests}}]
        return manifest_of("v1", "Pod", {"name": name, "namespace": "default"}, spec={"containers": containers})

    return [node(f"node-{n}") for n in range(nodes)], [pod(f"pod-{n}") for n in range(pods)]


def real_rate(nodes: list[Json], pods: list[Json]) -> float:
    """Pods a second from the first binding to the last: creating the objects and starting up are not counted."""
    with local_control_plane(timeout=1800) as plane, ThreadPoolExecutor(8) as writers:
        client = plane.start_api()
        for kind, objects in ((NODE, nodes), (POD, pods)):
            list(writers.map(partial(client.create, kind), objects))
        log = PodLog(client)
        with log.watch:
            plane.start_scheduler(with_stock_profile({"profiles": [{"schedulerName": "default-scheduler"}]}))
            log.watch.until(lambda: log.nodes, "the first binding")
            early, started = len(log.nodes), time.perf_counter()
            log.watch.until(lambda: len(log.nodes) == len(pods), "the last binding")
            seconds = time.perf_counter() - started
        before = _children_cpu()
        plane.stop("kube-scheduler")
        print(f"kube-scheduler: {seconds:.1f} s wall; its own process took {_children_cpu() - before:.1f} s of CPU")
    return (len(pods) - early) / seconds


def kss_rate(nodes: list[Json], pods: list[Json], suffix: str) -> float:
    """Pods a second over the whole process, with loading and output."""
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder, f"cluster.{suffix}"), Path(folder, "result")
        listed = {"apiVersion": "v1", "kind": "List", "items": nodes + pods}
        path.write_text(json.dumps(listed) if suffix == "json" else dump_yaml_documents(nodes + pods))
        cost = measure([*KSS, "apply", "-f", path, "-o", "json"], repeat=3, output=output)
        placed = sum(pod["node"] is not None for pod in json.loads(output.read_text())["pods"])
    report(f"kss apply, from {suffix.upper()}", cost, f"{placed:,} pods placed")
    return placed / cost.wall_seconds


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pods", type=int, default=10_000)
    options = parser.parse_args()
    nodes, pods = manifests(options.nodes, options.pods)
    real = real_rate(nodes, pods)
    print(f"kube-scheduler: {real:,.0f} pods/s")
    for suffix in ("yaml", "json"):
        rate = kss_rate(nodes, pods, suffix)
        print(f"kss, from {suffix.upper()}: {rate:,.0f} pods/s, {rate / real:.1f} times as many")


if __name__ == "__main__":
    main()
