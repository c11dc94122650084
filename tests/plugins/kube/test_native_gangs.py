"""Kubernetes' own PodGroups. The rules are those of kube-scheduler v1.36.0."""

import pytest

import kss
from kss.objects.documents import Document, Objects, Source
from kss.testing import make_node, make_pod
from kss_plugins.kube.gangs.plugin import GangScheduling

GANGS = {"GenericWorkload": True, "GangScheduling": True}
DOMAINS, WHOLE = {"TopologyAwareWorkloadScheduling": True}, {"WorkloadAwarePreemption": True}


def nodes(*racks):
    return [make_node(f"n{index}", gpus=1, labels={"rack": rack}) for index, rack in enumerate(racks)]


def group(name, minimum, **spec):
    spec = {"schedulingPolicy": {"gang": {"minCount": minimum}}, **spec}
    return {"apiVersion": "scheduling.k8s.io/v1alpha2", "kind": "PodGroup", "metadata": {"name": name}, "spec": spec}


def members(name, count, on=(), **spec):
    hosts = [*on, *[""] * count]
    return [
        make_pod(f"{name}-{rank}", gpus=1, scheduling_group={"podGroupName": name}, node_name=hosts[rank], **spec)
        for rank in range(count)
    ]


def bound(scheduler):
    return sorted(placement.pod.name for placement in scheduler.cluster.placements())


@pytest.fixture
def run(settled):
    def start(cluster, pods, objects, gates=None):
        return settled(cluster, pods, objects, kubernetes_version="1.36", feature_gates=GANGS | (gates or {}))

    return start


@pytest.mark.parametrize(
    ("minimum", "gates", "placed"),
    [
        pytest.param(3, {}, 0, id="short of the minimum, none is bound"),
        pytest.param(1, {}, 2, id="past the minimum, all that fit are"),
        pytest.param(3, {"GangScheduling": False}, 2, id="without its gate the minimum is ignored"),
    ],
)
def test_min_count(run, minimum, gates, placed):
    assert len(bound(run(nodes("a", "a"), members("g", 3), [group("g", minimum)], gates))) == placed


def test_a_group_takes_the_turn_of_its_first_pod(run):
    first, second = members("g", 2)
    scheduler = run(nodes("a", "a"), [first, make_pod("lone", gpus=1), second], [group("g", 2)])
    assert bound(scheduler) == ["g-0", "g-1"]


def test_a_gang_waits_for_its_pod_group_and_then_for_room(run):
    running, pods = make_pod("running", gpus=1), members("g", 2)
    scheduler = run(nodes("a", "a"), [running, *pods], [])
    assert 'pod group "g" to appear' in str(scheduler.why_pending(pods[0]))
    scheduler.objects.add(Document(group("g", 2), Source("test")))
    scheduler.settle()
    assert str(scheduler.why_pending(pods[0])).startswith("pod group is unschedulable, waiting for minCount pods")
    assert {scheduler.why_pending(pod).category for pod in pods} == {"clusterFull"}
    scheduler.delete(running)
    scheduler.settle()
    assert bound(scheduler) == ["g-0", "g-1"]


def test_a_topology_constraint_keeps_the_gang_in_the_fullest_rack_that_holds_it(run):
    in_a_rack = group("g", 2, schedulingConstraints={"topology": [{"key": "rack"}]})
    pods = members("g", 2, cpu=16)
    scheduler = run(nodes(*"abbbcc"), pods, [in_a_rack], DOMAINS)
    assert {scheduler.cluster.placement_of(pod).node for pod in pods} == {"n4", "n5"}


@pytest.mark.parametrize(
    ("gates", "left"),
    [pytest.param({}, ["high"], id="pod by pod"), pytest.param(WHOLE, ["high", "low"], id="as a group")],
)
def test_only_members_that_preempt_for_themselves_evict_for_a_gang_that_fails(run, gates, left):
    running = [make_pod("low", gpus=1, node_name="n0"), make_pod("high", gpus=1, node_name="n1", priority=99)]
    scheduler = run(nodes("a", "a"), [*running, *members("g", 2, priority=5)], [group("g", 2, priority=5)], gates)
    assert bound(scheduler) == left


