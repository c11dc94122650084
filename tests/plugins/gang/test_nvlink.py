import pytest

from kss import InputError
from kss.data import data_folder
from tests.plugins.gang.worlds import RACK, TOPOLOGY, ZONE, apply, gang, node, nodes, pod, queue, replay, times

DGX1 = {"nvidia.com/gpu.product": "Tesla-V100-SXM2-16GB"}
H100 = {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}
TRAY = {"nvidia.com/gpu.product": "NVIDIA-GB200"}


def holder(name, gpus):
    index = {"alibabacloud.com/gpu-index": "-".join(map(str, gpus))}
    return pod(f"on-{name}", len(gpus), annotations=index, nodeName=name)


def job_row(result, name):
    row = next(row for row in result.reports["multiGpuJobs"] if row["name"] == name)
    return row["bandwidth"], row["bestBandwidth"]


# Only GPUs 0 and 5 are free on n0, and PCIe alone joins them.
FRAGMENTED = [nodes(2, 8, labels=DGX1), holder("n0", [1, 2, 3, 4, 6, 7])]


@pytest.mark.parametrize(
    ("policy", "where", "bandwidth"), [("nvlink-blind", ("n0", (0, 5)), 16), ("nvlink", ("n1", (0, 3)), 50)]
)
def test_the_scorer_sees_what_the_device_plugin_will_pick(policy, where, bandwidth):
    result = apply(*FRAGMENTED, pod("pair", 2), policy=policy)
    assert (result.pods[-1].node, result.pods[-1].gpus) == where
    assert job_row(result, "pair") == (bandwidth, 50)


@pytest.mark.parametrize(("policy", "finished"), [("nvlink-blind", 60 + 40 * 50 / 16), ("nvlink", 100)])
def test_a_poor_link_costs_time(policy, finished):
    pair = pod("pair", 2, at=0, runs=100, annotations={"kss.io/communication-share": "0.4"})
    assert times(replay(*FRAGMENTED, pair, policy=policy))["pair"] == (0, pytest.approx(finished))


@pytest.mark.parametrize(
    ("first", "second", "want"),
    [
        pytest.param(
            H100 | {RACK: "a"}, H100 | {RACK: "a"}, (50, 450), id="split over nodes, though one would hold it"
        ),
        pytest.param(H100 | {RACK: "a"}, H100 | {RACK: "b"}, (10, 450), id="across racks"),
        pytest.param(
            TRAY | {"nvidia.com/gpu.clique": "x"}, TRAY | {"nvidia.com/gpu.clique": "x"}, (900, 900), id="clique"
        ),
        pytest.param(TRAY | {"nvidia.com/gpu.clique": "x"}, TRAY | {"nvidia.com/gpu.clique": "y"}, (50, 900), id="two"),
    ],
)
def test_a_gang_has_the_bandwidth_of_its_slowest_hop(first, second, want):
    topology = TOPOLOGY | {"metadata": {"name": "fabric", "annotations": {"kss.io/uplink-bandwidth": "rack=10"}}}
    pair = [node("n0", labels={ZONE: "z"} | first), node("n1", labels={ZONE: "z"} | second)]
    assert job_row(apply(pair, topology, queue("q"), gang("g", 2, 2), policy="kai-spread"), "g") == want


def test_unknown_wiring_is_noted_and_not_guessed():
    result = apply(nodes(2), pod("pair", 2), policy="nvlink")
    assert "multiGpuJobs" not in result.reports
    assert any("wiring is unknown" in note.message for note in result.notes)


@pytest.mark.parametrize(
    ("annotations", "complaint"),
    [
        ({"kss.io/gpu-topology": "dgx-a10"}, "no preset 'dgx-a10'"),
        ({"kss.io/gpu-topology": "GPU0 GPU1\nGPU0 X PIX\nGPU1 PIX X"}, "describes 2 GPUs, but the node has 4"),
        ({"kss.io/gpu-topology": "pcie-4", "kss.io/nic-bandwidth": "100Gb"}, "write GB/s"),
    ],
)
def test_bad_wiring(annotations, complaint):
    with pytest.raises(InputError, match=f"Node n0: .*{complaint}"):
        apply(nodes(1, annotations=annotations), pod("pair", 2), policy="nvlink")


def test_the_example_shows_a_gain(cli):
    example = data_folder() / "manifests" / "examples" / "nvlink"
    runs = cli("compare", "-f", example, "--policy", "nvlink-blind", "--policy", "nvlink", "-o", "json").json["runs"]
    blind, aware = (run["reports"]["meanBottleneckBandwidth"] for run in runs)
    assert aware > blind
