"""The data of the HTML report's heat map and pod search, thinned so that the file stays small enough to share."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from kss.cluster.table import Ints
from kss.experiments.compare.history import History, PodStory, Span
from kss.experiments.compare.result import Run
from kss.objects.gpu import WHOLE_GPU
from kss.objects.jobs import job_of, tenant_of
from kss.objects.pod import Pod
from kss.report.escape import printable
from kss.report.heat_map import MOST_LABELLED_NODES, grouped_gpu_nodes, node_data
from kss.report.page import Section, Widget
from kss.report.terminal import counted
from kss.report.units import TimeUnit, duration
from kss.sim.replay.steps import Floats

_MOMENTS = (401, 201, 101, 51, 26, 13)
_MOST_STAYS = 200_000
_MOST_OUTCOMES = 100_000


def explorer_sections(runs: Sequence[Run], clock: TimeUnit | None) -> Iterator[Section]:
    """`clock` is None for a fill."""
    histories = {run.policy: run.history for run in runs if run.history}
    if any(stay.gpus for history in histories.values() for stay in history.stays):
        yield Section("Every GPU", [Widget("heat_map", _heat_map(histories, clock))])
    if any(history.stories for history in histories.values()):
        yield Section("Find a pod", [Widget("pod_search", _pod_search(histories, clock))])


def _numbering() -> defaultdict[str, int]:
    """Gives each text the next number, so that it is stored once."""
    return defaultdict(count().__next__)


def _name(pod: Pod) -> str:
    return printable(pod.name if pod.namespace == "default" else pod.key)


def _heat_map(histories: Mapping[str, History], clock: TimeUnit | None) -> dict[str, object]:
    nodes = grouped_gpu_nodes({name: node for each in histories.values() for name, node in each.nodes.items()}.values())
    rows, pods = {node.name: row for row, node in enumerate(nodes)}, _numbering()
    moments = _moments(list(histories.values()), whole=clock is None)
    runs, stranded = [], np.zeros(len(moments))
    capacity = sum(node.gpu.card_count for node in nodes) * WHOLE_GPU
    for policy, history in histories.items():
        stints = [
            [first, end, pods[_name(stay.pod)], rows[stay.node], stay.milli_each, *stay.gpus]
            for stay, (first, end) in zip(history.stays, _steps(history.stays, moments).tolist(), strict=True)
            if first < end and stay.gpus and stay.node in rows
        ]
        waiting = _totals(history.waits, [1] * len(history.waits), moments)
        allocated = _totals(history.stays, [stay.milli_each * len(stay.gpus) for stay in history.stays], moments)
        stranded += np.minimum(waiting * WHOLE_GPU, capacity - allocated)
        runs.append({"name": printable(policy), "stints": stints, "waiting": waiting.astype(int).tolist()})
    return {
        "nodes": node_data(nodes),
        "moments": [
            f"{time / clock.seconds:,.2f} {clock.name}" if clock else f"{time:,.0f} pods tried" for time in moments
        ],
        "opening": _opening(stranded) if clock else len(moments) - 1,
        "pods": list(pods),
        "labels": _labels(histories.values(), pods) if len(nodes) <= MOST_LABELLED_NODES else None,
        "runs": runs,
    }


def _labels(histories: Iterable[History], names: Iterable[str]) -> list[str]:
    """What to write on each of these pods' GPUs: its job's name if it has one, else its own."""
    pods = {story.pod for history in histories for story in history.stories.values()}
    jobs = {_name(pod): printable(job.name) for pod in pods if (job := job_of(pod))}
    return [jobs.get(name, name) for name in names]


def _opening(stranded: Floats) -> int:
    """The most telling moment: when GPUs lie idle while pods wait. Failing that, the middle."""
    return int(stranded.argmax()) if stranded.any() else len(stranded) // 2


def _totals(spans: Iterable[Span], amounts: Sequence[float], moments: Floats) -> Floats:
    """At each moment, the sum of the amounts whose spans hold it."""
    begun, ended = (np.bincount(steps, amounts, len(moments) + 1) for steps in _steps(spans, moments).T)
    return np.cumsum(begun - ended, dtype=np.float64)[:-1]


def _moments(histories: Sequence[History], whole: bool) -> Floats:
    """The slider's stops: as many as keep the stays that they show within bounds."""
    times = np.concatenate([_times(spans).ravel() for history in histories for spans in (history.stays, history.waits)])
    first, last = (0 if whole else times.min()), times[np.isfinite(times)].max()
    for stops in _MOMENTS:
        moments = np.linspace(first, last, stops)
        moments = np.unique(moments.round() if whole else moments)
        if sum(np.count_nonzero(np.diff(_steps(history.stays, moments))) for history in histories) <= _MOST_STAYS:
            break
    return moments


