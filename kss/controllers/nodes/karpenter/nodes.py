"""The nodes that a plan may put pods on, apart from those that it would launch."""

from collections.abc import Collection, Iterator

from kss.cluster.node_info import NodeInfo
from kss.cluster.table import Ints
from kss.controllers.nodes.karpenter.demands import Demand
from kss.controllers.nodes.karpenter.requirements import are_met
from kss.controllers.nodes.karpenter.topology import labels_of
from kss.controllers.nodes.machine import Machine
from kss.controllers.nodes.trial import Trial


class Nodes:
    """The ready nodes by name, and then the booting ones, which are added to the trial."""

    def __init__(self, trial: Trial, without: Collection[Machine] = ()) -> None:
        self._cluster = trial.cluster
        self.gone = {machine.name for machine in (*trial.fleet.leaving(), *without)}
        self._ready = self._cluster.table.present.copy()
        self._ready[[self._cluster.node(name).row for name in self.gone]] = False
        self._booting = {node.row: turn for turn, node in enumerate(trial.add_booting_nodes())}

    def ready(self) -> list[NodeInfo]:
        return sorted(self._cluster.batch(self._ready.nonzero()[0]), key=lambda node: node.name)

    def suitable(self, rows: Ints, demand: Demand, closed: Collection[str]) -> Iterator[NodeInfo]:
        """In order, those of the rows whose labels and taints suit."""
        known, infos = rows[rows < len(self._ready)], self._cluster.infos
        ready = sorted(self._cluster.batch(known[self._ready[known]]), key=lambda node: node.name)
        booting = sorted(self._booting.keys() & rows.tolist(), key=self._booting.__getitem__)
        for node in (*ready, *(infos[row] for row in booting)):
            is_open = node.name not in closed and not demand.untolerated(node.node.taints)
            if is_open and are_met(demand.requirements, labels_of(node)):
                yield node
