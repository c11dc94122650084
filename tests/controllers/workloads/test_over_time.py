"""Every pod here starts the moment it has room, so each time is a sum of durations."""

import pytest

from kss.objects.documents import Document, Source
from kss.sim.world import Timing, World
from tests.workloads.manifests import (
    apply,
    load,
    make,
    node,
    owned_by,
    placed,
    pod,
    replicas,
    replicated_job,
    starts,
    template,
    volcano_job,
)

TEN_MINUTES = template(gpus=1, duration=600)


@pytest.mark.parametrize(
    ("spec", "want"),
    [
        pytest.param({"parallelism": 2, "completions": 5}, [0, 0, 600, 600, 1200], id="in waves"),
        pytest.param({"completions": 3, "completionMode": "Indexed"}, [0, 600, 1200], id="one at a time"),
        pytest.param({"parallelism": 2}, [0, 0], id="a work queue has one wave"),
        pytest.param({"completions": 4, "status": {"succeeded": 2}}, [0, 600], id="what a dump has left"),
    ],
)
def test_a_job_runs_all_its_completions(spec, want):
    assert list(starts(node(), make("Job", template=TEN_MINUTES, **spec)).values()) == want


@pytest.mark.parametrize("policy", [None, "kai", "coscheduling"])
def test_each_job_of_a_job_set_runs_its_own_completions(policy):
    job = replicated_job("a", TEN_MINUTES, replicas=2, parallelism=2, completions=3)
    times = starts(node(), make("JobSet", replicatedJobs=[job]), policy=policy)
    assert {name for name, time in times.items() if time >= 600} == {"w-a-0-2", "w-a-1-2"}
    assert len(times) == 6


def in_two_stages(state, **spec):
    second = replicated_job("train", TEN_MINUTES, dependsOn=[{"name": "fetch", "status": state}] if state else [])
    first = replicated_job("fetch", template(32, duration=600), completions=2 if state == "Complete" else 1)
    return make("JobSet", replicatedJobs=[first, second], **spec)


def two_tasks(**dependency):
    tasks = [{"name": "a", **replicas(1, 32, duration=600)}, {"name": "b", **replicas(1, 0)}]
    return volcano_job(*tasks, {"name": "c", "dependsOn": {"name": ["a", "b"], **dependency}, **replicas(1, 0)})


MPI = {"Worker": replicas(1, 32), "Launcher": replicas(1, 0)}
GROUP = {"size": 2, "leaderTemplate": template(32), "workerTemplate": template(0)}


@pytest.mark.parametrize(
    ("body", "name", "want"),
    [
        (in_two_stages(None), "w-train-0-0", 0),
        (in_two_stages("Ready"), "w-train-0-0", 100),
        (in_two_stages("Complete"), "w-train-0-0", 1300),
        (in_two_stages(None, startupPolicy={"startupPolicyOrder": "InOrder"}), "w-train-0-0", 100),
        (two_tasks(), "w-c-0", 100),
        (two_tasks(iteration="any"), "w-c-0", 0),
        (make("MPIJob", mpiReplicaSpecs=MPI), "w-launcher-0", 0),
        (make("MPIJob", mpiReplicaSpecs=MPI, launcherCreationPolicy="WaitForWorkersReady"), "w-launcher-0", 100),
        (make("LeaderWorkerSet", leaderWorkerTemplate=GROUP), "w-0-1", 0),
        (make("LeaderWorkerSet", leaderWorkerTemplate=GROUP, startupPolicy="LeaderReady"), "w-0-1", 100),
    ],
)
def test_a_later_stage_waits_its_turn(body, name, want):
    """The first stage needs the whole large node, of which another pod holds a part for 100 seconds."""
    assert starts(node(), node("small", cpu=2), pod(nodeName="n1", duration=100), body)[name] == want


@pytest.mark.parametrize("policy", ["kai", "coscheduling"])
@pytest.mark.parametrize(
    "body",
    [
        in_two_stages("Ready"),
        make("MPIJob", mpiReplicaSpecs=MPI, launcherCreationPolicy="WaitForWorkersReady"),
        make("LeaderWorkerSet", leaderWorkerTemplate=GROUP, startupPolicy="LeaderReady"),
    ],
    ids=lambda body: body["kind"],
)
def test_a_gang_does_not_wait_for_pods_that_wait_for_it(body, policy):
    assert len(placed(node(), node("small", cpu=2), body, policy=policy)) == 2


