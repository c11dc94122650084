"""The workload as a mix of pod types, which is all that FGD knows of the future."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from kss.objects.gpu import WHOLE_GPU, GpuHardware
from kss.objects.pod import Pod
from kss.objects.quantity import CPU
from kss.objects.simon import TypicalPodsConfig


class PodType(NamedTuple):
    """Memory is left out, as in the paper. The order of the fields breaks ties in popularity."""

    cpu: int
    milli: int
    devices: int
    models: str


def scoring_cpu(pod: Pod) -> int:
    """A pod's millicores as scorers count them: 100 for a container that asks for none."""
    return pod.spec.scoring_requests[CPU]


def count_types(pods: Iterable[Pod], hardware: GpuHardware) -> Counter[PodType]:
    """How many pods there are of each type. Requests by GPU memory are sized for `hardware`."""
    counts: Counter[PodType] = Counter()
    for (cpu, request), count in Counter((scoring_cpu(pod), pod.gpu) for pod in pods).items():
        counts[PodType(cpu, request.on(hardware).milli, request.devices, request.models)] += count
    return counts


def typical_types(counts: Counter[PodType], config: TypicalPodsConfig | None = None) -> dict[PodType, float]:
    """The most popular types, most popular first, with weights that add up to 1. The default is the paper's rule."""
    config = config or TypicalPodsConfig(is_involved_cpu_pods=True, pod_popularity_threshold=95, pod_increase_step=1)
    usual = TypicalPodsConfig.model_fields
    threshold = config.pod_popularity_threshold or usual["pod_popularity_threshold"].default
    step = config.pod_increase_step or usual["pod_increase_step"].default
    ranked = sorted(
        (
            (count * (1 + kind.devices * config.gpu_res_weight if kind.milli == WHOLE_GPU else 1.0), kind)
            for kind, count in counts.items()
            if kind.devices or config.is_involved_cpu_pods
        ),
        reverse=True,
    )
    running = list(accumulate(count for count, _ in ranked))
    if not running:
        return {}
    total = running[-1]
    needed = bisect_left(running, threshold * total / 100) + 1
    taken = min(math.ceil(needed / step) * step, len(ranked))
    # Two divisions, not one: FGD's truncated scores depend on the last bit of these weights.
    return {kind: (count / total) / (running[taken - 1] / total) for count, kind in ranked[:taken]}
