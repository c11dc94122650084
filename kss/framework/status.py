"""What a plugin answers."""

from enum import IntEnum
from typing import NamedTuple


class Code(IntEnum):
    SUCCESS = 0
    ERROR = 1
    UNSCHEDULABLE = 2
    """Not now; evicting pods might help."""
    UNRESOLVABLE = 3
    """Not now, and no eviction would help (upstream's UnschedulableAndUnresolvable)."""
    WAIT = 4
    SKIP = 5


class Status(NamedTuple):
    """A verdict, with reasons that a user can act on. Reasons are counted over nodes, so name no node in one."""

    code: Code
    reasons: tuple[str, ...] = ()
    timeout: float = 0.0

    @staticmethod
    def success() -> "Status":
        return SUCCESS

    @staticmethod
    def skip() -> "Status":
        """From PreFilter or PreScore: leave this plugin's Filter or Score out of the cycle. From Bind: ask the next."""
        return SKIP

    @staticmethod
    def unschedulable(*reasons: str) -> "Status":
        return Status(Code.UNSCHEDULABLE, reasons)

    @staticmethod
    def unresolvable(*reasons: str) -> "Status":
        return Status(Code.UNRESOLVABLE, reasons)

    @staticmethod
    def error(*reasons: str) -> "Status":
        """The cycle cannot go on. The pod stays pending with this text, as it would upstream."""
        return Status(Code.ERROR, reasons)

    @staticmethod
    def wait(timeout: float, *reasons: str) -> "Status":
        """From Permit: hold the pod on its node for up to this many virtual seconds. Reasons say what for."""
        return Status(Code.WAIT, reasons, timeout)

    @property
    def ok(self) -> bool:
        return self.code is Code.SUCCESS

    @property
    def message(self) -> str:
        return ", ".join(self.reasons)


SUCCESS = Status(Code.SUCCESS)
SKIP = Status(Code.SKIP)


def nothing_to_do(*_: object, **__: object) -> Status:
    """Stands for a plugin's method that upstream needs and kss does not. The scheduler spares itself the call."""
    return SUCCESS
