"""The twice-daily spike, whole: about 7.8 million requests, simulated one by one.

python -m hack.benchmarks.serving
"""

import json
import tempfile
from pathlib import Path

from hack.benchmarks.measure import KSS, ROOT, measure, report


def main() -> None:
    for example in ("spike-cpu-hpa", "spike-layered-fix"):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "result.json")
            cost = measure(
                [*KSS, "autoscale", "-f", ROOT / "manifests/examples" / example, "-o", "json"], output=output
            )
            result = json.loads(output.read_text())
        requests = result["summary"]["requests"]
        report(f"{example}, {requests:,} requests", cost, f"{requests / cost.cpu_seconds:,.0f} requests a CPU second")
        for service in result["services"]:
            print(
                f"  {service['name']}: {service['sloAttainment']:.4%} in time, at most {service['peakReplicas']} "
                f"replicas, longest backlog {service['longestBacklogSeconds'] / 60:.1f} min"
            )


if __name__ == "__main__":
    main()
