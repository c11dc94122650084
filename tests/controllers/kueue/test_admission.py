"""Kueue's rules, on cases that are small enough to work out by hand."""

import pytest

import kss
from kss.controllers.kueue.obstacles import canonical
from kss.errors import InputError
from tests.controllers.kueue.manifests import (
    GPU,
    HOST,
    KUEUE,
    RACK,
    configuration,
    groups,
    job,
    kueue,
    node,
    queue,
    racks,
    replay,
    scenario,
    spans,
    starts,
)

PREEMPTS = {"withinClusterQueue": "LowerPriority"}
RECLAIMS = {"reclaimWithinCohort": "Any"}


def test_a_job_over_its_quota_is_not_bound():
    result = kss.apply(scenario(queue("a", 4), job("large", "a", 2, gpus=8)))
    assert {(pod.state, pod.node) for pod in result.pods} == {("queued", None)}
    assert result.workloads[0].message == (
        "couldn't assign flavors to pod set main: insufficient quota for nvidia.com/gpu in flavor gpu, previously "
        "considered podsets requests (0) + current podset request (16) > maximum capacity (4)"
    )


@pytest.mark.parametrize(("strategy", "small"), [("BestEffortFIFO", 20), ("StrictFIFO", 200)])
def test_only_a_best_effort_queue_lets_a_small_job_pass(strategy, small):
    jobs = [job("first", "a", 3), job("large", "a", 4, at=10), job("small", "a", 1, at=20, seconds=10)]
    assert starts(replay(queue("a", 4, queueingStrategy=strategy), jobs)) == {
        "first": [0],
        "large": [100],
        "small": [small],
    }


@pytest.mark.parametrize(
    ("own", "other", "admitted"),
    [
        pytest.param({}, {}, 6, id="all that is idle"),
        pytest.param({"borrowingLimit": 1}, {}, 3, id="up to the borrowing limit"),
        pytest.param({}, {"lendingLimit": 2}, 4, id="up to the other's lending limit"),
    ],
)
def test_a_queue_borrows(own, other, admitted):
    queues = queue("a", {"nominalQuota": 2} | own, cohortName="all") + queue(
        "b", {"nominalQuota": 4} | other, cohortName="all"
    )
    result = kss.apply(scenario(queues, [job(f"j{number}", "a") for number in range(8)]))
    assert result.summary.bound_pods == admitted
    assert [each.quotas[0].borrowed for each in result.queues] == [0, admitted - 2, 0]


def test_a_lender_reclaims_from_the_job_that_was_admitted_last():
    queues = queue("a", 2, cohortName="all") + queue("b", 2, cohortName="all", preemption=RECLAIMS)
    result = replay(queues, job("old", "a", 2), job("new", "a", 2, at=10), job("owner", "b", 2, at=20, seconds=30))
    assert spans(result)["new"] == [(10, 20, "InCohortReclamation"), (50, 150, "Finished")]
    assert result.workloads[1].admissions[0].preemptor == "default/owner"
    assert result.summary.preemptions == 2
    cohort, a, b = result.queues
    assert [(each.preempted, each.preemptions) for each in (cohort, a, b)] == [(1, 1), (1, 0), (0, 1)]
    # Queue a holds 2 GPUs for 100, 10 and 100 of the 150 seconds, and 4 from 10 to 20 and from 50 to 100.
    assert (a.quotas[0].mean_used, a.quotas[0].mean_borrowed, a.quotas[0].peak_used) == (2.8, 0.8, 4)


def test_fair_sharing_splits_what_is_borrowed():
    queues = [body for name in "ab" for body in queue(name, 0, cohortName="all", preemption=RECLAIMS)]
    jobs = [
        job(f"{name}{number}", name, at=at, seconds=None) for name, at in (("a", 0), ("b", 10)) for number in range(4)
    ]
    result = replay(configuration(fairSharing={}), kueue("Cohort", "all", resourceGroups=groups(gpu=4)), queues, jobs)
    assert [each.quotas[0].used for each in result.queues] == [4, 2, 2]
    assert spans(result)["a3"] == [(0, 10, "InCohortFairSharing")]


