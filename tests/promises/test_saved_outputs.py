"""What each release wrote must still read. Mend the code, not the files under saved/."""

import json

import pytest
from pydantic import TypeAdapter

import kss
from kss.experiments.sweep.spec import read_spec
from kss.experiments.sweep.store import Store
from kss.schemas import FORMATS
from kss.sim.decisions.reader import read_changes
from tests.promises.samples import SAVED, records_in, results_in


@pytest.fixture(params=sorted(SAVED.iterdir()), ids=lambda folder: folder.name)
def saved(request):
    return request.param


def each_saved(name):
    """For a format that not every release has."""
    return pytest.mark.parametrize(
        "path", sorted(SAVED.glob(f"*/{name}")), ids=lambda path: path.relative_to(SAVED).parts[0]
    )


def result(saved, name):
    return json.loads((saved / "results" / f"{name}.json").read_text())


def holds(new, old):
    """Whether all of the old value is in the new one, which may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def test_results_read_and_lose_nothing(saved):
    results = results_in(saved)
    assert {name for name, _ in results} >= {"apply", "replay", "compare", "sweep", "autoscale", "validate"}
    for name, path in results:
        read = TypeAdapter(FORMATS[name].model).validate_json(path.read_bytes())
        assert holds(read.model_dump(mode="json", by_alias=True), json.loads(path.read_text())), path


def test_the_snapshot_gives_back_its_cluster(saved):
    then, now = result(saved, "apply"), kss.apply(saved / "apply/snapshot.yaml")
    places = {pod["name"]: (pod["node"], tuple(pod["gpus"])) for pod in then["pods"] if pod["state"] != "evicted"}
    assert {pod.name: (pod.node, pod.gpus) for pod in now.pods} == places
    assert now.summary.fragmented_gpu_milli == then["summary"]["fragmentedGpuMilli"]


def test_decision_records_read(saved):
    changes = [record for record in records_in(saved) if record["type"] not in ("wait", "pass")]
    assert {record["type"] for record in changes} == {"run", "bind", "evict", "finish", "node"}
    assert holds(
        [each.model_dump(mode="json", by_alias=True) for each in read_changes(saved / "decisions.jsonl")], changes
    )


def test_the_sweep_file_and_its_folder_read(saved):
    spec, store = read_spec(saved / "inputs/sweep.yaml"), Store(saved / "sweep/runs")
    assert ([policy.preset for policy in spec.policies], spec.seeds) == (["fgd", "best-fit"], (1, 2))
    (written,) = saved.glob("sweep/*.json")
    summaries = [run.summary for run in kss.SweepResult.model_validate_json(written.read_bytes()).runs]
    assert [store.get(path.stem).summary in summaries for path in saved.glob("sweep/runs/*")] == [True] * 4


def test_our_manifests_still_run(saved):
    served = kss.autoscale(saved / "inputs/service.yaml")
    # One node at 3 an hour for two minutes, and two requests a second.
    assert (served.summary.total_cost, served.notes) == (pytest.approx(0.1, rel=0.01), [])
    assert served.summary.completed == pytest.approx(240, rel=0.2)
    records = []
    inputs = [saved / "inputs/cluster.yaml", saved / "inputs/outage.yaml"]
    kss.replay(inputs, decisions=kss.Decisions(listener=records.append))
    outage = [(record["time"], record["change"]) for record in records if record["type"] == "node"]
    assert outage == [(300, "remove"), (360, "add")]


def test_the_mix_still_generates(saved):
    trace = kss.generate_trace(saved / "inputs/mix.yaml")
    assert (trace.nodes, trace.gpus, trace.jobs) == (2, 8, 5)


@each_saved("inputs/queued.yaml")
def test_queues_claims_and_a_power_table_still_run(path):
    replayed = kss.replay(path)
    assert ([(pod.started, pod.finished) for pod in replayed.pods], replayed.notes) == ([(0, 60), (60, 120)], [])
    # One H100 is busy and one idle, beside an idle socket.
    assert replayed.reports["meanPowerKilowatts"] == pytest.approx((700 + 70 + 15) / 1000)


@each_saved("queued/snapshot.yaml")
def test_a_snapshot_keeps_its_admissions_and_claims(path):
    assert [(pod.node, pod.state) for pod in kss.apply(path).pods] == [("a", "bound"), (None, "queued")]


@each_saved("inputs/llm.yaml")
def test_an_llm_still_serves_as_written_and_as_calibrated(path, tmp_path):
    others = tmp_path / "others.yaml"
    others.write_text("---\n".join(each for each in path.read_text().split("---\n") if "ServiceModel" not in each))
    for inputs in ([path], [others, path.parents[1] / "calibrate/service-model.yaml"]):
        assert kss.autoscale(inputs).summary.completed == pytest.approx(240, rel=0.2)


@each_saved("recording")
def test_a_recording_replays(path):
    assert [(pod.name, pod.node) for pod in kss.replay(path).pods] == [("resident", "a")]
