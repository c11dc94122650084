from dataclasses import replace

import pytest

from kss import PluginError
from kss.framework import ScorePlugin
from kss.scheduler import cache
from kss.testing import make_node, make_pod

NODES = [make_node(name) for name in "abc"]


class Counted(ScorePlugin):
    favourite = "a"

    def setup(self):
        self.asked = []

    def score_signature(self, pod):
        return pod.cpu

    def score(self, state, pod, node):
        self.asked.append(node.name)
        return 100 * (node.name == self.favourite)


def asked(scheduler, name="Counted"):
    return "".join(scheduler.default_profile.plugin(name).asked)


def test_only_changed_nodes_are_asked_again(start):
    pods = [make_pod("p0"), make_pod("p1"), make_pod("p2", cpu=2)]
    assert asked(start(NODES, pods, [Counted])) == "abc" + "a" + "abc"
    assert asked(start(NODES, pods, [Counted], cache=False)) == "abc" * 3


def test_a_plugin_that_ignores_pods_is_asked_again_only_when_the_node_is_edited(start):
    class Static(Counted):
        ignores_pods = True

    scheduler = start(NODES, [make_pod("p0"), make_pod("p1")], [Static])
    scheduler.update_node(make_node("c", cpu=8))
    scheduler.submit(make_pod("p2"))
    scheduler.settle()
    assert asked(scheduler, "Static") == "abc" + "c"


def test_overriding_the_score_drops_the_inherited_signature(start, where):
    class ByName(Counted):
        def score(self, state, pod, node):
            return 100 * (node.name == pod.name)

    assert where(start(NODES, [make_pod("b"), make_pod("c")], [ByName])) == {"b": "b", "c": "c"}


def test_overriding_one_form_drops_the_other(start, where):
    class Last(Counted):
        def score_nodes(self, state, pod, nodes):
            return nodes.rows * 50

    assert where(start(NODES, [make_pod()], [Last])) == {"pod": "c"}


@pytest.mark.parametrize("cached", [True, False])
def test_a_signed_method_may_not_read_the_cycle_state(start, cached):
    class Peeks(Counted):
        score_signature = Counted.score_signature

        def score(self, state, pod, node):
            return state.get("racks", 0)

    with pytest.raises(PluginError, match="with a signature cannot use the cycle's state"):
        start(NODES, [make_pod()], [Peeks], cache=cached)


def test_invalidate_forgets_old_answers(start, where):
    scheduler = start(NODES, [make_pod("p0")], [Counted])
    plugin = scheduler.default_profile.plugin("Counted")
    plugin.favourite = "c"
    plugin.handle.invalidate(plugin)
    scheduler.submit(make_pod("p1"))
    scheduler.settle()
    assert where(scheduler) == {"p0": "a", "p1": "c"}


def test_a_full_cache_drops_answers_and_decides_the_same(start, where, monkeypatch):
    monkeypatch.setattr(cache, "_BUDGET_BYTES", 0)
    scheduler = start(NODES, [make_pod("p0"), make_pod("p1")], [Counted])
    assert (asked(scheduler), where(scheduler)) == ("abc" * 2, {"p0": "a", "p1": "a"})


def test_a_node_that_fills_its_last_slot_takes_no_more_pods(start):
    """Pods of many sizes, so that each mask is made afresh, and enough of them for the slots to be counted again."""
    nodes = [make_node(name, cpu=900) for name in "ab"]
    nodes = [replace(node, allocatable={**node.allocatable, "pods": 100}) for node in nodes]
    scheduler = start(nodes, [make_pod(f"p{index}", cpu=1 + index % 7) for index in range(230)])
    assert [len(node.pods) for node in scheduler.cluster] == [100, 100]
