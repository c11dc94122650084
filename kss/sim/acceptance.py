"""How pods of each size fared in a fill."""

from collections import defaultdict
from collections.abc import Iterable

from kss.objects.gpu import GpuHardware, GpuRequest
from kss.sim.results import Record

NO_GPU, SHARE = "none", "share"


class Acceptance(Record):
    size: str
    """`none`, `share`, or the number of whole GPUs."""
    offered: int
    accepted: int
    first_refusal_percent: float | None
    """The GPU demand that had arrived, of capacity. None if no pod was refused, or pods were not tried in turn."""


def size_of(request: GpuRequest) -> str:
    return SHARE if request.is_share else str(request.devices or NO_GPU)


def smallest_first(size: str) -> int:
    return int(size) if size.isdigit() else -(size == NO_GPU)


def acceptance(pods: Iterable[tuple[GpuRequest, str]], usual: GpuHardware, capacity_milli: int) -> list[Acceptance]:
    """Each pod comes with its state, in the order of arrival. With no capacity given there are no first refusals.

    A pod that no node could ever take is not the policy's refusal, and would hide the first one that is.
    """
    states: dict[str, list[str]] = defaultdict(list)
    first_refusals: dict[str, float] = {}
    arrived, last = 0, None
    for request, state in pods:
        if request is not last:  # Pods come in runs.
            last, size, milli = request, size_of(request), request.on(usual).total_milli
        states[size].append(state)
        arrived += milli
        if capacity_milli and size not in first_refusals and state in ("clusterFull", "blocked"):
            first_refusals[size] = round(100 * arrived / capacity_milli, 2)
    return [
        Acceptance(
            size=size,
            offered=len(states[size]),
            accepted=states[size].count("bound"),
            first_refusal_percent=first_refusals.get(size),
        )
        for size in sorted(states, key=smallest_first)
    ]
