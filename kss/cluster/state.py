"""The cluster: which nodes there are, and what runs on them."""

import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, cast

from kss.cluster.clock import Clock
from kss.cluster.devices import idle_devices
from kss.cluster.inventory import assign
from kss.cluster.node_info import Identical, NodeInfo, Placement, after_move, empty_node, with_node
from kss.cluster.table import Ints, NodeBatch, NodeTable
from kss.cluster.transaction import Transaction, UndoLog
from kss.objects.gpu import WHOLE_GPU
from kss.objects.node import Node
from kss.objects.pod import Pod

if TYPE_CHECKING:
    from kss.dra.ledger import Ledger

_FEW_NODES = 6  # Below this, NumPy costs more than it saves.


class ClusterListener:
    """Keeps something derived from the cluster up to date. It hears of trials too, and of their undoing."""

    def pod_placed(self, placement: Placement, node: NodeInfo) -> None: ...

    def pod_removed(self, placement: Placement, node: NodeInfo) -> None: ...

    def pods_moved(self, identical: Identical, node: NodeInfo, count: int) -> None:
        """Pods came together, or left if `count` is negative. `node` is as it is after them all."""
        tell = self.pod_placed if count > 0 else self.pod_removed
        for placement in identical:
            tell(placement, node)

    def moved_together(self, batches: Sequence[Identical], nodes: Sequence[NodeInfo], sign: int) -> None:
        """Pods that are all alike came to several nodes, or left them if `sign` is -1."""
        for identical, node in zip(batches, nodes, strict=True):
            self.pods_moved(identical, node, sign * len(identical))

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        """A node was added (no `old`), edited, or removed (no `new`). One that comes or goes has no pods."""