def test_an_admitted_pod_gets_its_flavors_labels_and_tolerations():
    taint = {"key": "spot", "effect": "NoSchedule"}
    spot = kueue(
        "ResourceFlavor", "spot", nodeLabels={"example.com/pool": "spot"}, tolerations=[taint | {"operator": "Exists"}]
    )
    flavors = [kueue("ResourceFlavor", "gpu", nodeLabels={"example.com/pool": "own"}), spot]
    nodes = [node("own", pool="own"), node("spot", pool="spot") | {"spec": {"taints": [taint]}}]
    result = replay(nodes, flavors, queue("a", resourceGroups=groups(gpu=1, spot=1)), job("x", "a"), job("y", "a"))
    assert [pod.node for pod in result.pods] == ["own", "spot"]


def test_a_job_starts_with_fewer_pods_and_asks_for_all_again_after_a_preemption():
    jobs = [job("other", "a", 2, priority=2, seconds=50), job("wide", "a", 5, least=2, priority=0, at=1)]
    result = replay(queue("a", 5, preemption=PREEMPTS), jobs, job("urgent", "a", 3, priority=1, at=10, seconds=40))
    wide = result.workloads[1].admissions
    assert [(each.admitted, each.ended, each.pod_sets[0].count) for each in wide] == [(1, 10, 3), (50, 150, 5)]


def test_pods_that_no_others_follow_give_their_quota_back():
    # Six completions on four pods: two go on after the first 100 seconds.
    assert starts(replay(queue("a", 4), job("waves", "a", 4, completions=6), job("next", "a", 2))) == {
        "waves": [0],
        "next": [100],
    }


@pytest.mark.parametrize(
    ("annotation", "pods", "hosts"),
    [
        pytest.param({"required-topology": RACK}, 3, {"c": 3}, id="the tightest rack"),
        pytest.param({"required-topology": RACK}, 5, {"a": 4, "b": 1}, id="the only rack"),
        pytest.param({"required-topology": RACK}, 7, None, id="no rack"),
        pytest.param({"preferred-topology": RACK}, 7, {"a": 4, "c": 3}, id="the fewest hosts of two racks"),
        pytest.param({"unconstrained-topology": "true"}, 4, {"a": 4}, id="the tightest host"),
        pytest.param({}, 6, {"a": 1, "b": 2, "c": 3}, id="the fullest hosts first"),
    ],
)
def test_topology(annotation, pods, hosts):
    nodes = [node("a", 4, rack="r1"), node("b", 2, rack="r1"), node("c", 3, rack="r2")]
    annotations = {f"{KUEUE}/podset-{key}": value for key, value in annotation.items()}
    result = kss.apply(scenario(nodes, racks(), queue("q", 20), job("j", "q", pods, annotations=annotations)))
    bound = [pod.node for pod in result.pods if pod.node]
    assert {name: bound.count(name) for name in bound} == (hosts or {})
    assert hosts or result.workloads[0].message.endswith('topology "racks" allows to fit only 6 out of 7 pod(s)')


def test_a_pod_outside_kueue_takes_room_in_a_topology_until_it_ends():
    foreign = {"apiVersion": "v1", "kind": "Pod", **job("x", "", gpus=3, nodeName="a")["spec"]["template"]}
    foreign["metadata"]["name"] = "foreign"
    assert starts(replay(node("a", 4), racks(HOST), queue("q", 4), foreign, job("j", "q", 2))) == {"j": [100]}


@pytest.mark.parametrize(
    ("spare_rack", "history", "hosts"),
    [
        pytest.param("r1", [(0, 110, "Finished")], ["spare", "b"], id="replaced within its rack"),
        pytest.param("r2", [(0, 10, "NodeFailures")], [None, None], id="evicted"),
    ],
)
def test_a_job_loses_a_host(spare_rack, history, hosts):
    nodes = [node("a", 1, rack="r1"), node("b", 1, rack="r1"), node("spare", 1, rack=spare_rack)]
    failure = {
        "apiVersion": "kss.io/v1alpha1",
        "kind": "NodeEvent",
        "spec": {"at": 10, "action": "fail", "nodes": ["a"]},
    }
    result = replay(
        nodes, racks(), queue("q"), failure, job("j", "q", 2, annotations={f"{KUEUE}/podset-required-topology": RACK})
    )
    assert spans(result)["j"] == history
    assert [pod.node for pod in result.pods] == hosts


