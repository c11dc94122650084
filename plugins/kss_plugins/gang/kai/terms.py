"""The terms on which KAI runs a gang: its queue, its priority, and so on. KAI's pod grouper works them out."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from kss.framework import Handle, Pod
from kss.objects.gangs.gang import Gang
from kss.objects.gangs.keys import (
    LAST_EVICTION,
    LAST_START,
    PREEMPTIBILITY,
    PREEMPTION_DELAY,
    QUEUE,
    STALENESS_GRACE_PERIOD,
)
from kss.objects.gangs.pod_groups import KaiPodGroup, parse_grace_period
from kss.objects.gangs.queues import KaiQueue
from kss.objects.jobs import TENANT
from kss.objects.priority import KAI_PRIORITY_CLASSES, PriorityClass
from kss.objects.times import parse_duration, parse_timestamp

DEFAULT_QUEUE = "default-queue"
_LEAST_NON_PREEMPTIBLE = 100


class Terms(NamedTuple):
    queue: str
    priority: int
    preemptible: bool
    preemption_delay: float = 0
    """How long it waits, once created or evicted, before it may evict others."""
    staleness_grace_period: float | None = None
    last_start_time: float | None = None
    """Seconds since 1970, as is `last_eviction_time`."""
    last_eviction_time: float | None = None


class TermsReader:
    """Holds the PriorityClasses as they were when it was made."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        classes = handle.objects.of(PriorityClass)
        self._priorities = KAI_PRIORITY_CLASSES | {each.name: each.value for each in classes}
        self._default = min(
            (each.value for each in classes if each.global_default), default=KAI_PRIORITY_CLASSES["train"]
        )

    def read(self, gang: Gang, pod: Pod) -> Terms:
        """A KAI PodGroup states its terms. Otherwise they come from the owner's labels, else from the first pod's."""
        owner = gang.declared_by
        if isinstance(owner, KaiPodGroup):
            return self._of_pod_group(owner, pod)
        labels = {**pod.labels, **owner.metadata.labels} if owner else pod.labels
        annotations = {**pod.annotations, **owner.metadata.annotations} if owner else pod.annotations
        named = (gang.asked_queue, annotations.get(TENANT))
        queue = next((name for name in named if name and self._handle.objects.find(KaiQueue, name)), None)
        usual = self._priorities["inference" if owner and owner.kind == "Deployment" else "train"]
        asked = gang.priority_class or labels.get("priorityClassName") or pod.spec.priority_class_name
        priority = self._priorities.get(asked, usual)
        return Terms(
            labels.get(QUEUE, queue or labels.get("project", DEFAULT_QUEUE)),
            priority,
            self._is_preemptible(labels.get(PREEMPTIBILITY, ""), priority, pod),
            self._annotation(annotations, PREEMPTION_DELAY, parse_duration, pod) or 0,
            self._annotation(annotations, STALENESS_GRACE_PERIOD, parse_grace_period, pod),
        )

    def note_other_queue(self, gang: Gang, terms: Terms, pod: Pod) -> None:
        """The terms were read with the first pod, so what only a later template says is lost."""
        owner = gang.declared_by
        if (
            pod.labels.get(QUEUE, terms.queue) != terms.queue
            and owner
            and QUEUE not in owner.metadata.labels
            and not isinstance(owner, KaiPodGroup)
        ):
            problem = f"{owner.kind} {owner.name} is in queue {terms.queue}, as its first pod is."
            self._handle.notes.add(f"{problem} Put the label {QUEUE} on the {owner.kind} itself.", pod)

    def _of_pod_group(self, group: KaiPodGroup, pod: Pod) -> Terms:
        spec, annotations = group.spec, group.metadata.annotations
        priority = self._priorities.get(spec.priority_class_name, self._default)
        return Terms(
            spec.queue or DEFAULT_QUEUE,
            priority,
            self._is_preemptible(spec.preemptibility, priority, pod),
            spec.preemption_delay,
            spec.staleness_grace_period,
            self._annotation(annotations, LAST_START, parse_timestamp, pod),
            self._annotation(annotations, LAST_EVICTION, parse_timestamp, pod),
        )

    def _is_preemptible(self, preemptibility: str, priority: int, pod: Pod) -> bool:
        if preemptibility == "semi-preemptible":
            message = "A semi-preemptible job is taken as non-preemptible, so its extra pods need quota too."
            self._handle.notes.unemulated("semi-preemptible", message, pod)
        if preemptibility in ("preemptible", "non-preemptible", "semi-preemptible"):
            return preemptibility == "preemptible"
        return priority < _LEAST_NON_PREEMPTIBLE

    def _annotation(
        self, annotations: Mapping[str, str], key: str, parse: Callable[[str], Any], pod: Pod
    ) -> float | None:
        try:
            return float(parse(annotations[key])) if annotations.get(key) else None
        except ValueError as error:
            self._handle.notes.add(f"{key} is ignored: {error}.", pod)
            return None
