"""The FGD paper's run, and a small apply; optionally beside the paper's own simulator.

python -m hack.benchmarks.paper TRACE_FOLDER [--simon BINARY [--share 10]]
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import kss
from hack.benchmarks.measure import KSS, ROOT, measure, report
from kss.inputs import dump_yaml, dump_yaml_documents

NODES, PODS = "openb_node_list_gpu_node.csv", "openb_pod_list_default.csv"
QUICKSTART = ROOT / "manifests/examples/quickstart"


def alone(traces: Path, repeat: int) -> None:
    paper: list[str | Path] = [
        *KSS,
        "apply",
        "-f",
        traces / NODES,
        "-f",
        traces / PODS,
        "--load",
        "1.3",
        "--seed",
        "42",
    ]
    plain: list[str | Path] = ["--plugin", Path(__file__).with_name("plain_best_fit.py"), "--policy", "PlainBestFit"]
    runs: dict[str, list[str | Path]] = {
        "the paper's run, FGD": [*paper, "--policy", "fgd"],
        "the paper's run, best-fit": [*paper, "--policy", "best-fit"],
        "the paper's run, lookahead": [*paper, "--policy", "lookahead"],
        "the paper's run, per-node Python with no signature": [*paper, *plain],
        "a small apply": [*KSS, "apply", "-f", QUICKSTART / "cluster.yaml", "-s", QUICKSTART / "scheduler.yaml"],
    }
    for label, command in runs.items():
        report(label, measure(command, repeat=repeat))


def beside_simon(traces: Path, simon: Path, share: int, repeat: int) -> None:
    """Both programs get the same files, in simon's format, with every `share`-th node and pod of the trace."""
    scenario = kss.load([traces / NODES, traces / PODS])
    nodes = [node.to_manifest() for node in scenario.nodes[::share]]
    pods = [replace(pod, submit_time=None, duration=None).to_manifest() for pod in scenario.pods[::share]]
    experiment = {
        "shufflePod": True,
        "workloadTuningConfig": {"ratio": 1.3, "seed": 42},
        "typicalPodsConfig": {"isInvolvedCpuPods": True, "podPopularityThreshold": 95, "podIncreaseStep": 1},
    }
    spec = {"cluster": {"customConfig": "cluster"}, "customConfig": experiment}
    config = {"apiVersion": "simon/v1alpha1", "kind": "Config", "metadata": {"name": "paper"}, "spec": spec}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "cluster").mkdir()
        (folder / "cluster/nodes.yaml").write_text(dump_yaml_documents(nodes))
        (folder / "cluster/pods.yaml").write_text(dump_yaml_documents(pods))
        (folder / "config.yaml").write_text(dump_yaml(config))
        files: list[str | Path] = ["apply", "-f", "config.yaml", "-s", QUICKSTART / "scheduler.yaml", "-e", "gpu"]
        ours = measure([*KSS, *files, "-o", "json"], repeat=repeat, output=folder / "result.json", cwd=folder)
        result = json.loads((folder / "result.json").read_text())
        report(f"kss, {len(nodes):,} nodes and {len(result['pods']):,} pods", ours)
        theirs = measure([simon.resolve(), *files], cwd=folder)
        report("simon, the same files", theirs, f"{theirs.cpu_seconds / ours.cpu_seconds:,.0f} times kss's CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traces", type=Path, help="the folder of Alibaba's 2023 CSV files")
    parser.add_argument("--repeat", type=int, default=5, help="runs of kss, of which the quickest counts")
    parser.add_argument("--simon", type=Path, help="a simon binary; the whole trace takes it about an hour of CPU")
    parser.add_argument("--share", type=int, default=1, help="beside simon, use only every Nth node and pod")
    arguments = parser.parse_args()
    if arguments.simon:
        beside_simon(arguments.traces, arguments.simon, arguments.share, arguments.repeat)
    else:
        alone(arguments.traces, arguments.repeat)


if __name__ == "__main__":
    main()
