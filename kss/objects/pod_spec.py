"""The pod spec, and the manifests that hold one."""

import marshal
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from kss.objects.constraints import (
    Affinity,
    NodeAffinityRules,
    PodAffinityTerm,
    Taint,
    Toleration,
    TopologySpreadConstraint,
)
from kss.objects.containers import Container, Resources, peak_thousandths
from kss.objects.model import CompleteModel, Integer, Kind, Model, ObjectMeta
from kss.objects.quantity import CPU, MEMORY, ResourceList, from_thousandths, thousandths
from kss.objects.selectors import NodeSelector, NodeSelectorTerm, Requirement
from kss.objects.times import Timestamp

NODE_NAME_FIELD = "metadata.name"

# What kube-scheduler's scoring assumes of a container that requests nothing.
_STAND_INS = {CPU: thousandths("100m"), MEMORY: thousandths("200Mi")}

EXTENDED_CLAIM = "kss-extended-resources"
"""The name that kss gives, among a pod's claims, to the one that kube-scheduler makes for its extended resources."""


class PodResourceClaim(CompleteModel):
    name: str
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.resource_claim_name) == bool(self.resource_claim_template_name):
            raise ValueError("give either resourceClaimName or resourceClaimTemplateName")
        return self


class SchedulingGate(Model):
    name: str


class SchedulingGroup(Model):
    pod_group_name: str = ""


class WorkloadReference(Model):
    name: str
    pod_group: str
    pod_group_replica_key: str = ""