def _times(spans: Iterable[Span]) -> Floats:
    return np.array([(span.start, span.end) for span in spans], np.float64).reshape(-1, 2)


def _steps(spans: Iterable[Span], moments: Floats) -> Ints:
    """For each span, the first moment that lies in it, and the first that lies after it."""
    return moments.searchsorted(_times(spans))


def _pod_search(histories: Mapping[str, History], clock: TimeUnit | None) -> dict[str, object]:
    stories: dict[str, list[PodStory]] = defaultdict(list)
    for history in histories.values():
        for key, story in history.stories.items():
            stories[key].append(story)
    worst_first = sorted(stories, key=lambda key: _hardship(stories[key], len(histories)), reverse=True)
    kept, texts = worst_first[: _MOST_OUTCOMES // len(histories)], _numbering()
    pods = [
        [
            _name(stories[key][0].pod),
            texts[_request(stories[key][0], clock)],
            *([texts[cell] for cell in _outcome(history.stories.get(key), clock)] for history in histories.values()),
        ]
        for key in kept
    ]
    scope = f"All {counted(len(kept), 'pod')} can be found here."
    if len(kept) < len(stories):
        scope = f"Of {len(stories):,} pods, the {len(kept):,} that fared worst are here; the decision records have all."
    return {
        "columns": ["Policy", "Node", "GPUs", *(["Waited"] if clock else []), "Why"],
        "runs": list(map(printable, histories)),
        "texts": list(texts),
        "pods": pods,
        "scope": scope,
    }


def _hardship(stories: Sequence[PodStory], runs: int) -> tuple[bool, bool, float]:
    """Pods that only some policies place come first, as they tell the policies apart."""
    unplaced = sum(story.stay is None for story in stories)
    waited = math.fsum(story.stay.start - story.submitted for story in stories if story.stay)
    return 0 < unplaced < runs, unplaced > 0, waited


def _request(story: PodStory, clock: TimeUnit | None) -> str:
    pod, gpu = story.pod, story.pod.gpu
    share = f"{gpu.memory_mib:,} MiB of a GPU" if gpu.memory_mib else f"{gpu.milli / WHOLE_GPU:g} of a GPU"
    facts = [
        share if gpu.is_share else counted(gpu.devices, "GPU"),
        gpu.models.replace("|", " or "),
        f"at least {gpu.min_memory_mib / 1024:.4g} GiB on each" if gpu.min_memory_mib else "",
        f"{pod.cpu / 1000:g} CPUs",
        f"{pod.memory / 2**30:,.4g} GiB",
        f"priority {pod.priority}",
        f"tenant {tenant_of(pod)}",
        f"submitted at {duration(story.submitted)}" if clock else "",
    ]
    return printable(" · ".join(filter(None, facts)))


def _outcome(story: PodStory | None, clock: TimeUnit | None) -> list[str]:
    stay = story.stay if story else None
    cells = [printable(stay.node), ", ".join(f"#{gpu}" for gpu in stay.gpus)] if stay else ["none", ""]
    if clock:
        cells.append(duration(stay.start - story.submitted if story and stay else None))
    if story is None:
        return [*cells, "It was not offered in this run."]
    reasons = {
        "Evicted": story.why_evicted,
        "Waited:" if stay else "Not placed:": story.why_waited,
        "Chosen:": story.why_placed if stay else "",
    }
    return [*cells, "\n".join(f"{label} {printable(why)}" for label, why in reasons.items() if why)]
