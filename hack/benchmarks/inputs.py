"""Loading `kubectl get` dumps of two sizes, beside the parsers alone; and refusing inputs that are past a limit.

python -m hack.benchmarks.inputs [--pods 5000 50000]
"""

import argparse
import gzip
import json
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from hack.benchmarks.measure import ROOT, measure, report
from kss.inputs import dump_yaml, read_documents

RECORDED = ROOT / "tests/inputs/data/workloads-recorded.yaml"
PODS_PER_NODE, PODS_PER_TEMPLATE = 30, 20

LOAD = "import sys, kss; assert len(kss.load(sys.argv[1]).pods) == int(sys.argv[2])"
REFUSE = """
import sys, kss
try:
    kss.load(sys.argv[1])
except kss.InputError as error:
    sys.exit("KSS_MAX" not in str(error))
sys.exit("it was not refused")
"""
PARSERS = {
    "yaml": ("PyYAML's C loader", "import sys, yaml; yaml.load(open(sys.argv[1]), yaml.CSafeLoader)"),
    "json": ("json.load", "import sys, json; json.load(open(sys.argv[1]))"),
}


def dumped_objects(pods: int) -> Iterator[dict[str, Any]]:
    """Copies of a node and a pod that a real API server returned, differing as those of a real cluster do."""
    documents = read_documents(RECORDED)
    node = next(each.body for each in documents if each.kind == "Node")
    pod = json.dumps([each.body for each in documents if each.kind == "Pod"][-2])
    nodes = -(-pods // PODS_PER_NODE)
    for index in range(nodes):
        yield node | {"metadata": node["metadata"] | {"name": f"node-{index}"}}
    for index in range(pods):
        copy = json.loads(pod.replace("kube-api-access-", f"kube-api-access-{index}"))
        copy["metadata"] |= {"name": f"pod-{index}", "uid": f"uid-{index}"}
        copy["spec"]["nodeName"] = f"node-{index % nodes}"
        copy["spec"]["containers"][0]["image"] = f"app-{index // PODS_PER_TEMPLATE}"
        yield copy


def write_dumps(folder: Path, pods: int) -> None:
    dump = {"apiVersion": "v1", "items": list(dumped_objects(pods)), "kind": "List"}
    (folder / "dump.yaml").write_text(dump_yaml(dump))
    (folder / "dump.json").write_text(json.dumps(dump, indent=4))


def dumps(folder: Path, pods: int) -> None:
    # In a process of its own, because a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_dumps, folder, pods).result()
    for suffix, (parser, parse) in PARSERS.items():
        path = folder / f"dump.{suffix}"
        label = f"{pods:,} pods, {path.stat().st_size / 1e6:.0f} MB of {suffix.upper()}"
        report(label, measure([sys.executable, "-c", LOAD, path, str(pods)]))
        report(f"  {parser}, which only parses", measure([sys.executable, "-c", parse, path]))


def refusals(folder: Path) -> None:
    template = {"spec": {"containers": [{"name": "main"}]}}
    workload = {"metadata": {"name": "web"}, "spec": {"replicas": 2_000_000_000, "template": template}}
    aliases = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    for label, data in {
        "an alias bomb": aliases.encode(),
        "200,000 open brackets": b"[" * 200_000,
        "replicas: 2000000000": dump_yaml({"apiVersion": "apps/v1", "kind": "Deployment", **workload}).encode(),
        "10 GiB of gzipped spaces": gzip.compress(b" " * 2**20) * 10 * 2**10,
    }.items():
        (folder / "past.yaml").write_bytes(data)
        report(f"refusing {label}", measure([sys.executable, "-c", REFUSE, folder / "past.yaml"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pods", type=int, nargs="+", default=[5_000, 50_000])
    sizes = parser.parse_args().pods
    with tempfile.TemporaryDirectory() as folder:
        refusals(Path(folder))
        for pods in sizes:
            dumps(Path(folder), pods)


if __name__ == "__main__":
    main()
