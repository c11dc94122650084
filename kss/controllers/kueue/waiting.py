"""Why a job is not admitted, in Kueue's words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kss.controllers.kueue.job import Job
from kss.framework.reasons import Category, Reason

if TYPE_CHECKING:
    from kss.controllers.kueue.controller import Kueue


class Waiting(Reason):
    """The text is made only when it is asked for."""

    def __init__(self, kueue: Kueue, job: Job) -> None:
        self._kueue = kueue
        self._job = job

    @property
    def category(self) -> Category:
        return Category.QUEUED

    def __str__(self) -> str:
        job = self._job
        if job.running:
            return f"Kueue admitted {job.name} with fewer pods"
        where = f" to ClusterQueue {job.cluster_queue}" if job.cluster_queue else ""
        return f"Kueue has not admitted its job{where}: {_behind_head(self._kueue, job) or message(self._kueue, job)}"


def message(kueue: Kueue, job: Job) -> str:
    if job.awaited_pods:
        return f"its group lacks {job.awaited_pods} pod(s)"
    if not (job.is_queued or job.admission):
        return job.refusal
    if behind := _behind_head(kueue, job):
        last = kueue.admitter.attempt_as_head(job)
        return (last and last.message()) or behind
    text = kueue.admitter.last_attempt(job).message() if job.is_queued else ""
    if not text and kueue.deadlines.block_admission:
        return "waiting for all admitted workloads to be in PodsReady condition"
    return text or "waiting for the next retry of its queue"


def _behind_head(kueue: Kueue, job: Job) -> str:
    queue = kueue.cache.queues[job.cluster_queue] if job.is_queued else None
    if queue and queue.is_strict and (head := queue.pending.head) is not job:
        return f"waiting behind {head.key} in a StrictFIFO queue"
    return ""
