"""The jobs of each queue in their order, kept from cycle to cycle, so that a cycle need not look at every one."""

import bisect
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple

from kss.framework import Handle, Pod
from kss.objects.gangs.gang import Constraint
from kss.objects.pod import runs_of_twins
from kss.objects.pod_spec import PodSpec
from kss_plugins.gang.kai.amounts import Amount
from kss_plugins.gang.kai.jobs import Job, OrderKey, Step
from kss_plugins.gang.kai.ledger import Ledger
from kss_plugins.gang.kai.queues import Queue

_FRONT_LINES = 4


class Shape(NamedTuple):
    """What a count can tell about a step. CPU and memory are rounded down, so that near twins have one shape."""

    queue: Queue
    priority: int
    preemptible: bool
    constraint: Constraint | None
    request: Amount
    least: Amount
    bulk: tuple[int, int]
    gpu_milli: int
    gpu_mib: int
    """What its pods ask for as GPU memory."""
    one_pod: tuple[bool, int, int]
    """Of one of the bulkiest pods: whether it takes a share of a GPU, its CPU and its memory."""
    rules: Hashable


class Ranked:
    """Jobs in their order."""

    __slots__ = ("jobs", "keys")

    def __init__(self) -> None:
        self.keys: list[OrderKey] = []
        self.jobs: list[Job] = []

    def add(self, key: OrderKey, job: Job) -> None:
        index = bisect.bisect(self.keys, key)
        self.keys.insert(index, key)
        self.jobs.insert(index, job)

    def remove(self, key: OrderKey) -> None:
        index = bisect.bisect_left(self.keys, key)
        del self.keys[index], self.jobs[index]


class Line(Ranked):
    """The waiting jobs of one shape."""

    __slots__ = ("classes", "shape", "unclassified")

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.classes: Counter[Hashable] = Counter()
        self.unclassified: dict[Job, None] = {}


class Backlog:
    """It changes only in `refresh`, so it stands still while an action goes through it."""

    def __init__(self, handle: Handle, ledger: Ledger) -> None:
        self._handle = handle
        self._ledger = ledger
        self.lines: dict[Shape, Line] = {}
        self.running: dict[Queue, Ranked] = {}
        """The preemptible jobs that hold something."""
        self.waiting: dict[Job, None] = {}
        """Every job that has a pending pod, ready or not."""
        self._in_line: dict[Job, tuple[Line, OrderKey]] = {}
        self._in_running: dict[Job, tuple[Queue, OrderKey]] = {}
        self._front: list[Line] | None = None
        self._classes: dict[Job, Hashable] = {}

    def refresh(self) -> None:
        changed, self._ledger.changed = self._ledger.changed, {}
        if changed:
            self._front = None
        for job in changed:
            self._note_running(job)
            self._leave_line(job)
            if job.placed == job.size:
                self.waiting.pop(job, None)
                continue
            self.waiting[job] = None
            if job.queue and job.step:
                self._join_line(job, shape_of(job, job.step))

    def refresh_running(self) -> None:
        for job in self._ledger.changed:
            self._note_running(job)

    def front(self) -> list[Line]:
        """The first few lines of each queue, which are enough to rank it."""
        if self._front is None:
            by_queue: dict[Queue, list[Line]] = {}
            for line in self.lines.values():
                by_queue.setdefault(line.shape.queue, []).append(line)
            firsts = (sorted(lines, key=lambda line: line.keys[0])[:_FRONT_LINES] for lines in by_queue.values())
            self._front = [line for lines in firsts for line in lines]
        return self._front

    def equivalence_class(self, job: Job) -> Hashable:
        """Equal for waiting jobs that would fail alike."""
        if job not in self._classes or job.placed:
            return self._classify(job)
        return self._classes[job]

    def classes_in(self, line: Line) -> int:
        for job in line.unclassified:
            self._classes[job] = equivalence_class = self._classify(job)
            line.classes[equivalence_class] += 1
        line.unclassified.clear()
        return len(line.classes)

    def _classify(self, job: Job) -> Hashable:
        if job.placed or not job.step:
            return job
        runs = [(leaf, twins) for leaf, pods in job.step.pods.items() for twins in runs_of_twins(pods)]
        pods = [(leaf.subgroup.name, self._handle.equivalence_class(run[0]), len(run)) for leaf, run in runs]
        if any(signature is None for _, signature, _ in pods):
            return job
        return job.gang.root, job.queue, job.terms.preemptible, job.step.least, *pods

    def _join_line(self, job: Job, shape: Shape) -> None:
        line = self.lines.get(shape) or self.lines.setdefault(shape, Line(shape))
        key = job.order()
        line.add(key, job)
        line.unclassified[job] = None
        self._in_line[job] = line, key

    def _leave_line(self, job: Job) -> None:
        if job not in self._in_line:
            return
        line, key = self._in_line.pop(job)
        line.remove(key)
        if job in self._classes:
            equivalence_class = self._classes.pop(job)
            line.classes[equivalence_class] -= 1
            if not line.classes[equivalence_class]:
                del line.classes[equivalence_class]
        else:
            del line.unclassified[job]
        if not line.jobs:
            del self.lines[line.shape]

    def _note_running(self, job: Job) -> None:
        now = (job.queue, job.order()) if job.placed and job.queue and job.terms.preemptible else None
        if (before := self._in_running.get(job)) == now:
            return
        if before:
            del self._in_running[job]
            self.running[before[0]].remove(before[1])
            if not self.running[before[0]].jobs:
                del self.running[before[0]]
        if now:
            self._in_running[job] = now
            self.running.setdefault(now[0], Ranked()).add(now[1], job)


def shape_of(job: Job, step: Step) -> Shape:
    assert job.queue
    pod = step.bulkiest
    cpu, memory = _rounded_down(int(step.least[1])), _rounded_down(int(step.least[2]))
    amounts = (step.request[0], cpu, memory), (step.least[0], cpu, memory)
    one_pod = pod.gpu.is_share, _rounded_down(pod.cpu), _rounded_down(pod.memory)
    rules = tuple(node_rules(pods[0]) for pods in step.pods.values())
    return Shape(
        job.queue,
        job.terms.priority,
        job.terms.preemptible,
        job.gang.root.constraint,
        *amounts,
        step.bulk,
        step.gpu_milli,
        sum(pods[0].gpu.memory_mib * len(pods) for pods in step.pods.values()),
        one_pod,
        rules,
    )


def node_rules(pod: Pod) -> Hashable:
    """What KAI's scheduling signature holds of a pod: its rules about nodes, and its priority."""
    return _rules_text(pod.spec), pod.spec.priority_class_name, pod.gpu.models


@lru_cache(maxsize=2**10)
def _rules_text(spec: PodSpec) -> str:
    rules = spec.node_selector, spec.affinity, spec.tolerations, spec.topology_spread_constraints
    return repr(rules) if any(rules) else ""


def contenders(lines: Iterable[Line], leaves: set[Queue]) -> list[Line]:
    """The lines that bear on which of some leaf queues is served first: all under the queues where their ways part."""
    paths = [leaf.lineage[::-1] for leaf in leaves]
    rivals = next((set(level) for level in zip(*paths, strict=False) if len(set(level)) > 1), set())
    return [line for line in lines if not rivals.isdisjoint(line.shape.queue.lineage)] if rivals else []


def _rounded_down(amount: int) -> int:
    """By less than a third."""
    spare_bits = max(amount.bit_length() - 2, 0)
    return amount >> spare_bits << spare_bits