def test_a_job_that_fits_no_node_is_requeued_with_backoff_and_then_deactivated():
    waiting = {"timeout": "1m", "requeuingStrategy": {"backoffLimitCount": 2, "backoffBaseSeconds": 30}}
    jobs = [job("stuck", "a", gpus=4), job("next", "a", at=5, seconds=10)]
    result = replay(configuration(waitForPodsReady=waiting), node("small", 2), queue("a", 4), jobs)
    assert spans(result) == {
        "stuck": [
            (0, 60, "PodsReadyTimeout"),
            (90, 150, "PodsReadyTimeout"),
            (210, 270, "DeactivatedDueToRequeuingLimitExceeded"),
        ],
        "next": [(60, 70, "Finished")],
    }


def test_by_default_such_a_job_holds_its_quota_for_half_an_hour_and_the_run_still_ends():
    result = replay(node("small", 2), queue("a", 4), job("stuck", "a", gpus=4), job("next", "a", at=5))
    assert starts(result)["next"] == [1800]
    assert result.summary.never_started_jobs == 1


@pytest.mark.parametrize(("blocks", "start"), [(True, 60), (False, 5)])
def test_block_admission_waits_for_the_pods_of_others(blocks, start):
    settings = configuration(waitForPodsReady={"timeout": "1m", "blockAdmission": blocks})
    result = replay(settings, node("small", 2), queue("a", 8), job("stuck", "a", gpus=4), job("next", "a", at=5))
    assert starts(result)["next"] == [start]


def test_a_job_that_timed_out_is_as_old_as_before_once_it_is_admitted_again():
    # `young` is created between `old` and its eviction, and would preempt it only if that still counted.
    waiting = configuration(waitForPodsReady={"timeout": "1m", "requeuingStrategy": {"backoffBaseSeconds": 10}})
    newer = queue("a", 5, preemption={"withinClusterQueue": "LowerOrNewerEqualPriority"})
    jobs = [job("filler", "a", seconds=80), job("old", "a", gpus=4, at=1), job("young", "a", 5, at=30)]
    history = spans(replay(waiting, node("n1", 3), node("n2", 3), newer, jobs))
    assert history["old"][:2] == [(1, 61, "PodsReadyTimeout"), (71, 131, "PodsReadyTimeout")]
    assert history["young"][0][0] == 131


def test_a_job_is_deactivated_after_its_maximum_execution_time():
    result = replay(queue("a"), job("long", "a", labels={f"{KUEUE}/max-exec-time-seconds": "40"}))
    assert spans(result) == {"long": [(0, 40, "DeactivatedDueToMaximumExecutionTimeExceeded")]}


def test_a_circle_of_preemptions_is_cut_and_reported():
    # `shrinks` reclaims for two pods, is judged afresh at three, and so loses the quota to its victim again.
    queues = queue("a", 2, cohortName="all", preemption=RECLAIMS) + queue("b", 1, cohortName="all")
    result = replay(queues, job("borrower", "b", 3, priority=1), job("shrinks", "a", 3, least=2, at=10))
    assert result.unemulated == ["PreemptionLoop"]
    assert starts(result) == {"borrower": [0, 10], "shrinks": [110]}


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        (queue("other"), "LocalQueue a doesn't exist"),
        ([*queue("other"), kueue("LocalQueue", "a", clusterQueue="x")], "ClusterQueue x doesn't exist"),
        ([queue("a")[0], kueue("LocalQueue", "a", clusterQueue="a", stopPolicy="Hold")], "LocalQueue a is inactive"),
        (queue("a", stopPolicy="Hold"), "ClusterQueue a is inactive"),
        (queue("a", resourceGroups=groups(missing=1)), "ClusterQueue a is inactive"),
        (queue("a", namespaceSelector=None), "workload namespace doesn't match ClusterQueue selector"),
        (
            queue("a", resourceGroups=[]),
            f"couldn't assign flavors to pod set main: resource {GPU} unavailable in ClusterQueue",
        ),
    ],
)
def test_a_job_that_cannot_be_admitted_says_why(objects, message):
    assert kss.apply(scenario(objects, job("j", "a"))).workloads[0].message == message
    assert kss.explain(scenario(objects, job("j", "a")), pods=["j"]).workloads[0].details


