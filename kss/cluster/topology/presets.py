"""The wiring of well-known GPU servers, and which of them a product name stands for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations

from kss.cluster.topology.wiring import Nic, PciePath, Speeds, Wiring

_CUBE_MESH = {
    **dict.fromkeys([(0, 3), (0, 4), (1, 2), (1, 5), (2, 3), (4, 7), (5, 6), (6, 7)], 2),
    **dict.fromkeys([(0, 1), (0, 2), (1, 3), (2, 6), (3, 7), (4, 5), (4, 6), (5, 7)], 1),
}
_FULL_MESH = dict.fromkeys(combinations(range(4), 2), 6)


@dataclass(frozen=True)
class Preset:
    speeds: Speeds
    most_gpus: int
    gpus_per_numa: int
    gpus_per_pcie_switch: int
    within_switch: PciePath
    within_numa: PciePath
    gpus_per_nic: int
    switch_links: int = 0
    mesh: Mapping[tuple[int, int], int] = field(default_factory=dict)

    def path(self, a: int, b: int) -> PciePath:
        if a // self.gpus_per_pcie_switch == b // self.gpus_per_pcie_switch:
            return self.within_switch
        return self.within_numa if a // self.gpus_per_numa == b // self.gpus_per_numa else PciePath.SYS

    def nvlinks(self, a: int, b: int) -> int:
        return 0 if a == b else self.switch_links or self.mesh.get((min(a, b), max(a, b)), 0)


def _pcie_only(pcie: float) -> Preset:
    return Preset(Speeds(25, pcie, 12.5), 64, 4, 2, PciePath.PIX, PciePath.PHB, gpus_per_nic=4)


PRESETS = {
    "dgx-1-v100": Preset(Speeds(25, 16, 12.5), 8, 4, 2, PciePath.PIX, PciePath.PHB, gpus_per_nic=2, mesh=_CUBE_MESH),
    "dgx-a100": Preset(Speeds(25, 32, 25), 8, 2, 2, PciePath.PXB, PciePath.PXB, gpus_per_nic=1, switch_links=12),
    "hgx-h100": Preset(Speeds(25, 64, 50), 8, 4, 1, PciePath.PIX, PciePath.NODE, gpus_per_nic=1, switch_links=18),
    "hgx-a800": Preset(Speeds(25, 32, 25), 8, 4, 2, PciePath.PXB, PciePath.NODE, gpus_per_nic=2, switch_links=8),
    "hgx-h800": Preset(Speeds(25, 64, 50), 8, 4, 1, PciePath.PIX, PciePath.NODE, gpus_per_nic=1, switch_links=8),
    "hgx-h20": Preset(Speeds(25, 64, 50), 8, 4, 1, PciePath.PIX, PciePath.NODE, gpus_per_nic=2, switch_links=18),
    "hgx-h100-4": Preset(Speeds(25, 64, 50), 4, 1, 1, PciePath.PIX, PciePath.NODE, gpus_per_nic=1, mesh=_FULL_MESH),
    "hgx-b200": Preset(Speeds(50, 64, 50), 8, 4, 2, PciePath.PIX, PciePath.NODE, gpus_per_nic=1, switch_links=18),
    "gb300-nvl72": Preset(Speeds(50, 128, 100), 4, 2, 2, PciePath.NODE, PciePath.NODE, gpus_per_nic=1, switch_links=18),
    "gb200-nvl72": Preset(Speeds(50, 64, 50), 4, 2, 2, PciePath.NODE, PciePath.NODE, gpus_per_nic=1, switch_links=18),
    "pcie-3": _pcie_only(16),
    "pcie-4": _pcie_only(32),
    "pcie-5": _pcie_only(64),
}

_PRODUCTS = {
    "gb200-nvl72": r"GB200",
    "gb300-nvl72": r"GB300",
    "hgx-b200": r"B200",
    "dgx-1-v100": r"V100.SXM2",
    "dgx-a100": r"A100.SXM4?|^nvidia-(tesla-a100|a100-80gb)$",
    "hgx-a800": r"A800.SXM4?",
    "hgx-h100": r"H100.(SXM5?|80GB.HBM3)|H200(?!.NVL)|^nvidia-h100-(mega-)?80gb$",
    "hgx-h800": r"H800(?!.*(PCIE|NVL))",
    "hgx-h20": r"H20",
    "pcie-5": r"H[18]00.(PCIE|NVL)|H200.NVL",
    "pcie-4": r"A[18]00.*PCIE|NVIDIA.(A10G?|A16|A30|A40|L4|L40S?)",
    "pcie-3": r"[PV]100S?.PCIE|Tesla.(T4|P4|P40)",
}


@cache
def preset_for(product: str) -> str | None:
    """The preset for a GPU model, if its name tells how the GPUs are connected."""
    matches = (name for name, pattern in _PRODUCTS.items() if re.search(rf"\b({pattern})\b", product, re.I))
    return next(matches, None)


@cache
def preset_wiring(name: str, gpu_count: int) -> Wiring:
    """A preset's first `gpu_count` GPUs, as a virtual machine on that board would have them."""
    preset = PRESETS[name]
    gpus = range(gpu_count)
    pcie = [[preset.path(a, b) for b in gpus] for a in gpus]
    return Wiring(
        name=name,
        pcie=pcie,
        nvlinks=[[preset.nvlinks(a, b) for b in gpus] for a in gpus],
        switched=preset.switch_links > 0,
        numa=[gpu // preset.gpus_per_numa for gpu in gpus],
        nics=[Nic(f"NIC{index}", tuple(pcie[gpu])) for index, gpu in enumerate(gpus[:: preset.gpus_per_nic])],
        speeds=preset.speeds,
    )
