"""GPUs that are not all alike: HAMi, MIG slices, other vendors. HAMi's rules are those of its Fit for NVIDIA cards."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kss
from kss.objects.scenario import Scenario
from kss.testing import make_node, make_pod


def hami_node(*cards):
    entries = [
        {"id": f"GPU-{index}", "count": 10, "devmem": 16000, "devcore": 100, "type": "T4", "health": True} | card
        for index, card in enumerate(cards)
    ]
    return make_node(gpus=10 * len(cards), annotations={"hami.io/node-nvidia-register": json.dumps(entries)})


def share(name, *containers, **more):
    limits = [{f"nvidia.com/{key}": amount for key, amount in each.items()} for each in containers]
    return make_pod(name, containers=[{"resources": {"limits": each}} for each in limits], **more)


def cards_of(node, *pods):
    return [pod.gpus if pod.node else None for pod in kss.apply(Scenario([node], list(pods))).pods]


@pytest.mark.parametrize(
    ("cards", "containers", "want"),
    [
        pytest.param(
            [{}], [{"gpumem": 4800, "gpucores": 70}, {"gpumem": 11200, "gpucores": 30}], [(0,), (0,)], id="apart"
        ),
        pytest.param([{}], [{"gpumem": 1, "gpucores": 70}] * 2, [(0,), None], id="cores run out"),
        pytest.param([{"devcore": 200}], [{"gpumem": 1, "gpucores": 70}] * 2, [(0,), (0,)], id="devcore"),
        pytest.param([{"count": 1}], [{"gpumem": 1}] * 2, [(0,), None], id="count"),
        pytest.param([{}], [{"gpumem": 1, "gpucores": 150}, {"gpumem": 1}], [(0,), None], id="150 is all the cores"),
        pytest.param([{}], [{"gpumem": 1}, {"gpu": 1}], [(0,), None], id="a whole card is shared with nobody"),
        pytest.param([{}, {"devmem": 80000}], [{"gpumem": 40000}], [(1,)], id="cards differ"),
        pytest.param([{}, {}], [{"gpumem": 100}] * 2, [(0,), (1,)], id="spread is HAMi's default"),
    ],
)
def test_hami_pods_in_turn(cards, containers, want):
    assert cards_of(hami_node(*cards), *(share(f"p{n}", each) for n, each in enumerate(containers))) == want


def test_each_container_is_fitted_alone():
    assert cards_of(hami_node({}), share("p", {"gpumem": 8000}, {"gpumem": 8000})) == [(0, 0)]
    assert cards_of(hami_node({}, {}), share("p", {"gpumem": 9000}, {"gpumem": 9000})) == [(0, 1)]


def test_annotations_choose_among_cards():
    node, binpack = hami_node({}, {}, {"type": "A10"}), {"hami.io/gpu-scheduler-policy": "binpack"}
    running = share(
        "a", {"gpumem": 900}, nodeName="node", annotations={"hami.io/vgpu-devices-allocated": "GPU-1,NVIDIA,900,0:;"}
    )
    pods = [
        share("b", {"gpumem": 1}, annotations=binpack),
        share("c", {"gpu": 1}, annotations={"nvidia.com/use-gputype": "a10"}),
    ]
    assert cards_of(node, running, *pods) == [(1,), (1,), (2,)]


@given(
    st.lists(st.tuples(st.integers(1, 16000), st.integers(0, 100)), max_size=12), st.sampled_from(["default", "fgd"])
)
def test_no_card_is_over_drawn(requests, policy):
    pods = [share(f"p{n}", {"gpumem": memory, "gpucores": cores}) for n, (memory, cores) in enumerate(requests)]
    result = kss.apply(Scenario([hami_node({}, {})], pods), kss.Settings(policy=policy))
    for card in range(2):
        held = [request for request, pod in zip(requests, result.pods, strict=True) if pod.gpus == (card,)]
        assert sum(memory for memory, _ in held) <= 16000
        assert sum(cores for _, cores in held) <= 100


@pytest.mark.parametrize(
    ("offered", "model", "asked", "allocated", "capacity"),
    [
        ({"amd.com/gpu": 8}, "", {"amd.com/gpu": 2}, 2000, 8000),
        ({"nvidia.com/gpu.shared": 4}, "", {"nvidia.com/gpu.shared": 3}, 3000, 4000),
        ({"nvidia.com/gpu": 6, "nvidia.com/mig-1g.10gb": 14}, "", {"nvidia.com/mig-1g.10gb": 7}, 1000, 8000),
        ({"nvidia.com/mig-3g.40gb": 4}, "", {"nvidia.com/mig-3g.40gb": 1}, 429, 2000),
        ({"nvidia.com/mig-2g.12gb": 2}, "NVIDIA-A30", {"nvidia.com/mig-2g.12gb": 1}, 500, 1000),
    ],
)
def test_every_gpu_counts(offered, model, asked, allocated, capacity):
    summary = kss.apply(Scenario([make_node(resources=offered, gpu_model=model)], [make_pod(resources=asked)])).summary
    assert (summary.allocated_gpu_milli, summary.capacity_gpu_milli) == (allocated, capacity)


@pytest.mark.parametrize("policy", ["default", "fgd", "kai"])
def test_a_share_stays_off_an_idle_mig_card(policy):
    node = make_node(gpus=1, resources={"nvidia.com/mig-1g.10gb": 7})
    result = kss.apply(
        Scenario([node], [make_pod("a", gpus=0.6), make_pod("b", gpus=0.6)]), kss.Settings(policy=policy)
    )
    assert sorted(pod.gpus for pod in result.pods) == [(), (0,)]


@pytest.mark.parametrize(("mode", "want"), [("hami-core", (1,)), ("mig", (0,)), ("mps", None)])
def test_a_pod_takes_only_cards_of_the_mode_that_it_names(mode, want):
    pod = share("p", {"gpumem": 1}, annotations={"nvidia.com/vgpu-mode": mode})
    assert cards_of(hami_node({"mode": "mig"}, {"mode": "hami-core"}), pod) == [want]


@pytest.mark.parametrize("mode", ["mig", "hami-core"])
def test_hamis_mig_mode_marks_the_result(mode):
    older = make_node(
        gpus=10, annotations={"hami.io/node-nvidia-register": f"GPU-0,10,16000,100,A100,0,true,0,{mode}:"}
    )
    for node in (hami_node({"mode": mode}), older):
        assert kss.apply([node, share("p", {"gpumem": 1})]).unemulated == ["vgpu-mode"] * (mode == "mig")


@pytest.mark.parametrize(
    ("value", "cards", "is_hami", "marked"),
    [("true", 2, True, True), ("false", 2, True, False), ("true", 1, True, False), ("true", 2, False, False)],
)
def test_numa_bind_marks_the_result_where_it_could_bind(value, cards, is_hami, marked):
    node = hami_node({}, {"numa": 1}) if is_hami else make_node(gpus=2)
    pod = share("p", {"gpu": cards}, annotations={"nvidia.com/numa-bind": value})
    assert kss.apply([node, pod]).unemulated == ["numa-bind"] * marked


def test_a_cordoned_card_takes_no_pod_also_after_a_snapshot(tmp_path):
    annotations = {**hami_node({}, {}).annotations, "hami.io/device-cordon": " GPU-0,"}
    pods = [share(name, {"gpumem": 9000}) for name in "ab"]
    first = kss.apply([make_node(gpus=20, annotations=annotations), *pods], out=tmp_path)
    for result in (first, kss.apply(tmp_path / "snapshot.yaml")):
        assert [pod.gpus for pod in result.pods] == [(1,), ()]


def test_a_mutex_pod_takes_only_an_idle_card():
    alone = share("alone", {"gpumem": 1}, annotations={"hami.io/gpu-scheduler-policy": "mutex,binpack"})
    assert cards_of(hami_node({}, {}), share("first", {"gpumem": 1}), alone) == [(0,), (1,)]
    assert cards_of(hami_node({}), share("first", {"gpumem": 1}), alone) == [(0,), None]


@pytest.mark.parametrize(
    ("nodes", "annotations", "marks"),
    [
        (1, {"hami.io/gpu-scheduler-policy": "binpack"}, []),
        (2, {}, ["node-scheduler-policy"]),
        (1, {"hami.io/gpu-scheduler-policy": "topology-aware"}, ["gpu-scheduler-policy"]),
        (1, {"hami.io/device-scoring-weights": "slot=1,core=1,memory=3"}, ["gpu-scheduler-policy"]),
    ],
)
def test_hamis_own_choice_of_node_or_card_marks_the_result(nodes, annotations, marks):
    cluster = [hami_node({}, {}).renamed(f"n{index}") for index in range(nodes)]
    assert kss.apply([*cluster, share("p", {"gpumem": 1}, annotations=annotations)]).unemulated == marks
