"""Helm charts, rendered by the user's own `helm`."""

import shutil
import subprocess
from pathlib import Path

from kss.errors import InputError
from kss.inputs.text import TextFile

_TIMEOUT_SECONDS = 120


def render_chart(release: str, chart: Path) -> TextFile:
    """The manifests that installing a local chart would leave running. No cluster is contacted."""
    if not chart.exists():
        raise InputError(f"{chart}: no such chart. Give the path of a chart's folder or archive.")
    helm = shutil.which("helm")
    if helm is None:
        raise InputError(
            f"{chart}: this Helm chart needs `helm`, which is not on PATH. Install it, or render the chart "
            "elsewhere with `helm template` and list the result without `chart: true`."
        )
    # Hooks and tests run only briefly. An absolute path cannot be taken for a repository's chart.
    command = [helm, "template", "--no-hooks", "--", release, str(chart.resolve())]
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{chart}: could not run helm ({error}). Try `helm template` on it yourself.") from error
    if done.returncode:
        raise InputError(f"{chart}: helm could not render the chart. It said:\n{done.stderr.strip()}")
    return TextFile(f"{chart} (rendered by helm)", done.stdout)
