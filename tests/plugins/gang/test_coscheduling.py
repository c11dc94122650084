from functools import partial

import pytest

import kss
from tests.plugins.gang import worlds
from tests.plugins.gang.worlds import message, nodes, placed, pod, scenario, times

apply = partial(worlds.apply, policy="coscheduling")
replay = partial(worlds.replay, policy="coscheduling")


def group(name, size, spec=None, **pods):
    head = {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": {"name": name}}
    members = [pod(f"{name}-{i}", labels={"scheduling.x-k8s.io/pod-group": name}, **pods) for i in range(size)]
    return [head | {"spec": {"minMember": size, **(spec or {})}}, *members]


@pytest.mark.parametrize(
    ("world", "want"),
    [
        pytest.param([nodes(3), group("g", 4, {"minMember": 2})], "g-0 g-1 g-2", id="members beyond it bind singly"),
        pytest.param([nodes(2), group("big", 6), group("small", 2)], "small-0 small-1", id="a failed gang steps aside"),
        pytest.param([nodes(2), group("a", 2), group("b", 2, priority=5)], "b-0 b-1", id="priority before age"),
    ],
)
def test_decisions(world, want):
    assert " ".join(placed(apply(*world))) == want


@pytest.mark.parametrize(
    ("members", "words"),
    [
        (group("g", 2, {"minMember": 3}), "has 2 of the 3 pods it needs"),
        (group("g", 2, {"minResources": {"nvidia.com/gpu": 9}}), "lacks 1 nvidia.com/gpu"),
        (group("g", 1)[1:], "PodGroup not found"),
    ],
)
def test_refusals(members, words):
    result = apply(nodes(2), members)
    assert placed(result) == {}
    assert words in message(result, "g-0")


def test_explain_names_the_member():
    result = kss.explain(scenario(nodes(2), group("g", 3)), kss.Settings(policy="coscheduling"))
    assert "member g-2 found no node after 2 of 3" in result.pods[0].model_dump_json()


def test_a_gang_that_is_nearly_there_holds_its_nodes():
    result = replay(nodes(10), pod("blocker", runs=30), group("g", 10, at=5, runs=10))
    assert {times(result)[f"g-{i}"] for i in range(10)} == {(30, 40)}
    assert result.reports["permitIdleGpuSeconds"] == 9 * 4 * 25


def test_the_timeout_frees_the_nodes():
    gang = group("g", 10, {"scheduleTimeoutSeconds": 20}, at=5, runs=10)
    result = replay(nodes(10), pod("blocker", runs=100), gang, pod("late", at=6, runs=1))
    assert times(result)["late"] == (25, 26)


def test_a_failed_gang_backs_off():
    world = nodes(2), pod("blocker", runs=30), group("g", 2, at=5, runs=10)
    assert times(replay(*world, Coscheduling={"podGroupBackoffSeconds": 100}))["g-0"] == (105, 115)


def test_a_gang_that_times_out_nearly_whole_blames_the_member_without_a_node():
    messages = [each.message for each in apply(nodes(11), group("big", 12)).pods]
    gave_up = [text for text in messages if "gave up its nodes" in text]
    assert gave_up
    assert all(text.endswith("found none.") for text in gave_up)


def test_a_member_that_still_waits_says_what_for():
    result = apply(nodes(2), group("big", 3))
    waiting = [each.message for each in result.pods if each.message.startswith("waiting on permit")]
    assert set(waiting) == {"waiting on permit at Coscheduling: PodGroup default/big needs nodes for 3 pods at once"}
