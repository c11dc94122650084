from dataclasses import replace

import pytest

from kss.errors import InputError
from kss.objects.model import OwnerReference
from kss.testing import make_node, make_pod

JOB = OwnerReference(api_version="batch/v1", kind="Job", name="job", controller=True)
NODES = [make_node("a", cpu=4), make_node("b", cpu=4)]
URGENT = make_pod("urgent", cpu=4, priority=100)


def running(name, node, cpu=4, priority=0, started=0.0, **more):
    return replace(make_pod(name, cpu=cpu, priority=priority, nodeName=node, **more), start_time=started)


def budget(spec, **status):
    body = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "db"}}
    return (
        body | {"spec": {"selector": {"matchLabels": {"app": "db"}}, **spec}} | ({"status": status} if status else {})
    )


def where(scheduler):
    return {each.pod.name: each.node for each in scheduler.cluster.placements()}


@pytest.mark.parametrize(
    "on_a",
    [
        pytest.param([running("x", "a", priority=6, started=9)], id="the lowest priority"),
        pytest.param([running(name, "a", cpu=2, priority=5, started=9) for name in "xy"], id="the fewest victims"),
        pytest.param([running("x", "a", priority=5, started=1)], id="the latest start"),
    ],
)
def test_the_least_harm_wins(judge, on_a):
    plan = judge(NODES, [*on_a, running("victim", "b", priority=5, started=2), URGENT]).preemption
    assert (plan.node, plan.victims) == ("b", ("default/victim",))


def test_the_most_important_pods_are_spared(judge):
    held = [running("young", "a", 1, 2, started=5), running("old", "a", 1, 2), running("low", "a", 2, 1)]
    plan = judge(NODES[:1], [*held, make_pod(cpu=3, priority=9)]).preemption
    assert plan.victims == ("default/young", "default/low")


@pytest.mark.parametrize(
    ("pdb", "node"),
    [
        pytest.param(budget({}, disruptionsAllowed=0), "b", id="its status forbids"),
        pytest.param(budget({}, disruptionsAllowed=1), "a", id="its status allows"),
        pytest.param(budget({}, disruptedPods={"db": None}), "a", id="already charged for"),
        pytest.param(budget({"minAvailable": "50%"}), "b", id="no status, and a half rounds up"),
        pytest.param(budget({"maxUnavailable": 1}), "a", id="no status, and one may go"),
    ],
)
def test_a_budget_outranks_priority(judge, pdb, node):
    pods = [running("db", "a", labels={"app": "db"}), running("other", "b", priority=5), URGENT]
    assert judge(NODES, pods, [pdb]).preemption.node == node


def test_an_eviction_uses_up_the_budget(settled):
    pods = [running(f"db-{node}", node, labels={"app": "db"}) for node in "ab"]
    pods += [running("other", "c", priority=5), URGENT, replace(URGENT, name="next")]
    scheduler = settled([*NODES, make_node("c", cpu=4)], pods, [budget({}, disruptionsAllowed=1)])
    assert where(scheduler) == {"urgent": "a", "db-b": "b", "next": "c"}


def test_only_the_shares_in_the_way_are_evicted(settled):
    # Devices 0 and 1 hold 0.6 + 0.3 and 0.7. Only the 0.7 need go to free one.
    held = [running(name, "node", 1, priority, gpus=share) for name, priority, share in (("a", 9, 0.6), ("b", 1, 0.3))]
    pods = [*held, running("c", "node", 1, 2, gpus=0.7), make_pod("whole", gpus=1, priority=5)]
    placements = settled([make_node(gpus=2)], pods).cluster.placements()
    assert {each.pod.name: each.gpus for each in placements} == {"a": (0,), "b": (0,), "whole": (1,)}


def test_a_controllers_victim_comes_back_on_another_node(settled):
    victim = replace(running("victim", "a", cpu=2), owner=JOB)
    scheduler = settled([NODES[0], make_node("small", cpu=2)], [victim, URGENT])
    assert where(scheduler) == {"urgent": "a", "victim": "small"}


def test_a_pod_waits_for_its_victims_to_leave(judge):
    pods = [replace(running("leaving", "a"), terminating=True), running("other", "b")]
    verdict = judge(NODES, [*pods, replace(URGENT, nominated_node="a")])
    assert verdict.message.endswith("preemption: not eligible due to a terminating pod on the nominated node.")


def test_only_enough_candidates_are_tried(judge):
    # One candidate of twenty is wanted, so the search must not always find the best, n19.
    nodes = [make_node(f"n{index}", cpu=4) for index in range(20)]
    pods = [*(running(f"p{index}", f"n{index}", priority=20 - index) for index in range(20)), URGENT]
    assert judge(nodes, pods).preemption.node == "n19"
    assert judge(nodes, pods, DefaultPreemption={"minCandidateNodesAbsolute": 1}).preemption.node != "n19"


@pytest.mark.parametrize("amount", ["half", "2", -1, 0.5])
def test_a_malformed_budget_is_refused(judge, amount):
    with pytest.raises(InputError, match=r"spec.minAvailable: .*like 50%"):
        judge(NODES, [URGENT], [budget({"minAvailable": amount})])
