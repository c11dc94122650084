"""Kueue's timers: for pods to become ready, for the backoff afterwards, and for a job's longest run."""

from collections.abc import Callable
from functools import partial

from kss.cluster.clock import Timer
from kss.controllers.api import CONTROLLER_ORDER, Api
from kss.controllers.kueue.job import Job
from kss.controllers.kueue.upkeep import has_finished
from kss.objects.kueue.configuration import WaitForPodsReady

_MOST_IDLE_TIMEOUTS = 2
_MOST_AWAITED_REQUEUES = 100
_CAUSES = {
    "MaximumExecutionTimeExceeded": "exceeding the maximum execution time",
    "RequeuingLimitExceeded": "exceeding the maximum number of re-queuing retries",
}


class Deadlines:
    """A pod is ready once it is bound. `evict` takes a job and Kueue's reason; `requeue` puts a job back."""

    def __init__(self, api: Api, evict: Callable[[Job, str], None], requeue: Callable[[Job], None]) -> None:
        self.settings = WaitForPodsReady()
        self.unready: dict[Job, Timer | None] = {}
        self._api = api
        self._evict = evict
        self._requeue = requeue
        self._limits: dict[Job, Timer] = {}
        self._idle_timeouts: dict[Job, int] = {}
        """How often each job has timed out since a job last came or finished."""
        self._unawaited = 0.0

    @property
    def block_admission(self) -> bool:
        return bool(self.settings.block_admission and self.unready)

    def started(self, job: Job) -> None:
        self._await_pods(job, self.settings.timeout)
        if job.max_seconds is not None and self._api.timed:
            spent = sum(each.ended - each.admitted for each in job.history if each.ended is not None)
            self._limits[job] = self._after(max(0, job.max_seconds - spent), partial(self._expire, job), job)

    def stopped(self, job: Job) -> None:
        self.pods_ready(job)
        if timer := self._limits.pop(job, None):
            timer.cancel()

    def pods_ready(self, job: Job) -> None:
        if timer := self.unready.pop(job, None):
            timer.cancel()

    def pod_lost(self, job: Job) -> None:
        if job not in self.unready:
            self._await_pods(job, self.settings.recovery_timeout or 0)

    def note_progress(self) -> None:
        """A job came or finished, so those that keep timing out may now fare otherwise."""
        if self._idle_timeouts:
            self._idle_timeouts.clear()
            self._api.expect(self._unawaited)

    def _await_pods(self, job: Job, timeout: float) -> None:
        is_timed = timeout and self._api.timed
        self.unready[job] = self._after(timeout, partial(self._time_out, job), job) if is_timed else None

    def _time_out(self, job: Job) -> None:
        strategy = self.settings.requeuing_strategy
        if strategy.backoff_limit_count is not None and job.requeues >= strategy.backoff_limit_count:
            self._deactivate(job, "RequeuingLimitExceeded")
            return
        backoff = strategy.backoff_base_seconds
        if job.requeues:  # Kueue does not cap the first.
            backoff = min(backoff * 2 ** min(job.requeues, 62), strategy.backoff_max_seconds)
        job.requeues += 1
        job.is_held_back, job.refusal = True, f"Exceeded the PodsReady timeout {job.key}"
        self._idle_timeouts[job] = self._idle_timeouts.get(job, 0) + 1
        self._evict(job, "PodsReadyTimeout")
        if strategy.timestamp == "Eviction":
            job.timed_out = (self._api.clock.now, 0)
            job.reorder(sticky=False)
        self._after(backoff, partial(self._end_backoff, job), job)

    def _expire(self, job: Job) -> None:
        if not has_finished(job, self._api):
            self._deactivate(job, "MaximumExecutionTimeExceeded")

    def _end_backoff(self, job: Job) -> None:
        job.is_held_back = False
        self._requeue(job)

    def _deactivate(self, job: Job, cause: str) -> None:
        job.is_held_back, job.refusal = True, f"The workload is deactivated due to {_CAUSES[cause]}"
        self._evict(job, f"DeactivatedDueTo{cause}")

    def _after(self, delay: float, callback: Callable[[], None], job: Job) -> Timer:
        """Kueue would retry a job that fits on no node for ever, so the run does not wait for every retry."""
        clock, limit = self._api.clock, self.settings.requeuing_strategy.backoff_limit_count
        will_give_up = limit is not None and limit <= _MOST_AWAITED_REQUEUES
        if will_give_up or self._idle_timeouts.get(job, 0) < _MOST_IDLE_TIMEOUTS:
            self._api.expect(clock.now + delay)
        else:
            self._unawaited = max(self._unawaited, clock.now + delay)
        return clock.after(delay, callback, CONTROLLER_ORDER)
