"""What is commonly claimed of these scenarios, and true. The spike is cut to the minutes that each claim is about."""

import math

import pytest

from tests.serving.builders import custom_metric, deployment, hpa, model, node, run, run_example, traffic

SLOTS = {"serviceTime": "280ms", "concurrency": 12}
UNFIXED = {"scaler": "in-flight", "caches": "none", "headroom": "none", "bulk": "shared", "admission": "none"}


def between(start, duration):
    return {"Simulation": lambda spec: spec.update(start=f"2026-01-05T{start}Z", duration=duration)}


def service(result, name):
    return next(each for each in result.services if each.name == name)


def scaled_down(spec):
    """A tenth of the requests, with ten times the work in each: the same load on the replicas."""
    spec["workFactor"] = 10
    for step in spec["load"].get("daily") or [spec["load"]["steady"]]:
        step["rate"] /= 10


@pytest.mark.parametrize("strategy", ["in-flight", "duty-cycle", "queue-depth"])
def test_a_longer_node_delay_drops_more(strategy):
    def drops(boot):
        edit = between("00:00:00", "20m") | {
            "InstanceCatalog": lambda spec: spec["instanceTypes"][0].update(bootTime=boot)
        }
        return sum(
            run_example("morning-burst", edit=edit, seed=seed, strategy=strategy).summary.dropped for seed in range(3)
        )

    assert drops(110) > drops(50)


def test_gang_scheduling_ends_partial_allocation():
    plain, gang = (
        run_example("morning-burst", edit=between("00:00:00", "20m"), policy=policy, strategy="multi-pod").services[0]
        for policy in ("default", "kai")
    )
    assert plain.partly_placed_gpu_minutes > gang.partly_placed_gpu_minutes == 0
    assert plain.slo_attainment < gang.slo_attainment


def test_topology_keeps_each_replica_in_one_rack():
    plain, gang = (
        run_example("morning-burst", policy=policy, strategy="multi-pod", nodes="cluster-autoscaler")
        for policy in ("default", "kai")
    )
    assert plain.reports["bestConnectedPercent"] < gang.reports["bestConnectedPercent"] == 100
    # A tenth of the time is spent on a link of 12.5 GB/s in place of 50.
    assert 1.4 < max(filter(None, plain.services[0].timeline.service_seconds)) <= 1.4 * (0.9 + 0.1 * 4)
    assert max(filter(None, gang.services[0].timeline.service_seconds)) == pytest.approx(1.4)


def test_duty_cycle_grows_the_count_by_one_step_whatever_the_backlog():
    slow = model(coldStart={"modelLoad": 999}, metrics=[{"name": "duty", "signal": "dutyCycle"}])
    result = run(3, node(), deployment(10), slow, traffic((0, 50)), hpa(custom_metric("Pods", "duty", 70)))
    assert result.services[0].peak_replicas == math.ceil(10 * 100 / 70)


def test_a_batching_server_looks_busy_far_below_its_capacity():
    roomy = model(replica={"serviceTime": 1, "concurrency": 32})
    busy = run(120, node(), deployment(), roomy, traffic((0, 1.2))).services[0].busy_gpu_minutes
    assert busy / 120 == pytest.approx(1 - math.exp(-1.2), abs=0.02)


def test_the_cpu_hpa_never_scales_and_misses_the_slo():
    classifier = run_example("spike-cpu-hpa", edit=between("08:59:00", "5m")).services[0]
    assert set(classifier.timeline.replicas) == {6}
    assert not classifier.slo_met
    assert classifier.p99_latency_seconds == pytest.approx(1.8, abs=0.1)
    assert classifier.timeline.dropped_per_second[-1] / 1200 == pytest.approx(0.79, abs=0.02)


@pytest.mark.parametrize(
    ("rate", "replicas", "meets"), [(1200, 27, False), (1200, 31, True), (250, 6, False), (250, 8, True)]
)
def test_how_many_replicas_hold_the_slo(rate, replicas, meets):
    fixed = model(replica=SLOTS, slo={"latency": "300ms"})
    assert run(1, node(), deployment(replicas), fixed, traffic((0, rate))).services[0].slo_met is meets


def test_29_replicas_are_bare_capacity_for_the_spike():
    served = run(1, node(), deployment(29), model(replica=SLOTS), traffic((0, 1200))).services[0]
    assert served.timeline.capacity_per_second == [pytest.approx(29 * 12 / 0.28)]
    assert served.timeline.waiting[0] < 100
    assert served.p99_latency_seconds > 0.3


def test_a_reactive_scaler_misses_the_leading_edge():
    cold = model(replica={"serviceTime": 10 / 42}, coldStart={"modelLoad": "7m30s"})
    result = run(7.5, node(), deployment(6), cold, traffic((0, 120)), hpa(custom_metric("External", "load", 7)))
    assert result.services[0].waiting_at_end == pytest.approx(427_000 / 10, rel=0.02)


def test_twenty_minutes_of_lead_are_enough():
    edit = between("08:39:00", "21m") | {"Traffic": scaled_down}
    result = run_example("spike-layered-fix", edit=edit, **UNFIXED | {"scaler": "scheduled"})
    assert result.services[0].timeline.ready_replicas[-5:] == [32] * 5


def test_pause_pods_remove_the_node_delay_and_caches_most_of_the_rest():
    def minutes_to_first_new_replica(**layers):
        edit = between("08:39:00", "10m") | {"Traffic": scaled_down}
        ready = (
            run_example("spike-layered-fix", edit=edit, **UNFIXED | {"scaler": "scheduled"} | layers)
            .services[0]
            .timeline.ready_replicas
        )
        return next(minute for minute, count in enumerate(ready) if count > 12)

    # 30 s for the scan, 3.5 min of boot, 1.5 min of image pull, and 2.5 min of model load or 40 s from the cache.
    assert minutes_to_first_new_replica() in (8, 9)
    assert minutes_to_first_new_replica(headroom="pause-pods") in (4, 5)
    assert minutes_to_first_new_replica(headroom="pause-pods", caches="warm") == 1


def test_the_layered_fix_holds_the_slo_and_drains_the_bulk_work_in_about_40_minutes():
    result = run_example("spike-layered-fix", edit=between("08:59:00", "44m"))
    bulk = service(result, "bulk")
    assert service(result, "classifier").slo_attainment >= 0.99
    assert bulk.completed == bulk.requests == pytest.approx(950 * 1500, rel=0.005)
    assert bulk.waiting_at_end == 0
    assert bulk.longest_backlog_seconds / 60 == pytest.approx(40, abs=3)
