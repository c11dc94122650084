"""Time-slicing, MPS and MIG `single`: schedulers count the devices on offer, and the figures count cards."""

import pytest

import kss
from kss.objects.documents import Document, Source
from kss.testing import make_node, make_pod

GPU, SHARED, SLICE = "nvidia.com/gpu", "nvidia.com/gpu.shared", "nvidia.com/mig-1g.10gb"
GKE = "cloud.google.com/gke-"
H100 = "NVIDIA-H100-80GB-HBM3"


def node(offers, name="node", **labels):
    labels = {key if "/" in key else f"nvidia.com/gpu.{key}": str(value) for key, value in labels.items()}
    return make_node(name, resources=offers, labels=labels, annotations={"kss.io/hourly-cost": "8"})


def pods(count, resource=GPU, **more):
    return [make_pod(f"p{index}", resources={resource: 1}, **more) for index in range(count)]


def quartered(name="node"):
    return node({GPU: 8}, name, product="Tesla-T4-SHARED", count=2, replicas=4)


@pytest.mark.parametrize(
    ("offers", "labels", "cards", "milli"),
    [
        pytest.param({GPU: 8}, {"count": 2, "replicas": 4}, 2, 250, id="time-slicing or MPS"),
        pytest.param({SHARED: 8}, {"count": 2, "replicas": 4}, 2, 250, id="renamed"),
        pytest.param({SHARED: 4, GPU: 1}, {"count": 2, "replicas": 4}, 2, 250, id="beside a whole card"),
        pytest.param({GPU: 12}, {"count": 4, "replicas": 4}, 3, 250, id="a card is unhealthy"),
        pytest.param({GPU: 4}, {"count": 1, "replicas": 1}, 1, 250, id="the label is from before sharing"),
        pytest.param({GPU: 2}, {"count": 2, "replicas": 4}, 2, 1000, id="the label is from while it was shared"),
        pytest.param({GPU: 10}, {"karpenter.k8s.aws/instance-gpu-count": 1}, 1, 100, id="a cloud's count"),
        pytest.param({GPU: 6}, {f"{GKE}max-shared-clients-per-gpu": 3}, 2, 333, id="GKE time-sharing"),
        pytest.param({GPU: 56}, {"product": f"{H100}-MIG-1g.10gb", "count": 56}, 8, 143, id="single 1g"),
        pytest.param({GPU: 32}, {"product": f"{H100}-MIG-1g.20gb", "count": 32}, 8, 143, id="four 1g to a card"),
        pytest.param({GPU: 2}, {"product": f"{H100}-MIG-1g.10gb.me", "count": 2}, 2, 143, id="one 1g to a card"),
        pytest.param({GPU: 16}, {"product": f"{H100}-MIG-3g.40gb", "count": 16}, 8, 429, id="single 3g"),
        pytest.param({GPU: 6}, {"product": f"{H100}-MIG-1c.3g.40gb"}, 1, 143, id="compute instances"),
        pytest.param({GPU: 8}, {"product": "NVIDIA-A30-MIG-1g.6gb", "count": 8}, 2, 250, id="A30"),
        pytest.param({GPU: 14}, {"product": f"{H100}-MIG-1g.10gb-SHARED", "count": 7, "replicas": 2}, 1, 71, id="both"),
        pytest.param({GPU: 6}, {f"{GKE}gpu-partition-size": "2g.10gb", "count": 2}, 2, 286, id="GKE partitions"),
        pytest.param({SLICE: 28}, {f"{SLICE}.replicas": 4, "count": 1}, 1, 36, id="time-sliced mixed"),
        pytest.param({SLICE: 32}, {"product": "A100-SXM4-40GB", "count": 8}, 8, 143, id="mixed, four 1g to a card"),
        pytest.param({GPU: 4, SLICE: 49}, {"count": 8, "replicas": 4}, 8, 250, id="one shared card of eight"),
        pytest.param({"amd.com/gpu": 64}, {"amd.com/compute-memory-partition": "cpx_nps4"}, 8, 125, id="AMD CPX"),
        pytest.param({"amd.com/gpu": 8}, {"amd.com/compute-memory-partition": "spx_nps1"}, 8, 1000, id="AMD whole"),
        pytest.param({"amd.com/dpx_nps2": 4, "amd.com/spx_nps1": 6}, {}, 8, 500, id="AMD by mode"),
        pytest.param({"amd.com/cpx_nps1": 24}, {"amd.com/gpu.product-name": "Instinct_MI300A"}, 4, 167, id="MI300A"),
    ],
)
def test_what_one_device_counts_for(offers, labels, cards, milli):
    result = kss.apply([node(offers, **labels), *pods(1, next(iter(offers)))])
    assert (result.summary.capacity_gpu_milli, result.summary.allocated_gpu_milli) == (1000 * cards, milli)
    assert (result.pods[0].gpu_milli, len(result.nodes[0].free_gpu_milli)) == (milli, cards)
    assert not result.notes


