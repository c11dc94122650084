"""Power and energy, for a run whose input has a PowerTable."""

from collections.abc import Mapping

from kss.cluster.node_info import NodeInfo, Placement
from kss.cluster.physical import free_by_card
from kss.cluster.state import Cluster, ClusterListener
from kss.framework.metric import Metric
from kss.objects.gpu import WHOLE_GPU
from kss.objects.power import PowerSpec, power_spec
from kss.objects.quantity import CPU

_JOULES_PER_KILOWATT_HOUR = 3.6e6


class EnergyMeter(Metric):
    """Reports what the nodes draw at the end of a fill, or what they have used by the end of a timed run."""

    def setup(self) -> None:
        self._meter = _Meter(power_spec(self.handle.objects) or PowerSpec(), self.handle.cluster)

    def report(self) -> Mapping[str, float]:
        return self._meter.report(timed=self.handle.timed)


class _Meter(ClusterListener):
    """A trial and its undoing take no time, so they use no energy. A node draws power until it is removed."""

    def __init__(self, spec: PowerSpec, cluster: Cluster) -> None:
        self._spec, self._clock = spec, cluster.clock
        self._start = self._metered_until = self._clock.now
        self._joules = 0.0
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

    def report(self, *, timed: bool) -> dict[str, float]:
        if not timed:
            return {"powerKilowatts": self.kilowatts}
        self._advance()
        seconds = self._metered_until - self._start
        return {
            "energyKilowattHours": self._joules / _JOULES_PER_KILOWATT_HOUR,
            "meanPowerKilowatts": self._joules / seconds / 1000 if seconds else self.kilowatts,
        }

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
        self._joules += self._milliwatts / 1000 * (self._clock.now - self._metered_until)
        self._metered_until = self._clock.now
