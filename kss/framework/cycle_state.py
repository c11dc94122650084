"""Scratch space for one pod's cycle."""

from typing import Any


class CycleState(dict[str, Any]):
    """What a plugin works out at one extension point for use at a later one, under a key such as its name.

    A filter or scorer with a signature may not read it, because a cached answer outlives the cycle.
    """

    __slots__ = ()
