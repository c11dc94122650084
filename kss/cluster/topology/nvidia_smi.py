"""Reads the matrix that `nvidia-smi topo -m` prints, however a paste has mangled it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

from kss.cluster.topology.wiring import Nic, PciePath, Speeds, Wiring
from kss.errors import InputError

_UNDERLINE = re.compile(r"(\x1b|\^\[|\ufffd)?\[\d*m")
_AFFINITY_TITLES = re.compile(r"CPU\s+Affinity|NUMA\s+Affinity|GPU\s+NUMA\s+ID")
_GPU = re.compile(r"GPU\d+")
_NVLINK = re.compile(r"NV([1-9]\d?)")
_NIC_LEGEND = re.compile(r"^\s*(NIC\d+):\s*(\S+)\s*$", re.MULTILINE)
_PATHS = {**PciePath.__members__, "SOC": PciePath.SYS}
_MOST_LINKS_OF_A_GPU = 18
_MEND = "Paste the whole output of `nvidia-smi topo -m`."


@dataclass(frozen=True)
class _Row:
    cells: dict[str, str]
    affinity: tuple[str, ...]


@lru_cache(maxsize=256)
def parse_matrix(text: str, speeds: Speeds) -> Wiring:
    """Raises InputError, which does not say where the text came from."""
    text = _UNDERLINE.sub("", text)
    columns, rows = _read_table(text)
    gpus = [name for name in columns if _GPU.fullmatch(name)]
    for a, b in combinations(gpus, 2):
        if rows[a].cells[b] != rows[b].cells[a]:
            raise InputError(f"{a} to {b} is {rows[a].cells[b]}, but {b} to {a} is {rows[b].cells[a]}. {_MEND}")
    nic_names = dict(_NIC_LEGEND.findall(text))
    nics = [
        Nic(nic_names.get(name, name), tuple(_PATHS.get(rows[gpu].cells[name], PciePath.SYS) for gpu in gpus))
        for name in columns
        if name not in gpus
    ]
    cells = [[rows[a].cells[b] for b in gpus] for a in gpus]
    nvlinks = [[int(found[1]) if (found := _NVLINK.fullmatch(cell)) else 0 for cell in row] for row in cells]
    affinities = [rows[gpu].affinity for gpu in gpus]
    numa = [list(dict.fromkeys(affinities)).index(affinity) for affinity in affinities]
    pcie = [
        [_PATHS.get(cell) or _hidden_path(a, b, nics, numa) for b, cell in enumerate(row)]
        for a, row in enumerate(cells)
    ]
    return Wiring("nvidia-smi", pcie, nvlinks, _is_switched(nvlinks), numa, nics, speeds)


def _read_table(text: str) -> tuple[list[str], dict[str, _Row]]:
    lines = [words for line in text.splitlines() if (words := _AFFINITY_TITLES.sub("", line).split())]
    columns = next((words for words in lines if _GPU.fullmatch(words[0]) and "X" not in words), None)
    if columns is None:
        raise InputError(f"there is no header line that starts with GPU0. {_MEND}")
    rows = {words[0]: _read_row(words, columns) for words in lines if _GPU.fullmatch(words[0]) and words != columns}
    if missing := [name for name in columns if _GPU.fullmatch(name) and name not in rows]:
        raise InputError(f"the row of {missing[0]} is missing. {_MEND}")
    return columns, rows


def _read_row(words: list[str], columns: list[str]) -> _Row:
    name, *values = words
    if name not in columns:
        raise InputError(f"{name} has a row but no column. {_MEND}")
    if len(values) < len(columns):
        raise InputError(f"the row of {name} has {len(values)} cells for {len(columns)} columns. {_MEND}")
    cells = dict(zip(columns, values, strict=False))
    for column, cell in cells.items():
        if not (cell == "X" if column == name else cell in _PATHS or _NVLINK.fullmatch(cell)):
            expected = "X" if column == name else "NV<n>, PIX, PXB, PHB, NODE or SYS"
            raise InputError(f"{name} to {column} is {cell!r}; expected {expected}. {_MEND}")
    # The third affinity column is the GPU's own memory node, which says nothing of its neighbours.
    return _Row(cells, tuple(values[len(columns) :][:2]))


def _hidden_path(a: int, b: int, nics: list[Nic], numa: list[int]) -> PciePath:
    """An NV cell hides the PCIe route. PCIe is a tree, so two GPUs are as close as both are to some network card."""
    by_numa = PciePath.NODE if numa[a] == numa[b] else PciePath.SYS
    return max([by_numa, *(min(nic.paths[a], nic.paths[b]) for nic in nics)])


def _is_switched(nvlinks: list[list[int]]) -> bool:
    """Equal counts to all peers that add up to more links than a GPU has can only be shared through a switch."""
    counts = {nvlinks[a][b] for a, b in combinations(range(len(nvlinks)), 2)}
    return len(counts) == 1 and sum(nvlinks[0]) > _MOST_LINKS_OF_A_GPU
