"""A node's GPUs, from what any device plugin advertises and labels."""

import math
from collections import Counter
from collections.abc import Mapping

from kss.objects import amd, hami, mig, replicas
from kss.objects.cards import Card, Piece, joined, whole_cards
from kss.objects.documents import Source
from kss.objects.gpu import (
    ALIBABA_COUNT,
    ALIBABA_MEMORY,
    ALIBABA_MODEL,
    NVIDIA_COUNT,
    NVIDIA_GPU,
    NVIDIA_MEMORY,
    NVIDIA_PRODUCT,
    NVIDIA_SHARED,
    OTHER_GPUS,
    GpuHardware,
)
from kss.objects.keys import read_key, whole_number

_MODEL_LABELS = (
    ALIBABA_MODEL,
    NVIDIA_PRODUCT,
    "amd.com/gpu.product-name",
    "cloud.google.com/gke-accelerator",
    "k8s.amazonaws.com/accelerator",
    "eks.amazonaws.com/instance-gpu-name",
    "karpenter.k8s.aws/instance-gpu-name",
    "karpenter.azure.com/sku-gpu-name",
    "aliyun.accelerator/nvidia_name",
    "gpu.nvidia.com/class",
)
_MEMORY_LABELS = (NVIDIA_MEMORY, "eks.amazonaws.com/instance-gpu-memory", "karpenter.k8s.aws/instance-gpu-memory")
_MOST_CARDS = 2**12  # Above the limit on a node's GPUs, which is checked once the node is built.


def gpu_hardware(
    allocatable: Mapping[str, int], labels: Mapping[str, str], source: Source, annotations: Mapping[str, str]
) -> GpuHardware:
    devices = allocatable.get(ALIBABA_COUNT) or allocatable.get(NVIDIA_GPU, 0)
    model = next(filter(None, map(labels.get, _MODEL_LABELS)), "")
    if cards := read_key(annotations, hami.REGISTER, hami.healthy_cards, source):
        cordoned = set(map(str.strip, annotations.get(hami.CORDON, "").split(","))) - {""}
        cards = [card._replace(is_cordoned=card.uuid in cordoned) for card in cards]
        return _hami_hardware(cards, model or cards[0].model)
    memory = _memory_mib(allocatable, labels, source)
    counted = replicas.labelled_cards(labels, source)
    if counted and devices and hami.NODE_LABEL in labels.items() and NVIDIA_COUNT in labels:
        card = Card("", model, memory, sharers=max(devices // counted, 1))
        return _hami_hardware([card] * min(counted, devices, _MOST_CARDS), model)
    is_plain = devices <= (counted or devices) and not replicas.is_labelled_as_sliced(labels)
    if is_plain and not any(name in OTHER_GPUS or name.startswith(mig.RESOURCE_PREFIX) for name in allocatable):
        return GpuHardware(devices, model, memory)
    return _advertised(GpuHardware(devices, model, memory), allocatable, labels, source)


def _advertised(
    plain: GpuHardware, allocatable: Mapping[str, int], labels: Mapping[str, str], source: Source
) -> GpuHardware:
    """Add the GPUs of other resources to those offered as `nvidia.com/gpu`, and find the cards behind them all."""
    counted, each = replicas.labelled_cards(labels, source), replicas.labelled_replicas(labels, source)
    profile, model = replicas.mig_profile(labels), plain.model
    whole, renamed = min(plain.devices, _MOST_CARDS), min(allocatable.get(NVIDIA_SHARED, 0), _MOST_CARDS)
    # Beside replicas that have a name of their own, `nvidia.com/gpu` means whole cards.
    whole, offered = (whole, renamed) if renamed else (0, whole)
    others = [Card(name) for name in OTHER_GPUS for _ in range(min(allocatable.get(name, 0), _MOST_CARDS))]
    mixed, mixed_pieces = mig.sliced_cards(allocatable, labels, model, counted - whole - math.ceil(offered / each))
    left = counted - whole - len({piece.card for piece in mixed_pieces})
    shared = replicas.pieces_of(offered, left, each, profile, model)
    foreign = [
        [Piece(index // (parts := amd.partitions_per_card(name, labels, model)), 1 / parts) for index in range(count)]
        for name, count in Counter(card.resource for card in others[renamed:]).items()
    ]
    pieces = joined(whole_cards(whole), shared, *foreign, mixed_pieces)
    sliced = bool(renamed or replicas.is_labelled_as_sliced(labels) or any(piece.part < 1 for piece in shared))
    others += mixed
    cards = [*[Card("", model, plain.memory_mib)] * min(plain.devices, _MOST_CARDS), *others] if others else []
    return plain._replace(devices=plain.devices + len(others), sliced=sliced, cards=tuple(cards), pieces=pieces)


def implied_resources(hardware: GpuHardware) -> dict[str, int]:
    """What a node offers without advertising it, so that pods of any dialect can use its devices."""
    if not hardware.hami:
        return {NVIDIA_GPU: hardware.plain_devices} if hardware.plain_devices else {}
    containers = sum(card.sharers for card in hardware.cards)
    # Percentages are checked card by card, after those above 100 are cut down. Their sum must not get in the way.
    percentages = dict.fromkeys((hami.MEMORY_PERCENT, hami.CORES), 1000 * containers)
    return {NVIDIA_GPU: containers, hami.MEMORY: sum(card.memory_mib for card in hardware.cards), **percentages}


def _hami_hardware(cards: list[Card], model: str) -> GpuHardware:
    return GpuHardware(len(cards), model, min(card.memory_mib for card in cards), hami=True, cards=tuple(cards))


def _memory_mib(allocatable: Mapping[str, int], labels: Mapping[str, str], source: Source) -> int:
    if label := next((label for label in _MEMORY_LABELS if label in labels), None):
        memory = read_key(labels, label, whole_number, source) or 0
        return memory // 2**20 if memory >= 2**30 else memory  # Old releases of GPU feature discovery wrote bytes.
    return allocatable.get(ALIBABA_MEMORY, 0) // 2**20 // (allocatable.get(ALIBABA_COUNT) or 1)
