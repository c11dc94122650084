"""Fuzzing the reader of `nvidia-smi topo -m`."""

from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from kss.cluster.topology.nvidia_smi import parse_matrix
from kss.cluster.topology.wiring import Speeds
from kss.errors import InputError

SPEEDS = Speeds(nvlink=25, pcie=16, nic=12.5)
CELLS = st.sampled_from(["NV1", "NV2", "NV12", "PIX", "PXB", "PHB", "NODE", "SYS"])
STRAYS = st.sampled_from(["", "X", "GPU0", "GPU1", "GPU9", "GPU²", "NIC0", "NV0", "NV", "SYS", "0-15", "\n", "Legend:"])


@st.composite
def matrices(draw):
    """The link of each pair of GPUs, and the rows that show them."""
    gpus = range(draw(st.integers(1, 4)))
    links = {pair: draw(CELLS) for pair in combinations(gpus, 2)}
    header = ["", *(f"GPU{gpu}" for gpu in gpus), "CPU Affinity"]
    rows = [[f"GPU{a}", *(links.get((min(a, b), max(a, b)), " X ") for b in gpus), "0-15"] for a in gpus]
    return links, [header, *rows]


@given(matrices(), st.sampled_from(["\t", " ", "    ", "\u00a0"]), st.sampled_from(["\n", "\r\n", " \n\n"]))
def test_any_spacing_keeps_every_link(matrix, gap, line_end):
    links, rows = matrix
    wiring = parse_matrix(line_end.join(map(gap.join, rows)), SPEEDS)
    assert wiring.gpu_count == len(rows) - 1
    assert {pair: wiring.link(*pair) for pair in links} == links


@given(matrices(), st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), STRAYS), min_size=1, max_size=3))
def test_a_damaged_matrix_is_read_or_refused_with_the_mend(matrix, damage):
    _, rows = matrix
    for row, column, stray in damage:
        rows[row % len(rows)][column % len(rows[0])] = stray
    try:
        outcome = parse_matrix("\n".join(map("\t".join, rows)), SPEEDS).gpu_count > 0
    except InputError as error:
        outcome = "Paste the whole output" in str(error)
    assert outcome
