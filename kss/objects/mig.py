"""MIG slices. A slice counts as its part of the card's compute slices."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from kss.objects.cards import WHOLE_GPU, Card, Piece, Slices

RESOURCE_PREFIX = "nvidia.com/mig-"

_PROFILE = re.compile(r"(?:([1-7])c\.)?([1-7])g\.\d+gb")
_WITH_MEDIA_ENGINES = re.compile(r"gb[.+]me\b")
_FOUR_SLICE_MODELS = re.compile(r"\bA30\b|RTX.PRO.6000", re.IGNORECASE)
_MOST_INSTANCES = 2**12


class _Offer(NamedTuple):
    resource: str
    advertised: int
    replicas: int = 1
    """How many times each instance is advertised, if it is also time-sliced."""


def slice_milli(profile: str, model: str = "") -> int:
    """For a text that holds a profile, like `3g.40gb`. 0 if it holds none."""
    return round(WHOLE_GPU * part_of_card(profile, model))


def part_of_card(profile: str, model: str) -> float:
    return min(_compute_slices(profile) / _slices_of(model), 1)


def most_on_a_card(profile: str, instances: int, model: str) -> int:
    """How many slices of one profile a card holds, on a node that has this many."""
    found = _PROFILE.search(profile)
    if not found or _WITH_MEDIA_ENGINES.search(profile):
        return 1
    width, size = int(found[2]), _slices_of(model)
    if width == 1 and instances % size and instances % 4 == 0:
        return 4  # A profile with twice the memory, such as 1g.20gb on an 80 GB card. Its name alone does not tell.
    return max(size // width, 1) * max(width // _compute_slices(profile), 1)


def least_milli(profile: str) -> int:
    """Rounded down, so that a pod never seems to ask for more than the last slice of a card has left."""
    return WHOLE_GPU * _compute_slices(profile) // _slices_of("")


def _offers(allocatable: Mapping[str, int], labels: Mapping[str, str]) -> list[_Offer]:
    offers = []
    for name, count in allocatable.items():
        if count and name.startswith(RESOURCE_PREFIX) and _compute_slices(name):
            replicas = labels.get(f"{name.removesuffix('.shared')}.replicas", "")
            offers.append(_Offer(name, count, int(replicas) if re.fullmatch(r"[1-9]\d{0,3}", replicas) else 1))
    return offers


def sliced_cards(
    allocatable: Mapping[str, int], labels: Mapping[str, str], model: str, most_cards: int
) -> tuple[list[Card], list[Piece]]:
    """The devices of the strategy `mixed`, and what each is of a card.

    Slices that are also time-sliced make one device for each replica, so that a pod holds as much as it asks for.
    """
    if not (offers := _offers(allocatable, labels)):
        return [], []
    held = _packed(offers, model, by_memory=False)
    if len(held) < most_cards and len(wider := _packed(offers, model, by_memory=True)) <= most_cards:
        held = wider
    devices: dict[tuple[int, int, int], list[Slices]] = {}
    for card, counts in enumerate(held):
        for offer, count in counts.items():
            for replica in range(min(offer.replicas, count)):
                instances = len(range(replica, count, offer.replicas))
                slices = Slices(offer.resource, instances, slice_milli(offer.resource, model))
                devices.setdefault((replica, card, offer.replicas), []).append(slices)
    order = sorted(devices)
    return (
        [Card(RESOURCE_PREFIX, slices=tuple(devices[key])) for key in order],
        [Piece(card, 1 / replicas) for _, card, replicas in order],
    )


def _packed(offers: list[_Offer], model: str, *, by_memory: bool) -> list[Counter[_Offer]]:
    """No label says which card a slice is on, so they go on the fewest cards that hold them, largest first."""
    size = _slices_of(model)
    room: list[int] = []
    held: list[Counter[_Offer]] = []
    for offer in sorted(offers, key=lambda offer: (-_compute_slices(offer.resource), offer.resource)):
        width, card = min(_compute_slices(offer.resource), size), 0
        most = most_on_a_card(offer.resource, offer.advertised // offer.replicas, model) if by_memory else size
        for first in range(0, min(offer.advertised, _MOST_INSTANCES), offer.replicas):
            while card < len(room) and (room[card] < width or held[card][offer] >= most * offer.replicas):
                card += 1
            if card == len(room):
                room.append(size)
                held.append(Counter())
            room[card] -= width
            held[card][offer] += min(offer.replicas, offer.advertised - first)
    return held


def _compute_slices(profile: str) -> int:
    found = _PROFILE.search(profile)
    return int(found[1] or found[2]) if found else 0


def _slices_of(model: str) -> int:
    return 4 if _FOUR_SLICE_MODELS.search(model) else 7
