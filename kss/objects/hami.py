"""HAMi's resource names, and what it records on nodes and pods."""

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kss.objects.cards import Card
from kss.objects.pod_spec import PodSpec

COUNT = "nvidia.com/gpu"
MEMORY = "nvidia.com/gpumem"
MEMORY_PERCENT = "nvidia.com/gpumem-percentage"
CORES = "nvidia.com/gpucores"

NODE_LABEL = ("gpu", "on")
REGISTER = "hami.io/node-nvidia-register"
ALLOCATED = "hami.io/vgpu-devices-allocated"
CARD_POLICY = "hami.io/gpu-scheduler-policy"
CARD_WEIGHTS = "hami.io/device-scoring-weights"
CORDON = "hami.io/device-cordon"
NUMA_BIND = "nvidia.com/numa-bind"

_FIELDS = ("id", "count", "devmem", "devcore", "type", "numa", "health", "index", "mode")
_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_WISHES = (
    "nvidia.com/use-gputype",
    "nvidia.com/nouse-gputype",
    "nvidia.com/use-gpuuuid",
    "nvidia.com/nouse-gpuuuid",
    CARD_POLICY,
    "nvidia.com/vgpu-mode",
)


class Part(NamedTuple):
    """What one container asks of each of its cards."""

    cards: int
    memory_mib: int
    memory_percent: int
    cores: int
    ends_first: bool = False
    """It is an init container, and has ended when the others start."""

    def memory_on(self, card: Card) -> int:
        return self.memory_mib or card.memory_mib * self.memory_percent // 100


class Wishes(NamedTuple):
    """Which cards a pod accepts and prefers, by its annotations."""

    types: tuple[str, ...]
    not_types: tuple[str, ...]
    uuids: tuple[str, ...]
    not_uuids: tuple[str, ...]
    policy: tuple[str, ...]
    modes: tuple[str, ...]

    def accepts(self, card: Card) -> bool:
        model = card.model.upper()
        return (
            (not self.types or any(name.upper() in model for name in self.types))
            and not any(name.upper() in model for name in self.not_types)
            and (not self.uuids or card.uuid in self.uuids)
            and card.uuid not in self.not_uuids
            and (not self.modes or any(card.mode in mode for mode in self.modes))
        )


class Held(NamedTuple):
    uuid: str
    memory_mib: int
    cores: int


def parts_of(spec: PodSpec) -> Iterator[Part]:
    """With the defaults of HAMi's webhook: one card, all its memory, and with all its memory all its cores."""
    for number, container in enumerate((*spec.init_containers, *spec.containers)):
        asked = {name: -(-amount // 1000) for name, amount in container.requested_thousandths().items()}
        if cards := asked.get(COUNT, int(not asked.keys().isdisjoint((MEMORY, MEMORY_PERCENT, CORES)))):
            memory = asked.get(MEMORY, 0)
            percent = 0 if memory else min(asked.get(MEMORY_PERCENT) or 100, 100)
            cores = min(asked.get(CORES, 100 if percent == 100 else 0), 100)
            yield Part(cards, memory, percent, cores, number < len(spec.init_containers) and not container.is_sidecar)


def wishes_of(annotations: Mapping[str, str]) -> Wishes | None:
    if annotations.keys().isdisjoint(_WISHES):
        return None
    return Wishes(*(tuple(filter(None, map(str.strip, annotations.get(key, "").split(",")))) for key in _WISHES))


def binds_numa(annotations: Mapping[str, str], spec: PodSpec) -> bool:
    """Whether a container needs several cards, all of one NUMA node."""
    return annotations.get(NUMA_BIND) in _TRUE and any(part.cards > 1 for part in parts_of(spec))


def ranks_cards_otherwise(annotations: Mapping[str, str]) -> bool:
    """Whether a pod wants its cards chosen by their links, by NUMA node or with weights of its own."""
    wishes = wishes_of(annotations)
    return CARD_WEIGHTS in annotations or bool(wishes and {"topology-aware", "numa"} & set(wishes.policy))


def healthy_cards(register: str) -> list[Card]:
    """Read the annotation in its JSON form, or in the older one of commas and colons. Raises ValueError."""
    try:
        if register.lstrip().startswith("["):
            entries = json.loads(register)
        else:
            rows = filter(None, register.strip().split(":"))
            entries = [{"mode": "hami-core"} | dict(zip(_FIELDS, row.split(","), strict=False)) for row in rows]
        cards = [
            Card("", str(it["type"]), int(it["devmem"]), str(it.get("id", "")))._replace(
                cores=int(it.get("devcore", 100)), sharers=int(it.get("count", 10)), mode=str(it.get("mode", ""))
            )
            for it in entries
        ]
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise ValueError("copy the annotation from the node; each card needs its memory and its type") from None
    return [card for card, entry in zip(cards, entries, strict=True) if entry.get("health") in (True, "true")]


def held_cards(allocated: str) -> list[Held]:
    """Read `UUID,TYPE,MEMORY,CORES`, which ends in a colon for each card and a semicolon for each container."""
    entries = [entry.split(",") for entry in allocated.replace(";", ":").split(":") if entry.strip()]
    try:
        return [Held(uuid.strip(), abs(int(memory)), abs(int(cores))) for uuid, _, memory, cores, *_ in entries]
    except ValueError:
        raise ValueError("copy the annotation from the pod; it is like GPU-0,NVIDIA,8000,30:;") from None
