"""Which published devices are GPUs, on which card each is, and how much of the card it counts for."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from kss.dra.candidates import NodeDevices
from kss.dra.claims import Claim, Grant, Request
from kss.dra.device import Amounts, Device
from kss.dra.pod_claims import ClaimReader
from kss.dra.pools import Catalog
from kss.dra.rules import Rules
from kss.objects.cards import CLAIMED, WHOLE_GPU, Card, joined, whole_cards
from kss.objects.documents import Objects
from kss.objects.dra import MOST_DEVICES_IN_A_CLAIM, ResourceClaim
from kss.objects.gpu import NO_GPU, GpuRequest
from kss.objects.mig import slice_milli
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.objects.pod_spec import PodSpec
from kss.objects.quantity import thousandths


def is_gpu(device: Device) -> bool:
    """By the name that the vendors' drivers share: gpu.nvidia.com, gpu.amd.com, gpu.intel.com."""
    return device.driver.startswith("gpu.")


def card_of(device: Device) -> str:
    """Equal for a GPU and its partitions."""
    if uuid := device.attribute("parentUUID") or device.attribute("uuid"):
        return str(uuid)
    return device.spec.consumes_counters[0].counter_set if device.spec.consumes_counters else device.name


def milli_of(device: Device, consumed: Amounts | None = None) -> int:
    """A MIG device counts by its compute slices; any other by the greatest part that it takes of anything."""
    milli = slice_milli(str(device.attribute("profile") or ""), str(device.attribute("productName") or ""))
    if not milli:
        parts = (draw.amount * WHOLE_GPU // draw.total for draw in device.draws if draw.total)
        milli = min(max(parts, default=WHOLE_GPU), WHOLE_GPU)
    sizes = {name: thousandths(capacity.value) for name, capacity in device.spec.capacity.items()}
    shares = (milli * amount // sizes[name] for name, amount in consumed or () if sizes.get(name))
    return max(min(max(shares, default=milli), milli), 1)


def counted_milli(grant: Grant) -> int:
    """What a grant counts for in the figures."""
    counts = is_gpu(grant.device) and grant.device.reach.node_name and not grant.admin_access
    return milli_of(grant.device, grant.consumed) if counts else 0


def _with_published_gpus(node: Node, catalog: Catalog) -> Node:
    """The node with a card for each GPU in its own ResourceSlices, after those of its device plugins."""
    hardware = node.gpu
    offered = [card for card in hardware.cards if card.resource != CLAIMED]
    if not hardware.cards:
        offered = [Card("", hardware.model, hardware.memory_mib)] * hardware.devices
    published = _cards(device for device in NodeDevices(catalog, node) if is_gpu(device) and device.reach.node_name)
    cards = (*offered, *published)
    if cards == hardware.cards or (not published and len(cards) == hardware.devices):
        return node
    first = published[0] if published else Card()
    model, memory = hardware.model or first.model, hardware.memory_mib or first.memory_mib
    pieces = joined(hardware.pieces[: len(offered)], whole_cards(len(published)))
    hardware = hardware._replace(devices=len(cards), model=model, memory_mib=memory, cards=cards, pieces=pieces)
    return replace(node, gpu=hardware)


def _cards(devices: Iterable[Device]) -> list[Card]:
    """In the order of their numbers, which is that of `nvidia-smi`. A slice lists them in any order."""
    cards: dict[str, Card] = {}
    for device in sorted(devices, key=lambda it: [int(digits[:9]) for digits in re.findall(r"\d+", it.name)]):
        uuid, memory = card_of(device), device.spec.capacity.get("memory")
        size = thousandths(memory.value) // 1000 // 2**20 if memory else 0
        if uuid not in cards or cards[uuid].memory_mib < size:
            model = str(device.attribute("productName") or device.attribute("model") or "")
            cards[uuid] = Card(CLAIMED, model.replace(" ", "-"), size, uuid)
    return list(cards.values())


class GpuCounter:
    """Gives nodes and pods the GPUs that they have through DRA, so that figures, quotas and scorers see them."""

    def __init__(self, objects: Objects, pods: Iterable[Pod]) -> None:
        self._users = Counter(
            (pod.namespace, it.resource_claim_name) for pod in pods for it in pod.spec.resource_claims
        )
        self._catalog = Catalog(objects, Rules())
        self._reader = ClaimReader(objects, self._catalog)
        self._sizes: dict[object, tuple[int, int]] = {}
        self._requests: dict[tuple[PodSpec, str], GpuRequest] = {}

    def node(self, node: Node) -> Node:
        return _with_published_gpus(node, self._catalog)

    def pod(self, pod: Pod) -> Pod:
        """Which devices it will get is not yet known, so it asks for the least that would do.

        A claim that pods share counts for none of them until it is allocated.
        """
        if not pod.spec.resource_claims or (pod.gpu.devices and pod.gpu.resource != CLAIMED):
            return pod
        if (key := (pod.spec, pod.namespace)) not in self._requests:
            claims = self._reader.resolve(pod).claims
            own = (it.claim for it in claims if not it.source or self._is_own(it.source, pod))
            self._requests[key] = self._estimate(own)
        return pod if pod.gpu == self._requests[key] else replace(pod, gpu=self._requests[key])

    def _is_own(self, claim: ResourceClaim, pod: Pod) -> bool:
        is_generated = claim.metadata.controller is not None and claim.metadata.controller.kind == "Pod"
        return is_generated or (pod.owner is None and self._users[claim.namespace, claim.name] < 2)

    def _estimate(self, claims: Iterable[Claim]) -> GpuRequest:
        devices = milli = 0
        for claim in claims:
            for alternatives in claim.requests:
                count, each = min(filter(any, map(self._size, alternatives)), key=math.prod, default=(0, 0))
                devices, milli = devices + count, milli + count * each
        return GpuRequest(devices, milli // devices, resource=CLAIMED) if devices else NO_GPU

    def _size(self, request: Request) -> tuple[int, int]:
        if request.admin_access or request.device_class not in self._catalog.classes:
            return 0, 0
        key = request.device_class, request.selectors, request.capacity, request.wanted
        if key not in self._sizes:
            self._sizes[key] = self._measure(request)
        return self._sizes[key]

    def _measure(self, request: Request) -> tuple[int, int]:
        """How many devices, and the milli of each, by the first pool that has any. For `All`, by the smallest pool."""
        selectors, sizes = self._catalog.class_selectors(request.device_class) + request.selectors, []
        for driver, pool in self._catalog.pool_names():
            devices = self._catalog.devices_in(driver, pool)
            if found := [it for it in devices if is_gpu(it) and it.reach.node_name and not it.mismatch(selectors)]:
                sizes.append(
                    (
                        min(request.wanted or len(found), MOST_DEVICES_IN_A_CLAIM),
                        min(_least_milli(it, request) for it in found),
                    )
                )
                if request.wanted:
                    break
        return min(sizes, default=(0, 0))


def _least_milli(device: Device, request: Request) -> int:
    """Sevenths are rounded down, so that a pod never seems to ask for more than the last slice of a card has left."""
    milli = milli_of(device, device.consumption(request.capacity) if device.shareable else None)
    rounded_up = {round(WHOLE_GPU * slices / 7): WHOLE_GPU * slices // 7 for slices in range(1, 7)}
    return rounded_up.get(milli, milli)
