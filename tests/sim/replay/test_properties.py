import json
import math
import os
import subprocess
import sys
from collections import Counter, defaultdict
from random import Random

import pytest

from kss.sim.decisions.recorder import Decisions
from tests.sim.replay.timed import event, job, node, run, spread

BATCH = ["fifo", "bin-packing", "cost-aware", "priority"]
CASES = [(policy, seed) for policy in [*BATCH, "default", "fgd", "random"] for seed in range(6)]


def random_replay(policy, seed, **more):
    chance = Random(seed)
    nodes = [node(f"n{index}", chance.choice([1, 2, 4]), price=chance.randint(1, 9), cpu=8) for index in range(4)]
    pods = []
    for index in range(40):
        times = (f"j{index}", chance.randrange(200), None if chance.random() < 0.05 else chance.randrange(60))
        shape = {"priority": chance.choice([0, 0, 7]), "cpu": chance.choice([1, 3]), "namespace": chance.choice("ab")}
        if chance.random() < 0.2:
            pods += spread(*times, chance.randint(2, 4), **shape)
        else:
            pods.append(job(*times, gpus=chance.choice([0, 0.3, 0.5, 1, 1, 2, 4]), **shape))
    actions = chance.choices(["add", "cordon", "drain", "fail"], k=4)
    events = [
        event(each, chance.randrange(200), chance.choice(nodes).name, duration=chance.randrange(90)) for each in actions
    ]
    pace = {"until": 220} if seed % 3 == 2 else {}
    return pods, run(nodes, pods, policy, events, pace, seed=seed, **more)


@pytest.mark.parametrize(("policy", "seed"), CASES)
def test_every_job_is_accounted_for_and_gpu_time_is_conserved(policy, seed):
    pods, result = random_replay(policy, seed)
    summary = result.summary
    given = {pod.name: pod for pod in pods}
    assert sorted(each.name for each in result.pods) == sorted(given)
    states = defaultdict(set)
    for each in result.pods:
        states[each.name.partition("-")[0]].add(each.state)
        assert (each.node is None) == (each.state == "pending") == (each.message is not None)
        if each.state == "finished":
            assert each.submitted <= each.started == each.finished - given[each.name].duration
        elif each.state == "running" and result.settings.until is None:
            assert given[each.name].duration is None
    pending = sum("pending" in found for found in states.values())
    finished = sum(found == {"finished"} for found in states.values())
    assert (summary.jobs, summary.pending_jobs, summary.finished_jobs) == (40, pending, finished)
    assert summary.running_jobs == 40 - pending - finished

    # What was allocated went to finished work, to lost work, or to pods that still run.
    end = min(pod.submit_time for pod in pods) + summary.makespan_seconds
    done = sum(
        given[each.name].gpu_milli * given[each.name].duration for each in result.pods if each.state == "finished"
    )
    rest = sum(
        stint.pod.gpu_milli * max(min(stint.end, end) - stint.start, 0)
        for stint in result.stints
        if stint.end == math.inf or stint.evicted
    )
    assert summary.allocated_gpu_seconds == pytest.approx((done + rest) / 1000)
    for groups in (summary.by_priority, summary.by_tenant):
        for figure in ("jobs", "allocated_gpu_seconds", "total_cost", "lost_gpu_seconds", "mean_queue_depth"):
            assert sum(getattr(group, figure) for group in groups) == pytest.approx(getattr(summary, figure))

    for time in {stint.start for stint in result.stints}:
        held = Counter()
        for stint in result.stints:
            if stint.start <= time < stint.end:
                held.update({(stint.node, gpu): stint.milli_each for gpu in stint.gpus})
        assert max(held.values(), default=0) <= 1000


@pytest.mark.parametrize("policy", BATCH)
@pytest.mark.parametrize("seed", range(6))
def test_the_pods_of_a_spread_job_always_run_together(policy, seed):
    pods, result = random_replay(policy, seed)
    histories = defaultdict(set)
    for pod in pods:
        history = tuple((stint.start, stint.end) for stint in result.stints if stint.pod is pod)
        histories[pod.name.partition("-")[0]].add(history)
    assert all(len(found) == 1 for found in histories.values())


@pytest.mark.parametrize(("policy", "seed"), CASES[::3])
def test_neither_records_nor_the_cache_change_a_run(policy, seed):
    plain = random_replay(policy, seed)[1].model_dump()
    records = []
    assert random_replay(policy, seed, decisions=Decisions(None, ["j1*"], records.append))[1].model_dump() == plain
    uncached = random_replay(policy, seed, cache=False)[1].model_dump()
    for pod in (*plain["pods"], *uncached["pods"]):
        del pod["message"]  # It tells of the last attempt, and without the cache hopeless ones are made too.
    assert uncached == plain
    assert {"bind", "wait", "pass", "finish"} <= {record["type"] for record in records}


def everything_written():
    records = []
    results = [random_replay(*case, decisions=Decisions(listener=records.append))[1] for case in CASES[::6]]
    return json.dumps([records, [result.model_dump() for result in results]])


def test_a_seed_gives_the_same_bytes_in_another_process(pytestconfig):
    script = "from tests.sim.replay.test_properties import everything_written as f; print(f(), end='')"
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    other = subprocess.check_output(
        [sys.executable, "-c", script], env=environment, cwd=pytestconfig.rootpath, text=True
    )
    assert other == everything_written()
