"""Plugins' raw answers, kept by signature until the node changes."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import NamedTuple, NoReturn

import numpy as np

from kss.cluster.table import NodeTable
from kss.errors import PluginError
from kss.framework import points
from kss.framework.cycle_state import CycleState
from kss.framework.plugin import Plugin
from kss.objects.pod import Pod
from kss.scheduler.blame import broken_contract

_BUDGET_BYTES = 128 * 2**20


class Answers:
    """One plugin's answers for one signature, by row, each stamped with the generation that it was given for."""

    __slots__ = ("all_pass_at", "stamps", "values")

    def __init__(self, size: int) -> None:
        self.stamps = np.zeros(size, np.int64)
        self.values = np.zeros(size, np.int64)
        self.all_pass_at = -1
        """For a filter that ignores pods: the table's node version at which it was seen to pass every node."""


class ResultCache:
    """Bounded in bytes; what was used longest ago goes first."""

    def __init__(self, table: NodeTable) -> None:
        self._table = table
        self._size = table.size
        self._entries: OrderedDict[tuple[Plugin, str, Hashable], Answers] = OrderedDict()

    def answers(self, plugin: Plugin, point: str, signature: Hashable) -> Answers:
        if self._size != self._table.size:
            self._size = self._table.size
            self.clear()
        key = (plugin, point, signature)
        try:
            self._entries.move_to_end(key)
        except KeyError:
            if len(self._entries) * (16 * self._size + 512) > _BUDGET_BYTES:
                self._entries.popitem(last=False)
            self._entries[key] = Answers(self._size)
        except TypeError as error:
            raise broken_contract(plugin, f"{point}_signature", None, f"{error}. Use tuples, not lists.") from None
        return self._entries[key]

    def forget(self, plugin: Plugin) -> None:
        for key in [key for key in self._entries if key[0] is plugin]:
            del self._entries[key]

    def clear(self) -> None:
        self._entries.clear()


class Form(NamedTuple):
    """How a plugin writes a filter or a scorer."""

    batched: bool
    signature: Callable[[Pod], Hashable | None]
    ignores_pods: bool
    has_quick_test: bool


def form_of(plugin: Plugin, point: str) -> Form:
    """The most derived class that writes either form decides. What its bases promised of their own form is void."""
    classes = [cls for cls in type(plugin).__mro__ if cls.__module__ != points.__name__]
    forms = {point, f"{point}_nodes"}
    depth = next((depth for depth, cls in enumerate(classes) if forms & vars(cls).keys()), None)
    if depth is None or forms <= vars(classes[depth]).keys():
        raise PluginError(f"plugin {plugin.name} must define exactly one of {point} and {point}_nodes.")
    restated = {name for cls in classes[: depth + 1] for name in vars(cls)}
    signature = getattr(plugin, f"{point}_signature") if f"{point}_signature" in restated else lambda pod: None
    ignores_pods = plugin.ignores_pods and "ignores_pods" in restated
    return Form(point not in vars(classes[depth]), signature, ignores_pods, "may_fit" in restated)


class _SealedState(CycleState):
    """What a signed method gets in place of the cycle's state."""

    __slots__ = ()

    def _refuse(self, *_: object) -> NoReturn:
        raise LookupError(
            "a method with a signature cannot use the cycle's state; drop the signature, or use only the pod"
        )

    __getitem__ = __setitem__ = __contains__ = get = setdefault = _refuse


SEALED_STATE = _SealedState()
