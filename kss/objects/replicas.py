"""Which cards are behind the GPUs that a node offers under time-slicing, MPS or the MIG strategy `single`."""

from collections.abc import Mapping

from kss.objects import mig
from kss.objects.cards import Piece
from kss.objects.documents import Source
from kss.objects.gpu import NVIDIA_COUNT, NVIDIA_PRODUCT, NVIDIA_REPLICAS
from kss.objects.keys import read_key, whole_number

_COUNT_LABELS = (
    NVIDIA_COUNT,
    "karpenter.k8s.aws/instance-gpu-count",
    "eks.amazonaws.com/instance-gpu-count",
    "karpenter.azure.com/sku-gpu-count",
)
_STRATEGY = "nvidia.com/gpu.sharing-strategy"
_GKE_PARTITION = "cloud.google.com/gke-gpu-partition-size"
_GKE_STRATEGY = "cloud.google.com/gke-gpu-sharing-strategy"
_GKE_REPLICAS = "cloud.google.com/gke-max-shared-clients-per-gpu"


def labelled_cards(labels: Mapping[str, str], source: Source) -> int:
    """0 if no label says."""
    label = next((label for label in _COUNT_LABELS if labels.get(label, "").isdigit()), None)
    return (read_key(labels, label, whole_number, source) or 0) if label else 0


def labelled_replicas(labels: Mapping[str, str], source: Source) -> int:
    return max(read_key(labels, label, whole_number, source) or 1 for label in (NVIDIA_REPLICAS, _GKE_REPLICAS))


def is_labelled_as_sliced(labels: Mapping[str, str]) -> bool:
    return (
        labels.get(NVIDIA_PRODUCT, "").endswith("-SHARED")
        or labels.get(_STRATEGY) in ("time-slicing", "mps")
        or _GKE_STRATEGY in labels
        or any(labels.get(label, "1") not in ("0", "1") for label in (NVIDIA_REPLICAS, _GKE_REPLICAS))
        or bool(mig_profile(labels))
    )


def tells_cards(labels: Mapping[str, str]) -> bool:
    return any(label in labels for label in (*_COUNT_LABELS, _GKE_REPLICAS)) or bool(mig_profile(labels))


def mig_profile(labels: Mapping[str, str]) -> str:
    """That of every device, under the strategy `single`. Otherwise empty."""
    profile = labels.get(NVIDIA_PRODUCT, "").partition("-MIG-")[2] or labels.get(_GKE_PARTITION, "")
    return profile if profile and mig.slice_milli(profile) else ""


def pieces_of(devices: int, cards: int, replicas: int, profile: str, model: str) -> list[Piece]:
    """`cards` and `replicas` are what the labels say.

    The devices go round the cards, because the device plugin gives a pod a replica of the least used card.
    """
    if profile:  # The label then counts slices, and not cards.
        instances = -(-devices // replicas)
        part = mig.part_of_card(profile, model) / replicas
        cards = -(-instances // mig.most_on_a_card(profile, instances, model))
    else:
        replicas = _replicas(devices, cards, replicas)
        part, cards = 1 / replicas, -(-devices // replicas)
    return [Piece(device % cards, part) for device in range(devices)]


def _replicas(devices: int, cards: int, labelled: int) -> int:
    """The label can be stale. It holds if it accounts for the devices, though some cards may be unhealthy."""
    if cards <= 0 or (cards < devices <= cards * labelled and devices % labelled == 0):
        return labelled
    return max(-(-devices // cards), 1)
