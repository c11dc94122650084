"""`compare --bound`: how much GPU any policy could have allocated, as a linear program.

Pods of one request are a fluid. Nodes of one shape pool their CPU and memory, but each device is filled exactly, as a
path of shares from 0 to at most 1000 milli. What the leading policy placed early on must stay placed. After that the
program picks pods with hindsight, except that it may not refuse one that fits: as nothing leaves, a request that fits
at some time has fitted until then, and so has every smaller one.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kss.cluster.node_info import Placement
from kss.errors import InputError
from kss.experiments.compare.linear_program import LinearProgram
from kss.framework.events import Observer
from kss.inputs.limits import Limit
from kss.objects.gpu import WHOLE_GPU, GpuHardware, GpuRequest
from kss.objects.keys import DELETION_TIME
from kss.objects.pod import Pod
from kss.objects.quantity import CPU, MEMORY
from kss.objects.scenario import Scenario

KEPT_PERCENT = 90
_STEP_PERCENT = 1
_MOST_STEPS = 40
_CHOICES = Limit("KSS_MAX_BOUND_CHOICES", 20_000, "pairs of a pod's request and a node's shape")
_REQUESTS = Limit("KSS_MAX_BOUND_REQUESTS", 1000, "different requests")
_GIB = 2**30


class Request(NamedTuple):
    cpu: int
    memory: int
    gpu: GpuRequest

    @staticmethod
    def of(pod: Pod) -> "Request":
        return Request(pod.cpu, pod.memory, pod.gpu)


class _Shape(NamedTuple):
    cpu: int
    memory: int
    gpu: GpuHardware

    def takes(self, request: Request) -> bool:
        gpu = request.gpu
        has_room = request.cpu <= self.cpu and request.memory <= self.memory and gpu.devices <= self.gpu.devices
        return has_room and gpu.accepts_model(self.gpu.model) and gpu.min_memory_mib <= self.gpu.memory_mib


class Offers(Observer):
    """A fill's pods in the order of arrival, and whether each was placed."""

    def __init__(self) -> None:
        self.placed: dict[Pod, bool] = {}

    def pod_submitted(self, pod: Pod) -> None:
        self.placed[pod] = False

    def pod_bound(self, placement: Placement, evaluation: object) -> None:
        self.placed[placement.pod] = True


def check_boundable(scenario: Scenario) -> None:
    """Before the runs. Where more than room decides what fits, the program's answer would be no bound."""
    LinearProgram.require_solver()
    pods = scenario.pods
    for pod in pods:
        if obstacle := _obstacle(pod, pods[0]):
            raise InputError(f"--bound is for pods that ask only for CPU, memory and GPUs, but {pod.key} {obstacle}.")
    requests = len(set(map(Request.of, pods)))
    _REQUESTS.check(requests, "--bound")
    _CHOICES.check(requests * len(_shapes(scenario)), "--bound")


def _obstacle(pod: Pod, first: Pod) -> str:
    spec = pod.spec
    others = [name for name in pod.requests if name not in (CPU, MEMORY) and "gpu" not in name]
    obstacles = {
        "is on a node already, or names its devices": pod.node_name or pod.gpu.indices,
        "has a deletion time": DELETION_TIME in pod.annotations,
        "selects its nodes or neighbours": spec.node_selector or spec.affinity or spec.topology_spread_constraints,
        "has volumes, claims or gates": spec.volumes or spec.resource_claims or spec.scheduling_gates,
        "has host ports": any(port.host_port for container in spec.containers for port in container.ports),
        "asks for GPU by memory": pod.gpu.memory_mib,
        f"has other tolerations than {first.key}": spec.tolerations != first.spec.tolerations,
        f"asks for {', '.join(others)}": others,
    }
    return next((text for text, applies in obstacles.items() if applies), "")


