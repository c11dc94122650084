"""One GPU model: every dialect becomes the same devices on a node and the same request on a pod."""

import math
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from kss.objects import hami
from kss.objects.documents import Source
from kss.objects.keys import read_key, whole_number
from kss.objects.quantity import parse_quantity

WHOLE_GPU = 1000
"""GPU amounts are thousandths of a device, or milli."""

NVIDIA_GPU = "nvidia.com/gpu"
NVIDIA_PRODUCT = "nvidia.com/gpu.product"
NVIDIA_MEMORY = "nvidia.com/gpu.memory"
NVIDIA_COUNT = "nvidia.com/gpu.count"
NVIDIA_REPLICAS = "nvidia.com/gpu.replicas"

KAI_FRACTION = "gpu-fraction"
KAI_MEMORY = "gpu-memory"
KAI_DEVICES = "gpu-fraction-num-devices"
_KAI_MEMORY_STEP_MIB = 100

ALIBABA_COUNT = "alibabacloud.com/gpu-count"
ALIBABA_MILLI = "alibabacloud.com/gpu-milli"
ALIBABA_MODEL = "alibabacloud.com/gpu-card-model"
ALIBABA_INDEX = "alibabacloud.com/gpu-index"

MIN_GPU_MEMORY = "kss.io/min-gpu-memory"


class GpuHardware(NamedTuple):
    """A node's devices, which are all alike."""

    devices: int = 0
    model: str = ""
    memory_mib: int = 0
    """Of each device; 0 when unknown."""
    sliced: bool = False
    """The devices are time-sliced replicas or MIG slices, and not whole cards."""
    hami: bool = False


