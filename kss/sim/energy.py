"""Power and energy, for a run whose input has a PowerTable."""

from array import array
from collections.abc import Mapping

import numpy as np

from kss.cluster.node_info import NodeInfo, Placement
from kss.cluster.physical import free_by_card
from kss.cluster.state import Cluster, ClusterListener
from kss.framework.metric import Metric
from kss.objects.gpu import WHOLE_GPU
from kss.objects.power import PowerSpec, power_spec
from kss.objects.quantity import CPU
from kss.scheduler.scheduler import Scheduler

_JOULES_PER_KILOWATT_HOUR = 3.6e6


def meter_over(scheduler: Scheduler, period: tuple[float, float]) -> None:
    for profile in scheduler.profiles.values():
        if isinstance(meter := profile.plugins.get(EnergyMeter.name), EnergyMeter):
            meter.period = period


class EnergyMeter(Metric):
    """Reports what the nodes draw at the end of a fill, or what they have used over a timed run."""

    period: tuple[float, float] | None = None
    """The times to report on, if the clock has run for longer."""

    def setup(self) -> None:
        self._meter = _Meter(power_spec(self.handle.objects) or PowerSpec(), self.handle.cluster)

    def report(self) -> Mapping[str, float]:
        if not self.handle.timed:
            return {"powerKilowatts": self._meter.kilowatts}
        start, end = self.period or (0, self.handle.clock.now)
        joules = self._meter.joules_between(start, end)
        return {
            "energyKilowattHours": joules / _JOULES_PER_KILOWATT_HOUR,
            "meanPowerKilowatts": joules / (end - start) / 1000 if end > start else self._meter.kilowatts,
        }


class _Meter(ClusterListener):
    """A trial and its undoing take no time, so they use no energy. A node draws power until it is removed."""

    def __init__(self, spec: PowerSpec, cluster: Cluster) -> None:
        self._spec, self._clock = spec, cluster.clock
        self._times, self._joules = array("d", [self._clock.now]), array("d", [0])
        """The energy used by each time at which the power changed."""
        self._milliwatts = 0
        """Whole, so that an undone trial leaves no rounding error."""
        self._milliwatts_by_row: dict[int, int] = {}
        for node in cluster:
            self.node_changed(None, node)
        cluster.listen(self)

    @property
    def kilowatts(self) -> float:
        return self._milliwatts / 1e6

    def pod_placed(self, placement: Placement, node: NodeInfo) -> None:
        self._set(node.row, self._watts(node))

    pod_removed = pod_placed

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if old is not None:
            self._set(old.row, 0)
        if new is not None:
            self._set(new.row, self._watts(new))

    def joules_between(self, start: float, end: float) -> float:
        self._advance()
        before, after = np.interp([start, end], self._times, self._joules)
        return float(after - before)

    def _watts(self, node: NodeInfo) -> float:
        free = free_by_card(node)
        gpus = self._spec.gpu_of(node.node).of(len(free), len(free) - free.count(WHOLE_GPU))
        return gpus + self._spec.cpu_socket.watts(node.node.allocatable.get(CPU, 0), node.free_cpu)

    def _set(self, row: int, watts: float) -> None:
        self._advance()
        milliwatts = round(watts * 1000)
        self._milliwatts += milliwatts - self._milliwatts_by_row.get(row, 0)
        self._milliwatts_by_row[row] = milliwatts

    def _advance(self) -> None:
        if (seconds := self._clock.now - self._times[-1]) > 0:
            self._joules.append(self._joules[-1] + self._milliwatts / 1000 * seconds)
            self._times.append(self._clock.now)
