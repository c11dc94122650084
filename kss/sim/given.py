"""What the Python functions accept as input."""

from collections.abc import Callable, Iterable
from pathlib import Path

from kss.inputs import load
from kss.objects.scenario import Scenario

Inputs = Scenario | str | Path | Iterable[str | Path]
"""Files and folders as `-f` takes them, or a scenario that `kss.load` made of them."""

Progress = Callable[[int, int], None]
"""Told how much is done, and of how much."""


def as_scenario(inputs: Inputs) -> Scenario:
    return inputs if isinstance(inputs, Scenario) else load(inputs)
