"""The filter that keeps devices from being over-committed."""

from collections.abc import Hashable, Iterator

import numpy as np

from kss.cluster.cards import fit_cards, open_cards
from kss.cluster.devices import devices_suit
from kss.cluster.node_info import NodeInfo
from kss.cluster.table import IDLE_GPUS, ROOMIEST_GPU, Mask, NodeBatch
from kss.framework.cycle_state import CycleState
from kss.framework.demands import Demands
from kss.framework.events import Event
from kss.framework.points import FilterPlugin, PreFilterPlugin
from kss.framework.status import SKIP, SUCCESS, Status
from kss.objects.gpu import NVIDIA_GPU, WHOLE_GPU
from kss.objects.pod import Pod

_TOO_FEW = Status.unresolvable("node(s) had too few GPUs")
_CORDONED = Status.unresolvable("node(s) had too few GPUs that are not cordoned")
_WRONG_MODEL = Status.unresolvable("node(s) had a different GPU model")
_TOO_SMALL = Status.unresolvable("node(s) had GPUs with too little memory")
_UNKNOWN_SIZE = Status.unresolvable("node(s) had no nvidia.com/gpu.memory label")
_TAKEN = Status.unschedulable("node(s) had too few idle GPUs")
_NO_ROOM = Status.unschedulable("node(s) had no GPU with room for the share")
_NAMED_TAKEN = Status.unschedulable("node(s) had no room on the GPUs that the pod names")


class DeviceFit(PreFilterPlugin, FilterPlugin):
    """Keep a pod off nodes that lack the devices that it needs.

    Every profile ends its filters with this one, unless it already has a subclass of it.
    """

    checks_room = True
    retry_on = frozenset({Event.POD_REMOVED, Event.NODE_CHANGED})

    def setup(self) -> None:
        self.handle.cluster.when_cards_appear.append(lambda: self.handle.invalidate(self))

    def pre_signature(self, pod: Pod) -> Hashable:
        return ()

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        return SUCCESS if pod.gpu.devices else SKIP

    def filter_signature(self, pod: Pod) -> Hashable:
        return pod.gpu, NVIDIA_GPU in pod.requests, self._may_claim()

    def filter(self, state: CycleState, pod: Pod, node: NodeInfo) -> Status:
        hardware = node.gpu
        if pod.gpu.resource:
            return SUCCESS
        if not hardware.plain_devices and NVIDIA_GPU in pod.requests and self._may_claim():
            return SUCCESS  # DynamicResources supplies the resource here.
        return _verdict_by_card(pod, node) if hardware.cards else _verdict(pod, node)

    def filter_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Iterator[tuple[Status, Mask]]:
        if (demands := DeviceFit._column_demands(self, pod)) is None:
            verdicts = [DeviceFit.filter(self, state, pod, node) for node in nodes]
            for status in filter(SUCCESS.__ne__, dict.fromkeys(verdicts)):
                yield status, np.array([each is status for each in verdicts])
        for column, amount in demands or ():
            too_few = nodes.allocatable(IDLE_GPUS) < pod.gpu.devices
            yield _TOO_FEW, too_few
            yield _TAKEN if column == IDLE_GPUS else _NO_ROOM, (nodes.free(column) < amount) & ~too_few

    def _may_claim(self) -> bool:
        ledger = self.handle.cluster.ledger
        return bool(ledger and NVIDIA_GPU in ledger.reader.extended_resources)

    def _column_demands(self, pod: Pod) -> Demands | None:
        request = pod.gpu
        if request.models or request.memory_mib or request.min_memory_mib or request.indices or request.resource:
            return None
        if request.devices and (self.handle.cluster.has_cards or self._may_claim()):
            return None
        if request.milli == WHOLE_GPU or not request.devices:
            return ((IDLE_GPUS, request.devices),) if request.devices else ()
        return ((ROOMIEST_GPU, request.milli),) if request.devices == 1 else None


def _verdict_by_card(pod: Pod, node: NodeInfo) -> Status:
    request = pod.gpu
    if fit_cards(pod, node) is not None:
        return SUCCESS
    if fit_cards(pod, node, idle=True) is not None:
        return _NAMED_TAKEN if request.indices else _NO_ROOM if request.is_share else _TAKEN
    cards = max((part.cards for part in request.parts), default=request.devices)
    if cards > node.gpu.plain_devices:
        return _TOO_FEW
    if cards > node.gpu.plain_devices - sum(card.is_cordoned for card in node.gpu.cards):
        return _CORDONED
    return _WRONG_MODEL if len(open_cards(request._replace(min_memory_mib=0), node)) < cards else _TOO_SMALL


def _verdict(pod: Pod, node: NodeInfo) -> Status:
    request, hardware = pod.gpu, node.gpu
    if request.devices > hardware.devices:
        return _TOO_FEW
    if request.models and not request.accepts_model(hardware.model):
        return _WRONG_MODEL
    if request.memory_mib or request.min_memory_mib:
        request = request.on(hardware)
        if not hardware.memory_mib:
            return _UNKNOWN_SIZE
        if request.milli > WHOLE_GPU or request.min_memory_mib > hardware.memory_mib:
            return _TOO_SMALL
    if request.indices:
        return SUCCESS if devices_suit(pod, node, request.indices) else _NAMED_TAKEN
    if request.milli == WHOLE_GPU:
        return SUCCESS if node.idle_gpus >= request.devices else _TAKEN
    return SUCCESS if sorted(node.gpu_free)[-request.devices] >= request.milli else _NO_ROOM
