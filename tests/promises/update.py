"""Pin what kss now promises: `python -m tests.promises.update`. Read the diff before you commit it.

With `--save`, also save this version's sample outputs, which needs a control plane on PATH. Do so for each release.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from kss import __version__
from tests.promises.samples import COMMANDS, NEEDS_CONTROL_PLANE, SAVED, write_recording, write_samples
from tests.promises.surface import PINNED, PINS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true")
    if parser.parse_args().save:
        with tempfile.TemporaryDirectory() as scratch:
            write_samples(Path(scratch), COMMANDS | NEEDS_CONTROL_PLANE)
            write_recording(Path(scratch))
            shutil.rmtree(SAVED / __version__, ignore_errors=True)
            # Pages and pictures are no stored format.
            shutil.copytree(
                scratch, SAVED / __version__, ignore=shutil.ignore_patterns("report.*", "*.png", "*.svg", "*.pdf")
            )
    for name, lines in PINS.items():
        (PINNED / name).write_text("".join(f"{line}\n" for line in lines()), "utf-8")
