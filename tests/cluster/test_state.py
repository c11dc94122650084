from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kss.cluster.clock import Clock
from kss.cluster.state import Cluster, ClusterListener
from kss.testing import make_node, make_pod

NODES = [make_node(f"n{index}", cpu=8 + index, gpus=index % 3 * 2) for index in range(6)]
PODS = [make_pod(f"p{index}", cpu=1 + index % 3, gpus=[0, 0.3, 1, 2][index % 4]) for index in range(12)]
CHANGES = st.lists(st.tuples(st.sampled_from(["pod", "pod", "node", "edit"]), st.integers(0, 11), st.integers(0, 5)))


class Tally(ClusterListener):
    def __init__(self):
        self.pods = Counter()

    def pod_placed(self, placement, node):
        self.pods[node.name] += 1

    def pod_removed(self, placement, node):
        self.pods[node.name] -= 1


def change(cluster, what, pod_index, node_index):
    pod, node = PODS[pod_index], NODES[node_index]
    if node.name not in cluster:
        cluster.add_node(node)
    elif what == "node":
        cluster.remove_node(node.name)
    elif what == "edit":
        cluster.update_node(replace(node, allocatable={**node.allocatable, "cpu": 1000 * pod_index}))
    elif cluster.placement_of(pod):
        cluster.remove(pod)
    else:
        cluster.place(pod, node.name)


def picture(cluster):
    nodes = cluster.batch()
    columns = [
        read(name) for name in ("cpu", "pods") for read in (nodes.free, nodes.allocatable, nodes.scoring_requested)
    ]
    return (
        list(cluster),
        [cluster.placement_of(pod) for pod in PODS],
        [column.tolist() for column in (nodes.rows, nodes.free_gpu_milli, nodes.idle_gpus, *columns)],
        (cluster.capacity_gpu_milli, cluster.free_gpu_milli),
    )


@given(CHANGES, CHANGES, CHANGES)
def test_rollback_restores_the_state_exactly(before, outer, inner):
    cluster, tally = Cluster(NODES[:2]), Tally()
    cluster.listen(tally)
    for step in before:
        change(cluster, *step)
    start = picture(cluster)
    with cluster.transaction():
        for step in outer:
            change(cluster, *step)
        middle = picture(cluster)
        with cluster.transaction() as nested:
            for step in inner:
                change(cluster, *step)
            nested.rollback()
            assert picture(cluster) == middle
            for step in inner:
                change(cluster, *step)
            nested.commit()
    assert picture(cluster) == start
    assert +tally.pods == Counter(placement.node for placement in cluster.placements())


@given(CHANGES)
def test_columns_agree_with_the_pods(changes):
    cluster = Cluster()
    for step in changes:
        change(cluster, *step)
    want = [node.node.allocatable["cpu"] - sum(pod.cpu for pod in node.pods) for node in cluster]
    assert cluster.batch().free("cpu").tolist() == [node.free_cpu for node in cluster] == want


def test_a_rollback_takes_a_generation_never_used_before():
    cluster = Cluster(NODES[:1])
    with cluster.transaction():
        cluster.place(PODS[0], "n0")
        during = cluster.table.generation[0]
    assert cluster.table.generation[0] > during


def test_an_over_committed_device_frees_up_only_when_all_its_holders_leave():
    cluster, pods = Cluster([make_node(gpus=1)]), [make_pod(name, gpus=1) for name in "ab"]
    for pod in pods:
        cluster.place(pod, "node")
    cluster.remove(pods[0])
    assert cluster.node("node").gpu_free == (0,)
    cluster.remove(pods[1])
    assert cluster.node("node").gpu_free == (1000,)


def test_a_snapshot_cannot_be_changed():
    with pytest.raises(AttributeError, match="snapshot"):
        Cluster(NODES).node("n0").free_cpu -= 1


def test_timers_fire_by_time_then_order_then_age():
    clock, fired = Clock(), []
    for name, time, order in [("d", 5, 0), ("c", 2, 1), ("a", 2, 0), ("b", 2, 0), ("late", 9, 0)]:
        clock.at(time, lambda name=name: fired.append(name), order)
    clock.at(1, lambda: fired.append("cancelled")).cancel()
    clock.run(until=6)
    assert (fired, clock.now, clock.next_time) == (["a", "b", "c", "d"], 6, 9)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 2)), max_size=30))
def test_timers_fire_in_order_however_they_were_set(timers):
    clock, fired = Clock(), []
    for age, (time, order) in enumerate(timers):
        clock.at(time, lambda key=(time, order, age): fired.append(key), order)
    clock.run()
    assert fired == sorted((time, order, age) for age, (time, order) in enumerate(timers))


@given(st.lists(st.tuples(st.integers(0, 11), st.booleans()), max_size=80))
def test_a_snapshot_keeps_its_pods_however_late_it_is_read(steps):
    cluster, there, seen = Cluster(NODES[:1]), [], []
    for index, is_read in steps:
        if (pod := PODS[index]) in there:
            there.remove(cluster.remove(pod).pod)
        else:
            there.append(cluster.place(pod, "n0").pod)
        seen.append((cluster.node("n0"), list(there)))
        if is_read:
            assert cluster.node("n0").requested.get("pods", 0) == len(there)
    for node, pods in reversed(seen):
        assert node.pods == pods
        assert node.requested == sum((Counter({"pods": 1, **pod.requests}) for pod in pods), Counter())


@pytest.mark.parametrize("count", [3, 9], ids=["few nodes", "many nodes"])
def test_a_gang_moves_as_its_pods_would_one_by_one(count):
    nodes, first = [make_node(f"n{index}", cpu=16, gpus=4) for index in range(count)], make_pod("p", cpu=2, gpus=2)
    counts = [1 + index % 2 for index in range(count)]
    pods = [replace(first, name=f"p{index}") for index in range(sum(counts))]
    together, singly, tally = Cluster(nodes), Cluster(nodes), Tally()
    together.listen(tally)

    def view(cluster):
        return picture(cluster)[2:], cluster.table.roomiest_gpu.tolist(), list(map(cluster.placement_of, pods))

    empty = view(together)
    with together.transaction():
        together.place_identical(pods, zip(list(together), counts, strict=True))
        for pod, node in zip(pods, Counter(dict(zip(nodes, counts, strict=True))).elements(), strict=True):
            singly.place(pod, node.name)
        assert view(together) == view(singly)
        assert list(tally.pods.values()) == counts
        together.remove_all(pods[1:])
        for pod in pods[1:]:
            singly.remove(pod)
        assert view(together) == view(singly)
    assert view(together) == empty
    assert not any(tally.pods.values())
