"""A pod that waits in the queue starts as soon as it can."""

from dataclasses import replace

import kss
from kss.objects.scenario import Scenario
from tests.sim.replay.timed import event, job, node, run, starts


def test_a_pod_that_finds_an_uncordoned_node_full_starts_when_room_is_freed():
    pods = [job("first", 0, 100), job("second", 0, 100), job("large", 0, 100, cpu=2)]
    result = run([node("a")], pods, "default", [event("cordon", 0, "a", duration=50)])
    assert sorted(starts(result).values(), key=lambda time: time or 0) == [50, 150, 250]


def test_alike_pods_preempt_on_two_nodes_in_one_instant():
    pods = [job(f"peer-{name}", 0, 10, priority=9, node_name=name) for name in "ab"]
    pods += [job(f"low-{name}", 0, 1000, node_name=name) for name in "ab"]
    pods += [job(f"urgent-{number}", 1, 500, gpus=2, priority=9) for number in (1, 2)]
    started = starts(run([node("a", 2), node("b", 2)], pods, "default"))
    assert (started["urgent-1"], started["urgent-2"]) == (10, 10)


def test_a_pod_that_is_being_deleted_is_not_scheduled():
    assert starts(run([node("a")], [replace(job("j", 0, 10), terminating=True)], "default")) == {"j": None}


def test_a_batch_policy_tells_a_full_cluster_from_a_blocked_pod():
    result = kss.apply(Scenario([node("a")], [job("x", 0, 1), job("y", 0, 1)]), kss.Settings(policy="fifo"))
    assert [pod.state for pod in result.pods] == ["bound", "clusterFull"]
