"""Which of a plugin's speed hints stand. A subclass that rewrites a method loses what its bases promised of it."""

import math
from collections.abc import Callable, Hashable
from typing import Any, NoReturn

from kss.errors import PluginError
from kss.framework import CycleState, Plugin, Pod, points

# Below about this many nodes, a Python call for each costs less than NumPy's overhead.
_FEW_NODES = 16
_FORMS = ("pre_{}", "{}", "{}_nodes", "{}_signature")
_PLANNED_METHODS = ("reserve", *(form.format(point) for point in ("filter", "score") for form in _FORMS))


def promise(plugin: Plugin, hint: str, *methods: str) -> Any:
    """The plugin's attribute `hint`, or None if it has none or one of `methods` was overridden after it."""
    for cls in _own_classes(plugin):
        if hint in vars(cls):
            return getattr(plugin, hint)
        if not vars(cls).keys().isdisjoint(methods):
            break
    return None


def pre_signature_of(plugin: Plugin) -> Callable[[Pod], Hashable | None] | None:
    sign: Callable[[Pod], Hashable | None] | None = promise(plugin, "pre_signature", *_PLANNED_METHODS)
    return sign


class Stage:
    """One plugin's filter or scorer, with the hints about it."""

    def __init__(self, plugin: Plugin, point: str) -> None:
        forms = single, batch = point, f"{point}_nodes"
        written = next((vars(cls) for cls in _own_classes(plugin) if not vars(cls).keys().isdisjoint(forms)), None)
        if written is None:
            raise PluginError(f"plugin {plugin.name} has neither {single} nor {batch}. Define one of them.")
        self.plugin: Any = plugin
        self.point = point
        self.most_singly = 0 if single not in written else _FEW_NODES if batch in written else math.inf
        self.is_slow_in_batches = bool(own_limit := promise(plugin, "_most_singly", *forms))
        self.most_singly = own_limit or self.most_singly
        """Up to how many nodes are put to it one at a time. More go to it as a batch."""
        self.signature: Callable[[Pod], Hashable | None] = promise(plugin, f"{point}_signature", *forms) or no_signature
        self.ignores_pods = bool(promise(plugin, "ignores_pods", *forms))


def no_signature(pod: Pod) -> None:
    return None


def _own_classes(plugin: Plugin) -> list[type]:
    return [cls for cls in type(plugin).__mro__ if cls is not Plugin and cls.__module__ != points.__name__]


class _SealedState(CycleState):
    """What a method with a signature gets in place of the cycle's state."""

    __slots__ = ()

    def _refuse(self, *_: object) -> NoReturn:
        raise LookupError(
            "a method with a signature cannot use the cycle's state; drop the signature, or use only the pod"
        )

    __getitem__ = __setitem__ = __contains__ = get = setdefault = _refuse


SEALED_STATE = _SealedState()
