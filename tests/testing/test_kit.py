import random
from collections import Counter
from typing import ClassVar

import pytest

from kss.errors import InputError, PluginError
from kss.framework import FilterPlugin, Observer, PluginArgs, PreFilterPlugin, ReservePlugin, ScorePlugin, Status
from kss.policy.registry import Registry
from kss.testing import Decision, check_plugin, make_node, make_pod, run_plugin
from kss.testing.samples import sample_pods


class MostCores(ScorePlugin):
    class Args(PluginArgs):
        bonus: int = 0

    def score(self, state, pod, node):
        return (node.free_cpu - pod.cpu) // 1000 + self.args.bonus

    def score_signature(self, pod):
        return pod.cpu


def test_one_call_gives_each_pods_node_devices_scores_and_message():
    nodes = [make_node("a", cpu=8, gpus=2), make_node("b", cpu=6, gpus=2)]
    pods = [make_pod("new", cpu=2, gpus=2), make_pod("old", cpu=4, node_name="a"), make_pod("huge", cpu=9)]
    decisions = run_plugin(MostCores, nodes, pods, args={"bonus": 10})
    assert decisions["new"] == Decision("b", (0, 1), {"a": 12, "b": 14})
    assert decisions["old"] == Decision("a")
    assert decisions["huge"].message.startswith("0/2 nodes are available: 2 Insufficient cpu.")


def test_pods_need_names_of_their_own():
    with pytest.raises(InputError, match="2 of pod 'pod'"):
        run_plugin(MostCores, [make_node()], [make_pod(), make_pod()])


class TooHigh(ScorePlugin):
    def score(self, state, pod, node):
        return node.free_cpu


class Raises(ScorePlugin):
    def score(self, state, pod, node):
        return 100 // node.gpu.devices


class GlobalRandom(ScorePlugin):
    def score(self, state, pod, node):
        return random.randrange(100)


class StateOnTheClass(ScorePlugin):
    asked: ClassVar = Counter()

    def score(self, state, pod, node):
        self.asked[pod.name] += 1
        return self.asked[pod.name] % 97


class ForgetsMemory(ScorePlugin):
    def score(self, state, pod, node):
        return 100 * pod.memory // node.free_memory

    def score_signature(self, pod):
        return pod.cpu


class ForgetsNamespace(FilterPlugin):
    def filter_nodes(self, state, pod, nodes):
        yield Status.unschedulable("kept for research"), (nodes.idle_gpus > 4) & (pod.namespace != "research")

    def filter_signature(self, pod):
        return ()


class ReadsOtherNodes(ScorePlugin):
    def score(self, state, pod, node):
        return sum(len(other.pods) for other in self.handle.cluster)

    def score_signature(self, pod):
        return pod.name


class DoesNotIgnorePods(MostCores):
    ignores_pods = True
    score = MostCores.score
    score_signature = MostCores.score_signature


class CountsPlacedPods(PreFilterPlugin):
    def pre_signature(self, pod):
        return ()

    def pre_filter(self, state, pod):
        return Status.skip() if len(list(self.handle.cluster.placements())) < 2 else Status.success()


class TwoMinds(ScorePlugin):
    def score(self, state, pod, node):
        return node.idle_gpus

    def score_nodes(self, state, pod, nodes):
        return -(-nodes.free_gpu_milli // 1000)


class Quota(ReservePlugin, Observer):
    def setup(self):
        self.holders = []

    def reserve(self, state, pod, node):
        if len(self.holders) >= 30:
            return Status.unschedulable("over quota")
        self.holders.append(pod)
        return Status.success()

    def unreserve(self, state, pod, node):
        if pod in self.holders:
            self.holders.remove(pod)

    def pod_left(self, placement):
        self.holders.remove(placement.pod)


class DeafQuota(Quota):
    def pod_left(self, placement):
        pass


class DeafToEvictions(DeafQuota):
    def pod_deleted(self, pod, placement):
        if placement:
            self.holders.remove(pod)


class LeakyQuota(Quota):
    def unreserve(self, state, pod, node):
        pass


class TrustingQuota(Quota):
    def unreserve(self, state, pod, node):
        self.holders.remove(pod)


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (TooHigh, r"test_kit.py:\d+: plugin TooHigh failed in score .* from 0 to 100"),
        (Raises, r"test_kit.py:\d+: plugin Raises failed in score for pod .*ZeroDivisionError"),
        (GlobalRandom, "second run with the same seed"),
        (StateOnTheClass, "second run with the same seed"),
        (ForgetsMemory, "score_signature .* both pods have the same signature"),
        (ForgetsNamespace, "filter_signature .* both pods have the same signature"),
        (ReadsOtherNodes, "only the pod and that node"),
        (DoesNotIgnorePods, "Remove `ignores_pods`"),
        (CountsPlacedPods, "pre_signature .* its filtering changed"),
        (TwoMinds, "Make the two forms agree"),
        (LeakyQuota, "Make unreserve undo"),
        (DeafQuota, "forget a pod in pod_left"),
        (DeafToEvictions, "forget a pod in pod_left"),
        (TrustingQuota, "failed in unreserve .*ValueError"),
    ],
)
def test_each_broken_promise_is_caught_and_named(plugin, message):
    with pytest.raises(PluginError, match=message):
        check_plugin(plugin)


class Invalidates(ScorePlugin, ReservePlugin):
    def setup(self):
        self.reserved = set()

    def score(self, state, pod, node):
        return len(self.reserved) * node.row % 100

    def score_signature(self, pod):
        return ()

    def reserve(self, state, pod, node):
        self.reserved.add(pod)
        self.handle.invalidate(self)
        return Status.success()

    def unreserve(self, state, pod, node):
        self.reserved.discard(pod)
        self.handle.invalidate(self)


class SeededRandom(ScorePlugin):
    def score(self, state, pod, node):
        return self.handle.random.randrange(100)


@pytest.mark.parametrize("plugin", [MostCores, Quota, SeededRandom])
def test_sound_plugins_pass(plugin):
    assert check_plugin(plugin) is None


def test_a_plugin_may_say_that_it_means_to_remember():
    assert check_plugin(Invalidates, remembers=True) is None


@pytest.mark.parametrize("name", Registry())
def test_the_built_in_plugins_pass(name):
    assert check_plugin(Registry()[name], pods=sample_pods(0)[:20]) is None
