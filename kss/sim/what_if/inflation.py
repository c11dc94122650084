"""How much more of the same workload the cluster would take."""

import math
from collections.abc import Iterator
from fractions import Fraction
from random import Random
from typing import Literal

from kss.inputs import limits
from kss.objects.pod import Pod
from kss.objects.quantity import CPU
from kss.sim.arrivals import fresh_copy
from kss.sim.fill import Fill
from kss.sim.what_if.records import GpuState, Inflation


def inflate(fill: Fill, ratio: float, stage: Literal["initial", "final"]) -> Inflation:
    """Offer clones of the workload's pods, measure, and take them away again."""
    scheduler, before = fill.scheduler, GpuState.of(fill.scheduler)
    originals = len(scheduler.workload.pods)
    wanted = math.ceil(Fraction(str(ratio)) * originals) - originals
    limits.PODS.check(originals + wanted, "the inflation")
    clones = list(_clones(fill, wanted))
    if len(clones) < wanted:
        scheduler.notes.add("Inflation stopped early: one more clone would take total CPU or GPU demand past capacity.")
    placed = [pod for pod in clones if scheduler.try_once(pod) is None]
    after = GpuState.of(scheduler)
    for pod in placed:
        scheduler.delete(pod)
    return Inflation(
        stage=stage, wanted_pods=wanted, offered_pods=len(clones), placed_pods=len(placed), before=before, after=after
    )


def _clones(fill: Fill, count: int) -> Iterator[Pod]:
    workload, simon = fill.scheduler.workload, fill.scenario.simon
    own_seed = simon.spec.custom_config.workload_inflation_config.seed if simon else 0
    # Seeded afresh, so that the same clones are offered before and after descheduling.
    random = Random(f"inflation {fill.scheduler.seed} {own_seed}")

    def milli(pod: Pod) -> int:
        return pod.gpu.on(workload.usual_hardware).total_milli

    spare_cpu = sum(node.node.allocatable.get(CPU, 0) for node in fill.cluster) - sum(pod.cpu for pod in fill.pods)
    spare_milli = fill.cluster.capacity_gpu_milli - sum(map(milli, fill.pods))
    for number in range(count):
        pod = random.choice(workload.pods)
        spare_cpu, spare_milli = spare_cpu - pod.cpu, spare_milli - milli(pod)
        if spare_cpu < 0 or spare_milli < 0:
            return
        yield fresh_copy(pod, f"{pod.name}-clone-{number}")
