import pytest

import kss
from kss.errors import InputError
from kss.objects.documents import Document, Source
from kss.testing import make_node, make_pod, run_plugin
from kss_plugins.gpu.pwr_score import PWRScore


def table(name="power", **spec):
    body = {"apiVersion": "kss.io/v1alpha1", "kind": "PowerTable", "metadata": {"name": name}, "spec": spec}
    return Document(body, Source("power.yaml"))


def t4(name="t4", **more):
    """48 cores in 3 sockets. Idle, it draws 3 * 15 + 2 * 10 watts."""
    return make_node(name, cpu=96, gpus=2, gpu_model="Tesla-T4", **more)


@pytest.mark.parametrize(
    ("pods", "watts"),
    [
        pytest.param([], 65, id="idle"),
        pytest.param([{"cpu": "100m", "gpus": 0.1}], 65 + 105 + 60, id="anything at all draws full power"),
        pytest.param([{"cpu": 32}], 65 + 105, id="32 threads fill one socket"),
        pytest.param([{"cpu": 32}, {"cpu": 1, "gpus": 2}], 65 + 210 + 120, id="one more wakes the next"),
    ],
)
def test_the_power_of_a_fill(pods, watts):
    inputs = [table(), t4(), *(make_pod(f"p{index}", **each) for index, each in enumerate(pods))]
    assert kss.apply(inputs).reports["powerKilowatts"] == watts / 1000


def test_the_energy_of_a_replay_counts_idle_time():
    def job(name, submit):
        return make_pod(name, gpus=1, annotations={"kss.io/submit-time": submit, "kss.io/duration": "1h"})

    reports = kss.replay([table(), t4(), job("a", "0"), job("b", "3h")]).reports
    watt_hours = 4 * 65 + 2 * (105 + 60)
    assert reports == pytest.approx({"energyKilowattHours": watt_hours / 1e3, "meanPowerKilowatts": watt_hours / 4e3})


def test_a_replay_is_measured_over_its_period_though_its_clock_runs_on():
    job = make_pod(gpus=2, annotations={"kss.io/submit-time": "2h", "kss.io/duration": "1h"})
    event = {"apiVersion": "kss.io/v1alpha2", "kind": "NodeEvent", "metadata": {"name": "late"}}
    event["spec"] = {"at": "9h", "action": "cordon", "nodes": ["t4"]}
    idle = make_node("idle", cpu=32, gpus=1, gpu_model="A10")
    result = kss.replay([table(), t4(), idle, job, Document(event, Source("event.yaml"))])
    kilowatts = (65 + 105 + 2 * 60 + 15 + 30) / 1000
    assert result.reports["energyKilowattHours"] == result.reports["meanPowerKilowatts"] == pytest.approx(kilowatts)
    use = [(row["gpuHours"], row["allocatedPercent"]) for row in result.reports["gpuModels"]]
    assert use == [(1, 0), (2, 100)]


def test_without_a_table_there_is_no_figure():
    assert kss.apply([t4(), make_pod()], kss.Settings(policy="pwr")).reports == {}


def test_a_table_comes_before_the_papers_watts_and_may_have_a_default():
    gpus = {"T4": {"idleWatts": 1, "fullWatts": 2}, "default": {"idleWatts": 100, "fullWatts": 100}}
    nodes = [t4(), make_node("new", gpus=1, gpu_model="B200"), make_node("old", gpus=1, gpu_model="NVIDIA-A100-80GB")]
    socket = {"idleWatts": 0, "fullWatts": 0}
    reports = kss.apply([table(gpus=gpus, cpuSocket=socket), *nodes]).reports
    assert reports["powerKilowatts"] == (2 + 100 + 50) / 1000


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([table(), make_node(gpus=1, gpu_model="B200")], r"GPUs \(B200\) is not known"),
        ([table(gpus={"T4": {"idleWatts": 9, "fullWatts": 1}}), t4()], "fullWatts is below idleWatts"),
        ([table(gpu={}), t4()], "gpu"),
        ([table(), table("other"), t4()], "a second PowerTable"),
    ],
)
def test_what_would_give_a_wrong_figure_is_refused(inputs, message):
    with pytest.raises(InputError, match=message):
        kss.apply(inputs)


def test_pwr_scales_the_rise_in_watts():
    nodes = [t4("shared"), t4("awake"), t4("asleep"), make_node("v100", cpu=96, gpus=2, gpu_model="V100M32")]
    running = [make_pod("a", gpus=0.5, node_name="shared"), make_pod("b", gpus=0.6, node_name="awake")]
    # The rises are 0, 60, 60 + 105 and 270 + 105 watts.
    scores = run_plugin(PWRScore, nodes, [*running, make_pod(gpus=0.5)])["pod"].scores
    assert scores == {"shared": 100, "awake": 84, "asleep": 56, "v100": 0}
    assert run_plugin(PWRScore, nodes[1:3], [make_pod()])["pod"].scores == {"awake": 100, "asleep": 100}
