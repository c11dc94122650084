"""Persistent volumes that only some nodes can reach."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import Field

from kss.framework import (
    CycleState,
    Event,
    FilterPlugin,
    Ints,
    Mask,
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
from kss.framework.status import nothing_to_do
from kss_plugins.kube.node_labels import NodeLabels
from kss_plugins.kube.node_memo import NodeMemo
from kss_plugins.kube.scoring_strategy import Shape
from kss_plugins.kube.statuses import SKIP, SUCCESS
from kss_plugins.kube.volumes.plugin import VolumePlugin, uses_storage

if TYPE_CHECKING:
    from kss_plugins.kube.volumes.models import Claim, Volume

_UNBOUND_IMMEDIATE = Status.unresolvable("pod has unbound immediate PersistentVolumeClaims")
_OUT_OF_REACH = "node(s) didn't match PersistentVolume's node affinity"
_NOTHING_TO_BIND = "node(s) didn't find available persistent volumes to bind"
_NO_SPACE = "node(s) did not have enough free storage"
_VOLUME_GONE = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"

_NO_CONTROLLER = (
    "These pods wait for a claim that is not bound and whose class is not WaitForFirstConsumer. "
    "Binding those is the job of the volume controller, which kss does not emulate."
)
_NO_SCORES = "kss does not score nodes by storage capacity for these pods, whose claims wait for a consumer."
_UNKNOWN = -1
_FEW_CHANGES = 32


@dataclass(slots=True)
class _Verdicts:
    codes: Ints
    """By row."""
    statuses: dict[Status, int] = field(default_factory=dict)
    seen: int = 0
    """How much of the storage's journal they reflect."""


class _Plan(NamedTuple):
    """How a node would satisfy the claims that wait for a consumer."""

    matched: Sequence[tuple[Claim, Volume]] = ()
    to_provision: Sequence[Claim] = ()
    obstacle: str = ""


