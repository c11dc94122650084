"""Sources to a scenario."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from kss.errors import InputError
from kss.inputs import checks, limits, simon
from kss.inputs.claimed_gpus import count_claimed_gpus
from kss.inputs.claims import with_default_class
from kss.inputs.formats import Trace
from kss.inputs.gpu_groups import with_shared_devices
from kss.inputs.in_memory import Given, Readable, listed, readable
from kss.inputs.kinds import NODE, POD, screen
from kss.inputs.lint import Linter
from kss.inputs.manifests import FINISHED_PHASES, PodHead, PodReader, read_node
from kss.inputs.snapshots import with_whole_snapshots
from kss.inputs.sources import Reader
from kss.inputs.spelling import closest
from kss.objects.documents import Document, Objects, Source
from kss.objects.kinds import KINDS, Role
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.objects.simon import SimonConfig
from kss.workloads.admission.defaults import Admission
from kss.workloads.owners import Identity, identity
from kss.workloads.registry import is_workload

Entry = Document | Trace
Sources = Given | Iterable[Given]


def load(sources: Sources) -> Scenario:
    """Read files, folders and "-" (standard input) that hold manifests, traces or a simon Config.

    A pandas DataFrame is read as a CSV file would be. Nodes and pods, as from kss.testing, are taken as they are.
    """
    return load_with(sources)


def load_with(
    sources: Sources,
    *,
    select: Callable[[list[Document]], list[Document]] | None = None,
    read_cluster: simon.ClusterReader | None = None,
) -> Scenario:
    """`select` filters the documents before anything is made of them. `read_cluster` serves simon's `kubeConfig`."""
    given = list(readable(listed(sources)))
    with _collector_paused():
        loader = _Loader(Notes(), read_cluster)
        entries = loader.read(given)
        if given and not entries:
            named = ", ".join("standard input" if str(source) == "-" else str(source) for source in given)
            raise InputError(f"{named}: there are no objects to read. Give nodes and pods with -f.")
        if select:
            traces = [entry for entry in entries if isinstance(entry, Trace)]
            entries = [*select([entry for entry in entries if isinstance(entry, Document)]), *traces]
        return loader.build(entries)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading makes millions of objects and no cycles, so the collector would only walk them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This files everything as old without a walk, which spares the two collections that would promote it.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@dataclass
class _Batch:
    """The contents of some sources, sorted but with no pod made yet."""

    nodes: list[Node] = field(default_factory=list)
    pod_sources: list[Entry] = field(default_factory=list)
    """Pods, workloads and traces, in input order."""


