"""Timed pods and small replays in a line each."""

from dataclasses import replace
from functools import cache

from kss.objects.documents import Document, Objects, Source
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.pace import Pace
from kss.sim.replay.run import play
from kss.testing import make_node, make_pod


def node(name, gpus=1, price=None, gib=None, **more):
    labels = more.pop("labels", {}) | ({"nvidia.com/gpu.memory": str(gib * 1024)} if gib else {})
    annotations = {} if price is None else {"kss.io/hourly-cost": str(price)}
    return make_node(name, gpus=gpus, labels=labels, annotations=annotations, **more)


@cache
def _template(gpus, gib, **more):
    return make_pod(gpus=gpus, annotations={"kss.io/min-gpu-memory": f"{gib}Gi"} if gib else {}, **more)


def job(name, at, seconds, gpus=1, gib=None, **more):
    return replace(_template(gpus, gib, **more), name=name, submit_time=at, duration=seconds)


def spread(name, at, seconds, pods, **more):
    member = job(name, at, seconds, **more)
    annotations = {**member.annotations, "kss.io/job": name, "kss.io/job-size": str(pods)}
    return [replace(member, name=f"{name}-{index}", annotations=annotations) for index in range(pods)]


def event(action, at, *nodes, **spec):
    spec = {"action": action, "at": at, **({"nodes": list(nodes)} if nodes else {}), **spec}
    body = {"apiVersion": "kss.io/v1alpha1", "kind": "NodeEvent", "metadata": {"name": action}, "spec": spec}
    return Document(body, Source("events.yaml", 1))


def run(nodes, pods, policy="fifo", events=(), pace=None, decisions=None, attach=(), **settings):
    scenario = Scenario(list(nodes), list(pods), Objects(events))
    settings = Settings(policy=policy, **settings)
    return play(scenario, settings, Pace(**pace or {}), decisions=decisions, attach=attach)


def starts(result):
    return {each.name: each.started for each in result.pods}


def stays(result, name):
    return [(stint.node, stint.start, stint.end) for stint in result.stints if stint.pod.name == name]


def notes(result):
    return " ".join(note.message for note in result.notes)
