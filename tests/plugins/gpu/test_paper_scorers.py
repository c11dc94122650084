"""Scores worked out by hand from the paper's formulas."""

import pytest

from kss import InputError, Scenario, Settings, apply
from kss.testing import make_node, make_pod, run_plugin
from kss_plugins import gpu


def running(name, node, gpus, index=None, cpu=0):
    annotations = {} if index is None else {"alibabacloud.com/gpu-index": str(index)}
    return make_pod(name, cpu=cpu, gpus=gpus, node_name=node, annotations=annotations)


def decide(plugin, nodes, others, pod, **args):
    return run_plugin(plugin, nodes, [*others, pod], args=args)["pod"]


PAIR = [make_node("a", gpus=2), make_node("b", gpus=2)]


def test_fgd_fills_the_piece_that_whole_gpu_pods_cannot_use():
    # Half the pods want 500 milli and half 1000, so a free 500 is 250 of fragmentation.
    # On a the pod removes that: 100 / (1 + e^-0.25). On b it makes one: 100 / (1 + e^0.25).
    others = [running("half", "a", 0.5, index=1), running("w0", "c", 1), running("w1", "c", 1)]
    decision = decide(gpu.FGDScore, [*PAIR, make_node("c", gpus=2)], others, make_pod(cpu=0, gpus=0.5))
    assert (decision.scores, decision.node, decision.gpus) == ({"a": 56, "b": 43}, "a", (1,))


def test_fgd_gives_100_to_a_pod_with_no_requests():
    assert decide(gpu.FGDScore, PAIR, [], make_pod(cpu=None, memory=None)).scores == {"a": 100, "b": 100}


def test_best_fit_spreads_its_scores_over_the_whole_range():
    # Raw: 100 - 50 x (32/128 + 1/8) = 81; 100 - 50 x (64/128 + 3/8) = 56; 100 - 50 x (96/128 + 7/8) = 18.
    nodes = [make_node("a", cpu=33, gpus=2), make_node("b", cpu=65, gpus=4), make_node("c", cpu=97, gpus=8)]
    assert decide(gpu.BestFitScore, nodes, [], make_pod(gpus=1)).scores == {"a": 100, "b": 60, "c": 0}


@pytest.mark.parametrize(
    ("method", "norm", "score", "device"),
    [
        # Node a has 64 cores, and 500 and 1000 milli free. The pod wants 32 cores and 400 milli.
        ("merge", "max", 93, 0),  # (64/128 x 32/128 + 1.5/8 x 0.4/8) / 2
        ("merge", "node", 67, 0),  # (1 x 0.5 + 0.75 x 0.2) / 2
        ("merge", "pod", 72, 0),  # tanh((2 + 3.75) / 2 / 10)
        ("share", "node", 72, 0),  # (1 x 0.5 + 0.25 x 0.2) / 2
        ("divide", "node", 89, 0),  # (1/3 x 0.5 + 0.25 x 0.2) / 2
        ("extend", "node", 81, 0),  # (1 x 0.5 + 0.25 x 0.2) / 3
    ],
)
def test_dot_product(method, norm, score, device):
    pod = make_pod(cpu=32, gpus=0.4)
    decision = decide(gpu.DotProductScore, PAIR, [running("half", "a", 0.5)], pod, dimExtMethod=method, normMethod=norm)
    assert (decision.scores["a"], decision.node, decision.gpus) == (score, "a", (device,))


def test_packing_prefers_a_shared_device_then_a_used_node():
    others = [running("half", "a", 0.5), running("whole", "b", 1)]
    decision = decide(gpu.GpuPackingScore, [*PAIR, make_node("c", gpus=2)], others, make_pod(gpus=0.3))
    assert decision.scores == {"a": 95, "b": 49, "c": 31}


def test_clustering_prefers_nodes_whose_pods_want_as_many_gpus():
    nodes = [make_node(name, gpus=8) for name in ("alike", "mixed", "empty", "other")]
    others = [
        running("p0", "alike", 2),
        running("p1", "mixed", 2),
        running("p2", "mixed", 1),
        running("p3", "other", 4),
    ]
    scores = decide(gpu.GpuClusteringScore, nodes, others, make_pod(gpus=2)).scores
    assert scores == {"alike": 75 + 6, "mixed": 50 + 9, "empty": 25, "other": 12}


def test_simon_prefers_the_node_that_the_pod_fills_most():
    # 4 cores over what is left: 4/4, 4/8 and 4/16 are 100, 50 and 25.
    nodes = [make_node("a", cpu=8), make_node("b", cpu=12), make_node("c", cpu=20)]
    assert decide(gpu.Simon, nodes, [], make_pod(cpu=4)).scores == {"a": 100, "b": 33, "c": 0}


def test_random_reaches_every_node():
    assert {run_plugin(gpu.RandomScore, PAIR, [make_pod()], seed=seed)["pod"].node for seed in range(12)} == {"a", "b"}


@pytest.mark.parametrize(("method", "devices"), [("best", {2}), ("worst", {3}), ("random", {1, 2, 3})])
def test_device_selectors(method, devices):
    pods = [*(running(f"p{i}", "node", used, i) for i, used in enumerate([0.9, 0.2, 0.6])), make_pod(gpus=0.3)]
    runs = (
        run_plugin(gpu.OpenGpuShare, [make_node(gpus=4)], pods, args={"gpuSelMethod": method}, seed=s)
        for s in range(20)
    )
    assert {run["pod"].gpus[0] for run in runs} == devices


def test_an_unknown_selector_is_refused_before_any_pod_is_tried():
    with pytest.raises(InputError, match="gpuSelMethod: 'BestFitScore' is not a method"):
        run_plugin(gpu.OpenGpuShare, PAIR, [], args={"gpuSelMethod": "BestFitScore"})


@pytest.mark.parametrize("policy", ["fgd", "best-fit", "dot-product", "gpu-packing", "gpu-clustering", "random"])
def test_presets_fill_nodes_larger_than_the_papers(policy):
    nodes = [make_node(name, cpu=384, gpus=16) for name in "ab"]
    pods = [make_pod(f"p{index}", cpu=10, gpus=1) for index in range(33)]
    summary = apply(Scenario(nodes, pods), Settings(policy=policy)).summary
    assert (summary.allocated_gpu_milli, summary.pending_pods) == (32_000, 1)
