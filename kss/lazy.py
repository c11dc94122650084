"""Re-exporting names without importing them until they are used, which keeps start-up short."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any


def exported_lazily(package: str, names_by_module: Mapping[str, Sequence[str]]) -> Callable[[str], Any]:
    """A module's `__getattr__`."""
    homes = {name: module for module, names in names_by_module.items() for name in names}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(homes[name]), name)

    return find
