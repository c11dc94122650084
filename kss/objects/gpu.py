"""One GPU model: every dialect becomes the same devices on a node and the same request on a pod."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from kss.objects.documents import Source
from kss.objects.keys import read_key, whole_number
from kss.objects.quantity import parse_quantity

WHOLE_GPU = 1000
"""GPU amounts are thousandths of a device, or milli."""

NVIDIA_GPU = "nvidia.com/gpu"
NVIDIA_PRODUCT = "nvidia.com/gpu.product"
NVIDIA_MEMORY = "nvidia.com/gpu.memory"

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


class GpuRequest(NamedTuple):
    """What a pod asks of a node's devices. It asks for none if `devices` is 0."""

    devices: int = 0
    milli: int = 0
    """On each device. A request by memory has 0 here, until `on` sizes it for a node."""
    models: str = ""
    """The accepted models, joined by `|`; empty accepts any."""
    memory_mib: int = 0
    """A share given as memory on each device."""
    min_memory_mib: int = 0
    """The smallest device that will do."""
    indices: tuple[int, ...] = ()
    """The devices that the pod holds or insists on, if it names them."""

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
        return self._replace(milli=-(-self.memory_mib * WHOLE_GPU // max(hardware.memory_mib, 1)))


NO_GPU = GpuRequest()


def gpu_hardware(allocatable: Mapping[str, int], labels: Mapping[str, str], source: Source) -> GpuHardware:
    return GpuHardware(
        devices=allocatable.get(ALIBABA_COUNT) or allocatable.get(NVIDIA_GPU, 0),
        model=labels.get(ALIBABA_MODEL) or labels.get(NVIDIA_PRODUCT, ""),
        memory_mib=read_key(labels, NVIDIA_MEMORY, whole_number, source) or 0,
    )


def gpu_request(requests: Mapping[str, int], annotations: Mapping[str, str], source: Source) -> GpuRequest:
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
    indices = read_key(annotations, ALIBABA_INDEX, _indices, source) or ()
    if indices and not len(indices) == len(set(indices)) == devices:
        raise source.error(f"{ALIBABA_INDEX}: {annotations[ALIBABA_INDEX]!r}: name {devices} different device(s).")
    models = "|".join(filter(None, annotations.get(ALIBABA_MODEL, "").split("|")))
    min_memory = read_key(annotations, MIN_GPU_MEMORY, _mebibytes, source) or 0
    return GpuRequest(devices, milli, models, min_memory_mib=min_memory, indices=indices)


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
