"""Small manifests for serving tests. The service, its Deployment and its scaler are all named `web`."""

from kss.data import data_folder
from kss.inputs import load, read_documents
from kss.objects.documents import Document, Source
from kss.policy.settings import Settings
from kss.serving.run import autoscale

EXAMPLES = data_folder() / "manifests/examples"
OWN = "kss.io/v1alpha1"
WEB = {"name": "web"}


def manifest(api_version, kind, name="web", annotations=None, **spec):
    metadata = {"name": name, "annotations": annotations or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def template(name="web", gpus=1, cpu="1", annotations=None, **spec):
    resources = {"requests": {"cpu": cpu}, "limits": {"nvidia.com/gpu": gpus} if gpus else {}}
    containers = [{"name": "main", "image": name, "resources": resources}]
    metadata = {"labels": {"app": name}, "annotations": annotations or {}}
    return {"metadata": metadata, "spec": {"containers": containers, **spec}}


def deployment(replicas=1, name="web", **pod):
    return manifest("apps/v1", "Deployment", name, replicas=replicas, template=template(name, **pod))


def node(name="node", gpus=64, cpu=128, labels=None, **status):
    metadata = {"name": name, "labels": labels or {}, "annotations": {"kss.io/hourly-cost": "6"}}
    capacity = {"cpu": cpu, "memory": "64Gi", "pods": 110, "nvidia.com/gpu": gpus}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"capacity": capacity, **status}}


def model(**spec):
    metrics = [{"name": "load", "signal": "inFlight"}, {"query": "sum(waiting)", "signal": "queueDepth"}]
    return manifest(
        OWN, "ServiceModel", **{"replica": {"serviceTime": 1}, "slo": {"latency": 5}, "metrics": metrics} | spec
    )


def llm(*profiles, **spec):
    """By default a replica runs four requests at once, and each token takes a second."""
    usual = {"stepTime": 1, "prefillTokensPerSecond": 1e12, "kvCacheTokens": 1000, "maxRunning": 4}
    replica = {"llm": [usual | profile for profile in profiles or [{}]]}
    return manifest(OWN, "ServiceModel", **{"replica": replica, "slo": {"timeToFirstToken": 5}} | spec)


def token_trace(folder, *rows):
    """Rows are (arrival, prompt tokens, output tokens)."""
    lines = ["arrival_seconds,prompt_tokens,output_tokens", *(",".join(map(str, row)) for row in rows)]
    (folder / "tokens.csv").write_text("\n".join(lines))
    return traffic(load={"trace": {"file": str(folder / "tokens.csv")}})


def warnings_of(result):
    return " ".join(note.message for note in result.notes)


def traffic(*steps, **spec):
    """Steps are (time, rate) pairs."""
    load = {"steps": [{"at": at, "rate": rate} for at, rate in steps]}
    return manifest(OWN, "Traffic", **{"service": "web", "load": load} | spec)


def scaled_object(*triggers, **spec):
    return manifest("keda.sh/v1alpha1", "ScaledObject", **{"scaleTargetRef": WEB, "triggers": list(triggers)} | spec)


def cron(start, end, replicas, timezone="UTC"):
    metadata = {"timezone": timezone, "start": start, "end": end, "desiredReplicas": str(replicas)}
    return {"type": "cron", "metadata": metadata}


def prometheus(query, threshold, **metadata):
    return {"type": "prometheus", "metadata": {"query": query, "threshold": str(threshold), **metadata}}


def hpa(*metrics, **spec):
    spec = {"scaleTargetRef": WEB, "maxReplicas": 60, "metrics": list(metrics)} | spec
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", **spec)


def custom_metric(kind, name, average):
    target = {"type": "AverageValue", "averageValue": average}
    return {"type": kind, kind.lower(): {"metric": {"name": name}, "target": target}}


def instance(name, gpus, cost, **fields):
    capacity = {"cpu": 8 * gpus, "memory": f"{16 * gpus}Gi", "nvidia.com/gpu": gpus}
    return {"name": name, "capacity": capacity, "hourlyCost": cost, "bootTime": 60, **fields}


def catalog(*instances):
    return manifest(OWN, "InstanceCatalog", instanceTypes=list(instances))


def documents(*bodies):
    return [Document(body, Source("test.yaml")) for body in bodies]


def run(minutes, *bodies, **settings):
    simulation = [manifest(OWN, "Simulation", duration=60 * minutes)] if minutes else []
    return autoscale(load(documents(*simulation, *bodies)), Settings(**settings))


def run_example(name, *, edit=None, seed=0, policy=None, **options):
    """`edit` maps a kind to a function that changes its spec."""
    found = [each for path in sorted((EXAMPLES / name).glob("*.yaml")) for each in read_documents(path)]
    for document in found:
        if document.kind in (edit or {}):
            edit[document.kind](document.body["spec"])
    return autoscale(found, Settings(seed=seed, policy=policy), options=options)
