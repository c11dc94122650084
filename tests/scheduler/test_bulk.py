"""`place_all` must do just what `place` would, pod by pod."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from kss import Scenario, Settings
from kss.framework import PreFilterPlugin, ReservePlugin, Status
from kss.objects.scheduler_config import SchedulerConfig
from kss.scheduler.cycle import Cycle
from kss.scheduler.scheduler import Scheduler
from kss.testing import make_node, make_pod
from kss_plugins.gang.kai.placement import KaiPlacement

SHUNS_ITS_KIND = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"rank": "2"}}}
ODDITIES = [
    {"node_selector": {"rack": "1"}},
    {"tolerations": [{"operator": "Exists"}]},
    {"gpu_models": "T4"},
    {"resources": {"example.com/nic": 1}},
    {"resources": {"pods": 2}},
    {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [SHUNS_ITS_KIND]}}},
]


@pytest.fixture(autouse=True)
def count_cycles(monkeypatch):
    evaluate = Cycle.evaluate

    def counted(cycle, *arguments, **keywords):
        cycle.count = getattr(cycle, "count", 0) + 1
        return evaluate(cycle, *arguments, **keywords)

    monkeypatch.setattr(Cycle, "evaluate", counted)


class AtMostThree(PreFilterPlugin):
    def pre_filter(self, state, pod):
        return Status.success() if len(list(self.handle.cluster.placements())) < 3 else Status.unschedulable("three")


class Spreading(KaiPlacement):
    def score(self, state, pod, node):
        return node.idle_gpus


class RefusesTheFourth(ReservePlugin):
    def setup(self):
        self.held = []

    def pre_signature(self, pod):
        return ()

    def reserve(self, state, pod, node):
        self.held.append(pod.name)
        return Status.unschedulable("not that one") if pod.name == "p-3" else Status.success()

    def unreserve(self, state, pod, node):
        self.held.remove(pod.name)


def scheduler_for(nodes, *plugins, scorer=KaiPlacement, **settings):
    points = {
        "multiPoint": {"enabled": [{"name": plugin.name} for plugin in plugins]},
        "score": {"disabled": [{"name": "*"}], "enabled": [{"name": "InterPodAffinity"}, {"name": scorer.name}]},
    }
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    config = SchedulerConfig.model_validate({**head, "profiles": [{"plugins": points}]})
    own = [*plugins, *([] if scorer is KaiPlacement else [scorer])]
    return Scheduler(Scenario(nodes, []), Settings(config=config, plugins=own, **settings))


def identical(name, count, **request):
    first = make_pod(name, **request)
    return [replace(first, name=f"{name}-{rank}", labels={"rank": str(rank)}) for rank in range(count)]


def hosts(scheduler, pods):
    return [placement and (placement.node, placement.gpus) for placement in map(scheduler.cluster.placement_of, pods)]


def cycles(scheduler):
    return scheduler.handle.cycle.count


def books(scheduler):
    table = scheduler.cluster.table
    columns = [*table.free.values(), *table.stand_ins.values(), table.free_gpu_milli, table.idle_gpus]
    nodes = [(node.gpu_free, node.free_cpu, node.free("pods"), node.pods) for node in scheduler.cluster]
    return nodes, [column.tolist() for column in columns if column.any()], scheduler.cluster.free_gpu_milli


def random_node(draw, name):
    resources = {"pods": draw.choice([3, 110]), "example.com/nic": draw.choice([0, 2])}
    taints = [{"key": "reserved", "effect": "NoSchedule"}] * (draw.random() < 0.15)
    hardware = {"cpu": draw.choice([6, 64]), "gpus": draw.choice([0, 4, 8, 8]), "gpu_model": draw.choice(["T4", "A10"])}
    return make_node(name, resources=resources, labels={"rack": draw.choice("01")}, taints=taints, **hardware)


def random_identical(draw, name):
    oddity = draw.choice(ODDITIES) if draw.random() < 0.3 else {}
    return identical(
        name, draw.randint(1, 12), cpu=draw.choice([1, 2]), gpus=draw.choice([0, 0.5, 1, 1, 2, 3]), **oddity
    )


@pytest.mark.parametrize("ties", ["name", "rank", "chance"])
def test_identical_pods_go_where_a_cycle_for_each_would_put_them(ties):
    spared = 0
    for seed in range(30):
        draw = Random(seed)
        nodes = [random_node(draw, f"n{draw.randrange(1000)}-{index}") for index in range(draw.randint(1, 14))]
        together, singly = scheduler_for(nodes, tie_break=ties), scheduler_for(nodes, tie_break=ties, cache=False)
        untouched = books(together)
        with together.handle.attempt() as bulk, singly.handle.attempt() as plain:
            for job in range(6):
                pods = random_identical(draw, f"a{job}") + random_identical(draw, f"b{job}")
                among = draw.choice([None, np.array(draw.sample(range(len(nodes)), len(nodes) // 2 + 1))])
                expected = next((index for index, pod in enumerate(pods) if not plain.place(pod, among)), len(pods))
                assert bulk.place_all(pods, among) == expected, seed
                assert expected == len(pods) or str(bulk.failure) == str(plain.failure)
                assert hosts(together, pods) == hosts(singly, pods), seed
                leaving = [pod for pod in pods[:expected] if draw.random() < 0.5]
                bulk.evict_all(leaving, "a test")
                for pod in leaving:
                    plain.evict(pod, "a test")
                assert books(together) == books(singly), seed
        assert books(together) == untouched
        spared += cycles(singly) - cycles(together)
    assert spared == 0 if ties == "chance" else spared > 300


def test_the_fullest_node_fills_first_and_the_cycles_do_not_grow_with_the_gang():
    nodes = [make_node("a", gpus=8), make_node("b", gpus=5), make_node("c", gpus=8, cpu=2)]
    asked = []
    for size in (4, 8):
        scheduler, pods = scheduler_for(nodes), identical("p", size, gpus=2)
        with scheduler.handle.attempt() as attempt:
            assert attempt.place_all(pods) == size
            pairs = [(0, 1), (2, 3), (4, 5), (6, 7)]
            expected = [(node, gpus) for node, count in (("b", 2), ("a", 4), ("c", 2)) for gpus in pairs[:count]]
            assert hosts(scheduler, pods) == expected[:size]
        asked.append(cycles(scheduler))
    assert asked[0] == asked[1]


def test_a_plugin_that_promises_nothing_is_asked_about_every_pod():
    scheduler = scheduler_for([make_node("a", gpus=8)], AtMostThree)
    with scheduler.handle.attempt() as attempt:
        assert attempt.place_all(identical("p", 6, gpus=1)) == 3
        assert "three" in str(attempt.failure)


def test_a_subclass_inherits_no_promise():
    scheduler, pods = (
        scheduler_for([make_node(name, gpus=8) for name in "ab"], scorer=Spreading),
        identical("p", 4, gpus=1),
    )
    with scheduler.handle.attempt() as attempt:
        attempt.place_all(pods)
        assert [node for node, _ in hosts(scheduler, pods)] == list("abab")


def test_a_refusal_in_reserve_keeps_the_pods_before_it():
    scheduler = scheduler_for([make_node("a", gpus=8)], RefusesTheFourth)
    plugin = scheduler.default_profile.plugin(RefusesTheFourth.name)
    with scheduler.handle.attempt() as attempt:
        assert attempt.place_all(identical("p", 6, gpus=1)) == 3
        assert (str(attempt.failure), plugin.held) == ("not that one", ["p-0", "p-1", "p-2"])
        assert scheduler.cluster.node("a").idle_gpus == 5
    assert plugin.held == []
