"""Which wiring a node has, by its labels and annotations."""

from dataclasses import replace
from functools import cache

from kss.cluster.topology.presets import PRESETS, preset_for, preset_wiring
from kss.cluster.topology.wiring import Wiring
from kss.errors import InputError
from kss.objects.documents import Source
from kss.objects.gpu import ALIBABA_MODEL, NVIDIA_PRODUCT
from kss.objects.keys import read_key
from kss.objects.node import Node

GPU_TOPOLOGY = "kss.io/gpu-topology"
NIC_BANDWIDTH = "kss.io/nic-bandwidth"

_ASSUMED_SPEEDS = PRESETS["pcie-4"].speeds


def wiring_of(node: Node) -> Wiring | None:
    """None if nothing tells, or if the node's devices are not whole cards."""
    if not node.gpu.devices or node.gpu.sliced or (node.gpu.cards and node.gpu.cards[0].slices):
        return None
    source = Source(f"Node {node.name}")
    # A trace's models say nothing of the board.
    by_product = preset_for(node.labels.get(NVIDIA_PRODUCT, "") if ALIBABA_MODEL in node.labels else node.gpu.model)
    if text := node.annotations.get(GPU_TOPOLOGY) or node.labels.get(GPU_TOPOLOGY):
        try:
            wiring = read_wiring(text, node.gpu.devices, by_product)
        except InputError as error:
            raise source.error(f"{GPU_TOPOLOGY}: {error}") from None
        if wiring.gpu_count < node.gpu.devices:
            raise source.error(
                f"{GPU_TOPOLOGY} describes {wiring.gpu_count} GPUs, but the node has {node.gpu.devices}. "
                "Paste this node's own `nvidia-smi topo -m`."
            )
    elif by_product and node.gpu.devices <= PRESETS[by_product].most_gpus:
        wiring = preset_wiring(by_product, node.gpu.devices)
    else:
        return None
    nic = read_key(node.annotations, NIC_BANDWIDTH, bandwidth, source)
    return wiring if nic is None else _with_nic_speed(wiring, nic)


def read_wiring(text: str, gpu_count: int, speeds_of: str | None = None) -> Wiring:
    """A preset by name, with up to `gpu_count` GPUs; or a pasted matrix, with the link speeds of a preset."""
    if len(text.split()) > 1:
        from kss.cluster.topology.nvidia_smi import parse_matrix  # Few runs need to wait for its patterns.

        return parse_matrix(text, PRESETS[speeds_of].speeds if speeds_of else _ASSUMED_SPEEDS)
    if (name := text.strip()) not in PRESETS:
        raise InputError(f"there is no preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    return preset_wiring(name, min(gpu_count, PRESETS[name].most_gpus))


def bandwidth(text: str) -> float:
    try:
        if 0 < (value := float(text)) < float("inf"):
            return value
    except ValueError:
        pass
    raise ValueError("write GB/s as a plain number above 0, like 12.5 for a 100 Gb/s link")


@cache
def _with_nic_speed(wiring: Wiring, nic: float) -> Wiring:
    return replace(wiring, speeds=replace(wiring.speeds, nic=nic))
