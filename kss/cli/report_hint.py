"""The last line of every command that writes a report."""

import sys
from pathlib import Path

from kss.report.escape import printable


def point_to_report(out: Path | None) -> None:
    if out is not None:
        sys.stdout.flush()
        print(f"\nOpen {printable(str(out / 'report.html'))} in a browser for the full report.", file=sys.stderr)
