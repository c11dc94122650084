import pytest

from kss.errors import InputError
from kss.objects.keys import HOSTNAME, ZONE
from kss.testing import make_node, make_pod

NODES = [make_node(name, labels={ZONE: zone}) for name, zone in (("a1", "a"), ("a2", "a"), ("b1", "b"))]
DRIVER = "disk.example.com"


def manifest(kind, name, **body):
    api_version = "v1" if kind.startswith("Persistent") else "storage.k8s.io/v1"
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **body}


def storage_class(provisioner=DRIVER, **body):
    return manifest("StorageClass", "late", provisioner=provisioner, volumeBindingMode="WaitForFirstConsumer", **body)


def claim(name, size="5Gi", mode="ReadWriteOnce"):
    spec = {"storageClassName": "late", "accessModes": [mode], "resources": {"requests": {"storage": size}}}
    return manifest("PersistentVolumeClaim", name, spec=spec)


def local_volume(name, node, size="5Gi", **spec):
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node]}]}
    spec = {"storageClassName": "late", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": size}, **spec}
    return manifest("PersistentVolume", name, spec=spec | {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}})


def using(name, *claims, **spec):
    return make_pod(
        name, volumes=[{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in claims], **spec
    )


def feasible(verdict):
    return [node.name for node in verdict.nodes if node.feasible]


LOCAL = storage_class("kubernetes.io/no-provisioner")


@pytest.mark.parametrize(
    ("volumes", "nodes"),
    [
        pytest.param([local_volume("v", "a2"), local_volume("w", "b1", "4Gi")], ["a2"], id="large enough"),
        pytest.param([local_volume("v", "a2", volumeMode="Block")], [], id="another volume mode"),
        pytest.param([local_volume("v", "a2", accessModes=["ReadOnlyMany"])], [], id="another access mode"),
        pytest.param(
            [local_volume("v", "a1"), local_volume("w", "b1", claimRef={"namespace": "default", "name": "data"})],
            ["b1"],
            id="one that is reserved for the claim rules out the rest",
        ),
    ],
)
def test_a_waiting_claim_needs_a_suitable_volume(judge, volumes, nodes):
    assert feasible(judge(NODES, [using("pod", "data")], [LOCAL, claim("data"), *volumes])) == nodes


def test_two_claims_need_two_volumes(judge):
    volumes = [local_volume("v", "a1"), local_volume("w", "b1"), local_volume("x", "b1")]
    assert feasible(judge(NODES, [using("pod", "one", "two")], [LOCAL, claim("one"), claim("two"), *volumes])) == ["b1"]


def test_each_claim_takes_the_smallest_volume_and_keeps_it(settled):
    objects = [LOCAL, local_volume("large", "a1", "9Gi"), local_volume("small", "a1")]
    objects += [claim("first"), claim("second", "9Gi"), claim("third")]
    scheduler = settled(NODES, pods := [using(name, name) for name in ("first", "second", "third")], objects)
    assert list(scheduler.pending) == pods[2:]
    assert "3 node(s) didn't find available persistent volumes to bind" in str(scheduler.why_pending(pods[2]))


def test_provisioning_keeps_to_the_allowed_topologies(judge):
    in_b = storage_class(allowedTopologies=[{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}])
    assert feasible(judge(NODES, [using("pod", "data")], [in_b, claim("data")])) == ["b1"]


def test_provisioning_needs_reported_capacity(judge):
    room = {"storageClassName": "late", "nodeTopology": {"matchLabels": {ZONE: "a"}}, "capacity": "5Gi"}
    objects = [
        manifest("CSIDriver", DRIVER, spec={"storageCapacity": True}),
        manifest("CSIStorageCapacity", "a", **room),
    ]
    verdict = judge(NODES, [using("pod", "data")], [storage_class(), claim("data"), *objects])
    assert [node.reasons for node in verdict.nodes] == [(), (), ("node(s) did not have enough free storage",)]


def test_a_provisioned_volume_stays_in_its_zone(settled):
    pods = [using(node, "data", nodeSelector={HOSTNAME: node}) for node in ("a1", "a2", "b1")]
    scheduler = settled(NODES, pods, [storage_class(), claim("data")])
    assert list(scheduler.pending) == pods[2:]


def test_an_ephemeral_volume_gets_its_own_claim(settled):
    volumes = [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim("")["spec"]}}}]
    pods = [make_pod(name, volumes=volumes) for name in ("first", "second")]
    scheduler = settled(NODES, pods, [LOCAL, local_volume("v", "a2")])
    assert [(each.pod.name, each.node) for each in scheduler.cluster.placements()] == [("first", "a2")]


