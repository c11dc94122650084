import itertools
import math
import random
from dataclasses import replace

import numpy as np
import pytest

from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.apply import apply
from kss.sim.world import World
from kss.testing import make_node, make_pod
from kss_plugins.gpu.lookahead.gap_prices import price_gaps

LOOKAHEAD = Settings(policy="lookahead")


def test_unfitted_worth_and_fill_equal_a_sum_over_every_sequence():
    chances, temperature = {200: 0.25, 500: 0.75}, 150
    table = price_gaps({200: 1, 500: 3}, temperature, rounds=0)
    for gap in (0, 100, 400, 700, 1000):
        ways = [way for length in range(6) for way in itertools.product(chances, repeat=length) if sum(way) <= gap]
        weights = [math.prod(map(chances.get, way)) * math.exp((sum(way) - gap) / temperature) for way in ways]
        assert table.worth[gap] == pytest.approx(temperature * math.log(sum(weights)), abs=1e-6)
        assert table.fill[gap] == pytest.approx(np.average([sum(way) for way in ways], weights=weights), abs=1e-6)


def test_a_gap_is_worth_less_when_its_filler_is_scarce():
    def pairing(small):
        worth = price_gaps({700: 100, 300: small}, 5, rounds=200).worth
        return worth[300] - worth[1000]

    assert pairing(small=10) < pairing(small=300) - 100


@pytest.mark.parametrize("counts", [{1000: 5}, {1: 1}, {1: 10**6, 999: 1}, {333: 3, 125: 2, 1000: 9}], ids=str)
def test_extreme_mixes_stay_finite(counts):
    table = price_gaps(counts, 0.1, rounds=5)
    assert np.isfinite(table.worth).all()
    assert (table.fill <= np.arange(1001) + 1e-3).all()


def placement(nodes, running, pod, mix, **args):
    """Where `pod` goes. The mix only stands for the workload: its pods select no node."""
    mix = [make_pod(f"mix{index}", nodeSelector={"no": "where"}, **each) for index, each in enumerate(mix)]
    result = apply(Scenario(nodes, [*running, pod, *mix]), replace(LOOKAHEAD, plugin_args={"Lookahead": args}))
    return next((each.node, each.gpus) for each in result.pods if each.name == pod.name)


def test_a_share_passes_over_the_tightest_gap_if_a_common_size_fills_it_exactly():
    running = [
        make_pod(f"r{device}", gpus=size, nodeName="node", annotations={"alibabacloud.com/gpu-index": str(device)})
        for device, size in enumerate([0.6, 0.3])
    ]
    mix = [{"gpus": 0.6}, {"gpus": 0.4}, {"gpus": 0.4}, {"gpus": 0.4}, {"gpus": 0.3}, {"gpus": 0.3}] * 5
    assert placement([make_node(gpus=2)], running, make_pod(gpus=0.3), mix) == ("node", (1,))


@pytest.mark.parametrize(("cpu", "want"), [(1, "lean"), (14, "rich")])
def test_light_pods_go_where_cpu_is_short_and_heavy_ones_where_it_is_not(cpu, want):
    nodes = [make_node("lean", cpu=16, gpus=2), make_node("rich", cpu=64, gpus=2)]
    assert placement(nodes, [], make_pod(gpus=1, cpu=cpu), [{"gpus": 1, "cpu": 10}] * 20)[0] == want


def test_an_empty_node_is_kept_for_large_pods():
    nodes, running = [make_node(name, gpus=8) for name in "abc"], [make_pod("running", gpus=1, nodeName="b")]
    assert placement(nodes, running, make_pod(gpus=1), [{"gpus": 8}] * 3)[0] == "b"


def test_a_nearly_empty_node_is_left_to_drain_when_no_node_is_empty():
    nodes = [make_node(name, cpu=96, gpus=8) for name in ("nearly-empty", "busy")]
    running = [make_pod("a", gpus=1, nodeName="nearly-empty"), make_pod("b", gpus=5, cpu=60, nodeName="busy")]
    pod, mix = make_pod(gpus=1, cpu=16), [{"gpus": 1, "cpu": 10}] * 20 + [{"gpus": 8, "cpu": 80}]
    assert placement(nodes, running, pod, mix, drainWeight=0)[0] == "nearly-empty"
    assert placement(nodes, running, pod, mix)[0] == "busy"


