"""What the nodes come to. A machine is paid for from its launch, so its boot counts."""

from kss.cluster.node_info import NodeInfo
from kss.framework.events import Observer
from kss.objects.node import Node
from kss.serving.tally import Tally
from kss.sim.world import World


class Bill(Observer):
    def __init__(self, world: World) -> None:
        self.nodes, self.gpus, self.hourly_cost = (Tally(world.clock) for _ in range(3))
        self._notes = world.notes
        self._open: dict[str, Node] = {}
        for info in world.cluster:
            self._start(info.node)
        world.observe(self)

    def node_launched(self, node: Node) -> None:
        self._start(node)

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if new:
            self._start(new.node)
        elif old:
            self._charge(self._open.pop(old.name), -1)

    def _start(self, node: Node) -> None:
        if node.name not in self._open:
            self._open[node.name] = node
            self._charge(node, 1)
            if node.hourly_cost is None:
                self._notes.add("Nodes without the annotation kss.io/hourly-cost cost nothing here.")

    def _charge(self, node: Node, sign: int) -> None:
        self.nodes.add(sign)
        self.gpus.add(sign * node.gpu.card_count)
        self.hourly_cost.add(sign * (node.hourly_cost or 0))
