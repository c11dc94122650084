"""Karpenter over time. Expected values are worked out from its source."""

import pytest

from kss.errors import InputError
from kss.inputs import load
from kss.policy.settings import Settings
from kss.sim.replay.run import replay
from tests.controllers.nodes.cloud import SPOT, TYPES, Cloud, budget, only, pool
from tests.controllers.nodes.random_cases import CAPACITY, HOST, PREFERRED, TYPE, ZONE, rule
from tests.serving.builders import (
    catalog,
    deployment,
    documents,
    instance,
    manifest,
    node,
    template,
)


@pytest.mark.parametrize(("pods", "types"), [(1, ["small"]), (3, ["medium"]), (5, ["large"]), (9, ["large", "small"])])
def test_karpenter_packs_a_burst_onto_few_nodes(pods, types):
    cloud = Cloud(TYPES, pool(), deployment(pods)).until(61)
    assert cloud.log == [(61, "+", kind) for kind in types]
    assert not cloud.scheduler.pending


def test_karpenter_stays_within_limits_and_then_sleeps():
    cloud = Cloud(TYPES, pool(limits={"nvidia.com/gpu": 5}), deployment(9)).until(300)
    assert [kind for _, _, kind in cloud.log] == ["medium", "small"]
    assert len(cloud.scheduler.pending) == 4


def test_karpenter_limits_the_number_of_nodes():
    cloud = Cloud(TYPES, pool(requirements=only("small"), limits={"nodes": 2}), deployment(5)).until(300)
    assert (len(cloud.log), "its limit of nodes (2)" in cloud.notes()) == (2, True)


@pytest.mark.parametrize(
    ("rule", "selector", "want"),
    [
        ({"operator": "In", "values": ["a", "b"]}, {}, "a"),
        ({"operator": "In", "values": ["a", "b"]}, {"team": "b"}, "b"),
        ({"operator": "Exists"}, {"team": "c"}, "c"),
        ({"operator": "Gt", "values": ["2"]}, {"team": "5"}, "5"),
    ],
)
def test_karpenter_sets_a_label_that_no_type_has(rule, selector, want):
    cloud = Cloud(TYPES, pool(requirements=[{"key": "team"} | rule]), deployment(nodeSelector=selector)).until(61)
    assert cloud.labels("team") == [want]


def test_karpenter_offers_types_without_zones_in_every_zone_of_the_pool():
    zone = "topology.kubernetes.io/zone"
    zoned = pool(requirements=[{"key": zone, "operator": "In", "values": ["a", "b"]}])
    assert Cloud(TYPES, zoned, deployment(nodeSelector={zone: "b"})).until(61).labels(zone) == ["b"]


def test_do_not_disrupt_may_last_for_a_time():
    cloud = Cloud(TYPES, pool(), deployment(5, annotations={"karpenter.sh/do-not-disrupt": "10m"}))
    # Bound at 61, so free at 661: the scan at 670, 15 s to check the plan, and the boot.
    assert cloud.until(200).delete(4).until(999).log[1:] == [(745, "+", "small"), (745, "-", "large")]


def test_karpenter_prefers_the_heaviest_pool_that_the_pod_tolerates():
    taint = {"key": "team", "effect": "NoSchedule"}
    pools = pool("tainted", taints=[taint], weight=90), pool("heavy", weight=50), pool("light")
    assert Cloud(TYPES, *pools, deployment()).until(61).labels("karpenter.sh/nodepool") == ["heavy"]


def test_karpenter_leaves_room_for_daemon_sets():
    agent = manifest("apps/v1", "DaemonSet", "agent", template=template("agent", gpus=0, cpu="2"))
    cloud = Cloud(TYPES, pool(), agent, deployment(cpu="7")).until(61)
    assert cloud.log == [(61, "+", "medium")]
    assert [len(info.pods) for info in cloud.scheduler.cluster] == [2]


