"""What the API server adds to a pod when it is created, so that hand-written YAML schedules as it really would."""

from functools import cache

from pydantic import Field

from kss.errors import suggest
from kss.objects.constraints import Toleration
from kss.objects.containers import Container, Resources
from kss.objects.documents import Objects, Source
from kss.objects.model import Kind, Model
from kss.objects.notes import Notes
from kss.objects.pod_spec import PodSpec
from kss.objects.priority import KAI_PRIORITY_CLASSES, PriorityClass
from kss.objects.quantity import ResourceList, thousandths

NOT_READY = "node.kubernetes.io/not-ready"
UNREACHABLE = "node.kubernetes.io/unreachable"

_WELL_KNOWN_PRIORITIES = {
    "system-node-critical": 2_000_001_000,
    "system-cluster-critical": 2_000_000_000,
    **KAI_PRIORITY_CLASSES,
}
_DEFAULT_TOLERATION_SECONDS = 300


class _Overhead(Model):
    pod_fixed: ResourceList = Field(default_factory=dict)


class _RuntimeScheduling(Model):
    node_selector: dict[str, str] = Field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Kind):
    API_GROUP = "node.k8s.io"
    KIND = "RuntimeClass"

    overhead: _Overhead = Field(default_factory=_Overhead)
    scheduling: _RuntimeScheduling = Field(default_factory=_RuntimeScheduling)


class _Range(Model):
    type: str
    min: ResourceList = Field(default_factory=dict)
    max: ResourceList = Field(default_factory=dict)
    default: ResourceList = Field(default_factory=dict)
    default_request: ResourceList = Field(default_factory=dict)


class _LimitRangeSpec(Model):
    limits: tuple[_Range, ...] = ()


class LimitRange(Kind):
    KIND = "LimitRange"

    spec: _LimitRangeSpec = Field(default_factory=_LimitRangeSpec)


class Admission:
    """Completes pod specs from the classes and limit ranges of the input. Doing so twice changes nothing."""

    def __init__(self, objects: Objects, notes: Notes) -> None:
        self._notes = notes
        self._priority_classes = {each.name: each for each in objects.of(PriorityClass)}
        self._runtime_classes = {each.name: each for each in objects.of(RuntimeClass)}
        defaults = [each for each in self._priority_classes.values() if each.global_default]
        self._default_priority = min(defaults, key=lambda each: each.value, default=None)
        self._ranges: dict[str, list[_Range]] = {}
        for limit_range in objects.of(LimitRange):
            ranges = self._ranges.setdefault(limit_range.namespace, [])
            ranges += [each for each in limit_range.spec.limits if each.type == "Container"]

    def learn_priority(self, spec: PodSpec) -> None:
        """A dump often lacks the classes, but each of its pods shows what its own is worth."""
        if spec.priority is not None and spec.priority_class_name not in ("", *self._priority_classes):
            learnt = PriorityClass(value=spec.priority, preemption_policy=spec.preemption_policy)
            self._priority_classes[spec.priority_class_name] = learnt

    def admit(self, spec: PodSpec, namespace: str, source: Source) -> PodSpec:
        """Everything but `merge_label_keys`, which differs between the pods of a template."""
        for step in (self._with_priority, self._with_runtime_class):
            spec = step(spec, source)
        ranges = self._ranges.get(namespace, [])

        def complete(containers: tuple[Container, ...]) -> tuple[Container, ...]:
            containers = tuple(self._within_ranges(each, ranges, source) for each in containers)
            return tuple(map(_on_host_network, containers)) if spec.host_network else containers

        if ranges or spec.host_network:
            spec = spec.changed(containers=complete(spec.containers))
            if spec.init_containers:
                spec = spec.changed(init_containers=complete(spec.init_containers))
        untolerated = [key for key in (NOT_READY, UNREACHABLE) if not _mentions(spec, key)]
        return with_tolerations(spec, [_for_a_while(key) for key in untolerated])

    def _with_priority(self, spec: PodSpec, source: Source) -> PodSpec:
        name = spec.priority_class_name
        if spec.priority is not None:
            return spec
        if name and name not in self._priority_classes:
            if name in _WELL_KNOWN_PRIORITIES:
                return spec.changed(priority=_WELL_KNOWN_PRIORITIES[name])
            hint = suggest(name, self._priority_classes) if self._priority_classes else ""
            raise source.at("spec", "priorityClassName").error(
                f"the input has no PriorityClass {name!r}. "
                f"Add it (`kubectl get priorityclass -o yaml` prints a cluster's). {hint}".strip()
            )
        found = self._priority_classes[name] if name else self._default_priority
        if found is None:
            return spec
        policy = spec if "preemption_policy" in spec.model_fields_set else found
        return spec.changed(
            priority=found.value, priority_class_name=name or found.name, preemption_policy=policy.preemption_policy
        )

    def _with_runtime_class(self, spec: PodSpec, source: Source) -> PodSpec:
        name = spec.runtime_class_name
        if name not in self._runtime_classes:
            if name and not spec.overhead:
                self._notes.add(
                    f"The input has no RuntimeClass {name!r}, so any overhead, node selector or toleration "
                    "that it gives to pods is left out."
                )
            return spec
        runtime = self._runtime_classes[name]
        for key, value in runtime.scheduling.node_selector.items():
            if spec.node_selector.get(key, value) != value:
                raise source.at("spec", "nodeSelector").error(
                    f"{key}: {spec.node_selector[key]!r} conflicts with {value!r} in RuntimeClass {name!r}. Remove it."
                )
        spec = spec.changed(
            overhead=spec.overhead or runtime.overhead.pod_fixed,
            node_selector=spec.node_selector | runtime.scheduling.node_selector,
        )
        return with_tolerations(spec, list(runtime.scheduling.tolerations))

    def _within_ranges(self, container: Container, ranges: list[_Range], source: Source) -> Container:
        for each in ranges:
            given = container.resources or Resources()
            limits = each.max | each.default | given.limits
            requests = each.min | each.max | each.default | each.default_request | given.limits | given.requests
            container = container.changed(resources=given.changed(limits=limits, requests=requests))
            too_low = [name for name, least in each.min.items() if thousandths(requests[name]) < thousandths(least)]
            too_high = [
                name
                for name, most in each.max.items()
                if max(thousandths(requests[name]), thousandths(limits[name])) > thousandths(most)
            ]
            if outside := too_low + too_high:
                self._notes.add(
                    f"{source}: the {outside[0]} of container {container.name!r} is outside its namespace's "
                    "LimitRange. A cluster would refuse the pod; kss schedules it."
                )
        return container


def with_tolerations(spec: PodSpec, tolerations: list[Toleration]) -> PodSpec:
    """Add those that the spec lacks."""
    present = {each.fingerprint for each in spec.tolerations}
    added = tuple(each for each in tolerations if each.fingerprint not in present)
    return spec.changed(tolerations=spec.tolerations + added) if added else spec


def _mentions(spec: PodSpec, key: str) -> bool:
    return any(each.key in ("", key) and each.effect in ("", "NoExecute") for each in spec.tolerations)


@cache
def _for_a_while(key: str) -> Toleration:
    return Toleration(key=key, operator="Exists", effect="NoExecute", toleration_seconds=_DEFAULT_TOLERATION_SECONDS)


def _on_host_network(container: Container) -> Container:
    ports = tuple(port.changed(host_port=port.host_port or port.container_port) for port in container.ports)
    return container.changed(ports=ports) if ports else container
