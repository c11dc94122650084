"""Devices in results: those that a pod has through its claims, and the use of each GPU model."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

from kss.cluster.node_info import Placement
from kss.cluster.physical import free_milli
from kss.cluster.state import Cluster
from kss.objects.gpu import WHOLE_GPU
from kss.objects.mig import RESOURCE_PREFIX
from kss.objects.pod import Pod
from kss.objects.pod_spec import EXTENDED_CLAIM
from kss.sim.results import Record

if TYPE_CHECKING:
    from kss.dra.claims import Allocation
    from kss.dra.ledger import ClaimUse
    from kss.sim.replay.ledger import Ledger, Stint


class ClaimedDevice(Record):
    claim: str | None
    """The entry's name in `spec.resourceClaims`. None for a device that stands for an extended resource."""
    request: str
    driver: str
    pool: str
    device: str


def listed_gpus(pod: Pod, cards: tuple[int, ...]) -> tuple[int, ...]:
    """A MIG slice is no GPU that its node offers, and its card is only kss's guess, so a result names none."""
    return () if pod.gpu.resource.startswith(RESOURCE_PREFIX) else cards


def claimed_devices(uses: Iterable[ClaimUse]) -> tuple[ClaimedDevice, ...]:
    return tuple(
        ClaimedDevice(
            claim=None if use.entry == EXTENDED_CLAIM else use.entry,
            request=request,
            driver=device.driver,
            pool=device.pool,
            device=device.name,
        )
        for use in uses
        for request, device, _, _ in use.allocation.grants
    )


def held_cards(placement: Placement, cluster: Cluster) -> tuple[tuple[int, ...], int]:
    """The cards that a result names for a pod, and its milli over them all.

    That includes devices shared through a claim, which count for only one pod in the cluster's figures.
    """
    if not placement.gpus:
        return (), 0
    hardware = cluster.node(placement.node).gpu
    cards, each = hardware.on_cards(placement.gpus, placement.milli_each)
    milli = (
        sum(it.milli * hardware.part_of(it.card) for it in placement.shares) if placement.shares else each * len(cards)
    )
    return listed_gpus(placement.pod, cards), round(milli)


def use_by_model(cluster: Cluster) -> dict[str, Any]:
    """For a result's `reports`, if the GPUs are of several models."""
    capacity, free = Counter[str](), Counter[str]()
    for node in cluster:
        capacity[node.gpu.model] += node.gpu.card_count * WHOLE_GPU
        free[node.gpu.model] += free_milli(node)
    return _table(
        {"model": model, "gpus": milli // WHOLE_GPU, "allocatedPercent": round(100 - 100 * free[model] / milli, 1)}
        for model, milli in sorted(capacity.items())
        if milli
    )


def with_handovers(stints: list[Stint]) -> list[Stint]:
    """A shared claim's GPUs count for the pod that allocated it. After that, for the one that stays longest."""
    sharers: dict[Allocation, list[Stint]] = {}
    for stint in stints:
        for allocation in {use.allocation: None for use in stint.claims if use.key} if stint.claims else ():
            sharers.setdefault(allocation, []).append(stint)
    if not sharers:
        return stints
    from kss.dra.gpus import counted_milli

    handovers = []
    for allocation, (first, *others) in sharers.items():
        last = max(others, key=lambda stint: stint.end, default=first)
        if last.end > first.end and last.gpus and (milli := sum(map(counted_milli, allocation.grants))):
            rest = replace(last, start=first.end, gpus=last.gpus[:1], milli_each=milli, hourly_price=0)
            handovers.append(replace(rest, evicted=False, preempted=False))
    return stints + handovers


def timed_use_by_model(ledger: Ledger, begin: float, end: float) -> dict[str, Any]:
    """As `use_by_model`, over a replay's period. A pod's wait counts up to its first start on the model."""

    def within(start: float, stop: float) -> float:
        return max(min(stop, end) - max(start, begin), 0)

    model_of = {span.node.name: span.node.gpu.model for span in ledger.node_spans if span.node.gpu.devices}
    if len(set(model_of.values())) < 2:
        return {}
    offered, used = defaultdict[str, float](float), defaultdict[str, float](float)
    for span in ledger.node_spans:
        if not span.booting:
            offered[span.node.gpu.model] += span.node.gpu.card_count * within(span.start, span.end)
    waits: defaultdict[str, dict[Pod, float]] = defaultdict(dict)
    for stint in with_handovers(ledger.stints):
        if stint.gpus and (model := model_of.get(stint.node)) is not None:
            used[model] += len(stint.gpus) * stint.milli_each / WHOLE_GPU * within(stint.start, stint.end)
            if run := ledger.pods.get(stint.pod):
                waits[model].setdefault(stint.pod, stint.start - run.submitted)
    return _table(
        {
            "model": model,
            "gpuHours": round(seconds / 3600, 2),
            "allocatedPercent": round(100 * used[model] / seconds, 1),
            "pods": len(waits[model]),
            "meanWaitSeconds": round(fmean(waits[model].values()), 1) if waits[model] else None,
        }
        for model, seconds in sorted(offered.items())
        if seconds
    )


def _table(rows: Iterable[dict[str, Any]]) -> dict[str, Any]:
    table = [row | {"model": row["model"] or "unknown"} for row in rows]
    return {"gpuModels": table} if len(table) > 1 else {}
