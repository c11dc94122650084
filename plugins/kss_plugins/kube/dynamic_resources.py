"""Dynamic resource allocation: giving devices to a pod's ResourceClaims."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from kss.framework import (
    CycleState,
    Diagnosis,
    Event,
    FilterPlugin,
    Ints,
    NodeBatch,
    NodeInfo,
    Observer,
    PluginArgs,
    Pod,
    PostFilterPlugin,
    PreBindPlugin,
    PreEnqueuePlugin,
    PreFilterPlugin,
    PreScorePlugin,
    ReservePlugin,
    ScorePlugin,
    Status,
    scale_to_highest,
)
from kss.framework.status import nothing_to_do
from kss.objects.documents import Document
from kss_plugins.kube.statuses import SKIP, SUCCESS

if TYPE_CHECKING:
    from kss.framework.claims import Ledger, PodClaim

_GROUP = "resource.k8s.io"
_KINDS = ("DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate")
_FIRST_SUBREQUEST_SCORE = 8
_EARLIER_PRE_FILTERS = ("NodeAffinity", "VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone")
_GAVE_UP = "The search for some pods' devices was given up. kube-scheduler searches for 10 s, and might find them."

_NO_DEVICES = Status.unresolvable("cannot allocate all claims")
_INVALID_POOLS = Status.unresolvable("invalid resource pools were encountered")
_ELSEWHERE = Status.unresolvable("resourceclaim not available on the node")
_TIMED_OUT = Status.unresolvable("timed out trying to allocate devices")
_NOTHING_TO_FREE = Status.unschedulable("no new claims to deallocate")
_STILL_STUCK = Status.unschedulable("still not schedulable")
_FREED = Status.unschedulable("deallocation of ResourceClaim completed")
_NEVER_RAN = Status.error("not found")


class DynamicResources(
    PreEnqueuePlugin,
    PreFilterPlugin,
    FilterPlugin,
    PostFilterPlugin,
    PreScorePlugin,
    ScorePlugin,
    ReservePlugin,
    PreBindPlugin,
    Observer,
):
    """Keep a pod off nodes where its claims cannot have devices, and from 1.35 prefer its first subrequests.

    The cluster allocates the devices when it places the pod, so Reserve and PreBind have nothing left to do.
    """

    class Args(PluginArgs):
        # Both limit real time, of which a cycle here takes none.
        filter_timeout: str | None = None
        binding_timeout: str | None = None

    checks_room = True
    retry_on = frozenset({Event.POD_BOUND, Event.POD_REMOVED, Event.NODE_CHANGED, Event.OBJECT_CHANGED})

    def setup(self) -> None:
        self._ledger: Ledger | None = None
        self._gated: dict[Pod, None] = {}
        if any(self.handle.objects.documents(_GROUP, kind) for kind in _KINDS):
            self._open()

    def object_changed(self, old: Document | None, new: Document | None) -> None:
        if (document := new or old) and document.group == _GROUP:
            self._open()
            self.handle.invalidate(self)
            gated, self._gated = self._gated, {}
            self.handle.activate(*gated)

    def pre_enqueue(self, pod: Pod) -> Status:
        if pod.spec.resource_claims and self._open().reader.resolve(pod).missing:
            self._gated[pod] = None
            return Status.unresolvable(self._open().refusal(pod))
        return SUCCESS

    def pre_signature(self, pod: Pod) -> Hashable:
        return self._open().pre_signature(pod) if self._has_claims(pod) else ()

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        if not self._has_claims(pod):
            return SKIP
        refusal = self._open().refusal(pod)
        return Status.unresolvable(refusal) if refusal else SUCCESS

    def filter_signature(self, pod: Pod) -> Hashable | None:
        return self._open().signature(pod) if self._has_claims(pod) else ()

    def filter(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        if not self._has_claims(pod):
            return SUCCESS
        ledger = self._open()
        try:
            # To tell a pod that never fits, the scheduler asks about a node as if it were empty.
            is_emptied = not node.placements and bool(self.handle.cluster.infos[node.row].placements)
            fits = ledger.can_allocate(pod, node.node, idle=is_emptied)
        except ledger.Error as error:
            return Status.error(str(error))
        except ledger.TooLong:
            self.handle.notes.unemulated("filterTimeout", _GAVE_UP)
            return _TIMED_OUT
        if not fits:
            flaws = (pool.flaw for pool in ledger.devices_on(node.node).pools)
            return _INVALID_POOLS if ledger.catalog.rules.skips_broken_pools and any(flaws) else _NO_DEVICES
        held = ledger.allocated_already(pod)
        if elsewhere := [use.key for use in held if not use.allocation.is_available(node.name, node.labels)]:
            state.setdefault(self.name, set()).update(elsewhere)
            return _ELSEWHERE
        return SUCCESS

    def post_filter(self, state: CycleState, pod: Pod, diagnosis: Diagnosis) -> Status:
        # Upstream fails to find its own state if an earlier PreFilter refused the pod, and so preemption never runs.
        refusal = diagnosis.failure.pre_filter
        if refusal and refusal.plugin in _EARLIER_PRE_FILTERS and refusal.about == "other":
            return _NEVER_RAN
        if not self._has_claims(pod) or (refusal and refusal.plugin == self.name):
            return _NOTHING_TO_FREE
        for key in sorted(state.get(self.name, ())):
            if self._open().deallocate(pod, key):
                self._after_deallocation(pod)
                return _FREED
        return _STILL_STUCK

    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Status:
        return SUCCESS if self._alternatives(pod) else SKIP

    def score_signature(self, pod: Pod) -> Hashable | None:
        return self.filter_signature(pod) if self._alternatives(pod) else ()

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        if not (claims := self._alternatives(pod)):
            return 0
        granted = {
            (use.entry, it.request) for use in self._open().propose(pod, node.node) for it in use.allocation.grants
        }
        return sum(
            _FIRST_SUBREQUEST_SCORE - position
            for each in claims
            for alternatives in each.claim.requests
            for position, request in enumerate(alternatives)
            if "/" in request.name and (each.entry, request.name) in granted
        )

    def normalize_scores(self, state: CycleState, pod: Pod, nodes: NodeBatch, scores: Ints) -> Ints:
        return scale_to_highest(scores)

    reserve = pre_bind = nothing_to_do

    def unreserve(self, state: CycleState, pod: Pod, node: NodeInfo) -> None:
        pass

    def explain(self, pod: Pod) -> str | None:
        if not self._has_claims(pod) or (diagnosis := self.handle.evaluate(pod).diagnosis) is None:
            return None
        short = (
            node.node for node in self.handle.cluster if (it := diagnosis.rejection(node)) and it.status == _NO_DEVICES
        )
        return self._open().obstacles(pod, short) or None

    def _open(self) -> Ledger:
        if self._ledger is None:
            from kss.framework.claims import open_ledger

            self._ledger = open_ledger(self.handle)
        return self._ledger

    def _has_claims(self, pod: Pod) -> bool:
        return bool(pod.spec.resource_claims or (self._ledger and self._ledger.reader.resolve(pod).extended))

    def _alternatives(self, pod: Pod) -> list[PodClaim]:
        """The pod's claims that have `firstAvailable`, if the version scores those."""
        is_scored = pod.spec.resource_claims and self.handle.features.at_least("1.35")
        claims = self._open().reader.resolve(pod).claims if is_scored else ()
        return [each for each in claims if any("/" in alternatives[0].name for alternatives in each.claim.requests)]

    def _after_deallocation(self, pod: Pod) -> None:
        """Devices are now free on a node that has not changed, and the pod may have others."""

        def forget() -> None:
            self.handle.invalidate(self)

        forget()
        self.handle.cluster.on_rollback(forget)
        self.handle.activate(pod)
