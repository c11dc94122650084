"""One GPU model: every dialect becomes the same devices on a node and the same request on a pod."""

import math
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from kss.objects import amd, hami, mig
from kss.objects.cards import WHOLE_GPU as WHOLE_GPU
from kss.objects.cards import Card, Piece
from kss.objects.documents import Source
from kss.objects.keys import read_key, whole_number
from kss.objects.pod_spec import PodSpec
from kss.objects.quantity import CPU, MEMORY, parse_quantity

NVIDIA_GPU = "nvidia.com/gpu"
NVIDIA_PRODUCT = "nvidia.com/gpu.product"
NVIDIA_MEMORY = "nvidia.com/gpu.memory"
NVIDIA_COUNT = "nvidia.com/gpu.count"
NVIDIA_REPLICAS = "nvidia.com/gpu.replicas"
NVIDIA_SHARED = "nvidia.com/gpu.shared"

OTHER_GPUS = (NVIDIA_SHARED, *amd.RESOURCES, "gpu.intel.com/i915", "gpu.intel.com/xe")
"""Each is a whole device in the figures. Only NodeResourcesFit decides where they fit."""

KAI_FRACTION = "gpu-fraction"
KAI_MEMORY = "gpu-memory"
KAI_DEVICES = "gpu-fraction-num-devices"

ALIBABA_COUNT = "alibabacloud.com/gpu-count"
ALIBABA_MILLI = "alibabacloud.com/gpu-milli"
ALIBABA_MEMORY = "alibabacloud.com/gpu-mem"
ALIBABA_MODEL = "alibabacloud.com/gpu-card-model"
ALIBABA_INDEX = "alibabacloud.com/gpu-index"

MIN_GPU_MEMORY = "kss.io/min-gpu-memory"


