from functools import partial

import pytest

import kss
from kss.framework import Observer
from tests.plugins.gang import worlds
from tests.plugins.gang.worlds import message, nodes, placed, pod, scenario, times

COSCHEDULING = kss.Settings(policy="coscheduling")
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
    messages = {each.message for each in apply(nodes(10), group("big", 11)).pods}
    assert "waiting on permit at Coscheduling: PodGroup default/big needs nodes for 11 pods at once" in messages


def test_a_gang_that_cannot_fit_says_how_much_room_there_is():
    result = apply(nodes(2), group("big", 3))
    assert "needs room for 3 pods at once, and there is room for 2" in message(result, "big-2")


@pytest.mark.parametrize(
    "asks", [{"size": 3}, {"size": 2, "nodeSelector": {"kubernetes.io/hostname": "n0"}}], ids=["room", "selector"]
)
def test_a_gang_is_not_tried_again_while_nothing_changes(asks):
    class Tries(Observer):
        count = 0

        def pod_rejected(self, pod, reason):
            self.count += 1

    tries = Tries()
    kss.apply(scenario(nodes(2), group("a", **asks), group("b", **asks)), COSCHEDULING, observers=[tries])
    assert 4 <= tries.count <= 40  # Upstream tries each of their pods every ten seconds, for ever.


def test_waiting_gangs_start_in_order_as_room_appears():
    gangs = [group(name, 2, at=at, runs=10) for at, name in enumerate("abc", 1)]
    result = replay(nodes(4), [pod(f"blocker-{i}", runs=30) for i in range(3)], *gangs, pod("late", at=30, runs=1))
    assert [times(result)[name][0] for name in ("a-0", "b-0", "c-0", "late")] == [30, 30, 40, 40]
