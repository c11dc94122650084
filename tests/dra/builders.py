from kss.inputs import load
from kss.live.client.kinds import manifest_of
from kss.live.validation.fuzz_devices import ATTRIBUTES, GPU_DRIVER, device_class, gpu, resource_slice, selectors
from kss.objects.documents import Document, Source
from kss.policy.settings import Settings

GATES = dict.fromkeys(
    ("DRAPartitionableDevices", "DRAConsumableCapacity", "DRADeviceTaints", "DRAExtendedResource"), True
)
CLASSES = [device_class("gpu", GPU_DRIVER, "gpu"), device_class("mig", GPU_DRIVER, "mig")]
URGENT_CLASS = manifest_of("scheduling.k8s.io/v1", "PriorityClass", {"name": "urgent"}, value=90)


def gated(**settings):
    return Settings(feature_gates=GATES, **settings)


def scenario(*manifests):
    return load([Document(manifest, Source("test")) for manifest in manifests])


def node(name, cpu=64, **resources):
    return manifest_of("v1", "Node", {"name": name}, status={"capacity": {"cpu": cpu, "pods": 110, **resources}})


def gpu_node(name, gpus, cpu=64, **fields):
    devices = [gpu(name, index) | fields for index in range(gpus)]
    return [node(name, cpu), resource_slice(name, GPU_DRIVER, name, devices, nodeName=name)]


def wants(count=1, *expressions, name="gpu", kind="gpu", **fields):
    exactly = {"deviceClassName": kind, "count": count, "selectors": selectors(*expressions), **fields}
    return {"name": name, "exactly": exactly}


def wants_mig(profile, count=1, name="mig"):
    return wants(count, f"{ATTRIBUTES}.profile == '{profile}'", name=name, kind="mig")


def claim(name, *requests, **fields):
    return manifest_of(
        "resource.k8s.io/v1", "ResourceClaim", {"name": name}, spec={"devices": {"requests": list(requests)}}, **fields
    )


def pod(name, template=None, *, named=None, cpu=1, submit=None, duration=None, **spec):
    source = {"resourceClaimName": named} if named else {"resourceClaimTemplateName": template}
    times = {"kss.io/submit-time": submit, "kss.io/duration": duration}
    metadata = {"name": name, "annotations": {key: str(value) for key, value in times.items() if value is not None}}
    spec |= {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]}
    claims = {"resourceClaims": [{"name": "it", **source}]} if template or named else {}
    return manifest_of("v1", "Pod", metadata, spec=spec | claims)


def devices(result):
    """By pod, the names of its devices; None if it has no node."""
    return {pod.name: pod.node and [device.device for device in pod.devices] for pod in result.pods}
