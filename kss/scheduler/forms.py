"""How a plugin writes its filter or scorer, and which of its promises about it still stand."""

import math
from collections.abc import Callable, Hashable
from typing import NamedTuple, NoReturn

from kss.errors import PluginError
from kss.framework import points
from kss.framework.cycle_state import CycleState
from kss.framework.plugin import Plugin
from kss.objects.pod import Pod

# Below about this many nodes, a Python call for each costs less than NumPy's overhead.
_FEW_NODES = 16


class Form(NamedTuple):
    most_singly: float
    """Up to how many nodes are put to it one at a time. More go to it as a batch."""
    signature: Callable[[Pod], Hashable | None]
    ignores_pods: bool
    has_quick_test: bool
    sweeps: bool


def form_of(plugin: Plugin, point: str) -> Form:
    """The most derived class that writes either form decides. What its bases promised of their own forms is void."""
    classes = [cls for cls in type(plugin).__mro__ if cls.__module__ != points.__name__]
    single, batch = point, f"{point}_nodes"
    depth = next((depth for depth, cls in enumerate(classes) if {single, batch} & vars(cls).keys()), None)
    if depth is None:
        raise PluginError(f"plugin {plugin.name} has neither {single} nor {batch}. Define one of them.")
    written, restated = vars(classes[depth]), {name for cls in classes[: depth + 1] for name in vars(cls)}
    return Form(
        most_singly=0 if single not in written else _FEW_NODES if batch in written else math.inf,
        signature=getattr(plugin, f"{point}_signature") if f"{point}_signature" in restated else lambda pod: None,
        ignores_pods=plugin.ignores_pods and "ignores_pods" in restated,
        has_quick_test="may_fit" in restated,
        sweeps="sweep" in restated,
    )


def states(plugin: Plugin, promise: str) -> bool:
    """Whether the plugin's own class has this method: a subclass may have changed what its base promised."""
    return promise in vars(type(plugin))


class _SealedState(CycleState):
    """What a signed method gets in place of the cycle's state."""

    __slots__ = ()

    def _refuse(self, *_: object) -> NoReturn:
        raise LookupError(
            "a method with a signature cannot use the cycle's state; drop the signature, or use only the pod"
        )

    __getitem__ = __setitem__ = __contains__ = get = setdefault = _refuse


SEALED_STATE = _SealedState()
