"""The cards of a node whose GPUs are not all alike, or not all offered as `nvidia.com/gpu`."""

from collections.abc import Sequence
from typing import NamedTuple

WHOLE_GPU = 1000
"""GPU amounts are thousandths of a device, or milli."""

CLAIMED = "claims"
"""In place of a resource's name, for GPUs that are had through ResourceClaims."""


class Slices(NamedTuple):
    """The MIG instances of one profile on a card."""

    resource: str
    instances: int
    milli: int
    """Of each."""


class Card(NamedTuple):
    resource: str = ""
    """How pods ask for it. Empty for `nvidia.com/gpu` and the ways of sharing one."""
    model: str = ""
    memory_mib: int = 0
    uuid: str = ""
    cores: int = 100
    """Under HAMi, in percent."""
    sharers: int = 10
    """Under HAMi, the most containers that it takes."""
    slices: tuple[Slices, ...] = ()
    mode: str = ""
    """Under HAMi, how it is shared: `hami-core`, `mig` or `mps`. Empty if the node does not say."""
    is_cordoned: bool = False
    """Under HAMi, it keeps its pods and takes no more."""


class Piece(NamedTuple):
    """What one of a node's devices is of a physical card."""

    card: int
    part: float = 1


class Share(NamedTuple):
    """What a pod holds of one card."""

    card: int
    milli: int
    """What it counts for in the GPU figures."""
    resource: str = ""
    memory_mib: int = 0
    cores: int = 0
    grant: object = None
    """For a claimed device: equal among the pods that share it, so that it counts once."""


def whole_cards(count: int) -> list[Piece]:
    return [Piece(card) for card in range(count)]


def joined(*groups: Sequence[Piece]) -> tuple[Piece, ...]:
    """A node's pieces, from groups that each number their own cards from 0. Empty if every device is a whole card."""
    pieces: list[Piece] = []
    for group in groups:
        first = max(pieces).card + 1 if pieces else 0
        pieces += [Piece(first + card, part) for card, part in group]
    return tuple(pieces) if any(piece.part < 1 for piece in pieces) else ()
