"""Small manifests for the tests of the loader."""

API_VERSIONS = {"Job": "batch/v1", "CronJob": "batch/v1"}


def node(name="node", **allocatable):
    status = {"allocatable": {"cpu": 4, "memory": "8Gi", "pods": 110, **allocatable}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status}


def pod_spec(requests=None, **fields):
    return {"containers": [{"name": "main", "resources": {"requests": requests or {"cpu": 1}}}], **fields}


def pod(name="pod", *, metadata=None, phase="Pending", **spec):
    metadata = {"name": name, **(metadata or {})}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": pod_spec(**spec),
        "status": {"phase": phase},
    }


def workload(kind, name="web", *, metadata=None, status=None, **spec):
    spec = {"template": {"metadata": {"labels": {"app": name}}, "spec": pod_spec()}, **spec}
    body = {"metadata": {"name": name, **(metadata or {})}, "spec": spec, "status": status or {}}
    return {"apiVersion": API_VERSIONS.get(kind, "apps/v1"), "kind": kind, **body}


def owned_by(kind, name):
    reference = {"apiVersion": API_VERSIONS.get(kind, "apps/v1"), "kind": kind, "name": name, "controller": True}
    return {"ownerReferences": [reference]}


def names(scenario):
    return [each.name for each in scenario.pods]


def notes(scenario):
    return "\n".join(note.message for note in scenario.notes)