def test_a_claim_for_one_pod_passes_on_when_that_pod_ends(settled):
    first, second = using("first", "data"), using("second", "data")
    scheduler = settled(NODES, [first, second], [storage_class(), claim("data", mode="ReadWriteOncePod")])
    assert "ReadWriteOncePod" in str(scheduler.why_pending(second))
    scheduler.delete(first)
    scheduler.settle()
    assert not scheduler.pending


def test_a_volume_counts_once_towards_the_limit(settled):
    limit = manifest("CSINode", "a1", spec={"drivers": [{"name": DRIVER, "allocatable": {"count": 1}}]})
    pods = [using("first", "one"), using("sharing", "one"), using("extra", "two")]
    scheduler = settled(NODES[:1], pods, [storage_class(), claim("one"), claim("two"), limit])
    assert list(scheduler.pending) == pods[2:]
    assert "exceed max volume count" in str(scheduler.why_pending(pods[2]))


@pytest.mark.parametrize(
    ("disk", "nodes"),
    [
        ({"gcePersistentDisk": {"pdName": "d"}}, ["a2", "b1"]),
        ({"gcePersistentDisk": {"pdName": "d", "readOnly": True}}, ["a1", "a2", "b1"]),
        ({"awsElasticBlockStore": {"volumeID": "d", "readOnly": True}}, ["a2", "b1"]),
        ({"iscsi": {"iqn": "d"}}, ["a2", "b1"]),
        ({"rbd": {"monitors": ["m"], "image": "d"}}, ["a2", "b1"]),
    ],
)
def test_sharing_a_named_disk(judge, disk, nodes):
    pods = [make_pod("held", volumes=[disk], nodeName="a1"), make_pod(volumes=[disk])]
    assert feasible(judge(NODES, pods)) == nodes


def test_a_malformed_volume_is_located(judge):
    with pytest.raises(InputError, match=r"pod default/pod: spec.volumes\[0\].persistentVolumeClaim.claimName"):
        judge(NODES, [make_pod(volumes=[{"name": "data", "persistentVolumeClaim": {"claim": "data"}}])])


def limited(node):
    return manifest("CSINode", node, spec={"drivers": [{"name": "ebs.csi.aws.com", "allocatable": {"count": 1}}]})


def test_an_in_tree_volume_counts_where_it_is_migrated(judge):
    migrated = limited("a1")
    migrated["metadata"]["annotations"] = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"}
    pod = make_pod(volumes=[{"awsElasticBlockStore": {"volumeID": name}} for name in ("one", "two")])
    assert feasible(judge(NODES, [pod], [migrated, limited("a2")])) == ["a2", "b1"]


def test_a_volume_that_is_still_attached_counts(judge):
    left = manifest("PersistentVolume", "left", spec={"csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "left"}})
    spec = {"attacher": "ebs.csi.aws.com", "nodeName": "a1", "source": {"persistentVolumeName": "left"}}
    objects = [left, manifest("VolumeAttachment", "left", spec=spec), limited("a1"), limited("a2")]
    objects += [storage_class("ebs.csi.aws.com"), claim("data")]
    assert feasible(judge(NODES, [using("pod", "data")], objects)) == ["a2", "b1"]