def test_resources_are_transformed_before_they_are_charged():
    rule = {"input": GPU, "strategy": "Replace", "outputs": {"example.com/credits": 2.5}}
    quota = {"name": "gpu", "resources": [{"name": "example.com/credits", "nominalQuota": 9}]}
    credits = queue("a", resourceGroups=[{"coveredResources": ["example.com/credits"], "flavors": [quota]}])
    result = replay(
        configuration(resources={"transformations": [rule]}), credits, job("x", "a", gpus=2), job("y", "a", gpus=2)
    )
    assert starts(result) == {"x": [0], "y": [100]}


def test_v1beta1_names_its_cohort_and_policies_otherwise():
    spec = {"cohort": "all", "namespaceSelector": {}, "flavorFungibility": {"whenCanBorrow": "Borrow"}}
    queues = [kueue("ClusterQueue", name, "v1beta1", resourceGroups=groups(gpu=2), **spec) for name in "ab"]
    assert starts(replay(queues, kueue("LocalQueue", "a", "v1beta1", clusterQueue="a"), job("j", "a", 4))) == {"j": [0]}


@pytest.mark.parametrize(
    ("objects", "name"),
    [
        (queue("a", admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]}), "AdmissionCheck"),
        (
            [
                *queue("a", admissionChecks=["far"]),
                kueue("AdmissionCheck", "far", controllerName=f"{KUEUE}/multikueue"),
            ],
            "MultiKueue",
        ),
        (queue("a", admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"}), "AdmissionFairSharing"),
        ([*queue("a"), configuration(featureGates={"TASBalancedPlacement": True})], "TASBalancedPlacement"),
        (
            [*queue("a"), job("sliced", "a", annotations={f"{KUEUE}/podset-slice-required-topology": RACK})],
            "TopologySlices",
        ),
    ],
)
def test_what_is_not_emulated_marks_the_result(objects, name):
    assert kss.apply(scenario(objects, job("j", "a"))).unemulated == [name]


@pytest.mark.parametrize(
    ("objects", "error"),
    [
        (queue("a", cohort="all"), "has no spec.cohort. Write spec.cohortName"),
        (queue("a", {"nominalQuota": 1, "borrowingLimit": 1}), "needs a cohort above it"),
        (queue("a", "lots"), "not a quantity"),
        ([*queue("a"), kueue("Cohort", "x", parentName="y"), kueue("Cohort", "y", parentName="x")], "x -> y -> x"),
        ([*queue("a"), *(kueue("Cohort", f"c{n}", parentName=f"c{n + 1}") for n in range(2000))], "64 levels"),
        ([*queue("a"), job("j", "a", priority=9)], "no WorkloadPriorityClass 'p9'"),
        ([*queue("a"), job("j", "a", least="few")], "job-min-parallelism: 'few'"),
    ],
)
def test_bad_input_is_refused(objects, error):
    with pytest.raises(InputError, match=error):
        kss.apply(scenario(objects))


@pytest.mark.parametrize(
    ("resource", "amount", "text"),
    [
        ("cpu", 4500, "4500m"),
        ("cpu", 2_000_000, "2k"),
        ("memory", 3 * 2**29, "1536Mi"),
        ("memory", 1_500_000, "1500k"),
        (GPU, 0, "0"),
    ],
)
def test_amounts_are_printed_as_kubernetes_does(resource, amount, text):
    assert canonical(resource, amount) == text


def test_a_queued_pod_waits_for_kueue_and_not_for_room():
    result = replay(node("small", 2), queue("a", 1), job("j", "a", gpus=4))
    assert result.pods[0].why.startswith("Kueue has not admitted its job to ClusterQueue a: ")


@pytest.mark.parametrize(("strategy", "start"), [("StrictFIFO", [100]), ("BestEffortFIFO", [])])
def test_room_that_another_cohort_frees_goes_only_to_a_head_that_is_still_tried(strategy, start):
    queues = queue("a", 4) + queue("b", 4, queueingStrategy=strategy)
    assert starts(replay(node("n", 4), racks(HOST), queues, job("x", "a", 4), job("y", "b", 4, at=1)))["y"] == start
