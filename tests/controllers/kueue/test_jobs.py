"""What can be queued: workloads of each sort, pods, groups of pods, Workloads, and the rows of a CSV."""

import pytest

import kss
from kss.objects.documents import Document, Source
from kss.sim.world import World
from tests.controllers.kueue.manifests import (
    GPU,
    HOST,
    KUEUE,
    groups,
    job,
    kueue,
    metadata,
    node,
    pod,
    queue,
    racks,
    replay,
    scenario,
    spans,
    starts,
    template,
)


def workload(api_version, kind, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata("w", "a"), "spec": spec}


def labelled():
    body = template()
    body["metadata"]["labels"] = {"app": "w"}
    return {"selector": {"matchLabels": {"app": "w"}}, "template": body}


def replicas(count):
    return {"replicas": count, "template": template()}


def replicated(name, count, pods):
    return {"name": name, "replicas": count, "template": {"spec": {"parallelism": pods, "template": template()}}}


@pytest.mark.parametrize(
    ("body", "pod_sets"),
    [
        (
            workload(
                "jobset.x-k8s.io/v1alpha2", "JobSet", replicatedJobs=[replicated("x", 1, 1), replicated("y", 2, 2)]
            ),
            {"w": {"x": 1, "y": 4}},
        ),
        (
            workload(
                "kubeflow.org/v1", "PyTorchJob", pytorchReplicaSpecs={"Master": replicas(1), "Worker": replicas(3)}
            ),
            {"w": {"master": 1, "worker": 3}},
        ),
        (
            workload(
                "kubeflow.org/v2beta1", "MPIJob", mpiReplicaSpecs={"Launcher": replicas(1), "Worker": replicas(2)}
            ),
            {"w": {"launcher": 1, "worker": 2}},
        ),
        (
            workload(
                "ray.io/v1",
                "RayCluster",
                headGroupSpec={"template": template()},
                workerGroupSpecs=[{"groupName": "big", **replicas(2)}],
            ),
            {"w": {"head": 1, "big": 2}},
        ),
        (
            workload(
                "leaderworkerset.x-k8s.io/v1",
                "LeaderWorkerSet",
                replicas=2,
                leaderWorkerTemplate={"size": 3, "leaderTemplate": template(), "workerTemplate": template()},
            ),
            {"w-0": {"leader": 1, "worker": 2}, "w-1": None},
        ),
        (workload("apps/v1", "StatefulSet", replicas=3, **labelled()), {"w": {"main": 3}}),
        (workload("apps/v1", "StatefulSet", replicas=6, **labelled()), {"w": None}),
    ],
    ids=lambda value: value.get("kind", ""),
)
def test_each_kind_has_its_pod_sets(body, pod_sets):
    result = kss.apply(scenario(queue("a", 5), body))
    admitted = {each.name: each.admissions and each.admissions[0].pod_sets for each in result.workloads}
    assert {name: {one.name: one.count for one in each} or None for name, each in admitted.items()} == pod_sets
    assert result.summary.bound_pods == sum(sum(each.values()) for each in pod_sets.values() if each)


def test_a_deployments_pods_are_admitted_one_by_one():
    result = kss.apply(scenario(queue("a", 3), workload("apps/v1", "Deployment", replicas=5, **labelled())))
    assert [bool(each.admissions) for each in result.workloads] == [True, True, True, False, False]


def test_a_group_of_pods_waits_for_its_last_member():
    group = {"labels": {f"{KUEUE}/pod-group-name": "g"}, "annotations": {f"{KUEUE}/pod-group-total-count": "3"}}
    result = replay(queue("a"), pod("x", "a", **group), pod("y", "a", **group), pod("z", "a", gpus=2, at=30, **group))
    assert [each.started for each in result.pods] == [30, 30, 30]
    assert [each.count for each in result.workloads[0].admissions[0].pod_sets] == [2, 1]


def test_a_job_without_a_queue_takes_the_default_one_if_there_is_any():
    unlabelled = job("j", "", 6)
    del unlabelled["metadata"]["labels"], unlabelled["spec"]["suspend"]
    assert kss.apply(scenario(queue("a"), unlabelled)).summary.bound_pods == 6
    assert kss.apply(scenario(queue("default"), unlabelled)).summary.bound_pods == 0


def test_a_workload_without_a_job_holds_quota():
    alone = kueue("Workload", "alone", queueName="a", podSets=[{"count": 3, "template": template(at=5, seconds=35)}])
    assert spans(replay(queue("a"), alone, job("j", "a", 2, at=6))) == {
        "alone": [(5, 40, "Finished")],
        "j": [(40, 140, "Finished")],
    }


@pytest.mark.parametrize(
    ("version", "domains"),
    [
        ("v1beta1", {"domains": [{"values": ["n2"], "count": 1}]}),
        (
            "v1beta2",
            {
                "slices": [
                    {
                        "domainCount": 1,
                        "valuesPerLevel": [{"individual": {"prefix": "n", "roots": ["2"]}}],
                        "podCounts": {"universal": 1},
                    }
                ]
            },
        ),
    ],
)
def test_a_preempted_job_of_a_dump_forgets_its_old_host(version, domains):
    running = pod("old", "a", gpus=2, nodeName="n2", nodeSelector={HOST: "n2"})
    record = kueue("Workload", "pod-old", version, queueName="a", podSets=[{"template": template(gpus=2)}])
    record["metadata"]["ownerReferences"] = [{"apiVersion": "v1", "kind": "Pod", "name": "old", "controller": True}]
    assignment = {"flavors": {GPU: "gpu"}, "resourceUsage": {GPU: 2}, "topologyAssignment": domains}
    record["status"] = {"admission": {"clusterQueue": "a", "podSetAssignments": [assignment]}}
    cluster = [
        node("n1", 2),
        node("n2", 4),
        *racks(HOST),
        *queue("a", 6, preemption={"withinClusterQueue": "LowerPriority"}),
    ]
    result = replay(cluster, running, record, job("urgent", "a", gpus=4, priority=1, at=10))
    assert spans(result)["old"] == [(0, 10, "InClusterQueue"), (10, 110, "Finished")]
    assert [each.node for each in result.pods] == ["n1", "n2"]


