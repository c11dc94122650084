import pytest

from kss.errors import InputError
from kss.inputs import load
from kss.objects.gpu import GpuRequest

HEADER = (
    "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time\n"
)


def test_pods(load_objects):
    rows = (
        "a,6000,2,1,460,T4|P100,LS,Failed,10,100,30\nb,6000,2,0,0,nan,BE,Pending,20,25,\nc,1,0,8,1000,,LS,Running,5,,5"
    )
    scenario = load_objects(HEADER + rows)
    assert [(pod.name, pod.cpu, pod.memory, pod.gpu, pod.submit_time, pod.duration) for pod in scenario.pods] == [
        ("a", 6000, 2**21, GpuRequest(1, 460, "T4|P100"), 10, 70),
        ("b", 6000, 2**21, GpuRequest(), 20, 5),
        ("c", 1, 0, GpuRequest(8, 1000), 5, None),
    ]
    assert scenario.pods[0].spec is scenario.pods[1].spec
    assert "1 pods have no scheduled_time" in next(iter(scenario.timing_notes)).message
    again = load_objects(*(pod.to_manifest() for pod in scenario.pods))
    assert [(pod.requests, pod.gpu, pod.duration) for pod in again.pods] == [
        (pod.requests, pod.gpu, pod.duration) for pod in scenario.pods
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a,1,1,2,500,,LS,Running,0,1,0", "in.yaml:2: .* 500 with 2 device"),
        (HEADER + "a,1,1,0,500,,LS,Running,0,1,0", "in.yaml:2: gpu_milli: 500 with num_gpu 0"),
        (HEADER + "a,1,1,0,0,,LS,Running,9,1,9", "deletion_time: 1 is before the start, 9"),
        (HEADER + "a,1,1,0,0,,LS,Running,0,1,0\n" * 2, "2 of pod 'default/a'"),
        ("sn,cpu,memory_mib,gpu,model\na,1,1,1,T4", "close to that of Alibaba 2023 nodes, but lacks cpu_milli"),
    ],
)
def test_bad_rows(load_objects, text, message):
    with pytest.raises(InputError, match=message):
        load_objects(text)


def test_a_list_without_times_says_so(load_objects):
    assert load_objects("name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,1,1,2,1000").untimed_traces == ["in.yaml"]


def test_the_published_files(shared):
    folder = shared / "traces/alibaba-gpu-2023"
    scenario = load([folder / "openb_node_list_gpu_node.csv", folder / "openb_pod_list_default.csv"])
    assert (len(scenario.pods), sum(pod.gpu_milli for pod in scenario.pods)) == (8152, 6_086_800)
    published = load(folder / "openb_node_list_gpu_node.yaml").nodes
    assert [(node.name, node.allocatable, node.gpu) for node in scenario.nodes] == [
        (node.name, node.allocatable, node.gpu) for node in published
    ]
    with pytest.raises(InputError, match="2 of node 'openb-node-0000'"):
        load([folder / "openb_node_list_gpu_node.csv", folder / "openb_node_list_all_node.csv"])
