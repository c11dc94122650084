import itertools

import pytest

from kss.errors import InputError
from kss.inputs import load
from kss.objects.jobs import job_of, tenant_of

GIB = 2**30
HEADER_2025 = (
    "instance_sn,role,app_name,cpu_request,gpu_request,rdma_request,memory_request,"
    "max_instance_per_node,creation_time,scheduled_time,deletion_time"
)
TASKS = """\
j1,worker,2.0,Terminated,150.0,400.0,600.0,29.296875,50.0,T4
j1,ps,1.0,Running,160.0,,400.0,2.0,,
j2,tensorflow,1.0,Failed,500.0,510.0,100.0,1.0,150.0,MISC
j3,tensorflow,1.0,Waiting,,,100.0,1.0,100.0,
j4,tensorflow,1.0,Failed,600.0,,100.0,1.0,100.0,T4
"""


def notes_of(scenario):
    return "\n".join(note.message for note in scenario.notes)


def test_2025_times(read):
    rows = [
        "old,HN,app_0,12,1,25,120.5,8,,,",
        "ends,CN,app_1,64,0,1,320.0,-1,,,99.99999999999",
        "waited,HN,app_0,12,1,25,120.5,8,10.0,475.00000000000006,500.0",
    ]
    scenario = read(trace="\n".join([HEADER_2025, *rows]))
    assert [(pod.submit_time, pod.duration) for pod in scenario.pods] == [(0, None), (0, 100), (10, 25)]
    old = scenario.pods[0]
    assert (old.cpu, old.memory, old.gpu_milli, tenant_of(old)) == (12000, 120.5 * GIB, 1000, "app_0")
    assert "not RDMA requests (3 rows), per-node caps (2 rows)" in notes_of(scenario)


def test_2025_deletion_before_the_start(read):
    with pytest.raises(InputError, match=r"trace.csv:2: deletion_time: 5 is before the start, 20"):
        read(trace=f"{HEADER_2025}\nodd,HN,app,1,1,1,1,1,10,20,5")


def test_2025_published_file(shared):
    pods = load([shared / "traces/alibaba-gpu-2025/disaggregated_DLRM_trace.csv"]).pods
    assert len(pods) == 23_871
    assert sum(pod.gpu.devices for pod in pods) == 7_386
    assert sum(pod.duration is None for pod in pods) == 8_878
    assert len(set(map(tenant_of, pods))) == 156


def test_2026_published_nodes(shared):
    nodes = load([shared / "traces/alibaba-spot-2026/node_info_df.csv"]).nodes
    assert (len(nodes), sum(node.gpu.devices for node in nodes)) == (4_278, 10_412)
    assert (nodes[0].name, len({node.gpu.model for node in nodes})) == ("0", 6)


def test_2026_requests_count_for_each_worker(read):
    header = "job_name,organization,gpu_model,cpu_request,gpu_request,worker_num,submit_time,duration,job_type"
    scenario = read(jobs=f"{header}\n1,13,A10,20,0.5,1,0,100,HP\n2,57,H800,15,8,3,60,200,Spot\n")
    urgent, *workers = scenario.pods
    assert (urgent.name, urgent.gpu_milli, urgent.gpu.models, job_of(urgent)) == ("1", 500, "A10", None)
    assert [(pod.cpu, pod.gpu.devices, pod.submit_time, job_of(pod).size) for pod in workers] == [(15000, 8, 60, 3)] * 3
    assert urgent.priority > workers[0].priority
    assert "documented columns" in notes_of(scenario)


def test_2020_joins_its_headerless_tables(read):
    scenario = read(
        pai_task_table=TASKS,
        pai_job_table="j1,i1,u1,Running,100.0,\n",
        pai_group_tag_table="i1,u1,V100,g,bert\n",
        pai_machine_spec="m1,CPU,96,512,0\nm2,T4,96,512,2\n",
    )
    assert [(node.gpu.devices, node.gpu.model) for node in scenario.nodes] == [(0, ""), (2, "T4")]
    assert [(pod.name, pod.submit_time, pod.duration, pod.gpu_milli, pod.gpu.models) for pod in scenario.pods] == [
        ("j1-worker-0", 100, 250, 500, "V100"),
        ("j1-worker-1", 100, 250, 500, "V100"),
        ("j1-ps", 100, None, 0, ""),
        ("j2-tensorflow", 500, 10, 2000, ""),
    ]
    worker = scenario.pods[0]
    assert (worker.cpu, worker.memory, tenant_of(worker)) == (6000, 30_000 * 2**20, "u1")
    for words in ("documented columns", "2 task(s) with no instances or no known run time", "1 task(s) have no submit"):
        assert words in notes_of(scenario)


def test_2020_with_a_header_under_any_name(read):
    header = "job_name,task_name,inst_num,status,start_time,end_time,plan_cpu,plan_mem,plan_gpu,gpu_type"
    submits = (pod.submit_time for pod in read(tasks=f"{header}\n{TASKS}").pods)
    assert [time for time, _ in itertools.groupby(submits)] == [150, 160, 500]


def test_2020_job_table_alone(read):
    with pytest.raises(InputError, match=r"only adds to pai_task_table.csv"):
        read(pai_job_table="j1,i1,u1,Running,100.0,\n")
