"""The cluster as NumPy columns, a row a node, for code that sweeps all nodes."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kss.cluster.node_info import NodeInfo
from kss.objects.gpu import WHOLE_GPU
from kss.objects.pod import Pod
from kss.objects.pod_spec import PodSpec
from kss.objects.quantity import CPU, MEMORY, PODS

Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

IDLE_GPUS = "idle GPUs"
ROOMIEST_GPU = "milli free on the roomiest GPU"
"""Two columns of `free` that are no resource of Kubernetes."""

_RECENT_CHANGES = 64
_MOST_CELL_PLANS = 4096


class _Columns(dict[str, Ints]):
    """A column for each resource; one that no node has is all zeros."""

    def __init__(self, size: int) -> None:
        self.size = size

    def __missing__(self, resource: str) -> Ints:
        return self.setdefault(resource, np.zeros(self.size, np.int64))

    def grow(self, size: int) -> None:
        self.size = size
        self.update({resource: _padded(column, size) for resource, column in self.items()})


class _Cells(dict[str, memoryview]):
    """The memory of the same columns, in which one number is quicker to write than through NumPy."""

    def __init__(self, columns: _Columns) -> None:
        self._columns = columns

    def __missing__(self, resource: str) -> memoryview:
        return self.setdefault(resource, self._columns[resource].data)


class NodeTable:
    """Read it, never write it. Rows that hold no node are not `present`.

    Columns are replaced by longer ones when the table grows, so do not keep one across a change of nodes.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.present: Mask = np.zeros(size, np.bool_)
        self.allocatable = _Columns(size)
        self.free = _Columns(size)
        self.stand_ins = _Columns(size)
        """The CPU and memory that scorers count besides the requests, for containers that ask for none."""
        self.has_stand_ins = False
        self.free_gpu_milli: Ints = np.zeros(size, np.int64)
        self.generation: Ints = np.zeros(size, np.int64)
        """Takes a number never used before whenever a row changes, even by a rollback."""
        self.node_generation: Ints = np.zeros(size, np.int64)
        """The same, for changes to the node itself rather than to what runs on it."""
        self.version = 0
        """The latest generation of any row."""
        self.node_version = 0
        """The latest node generation of any row."""
        self._slots_counted_at = self._spare_slots = 0
        """At least this many more pods fit on every node, by its count of pods alone."""
        self._recent: deque[int] = deque(maxlen=_RECENT_CHANGES)
        self._open_cells()

    def recent_changes(self, version: int) -> Collection[int] | None:
        """The rows that changed after a version, if that was only a few changes ago. This needs no sweep."""
        behind = self.version - version
        if behind > _RECENT_CHANGES:
            return None
        return {self._recent[-1]} if behind == 1 else set(islice(reversed(self._recent), behind))

    def recent_rows(self, version: int) -> Iterable[int]:
        """As `recent_changes`, for a version that is known to be recent. A row may repeat."""
        return islice(reversed(self._recent), self.version - version)

    def all_have_a_slot(self) -> bool:
        """True only if no node has as many pods as it allows. That is looked up once in a while."""
        if self._spare_slots < 1 and self.version > self._slots_counted_at + _RECENT_CHANGES:
            slots = self.free[PODS][self.present]
            self._spare_slots, self._slots_counted_at = int(slots.min()) if len(slots) else 0, self.version
        return self._spare_slots > 0

    def grow(self) -> None:
        self.size = size = 2 * self.size + 8
        self.present = np.pad(self.present, (0, size - len(self.present)))
        self.free_gpu_milli = _padded(self.free_gpu_milli, size)
        self.generation = _padded(self.generation, size)
        self.node_generation = _padded(self.node_generation, size)
        for columns in (self.allocatable, self.free, self.stand_ins):
            columns.grow(size)
        self._open_cells()

    def write_node(self, row: int, info: NodeInfo | None) -> None:
        """Record that a node was added, edited or removed."""
        for column in (*self.allocatable.values(), *self.free.values(), self.free_gpu_milli):
            column[row] = 0
        self.present[row], self._spare_slots = info is not None, 0
        self.version = self.node_version = self.generation[row] = self.node_generation[row] = self.version + 1
        self._recent.append(row)
        if info is not None:
            for resource in (*info.node.allocatable, *info.requested):
                self.allocatable[resource][row] = info.node.allocatable.get(resource, 0)
                self.free[resource][row] = info.free(resource)
            self.free_gpu_milli[row], self.idle_gpus[row] = info.free_gpu_milli, info.idle_gpus
            self.roomiest_gpu[row] = max(info.gpu_free, default=0)
            self.allocatable[IDLE_GPUS][row] = info.gpu.devices

    def write_pods(self, info: NodeInfo, pod: Pod, count: int) -> None:
        """Record that some pods like this one came, or went if `count` is negative, leaving the node as `info`."""
        row = info.row
        if count > 0:
            self._spare_slots -= count
        cpu, memory, gpu_milli, idle, roomiest, generation = self._usual_cells
        cpu[row], memory[row] = info.free_cpu, info.free_memory
        for cells, amount in self._cell_plans.get(pod.spec) or self._plan_cells(pod.spec):
            cells[row] += count * amount
        if info.gpu_free:
            gpu_milli[row], idle[row] = info.free_gpu_milli, info.idle_gpus
            roomiest[row] = WHOLE_GPU if info.idle_gpus else max(info.gpu_free)
        generation[row] = self.version = self.version + 1
        self._recent.append(row)

    def write_many(self, infos: Sequence[NodeInfo], pod: Pod, counts: Sequence[int]) -> None:
        """As `write_pods` for each of some different nodes."""
        listed = [info.row for info in infos]
        rows, moved = np.array(listed), np.array(counts)
        self._spare_slots -= max(0, *counts)
        for cells, amount in self._cell_plans.get(pod.spec) or self._plan_cells(pod.spec):
            np.asarray(cells)[rows] += moved * amount
        self.free[CPU][rows] = [info.free_cpu for info in infos]
        self.free[MEMORY][rows] = [info.free_memory for info in infos]
        self.free_gpu_milli[rows] = [info.free_gpu_milli for info in infos]
        self.idle_gpus[rows] = [info.idle_gpus for info in infos]
        self.roomiest_gpu[rows] = [
            WHOLE_GPU if info.idle_gpus else info.free_gpu_milli and max(info.gpu_free) for info in infos
        ]
        self.generation[rows] = np.arange(self.version + 1, self.version + 1 + len(listed))
        self.version += len(listed)
        self._recent.extend(listed)

    def _plan_cells(self, spec: PodSpec) -> list[tuple[memoryview, int]]:
        """The other columns that a pod changes, each with what it adds."""
        if len(self._cell_plans) > _MOST_CELL_PLANS:
            self._cell_plans.clear()
        others = [each for each in spec.requests.items() if each[0] not in (CPU, MEMORY)]
        plan = [(self.free_cells[resource], -amount) for resource, amount in ((PODS, 1), *others)]
        for resource in (CPU, MEMORY):
            if stand_in := spec.scoring_requests[resource] - spec.requests.get(resource, 0):
                plan.append((self.stand_ins[resource].data, stand_in))
                self.has_stand_ins = True
        return self._cell_plans.setdefault(spec, plan)

    def _open_cells(self) -> None:
        places = [(each, name) for each in (self.allocatable, self.free, self.stand_ins) for name in (CPU, MEMORY)]
        self.cpu_and_memory = np.array([columns[name] for columns, name in places])
        """Those six columns are the rows of this, so that scorers can read them in one step."""
        for (columns, name), column in zip(places, self.cpu_and_memory, strict=True):
            columns[name] = column
        self.idle_gpus, self.roomiest_gpu = self.free[IDLE_GPUS], self.free[ROOMIEST_GPU]
        self.free_cells = _Cells(self.free)
        usual = self.free[CPU], self.free[MEMORY], self.free_gpu_milli, self.idle_gpus, self.roomiest_gpu
        self._usual_cells = tuple(column.data for column in (*usual, self.generation))
        self._cell_plans: dict[PodSpec, list[tuple[memoryview, int]]] = {}


