from dataclasses import replace

import pytest

from kss.framework import Observer, ReservePlugin, Status
from kss.objects.model import OwnerReference
from kss.scheduler.sampling import nodes_to_find
from kss.testing import make_node, make_pod

NODE = make_node(gpus=1)


class Attempts(Observer):
    def __init__(self, scheduler):
        self.failed = []
        scheduler.observe(self)

    def pod_rejected(self, pod, reason):
        self.failed.append(pod.name)


def test_higher_priority_goes_first_then_the_older_pod(start, where):
    pods = [make_pod("low", gpus=1), make_pod("first", gpus=1, priority=5), make_pod("second", gpus=1, priority=5)]
    scheduler, order = start([NODE], pods), []
    while running := where(scheduler):
        order += running
        scheduler.delete(next(scheduler.cluster.placements()).pod)
        scheduler.clock.run(scheduler.clock.now + 60)
    assert order == ["first", "second", "low"]


def test_a_departure_costs_no_attempt_for_the_rest_of_a_backlog(start, where):
    pods = [make_pod(f"p{index}", gpus=1) for index in range(50)]
    scheduler = start([NODE], pods)
    attempts = Attempts(scheduler)
    scheduler.delete(pods[0])
    scheduler.settle()
    assert (where(scheduler), attempts.failed) == ({"p1": "node"}, [])


def test_a_new_node_lets_in_as_many_waiting_pods_as_fit(start):
    scheduler = start([NODE], [make_pod(f"p{index}", gpus=1) for index in range(6)])
    scheduler.add_node(make_node("big", gpus=3))
    scheduler.settle()
    assert [pod.name for pod in scheduler.pending] == ["p4", "p5"]


@pytest.mark.parametrize(("now", "winner"), [(0.5, "new"), (1, "old")])
def test_a_pod_in_backoff_yields_to_an_active_one(start, where, now, winner):
    running = make_pod("running", gpus=1)
    scheduler = start([NODE], [running, make_pod("old", gpus=1)])
    scheduler.clock.run(now)
    scheduler.delete(running)
    scheduler.submit(make_pod("new", gpus=1))
    scheduler.clock.run(now)
    assert list(where(scheduler)) == [winner]


def test_backoff_doubles_up_to_its_cap(start):
    class Refuses(ReservePlugin):
        def setup(self):
            self.times = []

        def reserve(self, state, pod, node):
            self.times.append(self.handle.clock.now)
            self.handle.clock.after(0.1, lambda: scheduler.update_node(NODE))
            return Status.unschedulable("no")

        def unreserve(self, state, pod, node):
            pass

    scheduler = start([NODE], [make_pod()], [Refuses])
    scheduler.settle()
    assert scheduler.default_profile.plugin("Refuses").times[:7] == [0, 1, 3, 7, 15, 25, 35]


@pytest.mark.parametrize(("owner", "pending"), [(None, []), (OwnerReference(kind="ReplicaSet", name="set"), ["low"])])
def test_only_a_controllers_victim_comes_back(start, where, owner, pending):
    low = replace(make_pod("low", gpus=0.6, node_name="node"), owner=owner)
    scheduler = start([NODE], [low, make_pod("high", gpus=0.6, priority=9)])
    assert (where(scheduler), [pod.name for pod in scheduler.pending]) == ({"high": "node"}, pending)
    assert scheduler.cluster.node("node").gpu_free == (400,)


def test_a_nominated_pod_keeps_its_room_from_an_earlier_equal(start, where):
    nominated = replace(make_pod("nominated", gpus=1), nominated_node="node")
    assert where(start([NODE], [make_pod("earlier", gpus=1), nominated])) == {"nominated": "node"}


@pytest.mark.parametrize(
    ("nodes", "percentage", "want"),
    [(99, 1, 99), (150, 0, 100), (1000, 0, 420), (5000, 0, 500), (6000, 0, 300), (1000, 30, 300)],
)
def test_how_many_nodes_are_enough(nodes, percentage, want):
    assert nodes_to_find(nodes, percentage) == want


def test_each_search_starts_where_the_last_one_stopped(start, where):
    nodes = [NODE.renamed(f"n{index:03}") for index in range(250)]
    scheduler = start(nodes, [make_pod(f"p{index}") for index in range(3)], percentageOfNodesToScore=1)
    # The third window is n200 to n249 and then n000 to n049, of which n000 is no longer empty.
    assert where(scheduler) == {"p0": "n000", "p1": "n100", "p2": "n001"}