@pytest.mark.parametrize("policy", ["default", "kai", "fgd"])
def test_labels_change_no_placement(policy):
    def placed(**labels):
        nodes = [node({GPU: 7}, "a", **labels), node({GPU: 4}, "b"), node({GPU: 14}, "c", **labels)]
        jobs = [make_pod(f"p{index}", gpus=1 + index % 3) for index in range(15)]
        return [pod.node for pod in kss.apply([*nodes, *jobs], kss.Settings(policy=policy)).pods]

    assert placed(product=f"{H100}-MIG-1g.10gb") == placed(product=H100)


@pytest.mark.parametrize("policy", ["default", "kai"])
def test_every_replica_of_a_mixed_slice_can_be_had(policy):
    inputs = [node({SLICE: 28}, **{f"{SLICE}.replicas": 4}), *pods(29, SLICE)]
    summary = kss.apply(inputs, kss.Settings(policy=policy)).summary
    assert (summary.bound_pods, summary.allocated_gpu_milli, summary.capacity_gpu_milli) == (28, 1000, 1000)


def test_pods_go_round_the_cards():
    result = kss.apply([quartered(), *pods(3)])
    assert [pod.gpus for pod in result.pods] == [(0,), (1,), (0,)]
    assert result.nodes[0].free_gpu_milli == (500, 750)


def test_a_pod_that_waits_counts_as_on_the_nodes_that_it_selects():
    nodes = [quartered("shared"), node({GPU: 1}, "whole", product="A100")]
    narrow = make_pod("narrow", gpus=9, nodeSelector={"kubernetes.io/hostname": "shared"})
    assert [pod.gpu_milli for pod in kss.apply([*nodes, narrow, make_pod(gpus=9)]).pods] == [2250, 9000]


def test_fragmentation_is_in_cards():
    """Two of eight replicas are left, and every pod wants three."""
    jobs = [make_pod(f"p{index}", gpus=3) for index in range(2)]
    assert kss.apply([quartered(), *jobs]).summary.fragmentation_causes.lacks_gpu == 500


def test_compute_that_no_slice_covers_is_fragmented():
    summary = kss.apply([node({GPU: 2}, product=f"{H100}-MIG-3g.40gb"), *pods(2)]).summary
    assert (summary.allocated_gpu_milli, summary.fragmented_gpu_milli) == (857, 143)


def test_the_curve_weighs_nodes_by_their_cards():
    """The eight replicas are half of the four cards."""
    result = kss.apply([quartered(), make_node("cordoned", gpus=2, unschedulable=True), *pods(8)], load=1.0)
    assert result.curve[-1].allocated_percent == 50


def test_hours_costs_and_energy_of_a_replay():
    """Two replicas of the first card and one of the second, for an hour, beside two idle cards."""
    table = {"apiVersion": "kss.io/v1alpha1", "kind": "PowerTable", "metadata": {"name": "watts"}}
    table["spec"] = {"cpuSocket": {"idleWatts": 0, "fullWatts": 0}}
    jobs = pods(3, annotations={"kss.io/duration": "1h"}, nodeSelector={"kubernetes.io/hostname": "node"})
    result = kss.replay([Document(table, Source("test")), quartered(), node({GPU: 2}, "whole", product="A100"), *jobs])
    summary = result.summary
    assert (summary.allocated_gpu_seconds, summary.gpu_utilization, summary.total_cost) == (2700, 0.75 / 4, 3)
    assert result.reports["energyKilowattHours"] == pytest.approx((2 * 70 + 2 * 50) / 1000)
    assert [(row["gpuHours"], row["allocatedPercent"]) for row in result.reports["gpuModels"]] == [(2, 0), (2, 37.5)]


def test_a_shared_node_with_no_count_is_warned_of():
    (note,) = kss.apply([node({GPU: 4}, product="Tesla-T4-SHARED"), *pods(1)]).notes
    assert "no label says how many cards" in note.message
