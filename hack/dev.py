"""Run a command in this checkout's own environment, which is made or brought up to date first.

python3 hack/dev.py kss demo
python3 hack/dev.py pytest
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
OLDEST_PYTHON = (3, 11)
NEWEST_PINNED_PYTHON = (3, 14)  # For a later one the pinned versions have no wheels, and would be compiled.


def prepare(with_tools: bool) -> None:
    """Install kss, and the development tools if they are wanted, unless just that is installed already."""
    recipe = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")))
    stamp = ENVIRONMENT / "installed"
    wanted = f"{ROOT} {recipe.hexdigest()}{' with tools' if with_tools else ''}"
    if stamp.exists() and stamp.read_text().startswith(wanted):
        return
    print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    target = ".[dev]" if with_tools else "."
    pins = ["--constraint", "constraints.txt"] if sys.version_info[:2] <= NEWEST_PINNED_PYTHON else []
    for arguments in (
        ["pip", "install", "--quiet", "--prefer-binary", *pins, "--editable", target],
        ["compileall", "-q", "kss", "plugins/kss_plugins"],
    ):
        if subprocess.call([PROGRAMS / "python", "-m", *arguments], cwd=ROOT, stdout=sys.stderr):
            sys.exit("The installation failed; the messages above say why.")
    stamp.write_text(wanted)


def main() -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"kss needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    prepare(with_tools=sys.argv[1] != "kss")
    path = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", "")])
    program = shutil.which(sys.argv[1], path=path) or sys.exit(f"There is no command {sys.argv[1]!r}.")
    try:
        return subprocess.call([program, *sys.argv[2:]], env={**os.environ, "PATH": path})
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