def test_karpenter_follows_anti_affinity_across_zones():
    term = {"topologyKey": "topology.kubernetes.io/zone", "labelSelector": {"matchLabels": {"app": "web"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    cloud = Cloud(catalog(instance("medium", 4, 1, zones=["a", "b"])), pool(), deployment(3, affinity=apart)).until(200)
    assert (cloud.labels("topology.kubernetes.io/zone"), len(cloud.scheduler.pending)) == (["a", "b"], 1)


def test_karpenter_turns_to_another_type_when_one_sells_out():
    types = catalog(instance("small", 1, 1.0, available=1), instance("dear", 1, 2.0))
    assert Cloud(types, pool(), deployment(3)).until(61).labels("node.kubernetes.io/instance-type") == [
        "dear",
        "dear",
        "small",
    ]


def test_karpenter_removes_empty_nodes_within_the_budget():
    disruption = {"consolidateAfter": "30s", "budgets": [{"nodes": "2"}]}
    cloud = Cloud(TYPES, pool(requirements=only("small"), disruption=disruption), deployment(3))
    assert cloud.until(100).delete(3).until(999).log[3:] == [(145, "-", "small")] * 2 + [(165, "-", "small")]


def test_karpenter_boots_the_cheaper_replacement_before_it_drains():
    cloud = Cloud(TYPES, pool(), deployment(5)).until(200).delete(4).until(999)
    assert cloud.log[1:] == [(275, "+", "small"), (275, "-", "large")]
    assert not cloud.scheduler.pending


def test_karpenter_merges_small_nodes_into_a_cheaper_large_one():
    types = catalog(instance("small", 1, 1.0), instance("medium", 4, 2.5))
    cloud = Cloud(types, pool(disruption={"budgets": [{"nodes": "100%"}]}), deployment(0))
    for step, pod in enumerate(load(documents(deployment(4))).pods):
        cloud.until(12 * step).scheduler.submit(pod)
    assert cloud.until(999).labels("node.kubernetes.io/instance-type") == ["medium"]


@pytest.mark.parametrize(
    ("disruption", "annotations", "extra"),
    [
        pytest.param({"consolidationPolicy": "WhenEmpty"}, {}, [], id="policy"),
        pytest.param({"consolidateAfter": "Never"}, {}, [], id="never"),
        pytest.param({"budgets": [{"nodes": "0", "schedule": "@daily", "duration": "1h"}]}, {}, [], id="schedule"),
        pytest.param({}, {"karpenter.sh/do-not-disrupt": "true"}, [], id="annotation"),
        pytest.param({}, {}, [budget(1)], id="disruption budget"),
    ],
)
def test_what_blocks_consolidation(disruption, annotations, extra):
    cloud = Cloud(TYPES, pool(disruption=disruption), deployment(5, annotations=annotations), *extra)
    assert cloud.until(200).delete(4).until(999).log == [(61, "+", "large")]


def test_karpenter_replaces_a_spot_node_within_its_notice():
    log = Cloud(SPOT, pool(), deployment()).until(7200).log
    reclaimed = next(time for time, change, _ in log if change == "-")
    assert log[1] == (pytest.approx(reclaimed - 120 + 61), "+", "small")


def test_a_pool_that_no_type_suits_is_an_error():
    with pytest.raises(InputError, match="requirements: too few instance types"):
        Cloud(TYPES, pool(requirements=only("huge")))


ZONED = catalog(instance("medium", 4, 1, zones=["a", "b", "c"]))
WEB = {"labelSelector": {"matchLabels": {"app": "web"}}}
KEPT = {"karpenter.sh/do-not-disrupt": "true"}


def spread(key, hardness="DoNotSchedule"):
    return {"topologySpreadConstraints": [WEB | {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": hardness}]}


def prefers(key, value):
    term = {"weight": 1, "preference": {"matchExpressions": [rule(key, "In", value)]}}
    return {"affinity": {"nodeAffinity": {PREFERRED: [term]}}}


def expiring(**spec):
    return pool(template={"spec": {"expireAfter": "10m"} | spec}, disruption={"consolidateAfter": "Never"})


@pytest.mark.parametrize(
    ("rules", "zones"),
    [
        pytest.param(spread(ZONE), "abc", id="a zone with no node is a domain"),
        pytest.param(spread(HOST), "aaaa", id="so is a node that does not exist"),
        pytest.param(spread(ZONE, "ScheduleAnyway"), "abc", id="a soft spread is a rule"),
        pytest.param(
            {
                "affinity": {
                    "podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": WEB | {"topologyKey": HOST}}]}
                }
            },
            "aaaa",
            id="so is a soft anti-affinity",
        ),
        pytest.param(prefers(ZONE, "b"), "b", id="so is a preferred zone"),
        pytest.param(prefers(ZONE, "z"), "a", id="until it cannot be met"),
    ],
)
def test_rules_reach_across_nodes_that_do_not_exist_yet(rules, zones):
    cloud = Cloud(ZONED, pool(), deployment(4, **rules)).until(61)
    assert ("".join(cloud.labels(ZONE)), len(cloud.scheduler.pending)) == (zones, 0)


def test_a_label_of_the_template_selects_types_and_does_not_relabel_them():
    labelled = pool(template={"metadata": {"labels": {TYPE: "large"}}})
    assert [node.gpu.devices for node in Cloud(TYPES, labelled, deployment()).until(61).scheduler.cluster] == [8]


def test_a_volume_decides_the_zone():
    terms = {"required": {"nodeSelectorTerms": [{"matchExpressions": [rule(ZONE, "In", "c")]}]}}
    volume = manifest("v1", "PersistentVolume", nodeAffinity=terms, capacity={"storage": "1Gi"})
    claim = manifest(
        "v1", "PersistentVolumeClaim", annotations={"pv.kubernetes.io/bind-completed": "yes"}, volumeName="web"
    )
    web = deployment(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "web"}}])
    assert Cloud(ZONED, pool(), volume, claim, web).until(61).labels(ZONE) == ["c"]


