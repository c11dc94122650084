"""The demo, and generating and reading a large trace.

python -m hack.benchmarks.traces [--jobs 1000000]
"""

import argparse
import sys
import tempfile

from hack.benchmarks.measure import KSS, measure, report

_LOAD = "import sys, kss; kss.load(sys.argv[1])"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", type=int, default=1_000_000, help="the size of the generated trace")
    parser.add_argument("--repeat", type=int, default=3, help="runs of the demo, of which the quickest counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        demo = [*KSS, "demo"]
        report("kss demo", measure(demo, repeat=arguments.repeat))
        report("kss demo --out", measure([*demo, "--out", f"{folder}/report"], repeat=arguments.repeat))
        generate = [*KSS, "trace", "generate", "--nodes", "1000", "--jobs", str(arguments.jobs)]
        report(f"generating {arguments.jobs:,} jobs", measure([*generate, "--out", f"{folder}/trace"]))
        report(f"reading {arguments.jobs:,} jobs", measure([sys.executable, "-c", _LOAD, f"{folder}/trace"]))


if __name__ == "__main__":
    main()
