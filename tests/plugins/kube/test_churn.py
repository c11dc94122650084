"""Random runs with preemption, deletions and node changes."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from kss.framework import Observer
from kss.objects.documents import Document, Objects, Source
from kss.objects.keys import HOSTNAME, ZONE
from kss.objects.model import OwnerReference
from kss.objects.node import ContainerImage
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.world import World
from kss.testing import make_node, make_pod

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
APPS = ("web", "db", "job")
OWNER = OwnerReference(api_version="batch/v1", kind="Job", name="job", controller=True)
STRATEGIES = (
    {"type": "LeastAllocated"},
    {"type": "MostAllocated", "resources": [{"name": "cpu"}, {"name": "nvidia.com/gpu", "weight": 3}]},
    {
        "type": "RequestedToCapacityRatio",
        "requestedToCapacityRatio": {"shape": [{"utilization": 20, "score": 9}, {"utilization": 80, "score": 0}]},
    },
)


def objects():
    def document(api_version, kind, name, **body):
        return Document({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **body}, Source("test"))

    storage = "storage.k8s.io/v1"
    yield document("v1", "Service", "web", spec={"selector": {"app": "web"}})
    budget = {"selector": {"matchLabels": {"app": "db"}}, "maxUnavailable": 1}
    yield document("policy/v1", "PodDisruptionBudget", "db", spec=budget)
    yield document(storage, "StorageClass", "disk", provisioner="disk", volumeBindingMode="WaitForFirstConsumer")
    for index in range(6):
        modes = ["ReadWriteOncePod" if index % 2 else "ReadWriteOnce"]
        yield document(
            "v1", "PersistentVolumeClaim", f"c{index}", spec={"storageClassName": "disk", "accessModes": modes}
        )
        yield document(
            storage, "CSINode", f"n{index}", spec={"drivers": [{"name": "disk", "allocatable": {"count": 1}}]}
        )
    zonal = {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"]}
    volume = document("v1", "PersistentVolume", "zonal", spec=zonal)
    volume.body["metadata"]["labels"] = {ZONE: "a"}
    yield volume


def random_node(dice, name):
    taint = {"key": "spot", "effect": dice.choice(["NoSchedule", "PreferNoSchedule"])}
    node = make_node(
        name,
        cpu=dice.choice([2, 4, 7]),
        memory=dice.choice(["4Gi", "9Gi"]),
        gpus=dice.choice([0, 2]),
        labels={ZONE: dice.choice("abc")} if dice.random() < 0.85 else {},
        taints=[taint] * (dice.random() < 0.2),
        unschedulable=dice.random() < 0.05,
    )
    return replace(node, images=(ContainerImage(names=("app:latest",), size_bytes=2**30),) * (dice.random() < 0.4))


def random_template(dice):
    def term():
        return {
            "topologyKey": dice.choice([ZONE, HOSTNAME]),
            "labelSelector": {"matchLabels": {"app": dice.choice(APPS)}},
        }

    side = dice.choice(["podAffinity", "podAntiAffinity", "podAntiAffinity"])
    in_zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [dice.choice("abc")]}]}
    when = dice.choice(["DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"])
    features = [
        {"affinity": {side: {REQUIRED: [term()]}}},
        {"affinity": {side: {PREFERRED: [{"weight": 7, "podAffinityTerm": term()}]}}},
        {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 5, "preference": in_zone}]}}},
        {"topologySpreadConstraints": [{"maxSkew": 1, "whenUnsatisfiable": when, **term()}]},
        {"nodeSelector": {ZONE: dice.choice("abc")}},
        {"tolerations": [{"key": "spot", "operator": "Exists"}]},
        {"initContainers": [{"name": "proxy", "restartPolicy": "Always", "ports": [{"hostPort": 80}]}]},
        {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": f"c{dice.randrange(6)}"}}]},
        {"gpus": dice.choice([0.4, 1])},
    ]
    spec = {key: value for feature in features if dice.random() < 0.2 for key, value in feature.items()}
    shape = {"cpu": dice.choice([1, 2]), "priority": dice.choice([0, 0, 5, 9]), "labels": {"app": dice.choice(APPS)}}
    return replace(make_pod(**shape, **spec), owner=dice.choice([OWNER, None]))


class Log(Observer):
    def __init__(self):
        self.entries = []

    def pod_bound(self, placement, evaluation):
        scores = {plugin: column.tolist() for plugin, column in evaluation.scores.items()}
        self.entries.append(("bound", placement.pod.name, placement.node, placement.gpus, scores))

    def pod_rejected(self, pod, reason):
        self.entries.append(("rejected", pod.name, str(reason)))

    def pod_evicted(self, placement, reason, by):
        self.entries.append(("preempted" if by else "drained", placement.pod.name, reason))


def churn(seed, cache=True, after_step=lambda scheduler, templates: None):
    dice = random.Random(seed)
    templates = [random_template(dice) for _ in range(10)]
    scenario = Scenario([random_node(dice, f"n{index}") for index in range(7)], objects=Objects(objects()))
    balanced = [{"name": name} for name in ("cpu", "memory", "nvidia.com/gpu")]
    arguments = {
        "NodeResourcesFit": {"scoringStrategy": STRATEGIES[seed % 3]},
        "NodeResourcesBalancedAllocation": {"resources": balanced},
    }
    scheduler, log, pods = (
        World(scenario, Settings(seed=seed, cache=cache, plugin_args=arguments), controllers=()).scheduler,
        Log(),
        [],
    )
    scheduler.observe(log)
    for step in range(70):
        roll, name = dice.random(), f"n{dice.randrange(10)}"
        if roll < 0.7 or not pods:
            pods.append(replace(dice.choice(templates), name=f"p{step}"))
            scheduler.submit(pods[-1])
        elif roll < 0.85:
            scheduler.delete(pods.pop(dice.randrange(len(pods))))
        elif name not in scheduler.cluster:
            scheduler.add_node(random_node(dice, name))
        elif roll < 0.95:
            scheduler.update_node(random_node(dice, name))
        else:
            scheduler.remove_node(name)
        scheduler.clock.run(scheduler.clock.now + 20)
        after_step(scheduler, templates)
    return log.entries


def test_the_cache_changes_no_decision_score_or_message():
    seen = Counter()
    for seed in range(15):
        entries = churn(seed)
        assert entries == churn(seed, cache=False), f"seed {seed}"
        seen.update(entry[0] for entry in entries)
    assert min(seen[kind] for kind in ("bound", "rejected", "preempted", "drained")) >= 20


def neighbours(cluster, node, key):
    return [
        pod
        for other in cluster
        if key in node.labels and other.labels.get(key) == node.labels[key]
        for pod in other.pods
    ]


def required_terms(pod, side):
    rules = pod.spec.affinity and getattr(pod.spec.affinity, side)
    return rules.required if rules else ()


def affinity_allows(cluster, pod, node):
    """The rules for one required term a pod, by looking at every pod."""

    def has_match(term, place):
        return any(term.label_selector.matches(other.labels) for other in neighbours(cluster, place, term.topology_key))

    for term in required_terms(pod, "pod_affinity"):
        is_first = term.label_selector.matches(pod.labels) and not any(has_match(term, other) for other in cluster)
        if term.topology_key not in node.labels or not (is_first or has_match(term, node)):
            return False
    return not any(has_match(term, node) for term in required_terms(pod, "pod_anti_affinity")) and not any(
        term.topology_key == key and term.label_selector.matches(pod.labels)
        for key in (ZONE, HOSTNAME)
        for other in neighbours(cluster, node, key)
        for term in required_terms(other, "pod_anti_affinity")
    )


def spread_allows(cluster, pod, node):
    for constraint in pod.spec.topology_spread_constraints:
        key, selector, counts = constraint.topology_key, constraint.label_selector, Counter()
        if constraint.when_unsatisfiable == "DoNotSchedule":
            for other in cluster:
                if key in other.labels and pod.spec.node_selector.items() <= other.labels.items():
                    counts[other.labels[key]] += sum(selector.matches(each.labels) for each in other.pods)
            skew = counts[node.labels.get(key)] + selector.matches(pod.labels) - min(counts.values(), default=0)
            return key in node.labels and skew <= constraint.max_skew
    return True


@pytest.mark.parametrize(
    ("name", "allows"), [("InterPodAffinity", affinity_allows), ("PodTopologySpread", spread_allows)]
)
def test_running_counts_equal_counting_afresh(name, allows):
    verdicts = Counter()

    def compare(scheduler, templates):
        cluster, plugin = scheduler.cluster, scheduler.default_profile.plugins[name]
        for pod in templates[:5]:
            masks = [mask for _, mask in plugin.filter_nodes({}, pod, cluster.batch())]
            for index, node in enumerate(cluster):
                allowed = allows(cluster, pod, node)
                assert allowed != any(mask[index] for mask in masks)
                verdicts[allowed] += 1

    for seed in range(5):
        churn(seed, after_step=compare)
    assert min(verdicts[True], verdicts[False]) >= 100


def test_one_node_and_a_batch_get_the_same_answers():
    def compare(scheduler, templates):
        batch, plugins = scheduler.cluster.batch(), scheduler.default_profile.plugins
        fit = plugins["NodeResourcesFit"]
        for pod in templates[:4]:
            for scorer in (fit, plugins["NodeResourcesBalancedAllocation"]):
                assert scorer.score_nodes({}, pod, batch).tolist() == [scorer.score({}, pod, node) for node in batch]
            rejections = list(fit.filter_nodes({}, pod, batch))
            for index, node in enumerate(batch):
                parts, whole = [status for status, mask in rejections if mask[index]], fit.filter({}, pod, node)
                assert whole.reasons == sum((status.reasons for status in parts), ())
                assert whole.code == max((status.code for status in parts), default=0)

    for seed in range(3):
        churn(seed, after_step=compare)
