import random
from itertools import combinations, pairwise, permutations

import pytest

from kss.cluster.topology.device_choice import best_effort
from kss.cluster.topology.presets import preset_for, preset_wiring

DGX1 = preset_wiring("dgx-1-v100", 8)
IDLE = tuple(range(8))


@pytest.mark.parametrize(
    ("free", "count", "gpus", "score"),
    [
        pytest.param(IDLE, 1, (0,), 0, id="one GPU is the first free"),
        pytest.param(IDLE, 2, (0, 3), 230, id="a pair takes a double link"),
        pytest.param(IDLE, 3, (0, 2, 3), 610, id="three"),
        pytest.param(IDLE, 4, (0, 1, 2, 3), 1120, id="four take a quad"),
        pytest.param((0, 2, 4, 5), 2, (4, 5), 150, id="the best pair is passed over to leave a good one"),
    ],
)
def test_dgx1_device_choice(free, count, gpus, score):
    assert DGX1.choose(free, count) == gpus
    assert DGX1.score(gpus) == score


def test_behind_nvswitch_only_pcie_decides():
    a100 = preset_wiring("dgx-a100", 8)
    assert a100.choose((1, 2, 3), 2) == (2, 3)
    assert a100.score((2, 3)) == 40


@pytest.mark.parametrize("seed", range(30))
def test_device_choice_equals_a_search_of_all_orders(seed):
    rng = random.Random(seed)
    size, count = rng.choice([(4, 2), (5, 2), (6, 2), (4, 3), (5, 3), (6, 3), (6, 4)])
    points = {pair: rng.choice([10, 30, 130]) for pair in combinations(range(size), 2)}
    table = [[points.get((min(a, b), max(a, b)), 0) for b in range(size)] for a in range(size)]
    padding = 99

    def worth(gpus):
        return sum(points.get(pair, 0) for pair in combinations(gpus, 2))

    splits = {
        tuple(sorted((*sorted(order[at : at + count]), *[padding] * count)[:count] for at in range(0, size, count)))
        for order in permutations(range(size))
    }
    best = max(sorted(splits), key=lambda split: sum(map(worth, split)))
    assert best_effort(table, tuple(range(size)), count) == max((s for s in best if padding not in s), key=worth)


@pytest.mark.parametrize(
    ("preset", "gpus", "bandwidth"),
    [
        pytest.param("dgx-1-v100", (0, 3), 50, id="two links"),
        pytest.param("dgx-1-v100", (0, 1), 25, id="one link"),
        pytest.param("dgx-1-v100", (0, 5), 16, id="no link falls back to PCIe"),
        pytest.param("dgx-1-v100", (0, 1, 4, 5), 25, id="a ring avoids the unlinked pairs"),
        pytest.param("dgx-1-v100", IDLE, 50, id="all eight have a ring of double links"),
        pytest.param("dgx-a100", (0, 7), 300, id="A100"),
        pytest.param("hgx-h100", (0, 3, 7), 450, id="H100"),
        pytest.param("gb200-nvl72", (0, 3), 900, id="GB200"),
        pytest.param("pcie-4", (0, 1), 32, id="PCIe only"),
    ],
)
def test_ring_bandwidth(preset, gpus, bandwidth):
    assert preset_wiring(preset, max(gpus) + 1).ring_bandwidth(gpus) == bandwidth


@pytest.mark.parametrize("count", [3, 4, 5])
def test_ring_bandwidth_equals_a_search_of_all_rings(count):
    for gpus in combinations(IDLE, count):
        rings = (pairwise((*order, order[0])) for order in permutations(gpus))
        assert DGX1.ring_bandwidth(gpus) == max(min(DGX1.bandwidth(a, b) for a, b in ring) for ring in rings)


@pytest.mark.parametrize(
    ("product", "preset"),
    [
        ("Tesla-V100-SXM2-16GB", "dgx-1-v100"),
        ("NVIDIA-A100-SXM4-80GB", "dgx-a100"),
        ("NVIDIA-A100-80GB-PCIe", "pcie-4"),
        ("NVIDIA-H100-80GB-HBM3", "hgx-h100"),
        ("NVIDIA-H100-PCIe", "pcie-5"),
        ("NVIDIA-GB200", "gb200-nvl72"),
        ("Tesla-T4", "pcie-3"),
        ("NVIDIA-A10G", "pcie-4"),
        ("A100", None),
        ("Tesla-V100-SXM3-32GB", None),
        ("G2", None),
    ],
)
def test_preset_by_product(product, preset):
    assert preset_for(product) == preset
