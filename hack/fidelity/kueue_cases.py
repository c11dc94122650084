"""Seeded random histories for Kueue: queues in cohorts, and jobs that come and end."""

import random
from itertools import product
from typing import Any

Json = dict[str, Any]

KUEUE, GPU = "kueue.x-k8s.io", "nvidia.com/gpu"
BLOCK, RACK, HOST = "example.com/block", "example.com/rack", "kubernetes.io/hostname"
CAPACITY, MODEL, SPOT = "example.com/capacity", "example.com/model", "example.com/spot"
NOWHERE = "example.com/nowhere"
"""No node or flavor has this label, so a job that selects it is admitted and never becomes ready."""

_CHANCES = {
    "tree": 0.4,
    "fair": 0.35,
    "flavors": 0.45,
    "groups": 0.2,
    "topology": 0.3,
    "partial": 0.3,
    "timeouts": 0.2,
    "charging": 0.15,
}
_STRATEGIES = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
_FLAVORS = {CAPACITY: ["reserved", "on-demand", "spot"], MODEL: ["a100", "h100"]}
_PRIORITIES = range(4)


class History:
    def __init__(self, seed: int) -> None:
        self._draw = draw = random.Random(seed)
        self.traits = traits = [trait for trait, chance in _CHANCES.items() if draw.random() < chance]
        self._levels = draw.choice([[BLOCK, RACK, HOST], [RACK, HOST], [BLOCK, RACK]]) if "topology" in traits else []
        flavors = _FLAVORS[CAPACITY][: draw.randint(2, 3) if "flavors" in traits else 1]
        self._groups = [(["cpu", GPU], flavors)]
        if "groups" in traits and not self._levels:
            self._groups = [(["cpu"], flavors), ([GPU], _FLAVORS[MODEL])]
        self._queues = list("abcde"[: draw.randint(2, 5)])
        self.objects = [self._configuration(), *self._nodes(), *self._flavors(), *self._quotas()]
        self.objects += [_object("WorkloadPriorityClass", f"p{value}") | {"value": value} for value in _PRIORITIES]
        times = sorted(draw.sample(range(1, 900), draw.randint(12, 26)))
        self.objects += [self._job(f"job-{number}", time) for number, time in enumerate(times)]

    def _maybe(self, chance: float, **fields: Any) -> Json:
        return fields if self._draw.random() < chance else {}

    def _configuration(self) -> Json:
        draw, fields = self._draw, dict[str, Any]()
        if "fair" in self.traits:
            strategies = draw.choice([_STRATEGIES, _STRATEGIES, _STRATEGIES[:1], _STRATEGIES[1:]])
            fields["fairSharing"] = {"preemptionStrategies": strategies}
        if "timeouts" in self.traits:
            requeuing = {
                "timestamp": draw.choice(["Eviction", "Eviction", "Creation"]),
                "backoffLimitCount": draw.randint(0, 4),
                "backoffBaseSeconds": draw.randint(5, 60),
                "backoffMaxSeconds": draw.randint(40, 200),
            }
            blocks = self._maybe(0.3, blockAdmission=True)
            fields["waitForPodsReady"] = {
                "timeout": f"{draw.randint(40, 150)}s",
                "requeuingStrategy": requeuing,
            } | blocks
        if "charging" in self.traits:
            rule = {"input": GPU, "strategy": draw.choice(["Retain", "Replace"]), "outputs": {"cpu": "500m"}}
            lenient = {"quotaCheckStrategy": "IgnoreUndeclared"}
            fields["resources"] = draw.choice([lenient, {"excludeResourcePrefixes": ["mem"]}])
            fields["resources"] |= self._maybe(0.6, transformations=[rule])
        return {"apiVersion": f"config.{KUEUE}/v1beta2", "kind": "Configuration", **fields}

    def _nodes(self) -> list[Json]:
        """They hold whatever is admitted, unless a topology is what limits it."""
        draw = self._draw
        if not self._levels:
            sorts = product(*_FLAVORS.values())
            return [_node("-".join(sort), 500, dict(zip(_FLAVORS, sort, strict=True))) for sort in sorts]
        nodes = []
        for flavor, number in product(self._groups[0][1], range(draw.randint(3, 8))):
            block = f"b{draw.randint(1, 2)}"
            labels = {CAPACITY: flavor, BLOCK: block, RACK: f"{block}-r{draw.randint(1, 2)}"}
            nodes.append(_node(f"{flavor}-{number}", draw.choice([2, 4, 4]) * (100 if flavor == "spot" else 1), labels))
        return nodes

    def _flavors(self) -> list[Json]:
        objects = [_object("Topology", "fabric", levels=[{"nodeLabel": level} for level in self._levels])]
        for label, (_, names) in zip(_FLAVORS, self._groups, strict=False):
            for name in names:
                spec: Json = {"nodeLabels": {label: name}}
                if name == "spot":
                    spec |= self._maybe(0.5, nodeTaints=[{"key": SPOT, "value": "true", "effect": "NoSchedule"}])
                if self._levels and name != "spot":
                    spec["topologyName"] = "fabric"
                objects.append(_object("ResourceFlavor", name, **spec))
        return objects if self._levels else objects[1:]

    def _quotas(self) -> list[Json]:
        draw, objects = self._draw, []
        parents = {"top": ""} | (
            {"left": "top", "right": draw.choice(["top", "left"])} if "tree" in self.traits else {}
        )
        for name, parent in parents.items():
            spec = self._maybe(0.4, resourceGroups=self._resource_groups(bool(parent), 4)) | self._weight()
            objects.append(_object("Cohort", name, **spec, **({"parentName": parent} if parent else {})))
        for name in self._queues:
            cohort = self._maybe(0.92, cohortName=draw.choice(list(parents)))
            spec = {"namespaceSelector": {}, "resourceGroups": self._resource_groups(bool(cohort), 9), **cohort}
            objects.append(_object("ClusterQueue", name, **spec, **self._policies(), **self._weight()))
            objects.append(_object("LocalQueue", name, clusterQueue=name))
        return objects

    def _resource_groups(self, has_parent: bool, most: int) -> list[Json]:
        draw = self._draw

        def quota(resource: str) -> Json:
            nominal, limits = draw.randint(0, most) * (2 if resource == "cpu" else 1), 0.2 * has_parent
            borrowing = self._maybe(limits, borrowingLimit=draw.randint(0, 6))
            lending = self._maybe(limits, lendingLimit=draw.randint(0, nominal))
            return {"name": resource, "nominalQuota": nominal} | borrowing | lending

        return [
            {
                "coveredResources": resources,
                "flavors": [
                    {"name": name, "resources": list(map(quota, resources))} for name in draw.sample(names, len(names))
                ],
            }
            for resources, names in self._groups
        ]

    def _weight(self) -> Json:
        return self._maybe(0.5, fairSharing={"weight": self._draw.choice([0, "500m", 2, 3])})

    def _policies(self) -> Json:
        draw = self._draw
        reclaim = draw.choice(["Never", "LowerPriority", "Any", "Any"])
        within = draw.choice(["Never", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority"])
        borrow = {"policy": "LowerPriority"} | self._maybe(0.4, maxPriorityThreshold=draw.randint(0, 1))
        preemption = {"reclaimWithinCohort": reclaim, "withinClusterQueue": within}
        scan = {key: draw.choice(["MayStopSearch", "TryNextFlavor"]) for key in ("whenCanBorrow", "whenCanPreempt")}
        if "MayStopSearch" not in scan.values():
            scan |= self._maybe(0.4, preference=draw.choice(["PreemptionOverBorrowing", "BorrowingOverPreemption"]))
        return (
            {"preemption": preemption | self._maybe(0.3 * (reclaim != "Never"), borrowWithinCohort=borrow)}
            | self._maybe(0.6, flavorFungibility=scan)
            | self._maybe(0.2, queueingStrategy="StrictFIFO")
            | self._maybe(0.03, stopPolicy="Hold")
        )

    def _job(self, name: str, time: int) -> Json:
        draw, has_timeouts = self._draw, "timeouts" in self.traits
        labels = {f"{KUEUE}/queue-name": draw.choice(self._queues)}
        labels[f"{KUEUE}/priority-class"] = f"p{draw.choice(_PRIORITIES)}"
        if has_timeouts and draw.random() < 0.15:
            labels[f"{KUEUE}/max-exec-time-seconds"] = str(draw.randint(50, 400))
        times = {"kss.io/submit-time": str(time), "kss.io/duration": str(draw.randint(100, 700))}
        selector = {NOWHERE: "true"} if has_timeouts and draw.random() < 0.3 and self._levels[-1:] != [HOST] else {}
        metadata: Json = {"name": name, "labels": labels}
        spec = self._job_spec(draw.randint(1, 4), times, selector)
        if draw.random() < 0.15:
            specs = {"leader": self._job_spec(1, times, selector), "workers": spec}
            jobs = [{"name": role, "replicas": 1, "template": {"spec": each}} for role, each in specs.items()]
            head: Json = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": metadata}
            return head | {"spec": {"suspend": True, "replicatedJobs": jobs}}
        if "partial" in self.traits and spec["parallelism"] > 1 and draw.random() < 0.5:
            least = {f"{KUEUE}/job-min-parallelism": str(draw.randrange(1, spec["parallelism"]))}
            metadata["annotations"] = least | {f"{KUEUE}/job-completions-equal-parallelism": "true"}
            spec["completionMode"] = "Indexed"
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec | {"suspend": True}}

    def _job_spec(self, pods: int, times: Json, selector: Json) -> Json:
        draw, annotations = self._draw, dict(times)
        # Kueue takes the nodes of a rack as one pool, which larger pods could find in pieces.
        gpus = 1 if self._levels[-1:] == [RACK] else draw.choice([0, 1, 1, 2])
        resources: Json = {"requests": {"cpu": draw.choice([1, 1, 2, "1500m"])}, "limits": {GPU: gpus} if gpus else {}}
        if "charging" in self.traits:
            resources["requests"] |= self._maybe(0.5, memory="1Gi")
        if self._levels and (mode := draw.choice(["required", "required", "preferred", "unconstrained", ""])):
            level = "true" if mode == "unconstrained" else draw.choice(self._levels)
            annotations[f"{KUEUE}/podset-{mode}-topology"] = level
        spec: Json = {
            "restartPolicy": "Never",
            "containers": [{"name": "main", "image": "none", "resources": resources}],
        }
        selector = selector | self._maybe(0.1, **{CAPACITY: draw.choice(self._groups[0][1])})
        spec |= {"nodeSelector": selector} | self._maybe(0.5, tolerations=[{"key": SPOT, "operator": "Exists"}])
        template = {"metadata": {"annotations": annotations}, "spec": spec}
        return {"parallelism": pods, "completions": pods, "template": template}


def _object(kind: str, name: str, **spec: Any) -> Json:
    return {"apiVersion": f"{KUEUE}/v1beta2", "kind": kind, "metadata": {"name": name}} | (
        {"spec": spec} if spec else {}
    )


def _node(name: str, gpus: int, labels: Json) -> Json:
    metadata = {"name": name, "labels": {HOST: name, **labels}}
    status = {"allocatable": {GPU: gpus, "cpu": 4 * gpus, "memory": "1Ti", "pods": 250}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}
