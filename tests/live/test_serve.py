"""`kss serve` against the real API server, and beside the real scheduler."""

import random
import re
import shlex
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

import kss
from kss.live.client.errors import ApiError
from kss.live.client.feed import Feed
from kss.live.client.kinds import EVENT, NODE, POD, PRIORITY_CLASS, manifest_of
from kss.live.client.waiting import wait_for
from kss.live.server import binder
from kss.live.server.pods import BINDING, node_of, scheduled_condition
from kss.live.server.run import serve
from kss.live.server.writer import Writer

INDEX = "alibabacloud.com/gpu-index"


class Lab:
    def __init__(self, cluster, make, running, account):
        self.client, self._cluster, self._make, self._running, self._account = (
            cluster.client,
            cluster,
            make,
            running,
            account,
        )
        self.actions = []

    def node(self, name, cpu="4", **resources):
        self.client.create(NODE, manifest := self._make.node(name, cpu, **resources))
        return manifest

    def pod(self, name, cpu="1", scheduler="kss", **fields):
        self.client.create(POD, manifest := self._make.pod(name, cpu, schedulerName=scheduler, **fields))
        return manifest

    def gang_member(self, name, index, size, marks=None, **spec):
        self.pod(
            f"{name}-{index}", annotations={"kss.io/job": name, "kss.io/job-size": str(size), **(marks or {})}, **spec
        )

    def serving(self, policy=None, **options):
        settings = kss.Settings(policy=policy, seed=7)
        context = self._cluster.plane.context
        return self._running(
            serve, context, settings, kubeconfig=self._account, on_action=self.actions.append, **options
        )

    def pods(self):
        return {each["metadata"]["name"]: each for each in self.client.items(POD)}

    def where(self):
        return {name: node_of(pod) for name, pod in self.pods().items()}

    def until(self, condition):
        wait_for(condition, "the cluster to get there", 60)

    def refusal(self, name):
        return wait_for(lambda: scheduled_condition(self.pods()[name]).get("message"), f"{name} to be refused", 60)


@pytest.fixture
def lab(scratch, make, running, tmp_path_factory):
    return Lab(scratch, make, running, scratch.account("serve", tmp_path_factory.mktemp("serve")))


def test_fgd_binds_to_the_nodes_and_devices_that_apply_gives(lab, make, scale):
    dice = random.Random(0)
    manifests = [lab.node(f"node-{n:03}", "64", **{"nvidia.com/gpu": dice.choice("48")}) for n in range(10 * scale)]
    for number in range(100 * scale):
        share = {
            "alibabacloud.com/gpu-count": "1",
            "alibabacloud.com/gpu-milli": dice.choice(["200", "300", "500", "1000"]),
        }
        manifests.append(lab.pod(f"pod-{number}", dice.choice("124"), annotations=share))
    applied = kss.apply(make.file(*manifests), kss.Settings(policy="fgd", seed=7)).pods
    with lab.serving("fgd") as said:
        lab.until(lambda: len(lab.actions) == len(applied))
    served = {name: (node_of(pod), pod["metadata"]["annotations"][INDEX]) for name, pod in lab.pods().items()}
    assert served == {pod.name: (pod.node, str(*pod.gpus)) for pod in applied}
    assert said == ["ready"]


def test_a_waiting_pod_says_why_and_is_bound_once_there_is_room(lab):
    lab.node("a")
    with lab.serving():
        lab.pod("other", "3", "default-scheduler")
        lab.pod("nobodys", "1", "nobody")
        lab.until(lambda: lab.where()["other"])
        lab.pod("ours", "2")
        assert lab.refusal("ours").startswith("0/1 nodes are available: 1 Insufficient cpu.")
        lab.client.delete(POD.path("default", "other"))
        told = {"FailedScheduling", "Scheduled"}
        lab.until(
            lambda: told <= {e["reason"] for e in lab.client.items(EVENT) if e["involvedObject"].get("name") == "ours"}
        )
    assert lab.where() == {"ours": "a", "nobodys": ""}
    assert "conditions" not in lab.pods()["nobodys"]["status"]


def test_a_pod_that_cannot_be_scheduled_here_says_so_and_stops_no_other(lab):
    lab.node("a")
    with lab.serving("fgd"):
        lab.pod("faulty", annotations={"kss.io/job-size": "many"})
        lab.pod("stores", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "absent"}}])
        lab.pod("plain")
        assert "kss.io/job-size" in lab.refusal("faulty")
        assert "binds no volumes" in lab.refusal("stores")
        lab.until(lambda: lab.where()["plain"])


def test_a_dry_run_only_prints(lab):
    lab.node("a")
    lab.pod("fits", "3")
    lab.pod("not-as-well", "3")
    before = lab.pods()
    with lab.serving(dry_run=True):
        lab.until(lambda: lab.actions)
    assert (list(map(str, lab.actions)), lab.pods()) == (["bind default/fits a"], before)


def test_a_decision_from_a_stale_view_is_not_sent(lab, monkeypatch):
    lab.node("a")
    lab.pod("ours", "3")
    take, raced = Feed.take, []

    def take_and_race(feed, patience=0):
        changes = take(feed, patience)
        if not raced:
            raced.append(lab.pod("first", "3", nodeName="a"))
        return changes

    monkeypatch.setattr(Feed, "take", take_and_race)
    with lab.serving():
        assert "Insufficient cpu" in lab.refusal("ours")