@pytest.mark.parametrize(
    ("policy", "want"),
    [("OrderedReady", ["bound", "clusterFull", "waitingTurn"]), ("Parallel", ["bound", "clusterFull", "clusterFull"])],
)
def test_a_stateful_set_creates_nothing_past_a_pending_pod(policy, want):
    stateful_set = make("StatefulSet", podManagementPolicy=policy, **replicas(3, gpus=8))
    assert sorted(each.state for each in apply(node(), stateful_set).pods) == want


def test_a_pod_that_a_cluster_has_created_is_not_held():
    later = pod("w-1", metadata={"uid": "u", **owned_by("StatefulSet")})
    assert list(placed(node(), make("StatefulSet", **replicas(2, gpus=9)), later)) == ["w-1"]


def cron_job(schedule="*/10 * * * *", duration=900, **spec):
    return make("CronJob", schedule=schedule, jobTemplate={"spec": {"template": template(duration=duration)}}, **spec)


@pytest.mark.parametrize(
    ("body", "want"),
    [
        pytest.param(cron_job(), [0, 600, 1200, 1800], id="runs overlap"),
        pytest.param(cron_job(concurrencyPolicy="Forbid"), [0, 900, 1800], id="a missed run starts late"),
        pytest.param(
            cron_job(concurrencyPolicy="Forbid", startingDeadlineSeconds=60), [0, 1200], id="unless it is too late"
        ),
        pytest.param(cron_job("25 0 * * *"), [1500], id="the first run is on schedule too"),
        pytest.param(cron_job("5 1 * * *", timeZone="Europe/Berlin"), [300], id="in its own zone"),
        pytest.param(cron_job("@every 15m"), [0, 900, 1800], id="at an interval"),
        pytest.param(cron_job(suspend=True), [], id="suspended"),
        pytest.param(
            cron_job("*/20 * * * *", status={"lastScheduleTime": "2026-01-01T00:00:00Z"}), [0, 1200], id="of a dump"
        ),
    ],
)
def test_a_cron_job_follows_its_schedule(body, want):
    times = starts(node(), pod("other"), body, until=2000)
    assert [time for name, time in times.items() if name != "other"] == want


def test_a_cron_job_that_replaces_keeps_one_run_going():
    """The node holds one run, and none would ever end."""
    assert list(starts(node(cpu=1), cron_job(duration=None, concurrencyPolicy="Replace"), until=1300).values()) == [
        0,
        600,
        1200,
    ]


def test_a_replay_with_no_end_follows_a_schedule_while_it_has_other_work():
    assert list(starts(node(), pod("other", duration=1500), cron_job()).values()) == [0, 0, 600, 1200]


def test_a_job_that_is_over_remembers_its_completions():
    def job(completions):
        return make("Job", template=TEN_MINUTES, parallelism=2, completions=completions)

    world = World(scenario := load(node(), job(2)), timing=Timing())
    world.create_pods(scenario.pods)
    world.run()
    assert not world.pods()
    world.objects.add(Document(job(3), Source("change")))
    world.clock.run(world.clock.now)
    assert len(world.pods()) == 1


def test_pods_follow_the_changes_to_their_workload():
    scenario = load(node(cpu=3), make("Deployment", **replicas(2, labels={"app": "w"})))
    world = World(scenario)
    for each in scenario.pods:
        world.create_pod(each)

    def after(count):
        document = Document(make("Deployment", **replicas(count, labels={"app": "w"})), Source("test"))
        world.objects.add(document) if count else world.objects.delete(document)
        world.settle()
        return len(list(world.pods())) - len(world.pending), len(world.pending)

    assert [after(count) for count in (2, 5, 3, 1, 0)] == [(2, 0), (3, 2), (3, 0), (1, 0), (0, 0)]
    assert not list(world.objects)


@pytest.mark.parametrize("policy", [None, "fgd", "kai", "coscheduling"])
@pytest.mark.parametrize(("size", "want"), [(8, 8), (12, 0)])
def test_a_spread_job_is_placed_whole_or_not_at_all(policy, size, want):
    metadata = {"annotations": {"kss.io/job": "big", "kss.io/job-size": str(size)}}
    pods = [pod(f"p{number}", gpus=1, metadata=metadata) for number in range(size)]
    assert len(placed(node(), *pods, policy=policy)) == want
