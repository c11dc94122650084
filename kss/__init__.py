"""A Kubernetes-faithful scheduler emulator for GPU clusters.

Each command is a function here. They are imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kss.errors import InputError, KssError, PluginError
from kss.version import __version__

if TYPE_CHECKING:
    from kss.inputs import load as load
    from kss.objects.scenario import Scenario as Scenario
    from kss.scheduler.settings import Settings as Settings
    from kss.sim.apply import apply as apply
    from kss.sim.apply_result import ApplyResult as ApplyResult
    from kss.sim.catalogue import plugins as plugins

_HOMES = {
    "load": "kss.inputs",
    "Scenario": "kss.objects.scenario",
    "Settings": "kss.scheduler.settings",
    "apply": "kss.sim.apply",
    "ApplyResult": "kss.sim.apply_result",
    "plugins": "kss.sim.catalogue",
}

__all__ = ["InputError", "KssError", "PluginError", "__version__"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kss' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
