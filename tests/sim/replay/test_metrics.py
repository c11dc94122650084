"""Figures worked out by hand."""

from dataclasses import replace

import pytest

from kss.objects.model import OwnerReference
from tests.sim.replay.timed import event, job, node, notes, run, spread


def test_gpus_are_stranded_only_while_a_job_waits():
    pods = [job("a", 0, 100, gpus=3), job("b", 40, 10, gpus=2, priority=5), job("c", 90, 50, gpus=4)]
    summary = run([node("n", 4)], pods).summary
    # b waits 40-100 with 1 idle; c waits 90-110, with 1 idle and then 2.
    assert summary.stranded_gpu_seconds == 60 + 20
    assert [(each.priority, each.stranded_gpu_seconds) for each in summary.by_priority] == [(5, 60), (0, 30)]
    assert (summary.peak_queue_depth, summary.mean_queue_depth) == (2, 80 / 160)


def test_a_pod_pays_for_its_part_of_the_gpus_or_else_of_the_cpus():
    nodes = [node("cpu", 0, price=8, cpu=16), node("gpu", 4, price=20)]
    pods = [job("c", 0, 7200, gpus=0, cpu=4), job("g", 0, 1800, gpus=2), job("share", 0, 3600, gpus=0.25)]
    summary = run(nodes, pods).summary
    assert (summary.total_cost, summary.cluster_cost) == pytest.approx((4 + 5 + 1.25, 56))


def test_jobs_that_never_start_or_never_end_are_counted():
    result = run([node("n", 2)], [job("service", 0, None), job("huge", 5, 1, gpus=8), job("short", 10, 30)])
    summary = result.summary
    assert (summary.finished_jobs, summary.running_jobs, summary.pending_jobs, summary.never_started_jobs) == (1,) * 4
    assert (summary.makespan_seconds, summary.gpu_utilization, summary.mean_latency_seconds) == (40, 70 / 80, 30)
    huge = result.model_dump()["pods"][1]
    assert (huge["state"], huge["node"], huge["started"], huge["finished"]) == ("pending", None, None, None)
    assert huge["why"] == "needs 8 GPUs on one node; the most free on any is 1"
    assert "Insufficient nvidia.com/gpu" in huge["message"]


def test_a_spread_job_counts_once_and_a_daemon_not_at_all():
    daemon = replace(job("agent", 0, None, gpus=0), owner=OwnerReference(kind="DaemonSet", name="agent"))
    summary = run([node("a", 2), node("b", 2)], [daemon, job("one", 0, 10), *spread("wide", 0, 20, 4)]).summary
    assert (summary.jobs, summary.mean_wait_seconds, summary.mean_latency_seconds) == (2, 5, 20)
    assert summary.jain_fairness == pytest.approx(40**2 / (2 * (10**2 + 30**2)))


def test_capacity_and_cost_count_a_node_only_while_it_is_there():
    nodes = [node("a", price=36), node("b", price=72)]
    summary = run(nodes, [job("j", 0, 100)], events=[event("add", 50, "b", duration=25)]).summary
    assert (summary.gpu_utilization, summary.cluster_cost) == pytest.approx((100 / 125, 1.5))


def test_an_empty_replay_has_no_means():
    summary = run([node("n")], []).summary
    assert (summary.jobs, summary.makespan_seconds, summary.gpu_utilization) == (0, 0, 0)
    assert summary.mean_wait_seconds is summary.p95_latency_seconds is summary.jain_fairness is None


def test_a_light_replay_is_warned_of_and_a_faster_one_is_not():
    pods = [job(f"j{index}", 100 * index, 50) for index in range(20)]
    assert "too light to tell policies apart: 0 of 20 jobs had to wait and at most 12.5%" in notes(
        run([node("n", 8)], pods)
    )
    assert "too light" not in notes(run([node("n", 8)], pods, pace={"speedup": 100}))


def test_missing_prices_are_noted():
    assert "1 of 2 nodes have no kss.io/hourly-cost" in notes(run([node("a", price=1), node("b")], [job("j", 0, 1)]))


@pytest.mark.parametrize("pods", [0, 1, 2, 5])
def test_json_in_pieces_is_the_whole_json(pods, monkeypatch):
    monkeypatch.setattr("kss.sim.results._ITEMS_PER_PIECE", 2)
    result = run([node("n")], [job(f'\n  "pods": [{index}', 0, 1) for index in range(pods)])
    assert "".join(result.json_pieces()) == result.model_dump_json(indent=2) + "\n"
