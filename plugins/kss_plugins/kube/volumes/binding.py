"""Persistent volumes that only some nodes can reach."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from pydantic import Field

from kss.framework import (
    ZONE,
    CycleState,
    Event,
    FilterPlugin,
    NodeBatch,
    NodeInfo,
    PluginArgs,
    Pod,
    PreBindPlugin,
    PreFilterPlugin,
    PreScorePlugin,
    ReservePlugin,
    ScorePlugin,
    Status,
)
from kss_plugins.kube.scoring_strategy import Shape
from kss_plugins.kube.statuses import SKIP, SUCCESS
from kss_plugins.kube.volumes.models import Claim, CsiDriver, StorageCapacity, Volume
from kss_plugins.kube.volumes.storage import Storage

_UNBOUND_IMMEDIATE = Status.unresolvable("pod has unbound immediate PersistentVolumeClaims")
_OUT_OF_REACH = "node(s) didn't match PersistentVolume's node affinity"
_NOTHING_TO_BIND = "node(s) didn't find available persistent volumes to bind"
_NO_SPACE = "node(s) did not have enough free storage"
_VOLUME_GONE = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"

_NO_CONTROLLER = (
    "These pods wait for a claim that is not bound and whose class is not WaitForFirstConsumer. "
    "Binding those is the job of the volume controller, which kss does not emulate."
)


class _Plan(NamedTuple):
    """How a node would satisfy the claims that wait for a consumer."""

    matched: Sequence[tuple[Claim, Volume]] = ()
    to_provision: Sequence[Claim] = ()
    obstacle: str = ""


class VolumeBinding(PreFilterPlugin, FilterPlugin, PreScorePlugin, ScorePlugin, ReservePlugin, PreBindPlugin):
    """Keep a pod to nodes that reach its volumes, and bind the claims that wait for their first consumer."""

    class Args(PluginArgs):
        bind_timeout_seconds: int = Field(default=600, ge=0)
        shape: Shape = ()

    args: Args
    ignores_pods = True
    retry_on = frozenset({Event.POD_REMOVED, Event.NODE_CHANGED})

    def setup(self) -> None:
        objects = self.handle.objects
        self._storage = self.handle.shared(Storage)
        self._reports_capacity = {driver.name for driver in objects.of(CsiDriver) if driver.spec.storage_capacity}
        self._capacities = objects.of(StorageCapacity)
        if self.args.shape:
            self.handle.notes.add("VolumeBinding's shape is not used: kss does not emulate StorageCapacityScoring.")

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        if not pod.spec.volumes:
            return SKIP
        claims = []
        for name, claim, _ in self._storage.uses(pod):
            if claim is None:
                return self._storage.refuse_for_missing_claim(pod, name)
            if claim.status.phase == "Lost":
                gone = f'bound to non-existent persistentvolume "{claim.spec.volume_name}"'
                return Status.unresolvable(f'persistentvolumeclaim "{name}" {gone}')
            if claim.metadata.deletion_timestamp:
                return Status.unresolvable(f'persistentvolumeclaim "{name}" is being deleted')
            claims.append(claim)
        if not all(self._storage.is_bound(claim) or self._storage.waits_for_consumer(claim) for claim in claims):
            self.handle.notes.add(_NO_CONTROLLER, pod)
            return _UNBOUND_IMMEDIATE
        return SUCCESS if claims else SKIP

    def retry_signature(self, pod: Pod) -> Hashable:
        return self._storage.claim_keys(pod)

    def filter_signature(self, pod: Pod) -> Hashable | None:
        bound, waiting = self._claims(pod)
        if any(map(self._storage.may_match, waiting)):
            return None  # Other pods take existing volumes, and so change the verdict.
        return (
            tuple(volume and volume.spec.node_affinity.fingerprint for volume in bound),
            tuple((claim.class_name, claim.size, claim.selected_node) for claim in waiting),
        )

    def filter(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        bound, waiting = self._claims(pod)
        reasons = [obstacle] if waiting and (obstacle := self._plan(waiting, node).obstacle) else []
        for volume in bound:
            if volume is None:
                return Status.unresolvable(*reasons, _VOLUME_GONE)
            if not volume.reaches(node.labels):
                return Status.unresolvable(_OUT_OF_REACH, *reasons)
        return Status.unresolvable(*reasons) if reasons else SUCCESS

    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Status:
        """Upstream scores only behind a feature gate that is off by default."""
        return SKIP

    def score_signature(self, pod: Pod) -> Hashable:
        return ()

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        return 0

    def reserve(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        if not pod.spec.volumes:
            return SUCCESS
        plan = self._plan(self._claims(pod)[1], node)
        if plan.obstacle:
            return Status.unschedulable(plan.obstacle)
        bindings = [*plan.matched, *((claim, self._provision(claim, node)) for claim in plan.to_provision)]
        for claim, volume in bindings:
            self._storage.bind(claim, volume)
        state[self.name] = [claim for claim, _ in bindings]
        return SUCCESS

    def unreserve(self, state: CycleState, pod: Pod, node: NodeInfo) -> None:
        for claim in state.pop(self.name, ()):
            self._storage.unbind(claim)

    def pre_bind(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        """Upstream waits here for the volumes. Ours are ready once reserved."""
        return SUCCESS

    def _claims(self, pod: Pod) -> tuple[list[Volume | None], list[Claim]]:
        """The volumes of the pod's bound claims, and the claims that wait for a consumer."""
        storage = self._storage
        bound: list[Volume | None] = []
        waiting: dict[str, Claim] = {}
        for name, claim, _ in storage.uses(pod):
            if claim is not None and storage.is_bound(claim):
                bound.append(storage.volume_of(claim))
            elif claim is not None and storage.waits_for_consumer(claim):
                waiting[name] = claim
        return bound, list(waiting.values())

    def _plan(self, waiting: Sequence[Claim], node: NodeInfo) -> _Plan:
        if any(claim.selected_node not in (None, node.name) for claim in waiting):
            return _Plan(obstacle=_NOTHING_TO_BIND)
        matched: list[tuple[Claim, Volume]] = []
        to_provision = [claim for claim in waiting if claim.selected_node]
        for claim in sorted((claim for claim in waiting if not claim.selected_node), key=lambda claim: claim.size):
            if volume := self._storage.match(claim, node.labels, besides=[volume for _, volume in matched]):
                matched.append((claim, volume))
            else:
                to_provision.append(claim)
        for claim in to_provision:
            storage_class = self._storage.classes[claim.class_name]
            if not storage_class.provisions_for(node.labels):
                return _Plan(obstacle=_NOTHING_TO_BIND)
            if claim.size and storage_class.provisioner in self._reports_capacity and not self._has_room(claim, node):
                return _Plan(obstacle=_NO_SPACE)
        return _Plan(matched, to_provision)

    def _has_room(self, claim: Claim, node: NodeInfo) -> bool:
        return any(
            each.storage_class_name == claim.class_name and each.has_room(claim, node.labels)
            for each in self._capacities
        )

    def _provision(self, claim: Claim, node: NodeInfo) -> Volume:
        """The volume that the class's driver would make: reachable from the node's part of the driver's topology."""
        storage_class, csi_node = self._storage.classes[claim.class_name], self._storage.csi_nodes.get(node.name)
        drivers = {each.name: each for each in (csi_node and csi_node.spec.drivers) or ()}
        if driver := drivers.get(storage_class.provisioner):
            keys = list(driver.topology_keys or ())
        else:
            keys = [each.key for term in storage_class.allowed_topologies for each in term.match_label_expressions]
            keys = keys or [ZONE]
        here = [{"key": key, "operator": "In", "values": [node.labels[key]]} for key in keys if key in node.labels]
        name = f"{claim.namespace}/{claim.name}"
        spec = {
            "csi": {"driver": storage_class.provisioner, "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": here}]}} if here else {},
        }
        return Volume.model_validate({"metadata": {"name": name}, "spec": spec})