def _padded(column: Ints, size: int) -> Ints:
    return np.pad(column, (0, size - len(column)))


class NodeBatch:
    """Some nodes at once. Every array has one entry for each of them, in the order of `rows`."""

    __slots__ = ("_infos", "_table", "rows")

    def __init__(self, table: NodeTable, infos: Sequence[NodeInfo], rows: Ints) -> None:
        self._table = table
        self._infos = infos
        self.rows = rows

    def allocatable(self, resource: str) -> Ints:
        return self._table.allocatable[resource].take(self.rows)

    def free(self, resource: str) -> Ints:
        return self._table.free[resource].take(self.rows)

    def requested(self, resource: str) -> Ints:
        return self.allocatable(resource) - self.free(resource)

    def scoring_requested(self, resource: str) -> Ints:
        """As `requested`, but counting 100m CPU and 200Mi for a container that asks for none."""
        requested = self.requested(resource)
        return requested + self._table.stand_ins[resource].take(self.rows) if resource in (CPU, MEMORY) else requested

    def stacked(self, resources: tuple[str, ...], *, for_scoring: bool = False) -> tuple[Ints, Ints]:
        """`requested` or `scoring_requested`, and `allocatable`, with a row for each resource."""
        if resources == (CPU, MEMORY):
            with_stand_ins = for_scoring and self._table.has_stand_ins
            block = self._table.cpu_and_memory[: 6 if with_stand_ins else 4].take(self.rows, axis=1)
            sizes = block[:2]
            return sizes - block[2:4] + block[4:] if with_stand_ins else sizes - block[2:], sizes
        columns = (self.scoring_requested if for_scoring else self.requested, self.allocatable)
        requested, allocatable = (
            np.array(list(map(each, resources)), np.int64).reshape(len(resources), len(self)) for each in columns
        )
        return requested, allocatable

    @property
    def free_gpu_milli(self) -> Ints:
        return self._table.free_gpu_milli.take(self.rows)

    @property
    def idle_gpus(self) -> Ints:
        return self._table.idle_gpus.take(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[NodeInfo]:
        return map(self._infos.__getitem__, self.rows.tolist())