class _Loader:
    def __init__(self, notes: Notes, read_cluster: simon.ClusterReader | None = None) -> None:
        self._read_cluster = read_cluster
        self.scenario = Scenario(notes=notes)
        self._reader = Reader(self.scenario.notes)
        self._linter = Linter(self.scenario.notes)
        self._seen: dict[Identity, Document] = {}

    def read(self, sources: Sequence[Readable]) -> list[Entry]:
        self.scenario.sources += [Path(each).absolute() for each in sources if isinstance(each, str | Path)]
        return list(with_whole_snapshots(self._reader.read(sources), self.scenario.notes))

    def build(self, entries: list[Entry]) -> Scenario:
        scenario = self.scenario
        configs = [entry for entry in entries if isinstance(entry, Document) and simon.is_config(entry)]
        if len(configs) > 1:
            raise configs[1].source.error(f"a second simon Config, after {configs[0].source}. Give only one.")
        app_entries: list[Sequence[Entry]] = []
        for config in configs:
            scenario.simon = config.parse(SimonConfig)
            self._linter.check(scenario.simon, config.source)
            custom = scenario.simon.spec.custom_config
            scenario.seed, scenario.typical_pods = custom.workload_tuning_config.seed, custom.typical_pods_config
            sources = simon.cluster_sources(scenario.simon, config.source, self._read_cluster, scenario.notes)
            cluster = self.read(sources)
            entries = [*cluster, *(entry for entry in entries if entry is not config)]
            app_entries = self._read_simon_extras(scenario.simon, config.source.at("spec"))

        batches = [self._sort(each) for each in (entries, *app_entries)]
        scenario.nodes = [node for batch in batches for node in batch.nodes]
        checks.check_nodes(scenario.nodes)
        admission = Admission(scenario.objects, scenario.notes, scenario.nodes)
        everything: list[Pod] = []
        for batch in batches:
            pods = self._make_pods(batch, admission, everything)
            everything += pods
            if batch is batches[0]:
                scenario.pods = with_shared_devices(simon.with_times(pods), scenario.nodes)
            else:
                scenario.apps.append(pods)
        limits.PODS.check(len(everything), "the input")
        checks.check_names("pod", (pod.key for pod in everything))
        checks.note_mismatches(scenario.nodes, everything, scenario.notes)
        scenario.objects = Objects(with_default_class(scenario.objects))
        count_claimed_gpus(scenario)
        return scenario

    def _read_simon_extras(self, config: SimonConfig, source: Source) -> list[Sequence[Entry]]:
        """Set the node templates and the new workload, and return what each app holds."""
        spec, notes = config.spec, self.scenario.notes
        if spec.new_node:
            self.scenario.new_nodes = self._side_scenario(spec.new_node, source.at("newNode")).nodes
        if path := spec.custom_config.new_workload_config:
            self.scenario.new_workload = self._side_scenario(path, source.at("customConfig", "newWorkloadConfig")).pods
        return [simon.read_app(app, source.at("appList", index), notes) for index, app in enumerate(spec.app_list)]

    def _side_scenario(self, path: str, source: Source) -> Scenario:
        """Files that stand apart from the cluster, so their names may repeat its own."""
        loader = _Loader(self.scenario.notes)
        entries = loader.read([simon.locate(path, source)])
        self.scenario.sources += loader.scenario.sources
        return loader.build([each for each in entries if not (isinstance(each, Document) and simon.is_config(each))])

    def _sort(self, entries: Iterable[Entry]) -> _Batch:
        scenario, batch = self.scenario, _Batch()
        for entry in _with_trace_documents(entries):
            if isinstance(entry, Trace):
                batch.nodes += entry.nodes
                batch.pod_sources.append(entry)
                scenario.untimed_traces += entry.untimed_files
                for note in entry.timing_notes:
                    scenario.timing_notes.add(note)
            elif document := screen(entry, self._seen, scenario.notes):
                kind = (document.group, document.kind)
                if kind == NODE:
                    batch.nodes.append(read_node(document, self._linter, scenario.notes))
                elif kind != POD:
                    scenario.objects.add(document)
                if kind == POD or is_workload(document):
                    batch.pod_sources.append(document)
                elif (info := KINDS.get(*kind)) and info.role is not Role.REVISION and info.model:
                    self._linter.check(document.parse(info.model), document.source)
        return batch

    def _make_pods(self, batch: _Batch, admission: Admission, earlier: list[Pod]) -> list[Pod]:
        reader, node_names = PodReader(admission, self._linter), {node.name for node in self.scenario.nodes}
        reader.learn_priorities(each for each in batch.pod_sources if isinstance(each, Document) and each.kind == "Pod")
        slots: list[list[Pod]] = []
        workloads: dict[int, Document] = {}
        for position, entry in enumerate(batch.pod_sources):
            slots.append(entry.pods if isinstance(entry, Trace) else [])
            if isinstance(entry, Trace):
                continue
            if entry.kind != "Pod":
                workloads[position] = entry
            elif (head := entry.parse(PodHead)).status.phase in FINISHED_PHASES:
                self.scenario.finished_pods.append(head.as_finished())
            else:
                slots[-1].append(pod := reader.read(head, entry.source))
                if not head.metadata.uid:
                    _require_node(pod, node_names, entry.source.at("spec", "nodeName"))
        adopted: dict[Pod, Pod] = {}
        if workloads:
            from kss.workloads.expansion import Checks, Expander  # A trace need not wait for their models.

            given = [*earlier, *(pod for slot in slots for pod in slot)]
            expander = Expander(self.scenario, admission, Checks(self._linter.check, limits.PODS.check))
            made, adopted, staged = expander.missing(list(workloads.values()), given, self.scenario.finished_pods)
            self.scenario.staged_workloads |= staged
            for (position, workload), expanded in zip(workloads.items(), made, strict=True):
                slots[position] = expanded.pods
                for pod in expanded.pods:
                    _require_node(pod, node_names, workload.source)
                for document in expanded.documents:
                    if self._seen.setdefault(identity(document), document) is document:
                        self.scenario.objects.add(document)
        pods = [pod for slot in slots for pod in slot]
        return self._on_known_nodes([adopted.get(pod, pod) for pod in pods] if adopted else pods, node_names)

    def _on_known_nodes(self, pods: list[Pod], node_names: set[str]) -> list[Pod]:
        """A dump may hold every pod but only some nodes."""
        strays = {pod: None for pod in pods if pod.node_name and pod.node_name not in node_names}
        if not strays:
            return pods
        missing = list(dict.fromkeys(pod.node_name for pod in strays))
        shown = ", ".join(missing[:3]) + (f" and {len(missing) - 3:,} more" if len(missing) > 3 else "")
        self.scenario.notes.add(f"Pods bound to nodes that are missing from the input ({shown}) are left out.", *strays)
        return [pod for pod in pods if pod not in strays]


def _with_trace_documents(entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        yield entry
        if isinstance(entry, Trace):
            yield from entry.documents


def _require_node(pod: Pod, node_names: set[str], source: Source) -> None:
    if pod.node_name and pod.node_name not in node_names:
        meant = closest(pod.node_name, node_names, cutoff=0.8)
        raise source.error(
            f"pod {pod.name!r} is bound to the node {pod.node_name!r}, which is missing from the input. "
            + (f"Did you mean {meant!r}?" if meant else "Add the node, or remove nodeName.")
        )
