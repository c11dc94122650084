"""Long replays, and the cost of a job as the backlog grows.

python -m hack.benchmarks.replay [backlog] [million] [--share N] [--dlrm disaggregated_DLRM_trace.csv]
"""

import argparse
import json
import tempfile
from pathlib import Path

from hack.benchmarks.measure import KSS, measure, report

POLICIES = ("fifo", "default")


def dlrm(folder: Path, trace: Path) -> None:
    """Alibaba's 2025 trace names no nodes. These hold its peak demand with about a tenth to spare."""
    rows = [f"cpu-{index},0,192,1024" for index in range(2250)] + [f"gpu-{index},8,192,1536" for index in range(470)]
    (folder / "nodes.csv").write_text("\n".join(["node,gpus,cpus,memory_gib", *rows]))
    for policy in POLICIES:
        timed(f"the 2025 trace on {len(rows):,} nodes", policy, folder, "-f", trace, "-f", folder / "nodes.csv")


def million(folder: Path, share: int) -> None:
    jobs = 1_000_000 // share
    trace = generate(folder, 1000, jobs)
    for policy in POLICIES:
        timed(f"{jobs:,} jobs on 1,000 nodes", policy, folder, "-f", trace)


def backlog(folder: Path, share: int) -> None:
    """The same jobs, arriving ever faster. The first run of each policy is the baseline."""
    jobs = 55_000 // share
    trace = generate(folder, 20, jobs)
    for policy in POLICIES:
        for speedup in ("0.5", "1.5", "1000"):
            timed(f"{jobs:,} jobs on 20 nodes, speedup {speedup}", policy, folder, "-f", trace, "--speedup", speedup)


def generate(folder: Path, nodes: int, jobs: int) -> Path:
    sizes = ["--nodes", str(nodes), "--jobs", str(jobs), "--load", "0.8"]
    measure([*KSS, "trace", "generate", "--mix", "alibaba", *sizes, "--out", folder / str(jobs)])
    return folder / str(jobs)


def timed(label: str, policy: str, folder: Path, *arguments: str | Path) -> None:
    output = folder / "result.json"
    cost = measure([*KSS, "replay", *arguments, "--policy", policy, "-o", "json"], output=output)
    with output.open() as file:
        # Only the summary: a child process reports at least the memory that its parent once held.
        head = file.read(2**20)
    summary, _ = json.JSONDecoder().raw_decode(head.partition('"summary": ')[2])
    each = cost.cpu_seconds / summary["jobs"] * 1e6
    report(f"{label}, {policy}", cost, f"{each:.0f} µs a job, up to {summary['peakQueueDepth']:,} waiting")


def main() -> None:
    runs = {"backlog": backlog, "million": million}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="*", type=runs.get, metavar="backlog|million")
    parser.add_argument("--dlrm", type=Path, metavar="FILE", help="the CSV file of Alibaba's 2025 trace")
    parser.add_argument("--share", type=int, default=1, metavar="N", help="generate only an Nth of the jobs")
    arguments = parser.parse_args()
    if None in arguments.runs or not (arguments.runs or arguments.dlrm):
        parser.error("name what to run: backlog, million or --dlrm FILE")
    with tempfile.TemporaryDirectory() as name:
        if arguments.dlrm:
            dlrm(Path(name), arguments.dlrm)
        for run in arguments.runs:
            run(Path(name), arguments.share)


if __name__ == "__main__":
    main()