class VolumeBinding(
    VolumePlugin, PreFilterPlugin, FilterPlugin, PreScorePlugin, ScorePlugin, ReservePlugin, PreBindPlugin
):
    """Keep a pod to nodes that reach its volumes, and bind the claims that wait for their first consumer."""

    class Args(PluginArgs):
        bind_timeout_seconds: int = Field(default=600, ge=0)
        shape: Shape = ()

    args: Args
    ignores_pods = True
    retry_on = frozenset({Event.POD_REMOVED, Event.NODE_CHANGED})

    def setup(self) -> None:
        self._forget_verdicts()
        if self.args.shape and not self.handle.features.enabled("StorageCapacityScoring"):
            self.handle.notes.add("VolumeBinding's shape has no effect while the gate StorageCapacityScoring is off.")

    def storage_changed(self) -> None:
        super().storage_changed()
        self._forget_verdicts()

    def pre_signature(self, pod: Pod) -> Hashable | None:
        return None if uses_storage(pod.spec) else ()

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        if not pod.spec.volumes:
            return SKIP
        claims = []
        for name, claim, _ in self.storage.uses(pod):
            if claim is None:
                return self.refuse_for_missing_claim(pod, name)
            if claim.status.phase == "Lost":
                gone = f'bound to non-existent persistentvolume "{claim.spec.volume_name}"'
                return Status.unresolvable(f'persistentvolumeclaim "{name}" {gone}')
            if claim.metadata.deletion_timestamp:
                return Status.unresolvable(f'persistentvolumeclaim "{name}" is being deleted')
            claims.append(claim)
        if not all(self.storage.is_bound(claim) or self.storage.waits_for_consumer(claim) for claim in claims):
            self.handle.notes.unemulated("VolumeController", _NO_CONTROLLER, pod)
            return _UNBOUND_IMMEDIATE
        return SUCCESS if claims else SKIP

    def filter_signature(self, pod: Pod) -> Hashable | None:
        bound, waiting = self._claims(pod)
        if any(map(self.storage.may_match, waiting)):
            return None  # Other pods take existing volumes, and so change the verdict.
        return (
            tuple(volume and volume.spec.node_affinity.fingerprint for volume in bound),
            tuple((claim.class_name, claim.size, claim.selected_node) for claim in waiting),
        )

    def filter(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        return self._verdict(*self._claims(pod), node)

    def filter_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Iterator[tuple[Status, Mask]]:
        """A node's verdict stands for all like claims, until a volume that it reaches is taken or given back."""
        storage, (bound, waiting) = self.storage, self._claims(pod)
        wishes = [
            (each.class_name, each.selected_node, each.spec.fingerprint, storage.is_reserved_for(each) and each.key)
            for each in waiting
        ]
        known = self._verdicts[*wishes, *(volume and volume.spec.node_affinity.fingerprint for volume in bound)]
        changed, known.seen = storage.journal[known.seen : known.seen + _FEW_CHANGES], len(storage.journal)
        for volume in changed:
            required, labels = volume.spec.node_affinity.required, self.handle.shared(NodeLabels)
            if required is None or len(changed) == _FEW_CHANGES:
                known.codes[:] = _UNKNOWN
                break
            for term in required.node_selector_terms:
                known.codes[labels.satisfying(term.match_expressions)] = _UNKNOWN
        for node in self.handle.cluster.batch(nodes.rows[known.codes[nodes.rows] == _UNKNOWN]):
            known.codes[node.row] = known.statuses.setdefault(self._verdict(bound, waiting, node), len(known.statuses))
        codes = known.codes[nodes.rows]
        return ((status, codes == code) for status, code in known.statuses.items() if not status.ok)

    def _forget_verdicts(self) -> None:
        table = self.handle.cluster.table
        self._verdicts = NodeMemo[Hashable, _Verdicts](
            self.handle.cluster, lambda _: _Verdicts(np.full(table.size, _UNKNOWN))
        )

    def _verdict(self, bound: Sequence[Volume | None], waiting: Sequence[Claim], node: NodeInfo) -> Status:
        reasons = [obstacle] if waiting and (obstacle := self._plan(waiting, node).obstacle) else []
        for volume in bound:
            if volume is None:
                return Status.unresolvable(*reasons, _VOLUME_GONE)
            if not volume.reaches(node.labels):
                return Status.unresolvable(_OUT_OF_REACH, *reasons)
        return Status.unresolvable(*reasons) if reasons else SUCCESS

    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Status:
        if uses_storage(pod.spec) and self.handle.features.enabled("StorageCapacityScoring") and self._claims(pod)[1]:
            self.handle.notes.unemulated("StorageCapacityScoring", _NO_SCORES, pod)
        return SKIP

    def score_signature(self, pod: Pod) -> Hashable:
        return ()

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        return 0

    def _reserves_nothing(self, pod: Pod) -> bool:
        return not pod.spec.volumes

    def reserve(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        if not pod.spec.volumes:
            return SUCCESS
        plan = self._plan(self._claims(pod)[1], node)
        if plan.obstacle:
            return Status.unschedulable(plan.obstacle)
        bindings = [*plan.matched, *((claim, self.storage.provision(claim, node)) for claim in plan.to_provision)]
        for claim, volume in bindings:
            self.storage.bind(claim, volume)
        state[self.name] = [claim for claim, _ in bindings]
        return SUCCESS

    def unreserve(self, state: CycleState, pod: Pod, node: NodeInfo) -> None:
        for claim in state.pop(self.name, ()):
            self.storage.unbind(claim.key)

    pre_bind = nothing_to_do  # Upstream waits here for the volumes. Ours are ready once reserved.

    def _claims(self, pod: Pod) -> tuple[list[Volume | None], list[Claim]]:
        """The volumes of the pod's bound claims, and the claims that wait for a consumer."""
        storage = self.storage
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
            if volume := self.storage.match(claim, node.labels, besides=[volume for _, volume in matched]):
                matched.append((claim, volume))
            else:
                to_provision.append(claim)
        for claim in to_provision:
            if not self.storage.classes[claim.class_name].provisions_for(node.labels):
                return _Plan(obstacle=_NOTHING_TO_BIND)
            if not self.storage.has_room(claim, node.labels):
                return _Plan(obstacle=_NO_SPACE)
        return _Plan(matched, to_provision)