@pytest.mark.parametrize("is_carried_out", [False, True])
def test_a_failed_binding_loses_no_room_and_gives_none_twice(lab, monkeypatch, is_carried_out):
    lab.node("a")
    for name in ("first", "second"):
        lab.pod(name, "3")
    bind, failed = Writer.bind, []

    def bind_and_fail(writer, pod, placement):
        if failed or is_carried_out:
            bind(writer, pod, placement)
        if not failed:
            failed.append(pod)
            raise ApiError(504, "no answer")

    monkeypatch.setattr(Writer, "bind", bind_and_fail)
    with lab.serving():
        lab.until(
            lambda: any("Insufficient" in scheduled_condition(pod).get("message", "") for pod in lab.pods().values())
        )
        lab.until(lambda: any(lab.where().values()))
    assert sorted(lab.where().values()) == ["", "a"]


@pytest.mark.parametrize(("policy", "scheduler"), [("default", "default-scheduler"), ("kai", "kss")])
def test_it_preempts_only_when_asked_and_binds_once_the_victim_is_gone(lab, policy, scheduler):
    if not lab.client.find(PRIORITY_CLASS.path(name="urgent")):
        lab.client.create(
            PRIORITY_CLASS, manifest_of("scheduling.k8s.io/v1", "PriorityClass", {"name": "urgent"}, value=90)
        )
    lab.node("a")
    lab.pod("victim", "3", scheduler, nodeName="a")
    lab.pod("urgent", "3", priorityClassName="urgent")
    with lab.serving(policy):
        lab.refusal("urgent")
    assert not lab.actions
    with lab.serving(policy, preempt=True):
        lab.until(lambda: lab.actions)
        assert "deletionTimestamp" in lab.pods()["victim"]["metadata"]
        assert (lab.where()["urgent"], lab.pods()["urgent"]["status"]["nominatedNodeName"]) == ("", "a")
        lab.client.delete(POD.path("default", "victim"))
        lab.until(lambda: lab.where()["urgent"])
    assert [action.verb for action in lab.actions] == ["evict", "bind"]


@pytest.mark.parametrize("policy", ["fifo", "kai"])
def test_a_gang_that_a_kill_split_is_completed_or_undone(lab, monkeypatch, policy):
    monkeypatch.setattr(binder, "SPLIT_GANG_SECONDS", 1)
    for name in "ab":
        lab.node(name, "2")
    lab.pod("older")
    lab.pod("took-the-room", "1", "default-scheduler", nodeName="b")
    for gang, node in (("lucky", "a"), ("unlucky", "b")):
        lab.gang_member(gang, 0, 2, {BINDING: f"{node} x"}, nodeName=node)
        lab.gang_member(gang, 1, 2, {BINDING: f"{node} x"})
    with lab.serving(policy):
        lab.until(lambda: "deletionTimestamp" in lab.pods()["unlucky-0"]["metadata"])
    assert [lab.where()[name] for name in ("lucky-1", "unlucky-1", "older")] == ["a", "", ""]


def test_beside_the_real_scheduler_no_node_is_over_committed_and_no_gang_is_split(lab, scale):
    def all_are_tried():
        return all(map(scheduled_condition, lab.pods().values()))

    for number in range(4 * scale):
        lab.node(f"node-{number}", "5")
    for run in range(2):
        with lab.serving("fifo"):
            for number in range(3 * scale):
                # No scheduler can keep another off a node's last room while its own bindings are on their way.
                lab.until(all_are_tried)
                lab.pod(f"other-{run}-{number}", "1", "default-scheduler")
                for index in range(3):
                    lab.gang_member(f"gang-{run}-{number}", index, 3)
            if run:
                lab.until(all_are_tried)
    where = lab.where()
    assert max(Counter(filter(None, where.values())).values()) == 5
    assert set(
        Counter(name.rpartition("-")[0] for name in where if name.startswith("gang") and where[name]).values()
    ) == {3}


def test_a_context_that_is_not_kinds_is_refused():
    with pytest.raises(kss.InputError, match="add --allow-any-context"):
        serve("production")


def test_the_commands_of_the_tutorial_run(lab, scratch, cli, tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / "docs/serve.md").read_text("utf-8").replace("kind-kind", scratch.plane.context)
    commands = [shlex.split(line) for block in re.findall(r"(?s)```sh\n(.*?)```", text) for line in block.splitlines()]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(scratch.plane.kubeconfig))
    with ExitStack() as stack:
        for program, *arguments in commands:
            if program == "kind":
                lab.node("kind-control-plane")
            elif program == "kubectl":
                scratch.kubectl(*arguments)
            elif arguments[0] == "serve":
                command = [sys.executable, "-m", "kss", *arguments]
                server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
                stack.callback(server.terminate)
            else:
                assert (outcome := cli(*arguments)).code == 0, outcome.err
        assert server.stdout.readline() == "bind default/hello kind-control-plane\n"
    assert server.returncode == 0
