import math

import pytest

from kss.framework import Observation
from kss_plugins.serving import Kalman
from kss_plugins.serving.filters import LevelFilter
from tests.serving.builders import OWN, WEB, deployment, manifest, model, node, run, traffic


class Driver:
    """Feeds the scaler exact samples, 10 s apart, and grants whatever it asks for."""

    def __init__(self, replicas=1, **args):
        self.scaler, self.now, self.replicas = Kalman(), 0, replicas
        self.scaler.args = Kalman.Args(**args)
        self.scaler.setup()

    def feed(self, requests, seconds=0.1, times=1):
        for _ in range(times):
            self.now += 10
            seen = Observation(
                now=self.now,
                interval=10,
                replicas=self.replicas,
                ready_replicas=self.replicas,
                min_replicas=0,
                max_replicas=64,
                last_replica_ready=-math.inf,
                slots_per_replica=1,
                running=0,
                waiting=0,
                queue_age=0,
                arrived=requests,
                completed=requests,
                mean_service_seconds=seconds if requests else None,
                duty_cycle=0,
            )
            self.replicas = self.scaler.desired_replicas(seen)
        return self

    @property
    def rate(self):
        return self.scaler.estimate.requests_per_second


def test_the_rate_filter_matches_its_test_vector():
    driver = Driver()
    estimates = [driver.feed(count).rate for count in (100, 110, 90, 105, 400, 410, 390, 0)]
    assert estimates == pytest.approx([10, 10.9919, 10.0416, 10.2008, 39.9810, 40.9976, 40.0074, 26.5309], abs=5e-5)
    assert driver.scaler.rate.variance == pytest.approx(1.34765, abs=5e-6)


@pytest.mark.parametrize(
    ("detect", "sample", "want"), [(True, 20, 19.95), (False, 20, 2.81), (True, 1.19, 1.018), (False, 1.19, 1.018)]
)
def test_the_ten_sigma_rule_follows_an_outlier(detect, sample, want):
    settled = Driver(64, detect_time_jumps=detect, scale_down_below=0.01).feed(1 if sample == 20 else 100, 1, times=200)
    assert settled.feed(1 if sample == 20 else 100, sample).scaler.time.value == pytest.approx(want, abs=0.005)


def test_the_settled_gain():
    level = LevelFilter(detect_jumps=False)
    for measured in [5] * 200 + [6]:
        level.add(measured, 1)
    assert level.value == pytest.approx(5.0951, abs=1e-4)


def test_a_step_is_caught_at_once_only_beyond_ten_sigma():
    assert Driver().feed(100, times=200).feed(210).rate == pytest.approx(21, abs=0.1)
    slow = Driver().feed(100, times=200)
    assert slow.feed(200, times=25).rate < 19 <= slow.feed(200).rate


def test_1200_requests_a_second_at_42_each_take_32_replicas():
    assert Driver(6).feed(2500, 1 / 42, times=30).feed(12_000, 1 / 42, times=10).replicas == 32


def test_no_scale_down_for_five_minutes_after_a_scale_up():
    driver = Driver()
    peak = driver.feed(2000).replicas
    assert driver.feed(10, times=29).replicas == peak > 20
    assert driver.feed(10).replicas < 3


@pytest.mark.parametrize(("heartbeat", "want"), [(True, 1), (False, 12)])
def test_only_a_heartbeat_notices_that_traffic_has_stopped(heartbeat, want):
    assert Driver(12, heartbeat=heartbeat).feed(1000, times=50).feed(0, times=100).replicas == want


@pytest.mark.parametrize(("slope", "samples_behind"), [(False, 9.5), (True, 0)])
def test_the_slope_ends_the_lag_behind_a_ramp(slope, samples_behind):
    driver = Driver(rate_slope=slope)
    for count in range(2000, 3001, 10):
        driver.feed(count)
    assert 300 - driver.rate == pytest.approx(samples_behind, abs=1)


def test_knowing_time_by_replicas_stops_the_climb_past_the_cores():
    def final_count(**args):
        driver = Driver(8, **args)
        for count in range(600, 1800, 6):
            driver.feed(count, 0.1 * max(1, driver.replicas / 12))
        return driver.replicas

    assert final_count() == 64
    assert 12 <= final_count(time_by_replicas=True) <= 20


def test_it_sleeps_when_idle_and_the_next_request_wakes_it(tmp_path):
    (tmp_path / "one.csv").write_text("arrival_seconds\n183\n")
    request = traffic(load={"trace": {"file": str(tmp_path / "one.csv")}})
    scaler = manifest(OWN, "ReplicaScaler", scaleTargetRef=WEB, plugin="Kalman", args={"idleTimeToZero": 60})
    bodies = node(), deployment(), model(coldStart={"modelLoad": 20}), request, scaler
    service = run(5, *bodies).services[0]
    assert service.timeline.replicas[:3] == [0, 0, 0]
    assert service.max_wait_seconds == pytest.approx(20)
