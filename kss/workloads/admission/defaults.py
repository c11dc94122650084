"""What the API server adds to a pod when it is created, so that hand-written YAML schedules as it really would."""

from collections.abc import Iterable
from functools import cache
from typing import Self

from pydantic import Field

from kss.errors import suggest
from kss.objects.constraints import Toleration
from kss.objects.containers import Container
from kss.objects.documents import Objects, Source
from kss.objects.model import Kind, Model
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.pod_spec import PodSpec
from kss.objects.priority import WELL_KNOWN_PRIORITIES, PriorityClass
from kss.objects.quantity import ResourceList
from kss.objects.scenario import Scenario
from kss.workloads.admission import extended_resources
from kss.workloads.admission.limit_ranges import LimitRanges

NOT_READY = "node.kubernetes.io/not-ready"
UNREACHABLE = "node.kubernetes.io/unreachable"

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


class Admission:
    """Completes pod specs from the classes and limit ranges of the input. Doing so twice changes nothing."""

    def __init__(self, objects: Objects, notes: Notes, nodes: Iterable[Node]) -> None:
        self._notes = notes
        self._priority_classes = {each.name: each for each in objects.of(PriorityClass)}
        self._runtime_classes = {each.name: each for each in objects.of(RuntimeClass)}
        defaults = [each for each in self._priority_classes.values() if each.global_default]
        self._default_priority = min(defaults, key=lambda each: each.value, default=None)
        self.limit_ranges = LimitRanges(objects)
        self.tolerates_extended_resources = extended_resources.is_on(objects, nodes)
        self._admitted: dict[tuple[PodSpec, str], PodSpec] = {}

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        admission = cls(scenario.objects, scenario.notes, scenario.nodes)
        for spec in dict.fromkeys(pod.spec for pod in scenario.pods):
            admission.learn_priority(spec)
        return admission

    def learn_priority(self, spec: PodSpec) -> None:
        """A dump often lacks the classes, but each of its pods shows what its own is worth."""
        if spec.priority is not None and spec.priority_class_name not in ("", *self._priority_classes):
            learnt = PriorityClass(value=spec.priority, preemption_policy=spec.preemption_policy)
            self._priority_classes[spec.priority_class_name] = learnt
            self._admitted.clear()

    def admit(self, spec: PodSpec, namespace: str, source: Source) -> PodSpec:
        """Everything but label keys, which differ between the pods of a template."""
        if (spec, namespace) not in self._admitted:
            self._admitted[spec, namespace] = self._completed(spec, namespace, source)
        return self._admitted[spec, namespace]

    def _completed(self, spec: PodSpec, namespace: str, source: Source) -> PodSpec:
        for step in (self._with_priority, self._with_runtime_class):
            spec = step(spec, source)
        spec = self.limit_ranges.with_defaults(spec, namespace)
        if spec.host_network:
            spec = spec.with_each_container(_on_host_network)
        added = [_for_a_while(key) for key in (NOT_READY, UNREACHABLE) if not _mentions(spec, key)]
        if self.tolerates_extended_resources:
            added += extended_resources.tolerations_for(spec)
        return spec.with_tolerations(added)

    def _with_priority(self, spec: PodSpec, source: Source) -> PodSpec:
        name = spec.priority_class_name
        if spec.priority is not None:
            return spec
        if name and name not in self._priority_classes:
            if name in WELL_KNOWN_PRIORITIES:
                return spec.changed(priority=WELL_KNOWN_PRIORITIES[name])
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
        return spec.with_tolerations(runtime.scheduling.tolerations)


def _mentions(spec: PodSpec, key: str) -> bool:
    return any(each.key in ("", key) and each.effect in ("", "NoExecute") for each in spec.tolerations)


@cache
def _for_a_while(key: str) -> Toleration:
    return Toleration(key=key, operator="Exists", effect="NoExecute", toleration_seconds=_DEFAULT_TOLERATION_SECONDS)


def _on_host_network(container: Container) -> Container:
    ports = tuple(port.changed(host_port=port.host_port or port.container_port) for port in container.ports)
    return container.changed(ports=ports) if ports else container
