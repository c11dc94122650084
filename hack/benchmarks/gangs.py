"""How fast `kai` replays a large cluster, and what NVLink-aware scoring gains on DGX-1 nodes."""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import fmean

import kss
from hack.benchmarks.gang_workloads import dgx1_cluster, dgx1_jobs, large_cluster
from hack.benchmarks.measure import KSS, measure, report
from kss.inputs import dump_yaml_documents
from kss.objects.documents import Document, Source


def speed(gangs: int, load: float, skew: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        manifests, output = Path(folder, "cluster.yaml"), Path(folder, "result.json")
        manifests.write_text(dump_yaml_documents(large_cluster(2000, 50, gangs, load, skew)))
        cost = measure([*KSS, "replay", "-f", manifests, "--policy", "kai", "-o", "json"], output=output)
        pods = json.loads(output.read_text())["pods"]
    finished, evictions = sum(pod["finished"] is not None for pod in pods), sum(pod["evictions"] for pod in pods)
    remark = f"{finished:,} of {len(pods):,} pods finished, {evictions:,} evictions"
    report(f"kai: 2,000 nodes, {gangs:,} gangs, load {load:g}, skew {skew:g}", cost, remark)


def nvlink_gain(seeds: int, load: float) -> None:
    for policy in ("nvlink-blind", "nvlink"):
        results = []
        for seed in range(seeds):
            bodies = (*dgx1_cluster(8), *dgx1_jobs(8, 500, load, seed))
            scenario = kss.load([Document(body, Source("generated")) for body in bodies])
            results.append(kss.replay(scenario, kss.Settings(policy=policy)))
        print(
            f"{policy:<13} load {load:g}:"
            f" bottleneck {fmean(result.reports['meanBottleneckBandwidth'] for result in results):.1f} GB/s,"
            f" best connected {fmean(result.reports['bestConnectedPercent'] for result in results):.1f}%,"
            f" mean wait {fmean(result.summary.mean_wait_seconds or 0 for result in results):.0f} s,"
            f" mean latency {fmean(result.summary.mean_latency_seconds or 0 for result in results):.0f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "nvlink"])
    parser.add_argument("--gangs", type=int, default=5000)
    parser.add_argument("--skew", type=float, default=1, help="above 1, more of the gangs are small")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--load", type=float, default=0.8, help="offered GPU demand over capacity")
    args = parser.parse_args()
    if args.what == "speed":
        speed(args.gangs, args.load, args.skew)
    else:
        nvlink_gain(args.seeds, args.load)


if __name__ == "__main__":
    main()