class GpuRequest(NamedTuple):
    """What a pod asks of a node's devices. It asks for none if `devices` is 0."""

    devices: int = 0
    milli: int = 0
    """On each device. A request by memory has the least it may take here, until `on` sizes it for a node."""
    models: str = ""
    """The accepted models, joined by `|`; empty accepts any."""
    memory_mib: int = 0
    """A share given as memory on each device."""
    min_memory_mib: int = 0
    """The smallest device that will do."""
    indices: tuple[int, ...] = ()
    """The devices that the pod holds or insists on, if it names them."""
    memory_step_mib: int = 1
    """A device's memory counts only in whole steps of this."""

    @property
    def total_milli(self) -> int:
        return self.devices * self.milli

    @property
    def is_share(self) -> bool:
        return self.devices > 0 and self.milli < WHOLE_GPU

    def accepts_model(self, model: str) -> bool:
        return not self.models or model in self.models.split("|")

    def on(self, hardware: GpuHardware) -> "GpuRequest":
        """This request with `milli` worked out for a node's devices. It exceeds 1000 if they are too small."""
        if not self.memory_mib:
            return self
        size = max(hardware.memory_mib - hardware.memory_mib % self.memory_step_mib, 1)
        milli = -(-self.memory_mib * WHOLE_GPU // size)
        if 0 < (sharers := size // self.memory_mib) <= WHOLE_GPU:
            milli = min(milli, WHOLE_GPU // sharers)  # Rounding up must not turn away the last of three thirds.
        return self._replace(milli=max(milli, self.milli))


NO_GPU = GpuRequest()


def gpu_hardware(
    allocatable: Mapping[str, int],
    labels: Mapping[str, str],
    source: Source,
    annotations: Mapping[str, str],
) -> GpuHardware:
    devices = allocatable.get(ALIBABA_COUNT) or allocatable.get(NVIDIA_GPU, 0)
    model = labels.get(ALIBABA_MODEL) or labels.get(NVIDIA_PRODUCT, "")
    if cards := read_key(annotations, hami.REGISTER, hami.healthy_cards, source):
        return GpuHardware(len(cards), model or cards[0].model, min(card.memory_mib for card in cards), hami=True)
    memory = read_key(labels, NVIDIA_MEMORY, whole_number, source) or 0
    if memory >= 2**30:  # Old releases of GPU feature discovery wrote bytes.
        memory //= 2**20
    if hami.NODE_LABEL in labels.items() and (count := read_key(labels, NVIDIA_COUNT, whole_number, source)):
        return GpuHardware(min(count, devices), model, memory, hami=True)
    replicas = read_key(labels, NVIDIA_REPLICAS, whole_number, source) or 1
    return GpuHardware(devices, model, memory, sliced=replicas > 1 or "-MIG-" in model)


def implied_resources(hardware: GpuHardware) -> dict[str, int]:
    """What a node offers without advertising it, so that pods of any dialect can use its devices."""
    if not hardware.devices:
        return {}
    of_each = {hami.MEMORY: hardware.memory_mib, hami.MEMORY_PERCENT: 100, hami.CORES: 100} if hardware.hami else {}
    return {name: amount * hardware.devices for name, amount in {NVIDIA_GPU: 1, **of_each}.items()}


def gpu_request(requests: Mapping[str, int], annotations: Mapping[str, str], source: Source) -> GpuRequest:
    if KAI_FRACTION in annotations or KAI_MEMORY in annotations:
        request = _kai_share(requests, annotations, source)
    elif hami.MEMORY in requests or hami.MEMORY_PERCENT in requests or hami.CORES in requests:
        request = _hami_share(requests, source)
    else:
        request = _devices_or_alibaba_share(requests, annotations, source)
    if not request.devices or not annotations:
        return request
    indices = read_key(annotations, ALIBABA_INDEX, _indices, source) or ()
    if indices and not len(indices) == len(set(indices)) == request.devices:
        raise source.error(
            f"{ALIBABA_INDEX}: {annotations[ALIBABA_INDEX]!r}: name {request.devices} different device(s)."
        )
    models = "|".join(filter(None, annotations.get(ALIBABA_MODEL, "").split("|")))
    min_memory = read_key(annotations, MIN_GPU_MEMORY, _mebibytes, source) or 0
    return request._replace(models=models, min_memory_mib=min_memory, indices=indices)


def _kai_share(requests: Mapping[str, int], annotations: Mapping[str, str], source: Source) -> GpuRequest:
    given = [key for key in (KAI_FRACTION, KAI_MEMORY) if key in annotations]
    if requests.get(NVIDIA_GPU):
        given.append(f"the resource {NVIDIA_GPU}")
    if len(given) > 1:
        raise source.error(f"{' and '.join(given)} cannot be used together. Keep one.")
    devices = read_key(annotations, KAI_DEVICES, positive_number, source) or 1
    if memory := read_key(annotations, KAI_MEMORY, positive_number, source):
        return GpuRequest(devices, memory_mib=memory, memory_step_mib=_KAI_MEMORY_STEP_MIB)
    return GpuRequest(devices, read_key(annotations, KAI_FRACTION, _fraction_milli, source) or 1)


def _hami_share(requests: Mapping[str, int], source: Source) -> GpuRequest:
    """A share is one number here, so a pod takes the greater of its parts of memory and of cores."""
    devices, memory = requests.get(NVIDIA_GPU, 1), requests.get(hami.MEMORY, 0)
    percent = max(requests.get(hami.CORES, 0), 0 if memory else requests.get(hami.MEMORY_PERCENT) or 100)
    if percent > 100:
        raise source.error(f"{hami.CORES} and {hami.MEMORY_PERCENT} are percentages of one device: write 100 or less.")
    return GpuRequest(devices, percent * 10, memory_mib=memory) if devices else NO_GPU


def _devices_or_alibaba_share(
    requests: Mapping[str, int], annotations: Mapping[str, str], source: Source
) -> GpuRequest:
    devices = read_key(annotations, ALIBABA_COUNT, whole_number, source)
    milli = read_key(annotations, ALIBABA_MILLI, whole_number, source)
    if devices is None:
        devices = requests.get(NVIDIA_GPU) or requests.get(ALIBABA_COUNT) or (1 if milli else 0)
    if not devices or milli == 0:
        return NO_GPU
    milli = milli or WHOLE_GPU
    if milli > WHOLE_GPU or (milli < WHOLE_GPU and devices > 1):
        raise source.error(
            f"{ALIBABA_MILLI}: {milli} with {devices} device(s): it counts thousandths of each device, "
            "so write 1000 for whole devices, or less for a share of a single one."
        )
    return GpuRequest(devices, milli)


def format_indices(indices: tuple[int, ...]) -> str:
    return "-".join(map(str, indices))


def _indices(text: str) -> tuple[int, ...]:
    try:
        return tuple(whole_number(part) for part in text.split("-")) if text else ()
    except ValueError:
        raise ValueError("write device numbers joined by dashes, like 2-3") from None


def _mebibytes(text: str) -> int:
    size = parse_quantity(text)
    if size and size < 2**20:
        raise ValueError("give a unit, like 40Gi")
    return math.ceil(size / 2**20)


def positive_number(text: str) -> int:
    if not text.strip().strip("0") or not text.strip().isdigit():
        raise ValueError("write a whole number, 1 or more")
    return whole_number(text)


def _fraction_milli(text: str) -> int:
    try:
        if 0 < (fraction := Decimal(text)) < 1:
            return int(fraction * WHOLE_GPU)
    except InvalidOperation:
        pass
    raise ValueError(f"write a number above 0 and below 1, like 0.5; for whole devices, ask for {NVIDIA_GPU}")