class Cluster:
    """Only keeps the books: whether a pod fits is the scheduler's question."""

    def __init__(self, nodes: Sequence[Node] = (), clock: Clock | None = None) -> None:
        self.clock = clock or Clock()
        self.table = NodeTable(len(nodes))
        self._infos: list[NodeInfo | None] = [None] * len(nodes)
        self.infos = cast(Sequence[NodeInfo], self._infos)
        """The nodes by row. Only rows that are `table.present` hold one."""
        self.capacity_gpu_milli = 0
        self.free_gpu_milli = 0
        self.has_cards = False
        """Whether any node so far has had GPUs that are not all alike and whole. See `GpuHardware.cards`."""
        self.when_cards_appear: list[Callable[[], None]] = []
        self.ledger: Ledger | None = None
        """The ResourceClaims and their devices, in a run that has any."""
        self._rows: dict[str, int] = {}
        self._spare_rows = list(range(len(nodes)))
        self._placements: dict[Pod, Placement] = {}
        self.placement_of: Callable[[Pod], Placement | None] = self._placements.get
        self._listeners: list[ClusterListener] = []
        self._movers: list[ClusterListener] = []
        """Those that want to hear of pods."""
        self.undo_log = UndoLog()
        for node in nodes:
            self.add_node(node)

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, node: str) -> bool:
        return node in self._rows

    def __iter__(self) -> Iterator[NodeInfo]:
        return (info for info in self._infos if info is not None)

    def node(self, name: str) -> NodeInfo:
        return self.infos[self._rows[name]]

    def batch(self, rows: Ints | None = None) -> NodeBatch:
        """The nodes in some rows, or all."""
        return NodeBatch(self.table, self.infos, self.table.present.nonzero()[0] if rows is None else rows)

    def placements(self) -> Iterator[Placement]:
        """Every placed pod, node by node."""
        return (placement for info in self for placement in info.placements)

    def listen(self, listener: ClusterListener) -> None:
        """Tell a listener of every change from now on."""
        self._listeners.append(listener)
        hooks = ("pod_placed", "pod_removed", "pods_moved")
        if any(getattr(type(listener), hook) is not getattr(ClusterListener, hook) for hook in hooks):
            self._movers.append(listener)

    def transaction(self) -> Transaction:
        return Transaction(self.undo_log)

    def claims_frozen(self) -> AbstractContextManager[None]:
        """For a trial in which pods that leave keep their claimed devices and those that come get none, as upstream's
        are. Open the transaction inside it.
        """
        return self.ledger.frozen() if self.ledger else nullcontext()

    def on_rollback(self, undo: Callable[[], object]) -> None:
        """Have state kept elsewhere undone with the open transaction, if there is one."""
        if self.undo_log.depth:
            self.undo_log.steps.append(undo)

    def place(self, pod: Pod, node: str, gpus: tuple[int, ...] | None = None) -> Placement:
        """Put a pod on a node, on the given devices or else on the tightest."""
        info = self.node(node)
        placement = assign(pod, info, gpus, self.ledger, None, self.clock.now)
        self._move(info, (placement,), 1)
        return placement

    def place_identical(self, pods: Sequence[Pod], counts: Iterable[tuple[NodeInfo, int]]) -> list[Identical]:
        """Put pods that share their `spec` and `gpu` on some nodes, so many on each, on the first idle devices."""
        gpu, now, left, nodes, batches = pods[0].gpu, self.clock.now, iter(pods), [], []
        for info, count in counts:
            name, milli = info.name, gpu.on(info.gpu).milli
            lots = idle_devices(info.gpu_free, gpu.devices)[:count] if gpu.devices else [()] * count
            batches.append(tuple([Placement(next(left), name, devices, milli, now) for devices in lots]))
            nodes.append(info)
        self._move_together(nodes, batches, 1)
        return batches

    def put_back(self, placement: Placement) -> None:
        """Restore a placement that `remove` returned, or make one that was worked out for the node as it is."""
        self._move(self.infos[self._rows[placement.node]], (placement,), 1)

    def remove(self, pod: Pod) -> Placement:
        placement = self._placements[pod]
        self._move(self.infos[self._rows[placement.node]], (placement,), -1)
        return placement

    def remove_all(self, pods: Iterable[Pod]) -> list[Placement]:
        placements = [self._placements[pod] for pod in pods]
        for _, run in groupby(placements, attrgetter("pod.spec", "pod.gpu", "milli_each")):
            by_node: dict[str, Identical] = {}
            for placement in run:
                by_node[placement.node] = (*by_node.get(placement.node, ()), placement)
            self._move_together([self.infos[self._rows[name]] for name in by_node], list(by_node.values()), -1)
        return placements

    def add_node(self, node: Node) -> NodeInfo:
        if node.name in self._rows:
            raise ValueError(f"there is already a node {node.name}")
        if not self._spare_rows:
            self.table.grow()
            self._spare_rows.extend(range(len(self._infos), self.table.size))
            self._infos.extend([None] * len(self._spare_rows))
        info = empty_node(node, self._spare_rows[0])
        self._change_node(info.row, info)
        return info

    def update_node(self, node: Node) -> NodeInfo:
        """Replace the node of this name. Its pods stay."""
        info = with_node(self.node(node.name), node)
        self._change_node(info.row, info)
        return info

    def remove_node(self, name: str) -> list[Placement]:
        """Take a node away with its pods, and return where they were."""
        placements = self.remove_all(self.node(name).pods)
        self._change_node(self._rows[name], None)
        return placements

    def _move(self, old: NodeInfo, identical: Identical, count: int, new: NodeInfo | None = None) -> None:
        """Record that pods came, or left if `count` is negative. Only an undo gives the node as it is after that."""
        placements = self._placements
        for placement in identical:
            if count < 0:
                del placements[placement.pod]
            elif placement.pod in placements:
                raise ValueError(f"{placement.pod.key} is already on {placements[placement.pod].node}")
            else:
                placements[placement.pod] = placement
        if new is None:
            new = after_move(old, identical, count)
            if self.undo_log.depth:
                self.undo_log.steps.append(partial(self._move, new, identical, -count, old))
        self.free_gpu_milli += new.free_gpu_milli - old.free_gpu_milli
        self._infos[new.row] = new
        self.table.write_pods(new, placement.pod, count)
        for listener in self._movers:
            listener.pods_moved(identical, new, count)

    def _move_together(
        self, old: list[NodeInfo], batches: list[Identical], sign: int, new: list[NodeInfo] | None = None
    ) -> None:
        """As `_move` for each of some different nodes, whose pods are all alike."""
        counts = [sign * len(identical) for identical in batches]
        if len(old) < _FEW_NODES:
            for move in zip(old, batches, counts, strict=True):
                self._move(*move)
            return
        moved = {placement.pod: placement for identical in batches for placement in identical}
        if sign < 0:
            for pod in moved:
                del self._placements[pod]
        elif placed := self._placements.keys() & moved.keys():
            raise ValueError(f"{min(pod.key for pod in placed)} is already on a node")
        else:
            self._placements.update(moved)
        if new is None:
            new = list(map(after_move, old, batches, counts))
            self.on_rollback(partial(self._move_together, new, batches, -sign, old))
        for before, after in zip(old, new, strict=True):
            self.free_gpu_milli += after.free_gpu_milli - before.free_gpu_milli
            self._infos[after.row] = after
        self.table.write_many(new, batches[0][0].pod, counts)
        for listener in self._movers:
            listener.moved_together(batches, new, sign)

    def _change_node(self, row: int, new: NodeInfo | None) -> None:
        self.on_rollback(partial(self._write_node, row, self._infos[row]))
        self._write_node(row, new)

    def _write_node(self, row: int, new: NodeInfo | None) -> None:
        old, self._infos[row] = self._infos[row], new
        for info, sign in ((old, -1), (new, 1)):
            if info is not None:
                self.capacity_gpu_milli += sign * info.gpu.devices * WHOLE_GPU
                self.free_gpu_milli += sign * info.free_gpu_milli
        if old is None and new is not None:
            self._rows[new.name] = row
            self._spare_rows.remove(row)
        elif new is None and old is not None:
            del self._rows[old.name]
            bisect.insort(self._spare_rows, row)
        self.table.write_node(row, new)
        if new and new.gpu.cards and not self.has_cards:
            self.has_cards = True
            for callback in self.when_cards_appear:
                callback()
        for listener in self._listeners:
            listener.node_changed(old, new)
