"""The node and pod lists of Alibaba's 2023 GPU trace (openb), as published."""

from collections.abc import Callable, Hashable, Iterator
from functools import cache, partial

from kss.inputs import limits
from kss.inputs.formats import PODS_PER_NODE, Trace
from kss.inputs.headed import headed_format
from kss.inputs.tables import Table
from kss.objects.containers import Container, Resources
from kss.objects.documents import Source
from kss.objects.gpu import (
    ALIBABA_COUNT,
    ALIBABA_MILLI,
    ALIBABA_MODEL,
    NVIDIA_GPU,
    WHOLE_GPU,
    GpuHardware,
    GpuRequest,
    gpu_request,
)
from kss.objects.keys import HOSTNAME
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.objects.pod_spec import PodSpec
from kss.objects.quantity import CPU, MEMORY, PODS, from_thousandths

QOS_LABEL = "alibabacloud.com/qos"


def _nodes(table: Table, trace: Trace) -> None:
    limits.NODES.check(len(trace.nodes) + len(table), table.name)
    columns = (table.integers("cpu_milli"), table.integers("memory_mib"), table.integers("gpu"), table.texts("model"))
    for name, cpu, memory, devices, model in zip(table.names("sn"), *columns, strict=True):
        allocatable = {CPU: cpu, MEMORY: from_thousandths(MEMORY, memory * 2**20 * 1000), PODS: PODS_PER_NODE}
        if devices:
            allocatable |= {ALIBABA_COUNT: devices, ALIBABA_MILLI: devices * WHOLE_GPU, NVIDIA_GPU: devices}
        labels = {HOSTNAME: name, "kubernetes.io/os": "linux"} | ({ALIBABA_MODEL: model} if model else {})
        trace.nodes.append(Node(name, allocatable, labels, {}, GpuHardware(devices, model)))


def _pods(table: Table, trace: Trace) -> None:
    limits.PODS.check(len(trace.pods) + len(table), table.name)
    if "creation_time" not in table:
        trace.untimed_files.append(table.name)
    blank = [""] * len(table)
    specs = map(cache(_spec), table.integers("cpu_milli"), table.integers("memory_mib"))
    labels = table.parsed("qos", lambda qos: {QOS_LABEL: qos} if qos else {}) if "qos" in table else [{}] * len(table)
    demands = _gpu_demands(table, table.texts("gpu_spec") if "gpu_spec" in table else blank)
    submitted = table.optional_numbers("creation_time")
    rows = zip(table.names("name"), specs, demands, labels, submitted, _durations(table, submitted, trace), strict=True)
    makers: dict[Hashable, Callable[[str, float | None, float | None], Pod]] = {}
    for name, spec, (gpu, annotations), pod_labels, submit, duration in rows:
        # Rows that agree share one mapping of labels, and one of annotations.
        if (key := (spec, id(annotations), id(pod_labels))) not in makers:
            makers[key] = Pod(name, spec, gpu, labels=pod_labels, annotations=annotations).timed_siblings()
        trace.pods.append(makers[key](name, submit, duration))


def _spec(cpu: int, memory: int) -> PodSpec:
    # The numbers are checked already, and skipping validation saves building the validators.
    resources = Resources.model_construct(requests={CPU: f"{cpu}m", MEMORY: f"{memory}Mi"}, limits={})
    container = Container.model_construct(name="main", image="task", resources=resources)
    return PodSpec.model_construct(containers=(container,))


def _gpu_demands(table: Table, models: list[str]) -> Iterator[tuple[GpuRequest, dict[str, str]]]:
    known: dict[tuple[int, int, str], tuple[GpuRequest, dict[str, str]]] = {}
    for row, shape in enumerate(zip(table.integers("num_gpu"), table.integers("gpu_milli"), models, strict=True)):
        if shape not in known:
            devices, milli, accepted = shape
            annotations = {ALIBABA_COUNT: str(devices), ALIBABA_MILLI: str(milli)} if devices else {}
            if devices and accepted:
                annotations[ALIBABA_MODEL] = "|".join(filter(None, map(str.strip, accepted.split("|"))))
            if bool(devices) != bool(milli):
                raise table.error(row, "gpu_milli", f"{milli} with num_gpu {devices}. Make both 0, or neither")
            known[shape] = gpu_request({}, annotations, Source(table.name, table.line(row))), annotations
        yield known[shape]


def _durations(table: Table, submitted: list[float | None], trace: Trace) -> list[float | None]:
    """A pod runs from its scheduling to its deletion, whatever its phase says."""
    durations: list[float | None] = []
    never_scheduled = 0
    times = zip(
        submitted, table.optional_numbers("scheduled_time"), table.optional_numbers("deletion_time"), strict=True
    )
    for row, (created, scheduled, deleted) in enumerate(times):
        start = (created or 0.0) if scheduled is None else scheduled
        if deleted is not None and deleted < start:
            raise table.error(row, "deletion_time", f"{deleted:.15g} is before the start, {start:.15g}. Correct one")
        never_scheduled += scheduled is None and deleted is not None
        durations.append(None if deleted is None else deleted - start)
    if never_scheduled:
        trace.timing_notes.append(
            f"{table.name}: {never_scheduled:,} pods have no scheduled_time, so their run time is unknown. "
            "Each runs for as long as it existed, from creation_time to deletion_time."
        )
    return durations


def _read(add: Callable[[Table, Trace], None], tables: list[Table], _notes: Notes) -> Trace:
    trace = Trace()
    for table in tables:
        add(table, trace)
    return trace


FORMATS = (
    headed_format("Alibaba 2023 nodes", ("sn", "cpu_milli", "memory_mib", "gpu", "model"), partial(_read, _nodes)),
    headed_format(
        "Alibaba 2023 pods",
        ("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"),
        partial(_read, _pods),
        optional=("gpu_spec", "qos", "creation_time", "scheduled_time", "deletion_time"),
    ),
)