def test_a_snapshot_keeps_its_jobs_admitted(tmp_path):
    kss.apply(scenario(queue("a", 4), job("first", "a", 3), job("second", "a", 2)), out=tmp_path)
    again = kss.apply(tmp_path / "snapshot.yaml")
    assert {each.name: bool(each.admissions) for each in again.workloads} == {"first": True, "second": False}
    assert again.queues[0].quotas[0].used == 3


def settled(world, *changes):
    for body in changes:
        world.objects.add(Document(body, Source("change.yaml")))
    world.settle()
    return sorted(placement.pod.name for placement in world.cluster.placements())


def test_kueue_follows_queues_and_jobs_that_change():
    world = World(scenario(queue("a", 2), job("x", "a", 2), job("y", "a", 1)))
    for each in world.scenario.pods:
        world.create_pod(each)
    assert settled(world) == ["x-0", "x-1"]
    assert settled(world, queue("a", 3)[0]) == ["x-0", "x-1", "y-0"]
    assert settled(world, job("x", "a", 3)) == ["y-0"]
    assert settled(world, queue("a", 3, stopPolicy="HoldAndDrain")[0]) == []
    assert settled(world, queue("a", 4)[0]) == ["x-0", "x-1", "x-2", "y-0"]


def rows(tmp_path, text):
    (tmp_path / "jobs.csv").write_text(text)
    return [tmp_path / "jobs.csv"]


def test_a_row_goes_to_its_queue_or_else_to_that_of_its_tenant(tmp_path):
    files = rows(
        tmp_path, "job,gpus,workers,duration,queue,tenant\nx,4,2,60,a,b\ny,1,,60,,a\nz,1,,60,,b\nfree,9,,60,,c\n"
    )
    result = replay(queue("a", 4)[0], queue("b", 4), files=files)
    assert {each.name: (each.cluster_queue, each.admissions[0].admitted) for each in result.workloads} == {
        "x": ("a", 0),
        "y": ("a", 60),
        "z": ("b", 0),
    }
    assert [(each.name, len(each.gpus)) for each in result.pods[:2]] == [("x-0", 2), ("x-1", 2)]
    assert [note.pods for note in result.notes if "name no queue" in note.message] == [("default/free",)]


def test_a_rows_node_selector_and_gpu_model_choose_its_flavor(tmp_path):
    labels = {"old": {"example.com/pool": "old"}, "new": {"example.com/pool": "new"}}
    nodes = [node(name, pool=name) for name in labels]
    for body, model in zip(nodes, ("A100", "H100"), strict=True):
        labels[body["metadata"]["name"]]["nvidia.com/gpu.product"] = model
        body["metadata"]["labels"]["nvidia.com/gpu.product"] = model
    flavors = [kueue("ResourceFlavor", name, nodeLabels=each) for name, each in labels.items()]
    files = rows(
        tmp_path, "job,gpus,queue,node_selector,gpu_model\nx,1,a,,\ny,1,a,example.com/pool=new,\nz,1,a,,H100\n"
    )
    result = kss.apply(scenario(nodes, flavors, queue("a", resourceGroups=groups(old=4, new=4)), files=files))
    assert [each.node for each in result.pods] == ["old", "new", "new"]


def test_rows_go_to_kais_queues_too(tmp_path):
    def kai_queue(name, gpus):
        unlimited = {"quota": -1, "limit": -1}
        resources = {"gpu": {"quota": gpus, "limit": gpus}, "cpu": unlimited, "memory": unlimited}
        return {
            "apiVersion": "scheduling.run.ai/v2",
            "kind": "Queue",
            "metadata": {"name": name},
            "spec": {"resources": resources},
        }

    files = rows(tmp_path, "job,gpus,queue,tenant\nx,2,small,large\ny,2,,large\n")
    result = kss.apply(scenario(kai_queue("small", 1), kai_queue("large", 4), files=files), kss.Settings(policy="kai"))
    assert [each.node for each in result.pods] == [None, "big"]


def test_a_replay_without_queues_has_none_in_its_result():
    assert starts(replay(pod("x", "a"))) == {}


def test_the_launcher_gets_its_flavor_before_the_workers_wherever_it_is_written():
    mpi = workload("kubeflow.org/v2beta1", "MPIJob", mpiReplicaSpecs={"Worker": replicas(2), "Launcher": replicas(1)})
    flavors = [kueue("ResourceFlavor", name) for name in ("first", "second")]
    [admission] = replay(flavors, queue("a", resourceGroups=groups(first=2, second=2)), mpi).workloads[0].admissions
    assert [(each.name, each.flavors[GPU]) for each in admission.pod_sets] == [
        ("launcher", "first"),
        ("worker", "second"),
    ]
