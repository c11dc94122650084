import pytest

from kss import PluginError
from kss import framework as fw
from kss.framework import Status
from kss.testing import make_node, make_pod

TWO_NODES = [make_node("a", gpus=2), make_node("b", gpus=2)]
METHODS = [
    "pre_enqueue",
    "pre_filter",
    "filter",
    "pre_score",
    "score",
    "reserve",
    "permit",
    "pre_bind",
    "bind",
    "post_bind",
]
POINTS = (
    *(fw.PreEnqueuePlugin, fw.PreFilterPlugin, fw.FilterPlugin, fw.PreScorePlugin, fw.ScorePlugin),
    *(fw.ReservePlugin, fw.PermitPlugin, fw.PreBindPlugin, fw.BindPlugin, fw.PostBindPlugin),
)
ONLY_BINDER = {"bind": {"disabled": [{"name": "DefaultBinder"}]}}


def spy(calls, **answers):
    def method(name):
        return lambda self, *_: calls.append(name) or answers.get(name, 1 if name == "score" else Status.success())

    return type("Spy", POINTS, {name: method(name) for name in [*METHODS, "unreserve"]})


def test_a_pod_meets_the_points_in_order(start, where):
    calls = []
    assert where(start(TWO_NODES, [make_pod()], [spy(calls)], ONLY_BINDER)) == {"pod": "a"}
    assert list(dict.fromkeys(calls)) == METHODS


def test_skipping_leaves_out_the_filter_and_the_score(start):
    calls = []
    start(TWO_NODES, [make_pod()], [spy(calls, pre_filter=Status.skip(), pre_score=Status.skip())], ONLY_BINDER)
    assert calls == [name for name in METHODS if name not in ("filter", "score")]


def test_a_lone_feasible_node_is_not_scored(start):
    calls = []
    start(TWO_NODES[:1], [make_pod()], [spy(calls)], ONLY_BINDER)
    assert calls == [name for name in METHODS if "score" not in name]


@pytest.mark.parametrize("point", ["reserve", "permit", "pre_bind", "bind"])
def test_a_late_refusal_is_undone(start, point):
    calls, pod = [], make_pod(gpus=1)
    scheduler = start(TWO_NODES, [pod], [spy(calls, **{point: Status.unschedulable("no")})], ONLY_BINDER)
    assert calls[-2:] == [point, "unreserve"]
    assert scheduler.cluster.free_gpu_milli == 4000
    assert str(scheduler.why_pending(pod)) == "0/1 nodes are available: 1 no."


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"pre_enqueue": Status.unresolvable("gated")}, "gated"),
        ({"pre_filter": Status.unresolvable("not today")}, "0/2 nodes are available: not today."),
        ({"pre_filter": Status.error("broken")}, 'running "Spy" plugin: broken'),
        ({"pre_filter": set()}, "0/2 nodes are available: node(s) didn't satisfy plugin Spy."),
        (
            {"pre_filter": {"b"}, "filter": Status.unschedulable("x", "y")},
            "0/2 nodes are available: 1 node(s) didn't satisfy plugin(s) [Spy], 1 x, 1 y.",
        ),
    ],
)
def test_messages(start, answers, message):
    pod = make_pod()
    scheduler = start(TWO_NODES, [pod], [spy([], **answers)], {"postFilter": {"disabled": [{"name": "*"}]}})
    assert str(scheduler.why_pending(pod)) == message


class Pairs(fw.PermitPlugin):
    def permit(self, state, pod, node):
        if not self.handle.waiting_pods():
            return Status.wait(30)
        self.handle.allow(*self.handle.waiting_pods(), self)
        return Status.success()


def test_permit_holds_room_until_it_allows_or_times_out(start, where):
    pods = [make_pod(name, gpus=1) for name in ("p0", "p1", "p2")]
    scheduler = start(TWO_NODES, pods, [Pairs])
    assert (set(where(scheduler)), scheduler.cluster.free_gpu_milli) == ({"p0", "p1"}, 1000)
    scheduler.clock.run(29)
    assert scheduler.cluster.free_gpu_milli == 1000
    scheduler.clock.run(30)
    assert scheduler.cluster.free_gpu_milli == 2000
    assert "timeout after waiting 30s at plugin Pairs" in str(scheduler.why_pending(pods[2]))


class AllOrNothing(fw.GroupPlugin):
    def setup(self):
        self.pods = []

    def claim(self, pod):
        self.pods.append(pod)
        return True

    def schedule_groups(self):
        with self.handle.attempt() as attempt:
            if all(attempt.place(pod) for pod in self.pods):
                attempt.commit()
                self.pods.clear()


def test_a_group_is_placed_whole_or_leaves_no_trace(start, where):
    scheduler = start(TWO_NODES, [make_pod(f"p{index}", gpus=2) for index in range(3)], [AllOrNothing])
    assert (where(scheduler), scheduler.cluster.free_gpu_milli) == ({}, 4000)
    scheduler.add_node(make_node("c", gpus=2))
    scheduler.settle()
    assert where(scheduler) == {"p0": "a", "p1": "b", "p2": "c"}


def test_devices_are_guarded_even_with_every_filter_off(start, where):
    pods = [make_pod(f"p{index}", gpus=0.6) for index in range(3)]
    scheduler = start(TWO_NODES[:1], pods, profile={"filter": {"disabled": [{"name": "*"}]}})
    assert set(where(scheduler)) == {"p0", "p1"}
    assert "no GPU with room for the share" in str(scheduler.why_pending(pods[2]))


def test_a_pod_for_another_scheduler_is_named_in_a_note(start):
    scheduler = start(TWO_NODES, [make_pod(scheduler_name="volcano")])
    [note] = scheduler.notes
    assert ("'volcano'" in note.message, note.pods) == (True, ("default/pod",))


class Raises(fw.ScorePlugin):
    def score(self, state, pod, node):
        return 1 // pod.gpu_milli


class TooHigh(fw.ScorePlugin):
    def score(self, state, pod, node):
        return 101 if node.name == "b" else 100


class Negative(fw.ScorePlugin):
    def score_nodes(self, state, pod, nodes):
        return nodes.rows - 1


class Forgetful(fw.ScorePlugin):
    def score(self, state, pod, node):
        pass


class Boolean(fw.FilterPlugin):
    def filter(self, state, pod, node):
        return True


class Greedy(fw.DeviceSelector):
    def select_devices(self, pod, node):
        return [7]


@pytest.mark.parametrize(
    ("plugin", "gpus", "pattern"),
    [
        (Raises, 0, r"test_cycle.py:\d+: plugin Raises failed in score for pod default/pod: Zero.*\n +return 1 // pod"),
        (TooHigh, 0, "plugin TooHigh failed in score for pod default/pod: node b scored 101"),
        (Negative, 0, "plugin Negative failed in score_nodes for pod default/pod: node a scored -1"),
        (Forgetful, 0, "plugin Forgetful failed in score .* must be a finite number"),
        (Boolean, 0, "plugin Boolean failed in filter.*: it returned True. Return a Status"),
        (Greedy, 1, r"plugin Greedy failed in select_devices .* it chose \[7\]"),
    ],
)
def test_a_faulty_plugin_is_named(start, plugin, gpus, pattern):
    with pytest.raises(PluginError, match=pattern):
        start(TWO_NODES, [make_pod(gpus=gpus)], [plugin])