class GpuHardware(NamedTuple):
    """A node's devices."""

    devices: int = 0
    model: str = ""
    memory_mib: int = 0
    """Of each device; 0 when unknown."""
    sliced: bool = False
    """The devices are time-sliced replicas or MIG slices, and not whole cards."""
    hami: bool = False
    cards: tuple[Card, ...] = ()
    """One for each device. Empty if they are all alike, and offered whole as `nvidia.com/gpu`."""
    pieces: tuple[Piece, ...] = ()
    """One for each device. Empty if each is a card to itself."""

    @property
    def plain_devices(self) -> int:
        """How many are offered whole as `nvidia.com/gpu`. They come first."""
        return sum(not card.resource for card in self.cards) if self.cards else self.devices

    @property
    def card_count(self) -> int:
        """The physical cards, which the figures count."""
        return max(self.pieces).card + 1 if self.pieces else self.devices

    def part_of(self, device: int) -> float:
        return self.pieces[device].part if device < len(self.pieces) else 1

    def cards_of(self, devices: tuple[int, ...]) -> tuple[int, ...]:
        """A device that the node has lost since a pod took it keeps its number."""
        return tuple(sorted(self.pieces[at].card if at < len(self.pieces) else at for at in devices))

    def on_cards(self, devices: tuple[int, ...], milli_each: float) -> tuple[tuple[int, ...], float]:
        """The cards behind some devices, and what `milli_each` of a device is of a card."""
        if not (self.pieces and devices):
            return devices, milli_each
        return self.cards_of(devices), milli_each * sum(map(self.part_of, devices)) / len(devices)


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
    resource: str = ""
    """Set if it is for the figures alone, and another plugin decides where it fits: MIG, AMD's GPUs, or claims."""
    parts: tuple[hami.Part, ...] = ()
    """Under HAMi, what each container asks. The amounts above are then their means."""
    wishes: hami.Wishes | None = None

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
        size = max(hardware.memory_mib, 1)
        milli = -(-self.memory_mib * WHOLE_GPU // size)
        if 0 < (sharers := size // self.memory_mib) <= WHOLE_GPU:
            milli = min(milli, WHOLE_GPU // sharers)  # Rounding up must not turn away the last of three thirds.
        return self._replace(milli=max(milli, self.milli))


NO_GPU = GpuRequest()


def gpu_request(
    requests: Mapping[str, int], annotations: Mapping[str, str], source: Source, spec: PodSpec | None = None
) -> GpuRequest:
    """`spec` is what the requests are of."""
    if KAI_FRACTION in annotations or KAI_MEMORY in annotations:
        request = _kai_share(requests, annotations, source)
    elif spec and (hami.MEMORY in requests or hami.MEMORY_PERCENT in requests or hami.CORES in requests):
        request = _hami_share(tuple(hami.parts_of(spec)))
    else:
        request = _devices_or_alibaba_share(requests, annotations, source)
    if not request.devices and len(requests) > (CPU in requests) + (MEMORY in requests):
        request = _other_gpus(requests)
    if not request.devices or not annotations:
        return request
    read_key(annotations, hami.ALLOCATED, hami.held_cards, source)
    indices = read_key(annotations, ALIBABA_INDEX, _indices, source) or ()
    may_repeat = request.parts or request.resource  # Containers and MIG slices may share a card.
    if indices and not request.devices == len(indices) == len(indices if may_repeat else set(indices)):
        raise source.error(
            f"{ALIBABA_INDEX}: {annotations[ALIBABA_INDEX]!r}: name {request.devices} different device(s)."
        )
    models = "|".join(filter(None, annotations.get(ALIBABA_MODEL, "").split("|")))
    min_memory = read_key(annotations, MIN_GPU_MEMORY, _mebibytes, source) or 0
    wishes = hami.wishes_of(annotations)
    return request._replace(models=models, min_memory_mib=min_memory, indices=indices, wishes=wishes)


def _other_gpus(requests: Mapping[str, int]) -> GpuRequest:
    sizes = {
        name: WHOLE_GPU if name in OTHER_GPUS else mig.least_milli(name)
        for name, count in requests.items()
        if count and (name in OTHER_GPUS or name.startswith(mig.RESOURCE_PREFIX))
    }
    if not any(sizes.values()):
        return NO_GPU
    devices = sum(requests[name] for name in sizes)
    milli = sum(requests[name] * size for name, size in sizes.items()) // devices
    return GpuRequest(devices, max(milli, 1), resource=min(sizes))


def _kai_share(requests: Mapping[str, int], annotations: Mapping[str, str], source: Source) -> GpuRequest:
    given = [key for key in (KAI_FRACTION, KAI_MEMORY) if key in annotations]
    if requests.get(NVIDIA_GPU):
        given.append(f"the resource {NVIDIA_GPU}")
    if len(given) > 1:
        raise source.error(f"{' and '.join(given)} cannot be used together. Keep one.")
    devices = read_key(annotations, KAI_DEVICES, positive_number, source) or 1
    if memory := read_key(annotations, KAI_MEMORY, positive_number, source):
        return GpuRequest(devices, memory_mib=memory)
    return GpuRequest(devices, read_key(annotations, KAI_FRACTION, _fraction_milli, source) or 1)


def _hami_share(parts: tuple[hami.Part, ...]) -> GpuRequest:
    """In the figures, a share counts as the greater of its parts of memory and of cores."""
    lasting = [part for part in parts if not part.ends_first] or parts[:1]
    if not (devices := sum(part.cards for part in lasting)):
        return NO_GPU
    percent = sum(part.cards * max(part.cores, part.memory_percent) for part in lasting)
    memory = sum(part.cards * part.memory_mib for part in lasting)
    return GpuRequest(devices, percent * 10 // devices, memory_mib=-(-memory // devices), parts=parts)


def _devices_or_alibaba_share(
    requests: Mapping[str, int], annotations: Mapping[str, str], source: Source
) -> GpuRequest:
    devices = read_key(annotations, ALIBABA_COUNT, whole_number, source)
    milli = read_key(annotations, ALIBABA_MILLI, whole_number, source)
    if milli is None and (memory := read_key(annotations, ALIBABA_MEMORY, _mebibytes, source)):
        return NO_GPU if devices == 0 else GpuRequest(devices or 1, memory_mib=memory)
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