def test_reserved_capacity_is_used_first_and_then_others():
    types = catalog(instance("small", 1, 1.0, spot={"hourlyCost": 0.3}, capacityReservations=[{"count": 2}]))
    assert Cloud(types, pool(), deployment(3)).until(99).labels(CAPACITY) == ["reserved", "reserved", "spot"]


@pytest.mark.parametrize(
    ("reservations", "message"),
    [([{"count": 1}], "one of the type's zones: a"), ([{"zone": "a", "count": 1}] * 2, "Add up their counts")],
)
def test_bad_reservations(reservations, message):
    with pytest.raises(InputError, match=message):
        Cloud(catalog(instance("small", 1, 1.0, zones=["a"], capacityReservations=reservations)), pool())


@pytest.mark.parametrize(
    ("spec", "annotations", "ends"),
    [
        pytest.param({}, {}, [601], id="from its launch"),
        pytest.param({}, KEPT, [], id="it waits for do-not-disrupt"),
        pytest.param({}, {"karpenter.sh/do-not-disrupt": "12m"}, [781], id="until that lapses"),
        pytest.param({"terminationGracePeriod": "5m"}, KEPT, [901], id="or the grace period ends"),
    ],
)
def test_when_an_expired_node_goes(spec, annotations, ends):
    log = Cloud(TYPES, expiring(**spec), deployment(annotations=annotations)).until(1000).log
    assert [time for time, change, _ in log if change == "-"] == ends


def test_a_drain_keeps_the_budget_and_the_replacement_is_launched_for_all_its_pods():
    cloud = Cloud(TYPES, expiring(), deployment(3), budget(2)).until(660)
    assert len(cloud.scheduler.pending) == 1
    assert cloud.until(700).log[1:] == [(662, "+", "medium"), (662, "-", "medium")]


def test_the_nodes_of_a_dump_expire_by_their_age():
    nodes = [node(name, labels={"karpenter.sh/nodepool": "pool", TYPE: name}) for name in ("old", "young")]
    for each, minute in zip(nodes, (0, 4), strict=True):
        each["metadata"]["creationTimestamp"] = f"2024-03-01T12:0{minute}:00Z"
    assert Cloud(TYPES, expiring(), *nodes).until(999).log == [(360, "-", "old"), (600, "-", "young")]


def test_consolidation_does_not_take_the_room_that_a_gang_waits_for():
    hour = {"kss.io/duration": "1h"}
    job = manifest("batch/v1", "Job", "job", hour, template=template("job", 4, restartPolicy="Never"))
    workers = {"Worker": {"replicas": 3, "template": template("big", 4)}}
    gang = manifest(
        "kubeflow.org/v1", "PyTorchJob", "big", hour | {"kss.io/submit-time": "5m"}, pytorchReplicaSpecs=workers
    )
    limited = pool(requirements=only("medium"), limits={"nvidia.com/gpu": 8})
    summary = replay(load(documents(TYPES, limited, job, gang)), Settings(policy="kai")).summary
    assert (summary.evictions, summary.finished_jobs) == (0, 1)
