import pytest

from kss.errors import InputError
from kss.inputs.traces import plain
from kss.objects.gpu import GpuHardware, GpuRequest
from kss.objects.jobs import Job, job_of, tenant_of

GIB = 2**30
HEADER = ",".join(plain.JOB_COLUMNS)


def test_a_one_node_job_is_one_pod(read):
    (pod,) = read(jobs=f"{HEADER}\ntrain,30,600,4,6.5,48,A100 | H100,40,false,7,vision\n").pods
    assert (pod.name, pod.submit_time, pod.duration, pod.priority) == ("train", 30, 600, 7)
    assert (pod.cpu, pod.memory) == (6500, 48 * GIB)
    assert pod.gpu == GpuRequest(4, 1000, "A100|H100", min_memory_mib=40 * 1024)
    assert (tenant_of(pod), job_of(pod)) == ("vision", None)


def test_a_spread_job_is_a_pod_for_each_gpu(read):
    pods = read(jobs="job,gpus,cpus,memory_gib,spread\nwide,4,6,48,yes\n").pods
    assert [pod.name for pod in pods] == ["wide-0", "wide-1", "wide-2", "wide-3"]
    assert {(pod.gpu_milli, pod.cpu, pod.memory) for pod in pods} == {(1000, 1500, 12 * GIB)}
    assert {job_of(pod) for pod in pods} == {Job("default", "wide", 4)}


def test_shares_and_jobs_without_gpus_never_split(read):
    pods = read(jobs="job,gpus,spread\nshare,0.25,true\nnone-asked,0,true\n").pods
    assert [(pod.gpu.devices, pod.gpu.milli, pod.duration) for pod in pods] == [(1, 250, None), (0, 0, None)]


def test_like_jobs_share_a_spec(read):
    first, second = read(jobs="job,gpus,cpus,tenant\na,1,2,x\nb,1,2,y\n").pods
    assert first.spec is second.spec


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("job,gpus,submit_time,duration\na,1,0,90\nb,1,5400,1.5", id="seconds"),
        pytest.param("job,gpus,submit_time,duration\na,1,0,1m30s\nb,1,1.5h,1500ms", id="units"),
        pytest.param("job,gpus,submit_time,duration\na,1,0:00:00,00:01:30\nb,1,1:30:00,1.5", id="clock"),
        pytest.param("job,gpus,submit_time,duration\na,1,2026-01-05 23:00,90\nb,1,2026-01-06T00:30Z,1.5", id="dates"),
        pytest.param("Jobs\n\nJob;GPUs;Submit Time;Duration\na;1;0;90\nb;1;5400;1,5", id="spreadsheet"),
    ],
)
def test_spellings_of_time(read, text):
    assert [(pod.submit_time, pod.duration) for pod in read(jobs=text).pods] == [(0, 90), (5400, 1.5)]


def test_dates_share_an_origin_across_files(read):
    scenario = read(late="job,gpus,submit_time\nb,1,2026-01-02", early="job,gpus,submit_time\na,1,2026-01-01")
    assert {pod.name: pod.submit_time for pod in scenario.pods} == {"a": 0, "b": 86400}


def test_doubtful_dates_are_not_guessed(read):
    (note,) = read(jobs="job,gpus,submit_time\na,1,46095.39").timing_notes
    assert "day numbers" in note.message
    with pytest.raises(InputError, match=r"submit_time: '01/02/2026 09:30': .*like 2026-01-05"):
        read(jobs="job,gpus,submit_time\na,1,01/02/2026 09:30")


def test_nodes(read):
    scenario = read(nodes=f"{','.join(plain.NODE_COLUMNS)}\nbig,8,H100,80,96,1024,40.5\nbare,0,,,,16,\n")
    big, bare = scenario.nodes
    assert (big.gpu, big.hourly_cost) == (GpuHardware(8, "H100", 81920), 40.5)
    assert (big.allocatable["cpu"], big.allocatable["memory"]) == (96000, 1024 * GIB)
    assert (bare.gpu.devices, bare.hourly_cost, bare.labels["kubernetes.io/hostname"]) == (0, None, "bare")
    assert any("1 node(s) give no cpus" in note.message for note in scenario.notes)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1.5,1,", r"jobs.csv:2: gpus: 1.5 is neither a share"),
        ("a,1,1,\nb,1,1,\na,1,1,", r"jobs.csv:4: job: 'a' is also on line 2"),
        ("a,1,1,\nb,1,1,\nTotal,2,2,", r"jobs.csv:4: job: 'Total' looks like a row of totals"),
        ("a,1,-5,", r"jobs.csv:2: duration: '-5' is below 0"),
        ("a,1,1h,\nb,1,soon,", r"jobs.csv:3: duration: 'soon': not a duration"),
        ("a,2,1,maybe", r"jobs.csv:2: spread: 'maybe' is neither true nor false"),
        ("a,2000000000,1,true", r"KSS_MAX_PODS"),
    ],
)
def test_bad_rows(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(jobs=f"job,gpus,duration,spread\n{rows}\n")
