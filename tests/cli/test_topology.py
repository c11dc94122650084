import json

import networkx as nx
import pytest

from kss.data import data_folder
from tests.cluster.topology.test_nvidia_smi import PIPED
from tests.plugins.gang.worlds import node, pod

GANGS = data_folder() / "manifests" / "examples" / "gangs"


def write(path, *bodies):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": bodies}))
    return path


def neighbours(graph, vertex):
    return {graph.nodes[other]["label"]: (edge["link"], edge.get("bandwidth")) for other, edge in graph[vertex].items()}


def test_the_cluster_is_printed_drawn_and_exported(cli, tmp_path):
    outcome = cli("topology", "-f", GANGS, "--policy", "kai", "--out", tmp_path)
    assert "rack b  3 nodes, 24 of 24 GPUs allocated" in outcome.out
    assert (tmp_path / "topology.png").read_bytes().startswith(b"\x89PNG")
    graph = nx.read_graphml(tmp_path / "topology.graphml")
    assert nx.is_connected(graph)
    assert graph.nodes["node:b0/GPU7"]["pods"] == "default/finetune-master-0"
    assert neighbours(graph, "node:b0/GPU7") == {"PCIe7": ("pcie", 64), "NVSwitch": ("nvlink", 450)}
    assert neighbours(graph, "domain:/a") == {"cluster": ("network", 25), "a0": ("network", 50), "a1": ("network", 50)}


def test_trays_of_one_clique_meet_in_an_nvlink_domain(cli, tmp_path):
    labels = {"nvidia.com/gpu.product": "NVIDIA-GB200", "nvidia.com/gpu.clique": "u.1"}
    trays = write(tmp_path / "trays.json", node("t0", labels=labels), node("t1", labels=labels), node("cpu", 0))
    assert "NVLink domain u.1" in cli("topology", "-f", trays, "--out", tmp_path).out
    graph = nx.read_graphml(tmp_path / "topology.graphml")
    assert nx.shortest_path(graph, "node:t0/GPU0", "node:t1/GPU3")[1:-1] == [
        "node:t0/NVSwitch",
        "clique:u.1",
        "node:t1/NVSwitch",
    ]


def test_one_node_shows_the_next_device_choice(cli, tmp_path):
    dgx = node("dgx", 8, labels={"nvidia.com/gpu.product": "Tesla-V100-SXM2-16GB"})
    held = pod("held", 4, annotations={"alibabacloud.com/gpu-index": "1-3-6-7"}, nodeName="dgx")
    (shown,) = cli("topology", "dgx", "-f", write(tmp_path / "dgx.json", dgx, held), "-o", "json").json["nodes"]
    assert shown["inside"]["nextChoices"][0] == {"gpus": [4, 5], "bandwidth": 25}
    assert shown["gpus"][1] == {"allocatedMilli": 1000, "jobs": ["default/held"]}


def test_a_pasted_matrix_needs_no_manifest(cli, tmp_path):
    (tmp_path / "topo.txt").write_text(PIPED)
    assert "GPU0  X     NV4" in cli("topology", "--wiring", tmp_path / "topo.txt", "--out", tmp_path).out
    assert neighbours(nx.read_graphml(tmp_path / "topology.graphml"), "node:node/mlx5_0") == {"PCIe0": ("pcie", 32)}


def test_odd_names_stay_text(cli, tmp_path):
    odd = write(tmp_path / "odd.json", node("n", labels={"topology.kubernetes.io/zone": "[red]$\\x$<a>\x1b"}))
    outcome = cli("topology", "-f", odd, "--out", tmp_path)
    assert "[red]$\\x$<a>" in outcome.out
    assert "\x1b" not in outcome.out
    assert nx.is_connected(nx.read_graphml(tmp_path / "topology.graphml"))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["-f", GANGS, "b"], "there is no node 'b'"),
        (["--wiring", "dgx-1"], "Choose from: dgx-1-v100"),
        (["--wiring", "pcie-4", "-f", GANGS], "Leave out -f"),
    ],
)
def test_bad_usage(cli, arguments, complaint):
    outcome = cli("topology", *arguments)
    assert (outcome.code, complaint in outcome.err) == (2, True), outcome.err