class PodSpec(Model):
    """Shared by all pods of one template. It hashes by identity, so it is a cheap key for what is derived from it."""

    containers: tuple[Container, ...] = Field(min_length=1)
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    overhead: ResourceList = Field(default_factory=dict)
    node_name: str = ""
    node_selector: dict[str, str] = Field(default_factory=dict)
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] = ()
    scheduler_name: str = ""
    scheduling_gates: tuple[SchedulingGate, ...] = ()
    scheduling_group: SchedulingGroup | None = None
    workload_ref: WorkloadReference | None = None
    """What Kubernetes 1.35 has in place of `scheduling_group`."""
    priority: Integer | None = Field(default=None, ge=-(2**31), lt=2**31)
    priority_class_name: str = ""
    preemption_policy: Literal["PreemptLowerPriority", "Never"] = "PreemptLowerPriority"
    runtime_class_name: str = ""
    host_network: bool = False
    volumes: tuple[dict[str, Any], ...] = ()
    resource_claims: tuple[PodResourceClaim, ...] = ()

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    @cached_property
    def requests(self) -> Mapping[str, int]:
        """What the pod needs of a node, with init containers, sidecars, pod-level resources and overhead."""
        return self._total({}, pod_level=True)

    @cached_property
    def scoring_requests(self) -> Mapping[str, int]:
        """What a placed pod counts for in scores: as `requests`, with stand-ins for missing CPU and memory."""
        # With pod-level requests, a stand-in is only for a resource that nothing in the pod asks for.
        unasked = {name: amount for name, amount in _STAND_INS.items() if name not in self.requests}
        return self._total(unasked if self.pod_level_thousandths() else _STAND_INS, pod_level=True)

    @cached_property
    def container_scoring_requests(self) -> Mapping[str, int]:
        """As `scoring_requests`, without pod-level resources: NodeResourcesFit scores an incoming pod so."""
        return self._total(_STAND_INS, pod_level=False)

    def with_claims(self, names: Mapping[str, str]) -> Self:
        """With some entries of `resourceClaims` set to name these ResourceClaims. An empty name drops the entry."""
        entries = {entry.name: entry for entry in self.resource_claims}
        entries |= {entry: PodResourceClaim(name=entry, resource_claim_name=it) for entry, it in names.items() if it}
        return self.changed(resource_claims=tuple(it for it in entries.values() if names.get(it.name) != ""))

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)

    def selects_node(self, name: str, labels: Mapping[str, str]) -> bool:
        """Whether a node satisfies `nodeSelector` and the required node affinity."""
        rules = self.affinity.node_affinity if self.affinity else None
        return self.node_selector.items() <= labels.items() and (
            rules is None or rules.required is None or rules.required.matches(name, labels)
        )

    def pod_affinity_terms(self) -> Iterator[PodAffinityTerm]:
        """Required and preferred, for and against."""
        for rules in (self.affinity.pod_affinity, self.affinity.pod_anti_affinity) if self.affinity else ():
            if rules:
                yield from (*rules.required, *(each.pod_affinity_term for each in rules.preferred))

    def with_tolerations(self, tolerations: Iterable[Toleration]) -> Self:
        """Add those that it lacks."""
        present = {each.fingerprint for each in self.tolerations}
        added = tuple(each for each in tolerations if each.fingerprint not in present)
        return self.changed(tolerations=self.tolerations + added) if added else self

    def pinned_to(self, node_name: str) -> Self:
        """With the node's name in place of any required node affinity, as a DaemonSet's pods have it."""
        term = NodeSelectorTerm(match_fields=(Requirement(key=NODE_NAME_FIELD, operator="In", values=(node_name,)),))
        affinity, required = self.affinity or Affinity(), NodeSelector(node_selector_terms=(term,))
        rules = (affinity.node_affinity or NodeAffinityRules()).changed(required=required)
        return self.changed(affinity=affinity.changed(node_affinity=rules))

    def with_each_container(self, change: Callable[[Container], Container]) -> Self:
        spec = self.changed(containers=tuple(map(change, self.containers)))
        return spec.changed(init_containers=tuple(map(change, self.init_containers))) if self.init_containers else spec

    def _total(self, stand_ins: Mapping[str, int], *, pod_level: bool) -> Mapping[str, int]:
        everyone = (*self.containers, *self.init_containers)
        if stand_ins and self.resources is None and all(each.asks_for(stand_ins) for each in everyone):
            return self.requests
        total = peak_thousandths(self.containers, self.init_containers, stand_ins)
        if pod_level:
            total |= self.pod_level_thousandths()
        for name, quantity in self.overhead.items():
            total[name] = total.get(name, 0) + thousandths(quantity)
        return {name: from_thousandths(name, amount) for name, amount in total.items()}

    def pod_level_thousandths(self) -> dict[str, int]:
        if self.resources is None:
            return {}
        requests = {name: thousandths(quantity) for name, quantity in self.resources.requests.items()}
        if self.resources.limits:
            # The API server fills in missing requests: from the containers, or else from the limit.
            limits = {name: thousandths(quantity) for name, quantity in self.resources.limits.items()}
            containers = peak_thousandths(self.containers, self.init_containers, {})
            requests = limits | {name: containers[name] for name in (CPU, MEMORY) if name in containers} | requests
        return {
            name: amount for name, amount in requests.items() if name in (CPU, MEMORY) or name.startswith("hugepages-")
        }


class PodTemplate(CompleteModel):
    metadata: ObjectMeta = Field(default_factory=ObjectMeta)
    spec: PodSpec

    @field_validator("spec", mode="before")
    @classmethod
    def _shared(cls, given: Any) -> Any:
        """Templates that are written alike get one spec, so that what is derived from it is derived once."""
        try:
            return _spec_of(marshal.dumps(given, 2))  # Later versions give equal values unequal bytes.
        except ValueError:
            return given  # It is a model already, or has a mistake that is now reported in its place.


@lru_cache(maxsize=1024)
def _spec_of(packed: bytes) -> PodSpec:
    return PodSpec.model_validate(marshal.loads(packed))


class ClaimStatus(Model):
    name: str = EXTENDED_CLAIM
    resource_claim_name: str = ""


class PodStatus(Model):
    phase: str = ""
    start_time: Timestamp | None = None
    nominated_node_name: str = ""
    resource_claim_statuses: tuple[ClaimStatus, ...] = ()
    extended_resource_claim_status: ClaimStatus | None = None


class PodManifest(Kind):
    KIND = "Pod"

    spec: PodSpec
    status: PodStatus | None = None