@pytest.mark.parametrize(("mode", "left"), [("Pod", ["g-0", "old-0"]), ("PodGroup", ["g-0"])])
def test_the_disruption_mode_says_whether_a_victim_group_goes_whole(run, mode, left):
    pods = [*members("old", 2, on=["n0", "n1"]), *members("g", 1)]
    objects = [group("old", 2, disruptionMode=mode), group("g", 1, priority=5)]
    assert bound(run(nodes("a", "a"), pods, objects, WHOLE)) == left


def test_a_departure_tries_only_the_gangs_that_its_room_can_hold(run, monkeypatch):
    gangs = [members(f"g{index}", 2) for index in range(20)]
    scheduler = run(
        nodes("a", "a"), [pod for gang in gangs for pod in gang], [group(f"g{index}", 2) for index in range(20)]
    )
    tried, schedule = [], GangScheduling._schedule
    monkeypatch.setattr(
        GangScheduling, "_schedule", lambda self, each: tried.append(each.key.name) or schedule(self, each)
    )
    for pod in (*gangs[0], *gangs[1]):
        scheduler.delete(pod)
        scheduler.settle()
    assert (tried, bound(scheduler)) == (["g1", "g2"], ["g2-0", "g2-1"])


@pytest.mark.parametrize(
    ("racks", "message"), [("aa", None), ("a", "Its group g needs nodes for 2 more pods at once, and 1 fit.")]
)
def test_explain_judges_the_whole_gang(racks, message):
    scenario = kss.Scenario(nodes(*racks), members("g", 2), Objects([Document(group("g", 2), Source("test"))]))
    result = kss.explain(scenario, kss.Settings(kubernetes_version="1.36", feature_gates=GANGS))
    assert [pod.message for pod in result.pods] == [message, message]


IN_1_37 = {"kubernetes_version": "1.37", "feature_gates": {"GenericWorkload": True}}


@pytest.mark.parametrize("host", ["", "n2"], ids=["pending", "bound"])
def test_from_1_37_a_member_of_another_priority_holds_the_group_until_it_goes(run, settled, host):
    odd = make_pod("odd", gpus=1, scheduling_group={"podGroupName": "g"}, priority=7, node_name=host)
    given = nodes(*"aaa"), [odd, *members("g", 2, priority=5)], [group("g", 2, priority=5)]
    assert bound(run(*given)) == ["g-0", "g-1", "odd"]
    scheduler = settled(*given, **IN_1_37)
    assert bound(scheduler) == (["odd"] if host else [])
    assert str(scheduler.why_pending(given[1][1])).endswith("as the pod group's priority, got 7 and 5")
    scheduler.delete(odd)
    scheduler.settle()
    assert bound(scheduler) == ["g-0", "g-1"]


@pytest.mark.parametrize(
    ("field", "ending"),
    [
        ({"scheduler_name": "other"}, 'same .spec.schedulerName set, got: "other" and "default-scheduler"'),
        ({"preemption_policy": "Never"}, "same preemption policy, got Never and PreemptLowerPriority"),
    ],
)
def test_from_1_37_a_group_has_one_scheduler_and_one_preemption_policy(run, settled, field, ending):
    odd = make_pod("odd", gpus=1, scheduling_group={"podGroupName": "g"}, node_name="n2", **field)
    given = nodes(*"aaa"), [odd, *members("g", 2)], [group("g", 2)]
    assert bound(run(*given)) == ["g-0", "g-1", "odd"]
    scheduler = settled(*given, **IN_1_37)
    assert bound(scheduler) == ["odd"]
    assert str(scheduler.why_pending(given[1][1])).endswith(ending)


def test_explain_names_a_priority_that_the_pod_group_lacks():
    objects = Objects([Document(group("g", 1), Source("test"))])
    result = kss.explain(kss.Scenario(nodes("a"), members("g", 1, priority=5), objects), kss.Settings(**IN_1_37))
    assert result.pods[0].message.endswith("got 5 and 0")


@pytest.mark.parametrize(
    ("name", "of_pods"),
    [
        ("absent", {"priority": 9, "priority_class_name": "absent"}),
        ("system-cluster-critical", {"priority": 2 * 10**9}),
    ],
)
def test_a_class_that_the_input_lacks_makes_no_mismatch(settled, name, of_pods):
    scheduler = settled(nodes("a"), members("g", 1, **of_pods), [group("g", 1, priorityClassName=name)], **IN_1_37)
    assert bound(scheduler) == ["g-0"]
