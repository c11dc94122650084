"""One run, packed so that a worker which shares no disk can make it."""

import pickle
import tempfile
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from pydantic_core import from_json, to_json

from kss.errors import KssError, PluginError
from kss.experiments.service_sweep.verdicts import measure_serving
from kss.experiments.sweep.digests import digest, installation_digest
from kss.experiments.sweep.result import FULL_LOAD, Measurement
from kss.framework.plugin import Plugin
from kss.objects.gpu import WHOLE_GPU
from kss.objects.scenario import Scenario
from kss.policy.registry import Registry
from kss.policy.settings import Settings
from kss.serving.run import serve
from kss.sim.apply import apply
from kss.sim.apply_result import PENDING_STATES, ApplyResult
from kss.sim.pace import Pace
from kss.sim.replay.run import replay


@dataclass(frozen=True)
class Job:
    parcel: str
    """The digest of its scenario, which travels apart because many jobs share it."""
    settings: Settings
    plugin_files: tuple[tuple[str, bytes], ...]
    """Each with the name that the user gave."""
    plugin_classes: bytes
    """Pickled. What they rest on cannot be known, so a run that has any is never saved."""
    only_measures: bool
    """If so, the other plugins are left out, of which the run would warn that they are idle."""
    load: float | None
    speedup: float | None
    """Present for a replay."""
    installation: str
    imports: str
    serves: bool = False
    """Whether it is an autoscaling run."""

    @cached_property
    def key(self) -> str:
        return digest(self)


@dataclass(frozen=True)
class Failure:
    message: str


Outcome = Measurement | Failure


def pack(scenario: Scenario) -> bytes:
    return zlib.compress(pickle.dumps(scenario), level=1)


def pack_classes(classes: Sequence[type[Plugin]]) -> bytes:
    """By value if they were defined in a notebook or a script, which a worker cannot import."""
    for cls in classes:
        if not (isinstance(cls, type) and issubclass(cls, Plugin)):
            raise PluginError(f"plugins: {cls!r} is not a plugin class. Name files in the sweep's own `plugins`.")
    try:
        packed: bytes = cloudpickle.dumps(tuple(classes))
    except (pickle.PicklingError, TypeError) as error:
        raise PluginError(f"the plugins cannot be sent to a worker ({error}). Make such things in `setup`.") from error
    return packed


@lru_cache(maxsize=2)
def _unpack(parcel: bytes) -> Scenario:
    scenario: Scenario = pickle.loads(zlib.decompress(parcel))
    return scenario


def perform(job: Job, parcel: bytes) -> Outcome:
    if job.installation != installation_digest():
        return Failure("the worker's kss or installed plugins differ from yours. Install the same versions there.")
    # A fresh path loads each plugin file afresh, so nothing that one run leaves in its globals reaches the next.
    with tempfile.TemporaryDirectory(prefix="kss-") as folder:
        copies = {}
        for index, (name, source) in enumerate(job.plugin_files):
            copy = Path(folder, str(index), Path(name).name)
            copy.parent.mkdir()
            copy.write_bytes(source)
            copies[str(copy)] = name
        try:
            classes = pickle.loads(job.plugin_classes) if job.plugin_classes else ()
            registry = Registry((*copies, *classes))
            plugins = (registry.metrics if job.only_measures else registry.own).values()
            return _measure(job, _unpack(parcel), replace(job.settings, plugins=tuple(plugins)))
        except (Exception, SystemExit) as error:
            message = str(error) if isinstance(error, KssError) else f"{type(error).__name__}: {error}"
    for path, name in copies.items():
        message = message.replace(path, name)
    return Failure(message)


def _measure(job: Job, scenario: Scenario, settings: Settings) -> Measurement:
    if job.serves:
        served = serve(scenario, settings, {}, warms_up=True)
        return measure_serving(served).model_copy(update={"reports": _as_saved(served.reports)})
    if job.speedup is not None:
        replayed = replay(scenario, settings, pace=Pace(job.speedup))
        return Measurement(
            tie_break=replayed.settings.tie_break,
            summary=replayed.summary.model_dump(mode="json", by_alias=True),
            reports=_as_saved(replayed.reports),
            notes=[replace(note, pods=()) for note in replayed.notes],
        )
    filled = apply(scenario, settings, load=job.load)
    return Measurement(
        tie_break=filled.settings.tie_break,
        summary=filled.summary.model_dump(mode="json"),
        reports=_as_saved(filled.reports),
        derived=_percentages(filled),
        curve=filled.curve,
        pending_gpus=_pending_gpus(filled),
        notes=[replace(note, pods=()) for note in filled.notes],
    )


def _as_saved(reports: Mapping[str, Any]) -> dict[str, Any]:
    """As they will be read back from a saved run. NumPy's numbers and arrays have `tolist`."""
    text = to_json(reports, inf_nan_mode="null", fallback=lambda value: getattr(value, "tolist", value.__str__)())
    saved: dict[str, Any] = from_json(text)
    return saved


def _percentages(result: ApplyResult) -> dict[str, float]:
    summary = result.summary
    if not summary.capacity_gpu_milli:
        return {}
    percentages = {
        "allocatedPercent": 100 * summary.allocated_gpu_milli / summary.capacity_gpu_milli,
        "fragmentedPercent": 100 * summary.fragmented_gpu_milli / summary.capacity_gpu_milli,
    }
    if full := next((point for point in result.curve if point.arrived_percent == 100), None):
        percentages[FULL_LOAD] = full.allocated_percent
    return percentages


def _pending_gpus(result: ApplyResult) -> dict[str, float]:
    milli, arrived = Counter[int](), 0
    for pod in result.pods:
        arrived += pod.gpu_milli
        if result.load and arrived > result.summary.capacity_gpu_milli:
            break
        if pod.gpu_milli and pod.state in PENDING_STATES:
            milli[pod.gpu_milli // WHOLE_GPU] += pod.gpu_milli
    return {str(devices or "share"): milli[devices] / WHOLE_GPU for devices in sorted(milli)}