def allocation_bound(scenario: Scenario, offers: Offers, until_percent: float | None) -> float:
    """The most that could be allocated when this much demand has arrived, or all of it, as a percentage of capacity."""
    shapes = _shapes(scenario)
    capacity = sum(shape.gpu.devices * count for shape, count in shapes.items()) * WHOLE_GPU
    total_percent = 100 * sum(pod.gpu.total_milli for pod in offers.placed) / capacity
    kept, steps = _demand(offers, capacity, until_percent or total_percent)
    requests = list(dict.fromkeys(request for step in steps for request in step))
    program = LinearProgram()
    places = {shape: {each: program.variable() for each in requests if shape.takes(each)} for shape in shapes}
    for shape, count in shapes.items():
        _pack(program, shape, count, places[shape])

    # For each request and step, whether the request still fits when that step ends.
    fits = {request: [program.variable(most=1) for _ in steps] for request in requests}
    for request, fit in fits.items():
        placed = {place[request]: 1.0 for place in places.values() if request in place}
        counts = [step[request] for step in steps]
        refused_early = counts[0] - kept[request]
        surely = dict(zip(fit, [refused_early, *counts[1:]], strict=True))
        program.at_most(surely | dict.fromkeys(placed, -1.0), -kept[request])
        program.at_most(placed | {end: -count for end, count in zip(fit, counts[1:], strict=False)}, counts[0])
        for earlier, later in pairwise(fit):
            program.at_most({later: 1, earlier: -1}, 0)
    for smaller, larger in _next_smaller(requests):
        for small, large in zip(fits[smaller], fits[larger], strict=True):
            program.at_most({large: 1, small: -1}, 0)
    gains = {
        place: request.gpu.total_milli * shape.gpu.part_of(0)
        for shape, each in places.items()
        for request, place in each.items()
    }
    cards = sum(shape.gpu.card_count * count for shape, count in shapes.items())
    return 100 * program.maximize(gains) / (cards * WHOLE_GPU)


def _shapes(scenario: Scenario) -> Counter[_Shape]:
    """Nodes of one type differ by a little memory. Rounding it up keeps the shapes few, and the bound a bound."""
    return Counter(
        _Shape(node.allocatable.get(CPU, 0), -(-node.allocatable.get(MEMORY, 0) // _GIB) * _GIB, node.gpu)
        for node in scenario.nodes
    )


def _demand(offers: Offers, capacity: int, until_percent: float) -> tuple[Counter[Request], list[Counter[Request]]]:
    """The pods that must stay placed, and all pods by step. The first step ends at `KEPT_PERCENT`."""
    kept, steps = Counter[Request](), [Counter[Request]()]
    arrived, width = 0, max(_STEP_PERCENT, (until_percent - KEPT_PERCENT) / _MOST_STEPS)
    for pod, is_placed in offers.placed.items():
        arrived += pod.gpu.total_milli
        if (percent := 100 * arrived / capacity) > until_percent:
            break
        if percent > KEPT_PERCENT + width * (len(steps) - 1):
            steps.append(Counter())
        steps[-1][request := Request.of(pod)] += 1
        kept[request] += is_placed and len(steps) == 1
    return kept, steps


def _pack(program: LinearProgram, shape: _Shape, nodes: int, places: dict[Request, int]) -> None:
    """What the nodes of one shape can hold. A flow of devices runs from empty to full, a share at a time."""
    program.at_most({place: each.cpu / max(shape.cpu, 1) for each, place in places.items()}, nodes)
    program.at_most({place: each.memory / max(shape.memory, 1) for each, place in places.items()}, nodes)
    outflows: dict[int, dict[int, float]] = {0: {}}
    # Largest first: the order on a device is of no account, and one order needs fewer variables.
    for size in sorted({each.gpu.milli for each in places if each.gpu.devices}, reverse=True):
        shares: dict[int, float] = {place: each.gpu.devices for each, place in places.items() if each.gpu.milli == size}
        for level in range(WHOLE_GPU - size + 1):
            if level in outflows:
                step = program.variable()
                shares[step], outflows[level][step] = -1, 1
                outflows.setdefault(level + size, {})[step] = -1
        program.at_most(shares, 0)
    for level, outflow in outflows.items():
        program.at_most(outflow, 0 if level else nodes * shape.gpu.devices)


def _next_smaller(requests: Sequence[Request]) -> Iterable[tuple[Request, Request]]:
    """The pairs in which the first fits wherever the second does, and no request lies between them."""
    amounts = np.array([(r.cpu, r.memory, r.gpu.devices, r.gpu.milli, r.gpu.min_memory_mib) for r in requests])
    amounts = amounts.reshape(len(requests), 5)
    models = [set(each.gpu.models.split("|")) - {""} for each in requests]
    within = np.array([[not small or bool(large and large <= small) for large in models] for small in models], bool)
    below = (amounts[:, None] <= amounts[None, :]).all(axis=2) & within.reshape(len(requests), len(requests))
    below &= ~below.T
    steps = below.astype(np.float32)
    return [(requests[small], requests[large]) for small, large in np.argwhere(below & (steps @ steps == 0))]
