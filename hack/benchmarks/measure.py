"""Timing a whole process, start-up and output included."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KSS = (sys.executable, "-m", "kss")


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:7.2f} s CPU {self.wall_seconds:7.2f} s wall {self.peak_megabytes:6.0f} MB"


def measure(
    command: Sequence[str | Path], *, repeat: int = 1, output: Path | None = None, cwd: Path | None = None
) -> Cost:
    """Run a command, and give the run that took the least CPU time. Its standard output goes to `output`."""
    # An installed package has its bytecode, so a checkout should too.
    for package in ("kss", "plugins/kss_plugins"):
        compileall.compile_dir(ROOT / package, quiet=1)
    return min((_run(command, output, cwd) for _ in range(repeat)), key=lambda cost: cost.cpu_seconds)


def report(label: str, cost: Cost, remark: str = "") -> None:
    print(f"{label:<52}{cost}  {remark}".rstrip(), flush=True)


def _run(command: Sequence[str | Path], output: Path | None, cwd: Path | None) -> Cost:
    with (output or Path(os.devnull)).open("wb") as sink, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=sink, stderr=errors, cwd=cwd)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()[-2000:].decode(errors='replace')}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, wall, peak_bytes / 1e6)