def test_the_one_node_that_suits_the_largest_pods_is_kept_for_them():
    nodes = [make_node("rich", cpu=128, gpus=8), *(make_node(f"n{index}", cpu=96, gpus=8) for index in range(9))]
    pod, mix = make_pod(gpus=1, cpu=24), [{"gpus": 1, "cpu": 10}] * 100 + [{"gpus": 8, "cpu": 120}]
    assert placement(nodes, [], pod, mix, multiGpuWeight=0)[0] == "rich"
    assert placement(nodes, [], pod, mix)[0] != "rich"


@pytest.mark.parametrize(("insisting", "want"), [(12, "other"), (1, "t4")])
def test_a_model_is_spared_only_if_pods_that_need_it_will_fill_it(insisting, want):
    nodes = [make_node("t4", cpu=99, gpus=4, gpu_model="T4"), make_node("other", cpu=44, gpus=4, gpu_model="A10")]
    mix = [{"gpus": 1, "cpu": 10, "gpu_models": "T4" if index < insisting else ""} for index in range(20)]
    assert placement(nodes, [], make_pod(gpus=1, cpu=20), mix)[0] == want


@pytest.mark.parametrize(("mix", "seen_first", "kept"), [("input", 0, True), ("seen", 0, False), ("seen", 1, True)])
def test_a_learnt_mix_knows_only_the_pods_that_have_arrived(mix, seen_first, kept):
    nodes = [make_node("rich", cpu=128, gpus=8), make_node("lean", cpu=96, gpus=8)]
    large = make_pod("large", gpus=8, cpu=120, nodeSelector={"no": "where"})
    small = make_pod("small", gpus=1, cpu=24)
    world = World(Scenario(nodes, [small, large]), replace(LOOKAHEAD, plugin_args={"Lookahead": {"mix": mix}}))
    for pod in [large] * seen_first + [small]:
        world.try_once(pod)
    assert world.cluster.placement_of(small).node == ("lean" if kept else "rich")


def test_with_no_list_of_pods_it_learns_and_follows_the_nodes():
    world = World(Scenario([make_node("rich", cpu=128, gpus=8)]), LOOKAHEAD)
    world.try_once(make_pod("large", gpus=8, cpu=120, nodeSelector={"no": "where"}))
    for index in range(12):
        world.add_node(make_node(f"lean{index}", cpu=96, gpus=16))
        world.try_once(pod := make_pod(f"small{index}", gpus=1, cpu=24))
        assert world.cluster.placement_of(pod).node != "rich"


def test_shares_by_memory_of_several_devices_and_of_named_ones_are_placed():
    nodes = [make_node(f"n{mib}", gpus=2, labels={"nvidia.com/gpu.memory": str(mib)}) for mib in (16000, 40000)]
    asks = [
        {"gpu-memory": "8000"},
        {"gpu-fraction": "0.3", "gpu-fraction-num-devices": "2"},
        {"alibabacloud.com/gpu-milli": "200", "alibabacloud.com/gpu-index": "1"},
    ]
    pods = [make_pod(f"p{index}", annotations=each) for index, each in enumerate(asks)]
    by_memory, on_two, named = apply(Scenario(nodes, pods), LOOKAHEAD).pods
    assert by_memory.gpu_milli == {"n16000": 500, "n40000": 200}[by_memory.node]
    assert (on_two.gpus, named.gpus) == ((0, 1), (1,))


def test_a_workload_with_no_gpu_or_no_requests_is_still_placed():
    nodes = [make_node("a", gpus=1), make_node("b")]
    for pods in ([make_pod()], [make_pod(cpu=None, memory=None, gpus=0.5)]):
        assert apply(Scenario(nodes, pods), LOOKAHEAD).summary.pending_pods == 0


def test_the_cache_changes_no_decision():
    draw = random.Random(1).choice
    nodes = [make_node(f"n{i}", cpu=draw([16, 96]), gpus=draw([2, 8]), gpu_model=draw("AB")) for i in range(12)]
    pods = [
        make_pod(f"p{i}", cpu=draw([1, 8]), memory=draw(["1Gi", "60Gi"]), gpus=draw([0, 0.2, 0.47, 0.8, 1, 2]))
        for i in range(100)
    ]
    cached, afresh = (
        apply(Scenario(nodes, pods), Settings(policy="lookahead", cache=cache), load=1.3) for cache in (True, False)
    )
    assert cached.pods == afresh.pods


def test_it_beats_the_published_fgd_run(shared):
    data = shared / "traces/alibaba-gpu-2023"
    files = [data / "openb_node_list_gpu_node.csv", data / "openb_pod_list_default.csv"]
    summary = apply(files, Settings(policy="lookahead", seed=42), load=1.3).summary
    assert summary.allocated_gpu_milli > 5_919_410 + 0.007 * summary.capacity_gpu_milli
