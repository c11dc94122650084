"""AMD's compute partitions, which its device plugin offers as `amd.com/gpu` or under names like `amd.com/cpx_nps4`."""

from collections.abc import Mapping

GPU = "amd.com/gpu"
_MODE_LABEL = "amd.com/compute-memory-partition"
_PARTITIONS = {"spx": 1, "dpx": 2, "tpx": 3, "qpx": 4, "cpx": 8}
RESOURCES = (GPU, *(f"amd.com/{compute}_nps{memory}" for compute in _PARTITIONS for memory in (1, 2, 4, 8)))


def partitions_per_card(resource: str, labels: Mapping[str, str], model: str) -> int:
    """1 for a resource that is not AMD's, or whose mode nothing tells."""
    mode = (labels.get(_MODE_LABEL, "") if resource == GPU else resource.removeprefix("amd.com/")).partition("_")[0]
    # CPX makes a partition of each compute die, and the MI300A has six.
    return 6 if mode == "cpx" and "MI300A" in model else _PARTITIONS.get(mode, 1)
