"""One first-come, first-served queue in front of a service's replicas.

Each request is simulated, but none goes on the global clock. Capacity changes only at clock events, so between two
of them a heap of the times at which slots fall free settles every start exactly.
"""

import math
from collections import deque
from dataclasses import dataclass
from heapq import heapify, heappush, heapreplace

from kss.serving.requests.arrivals import Request
from kss.serving.requests.ledger import Drop, Ledger, Run

_NO_SLOT = (math.inf, -1)


@dataclass(frozen=True)
class QueueRules:
    concurrency: int = 1
    max_length: float = math.inf
    timeout: float = math.inf
    durable: bool = False
    batch_size: int = 1
    batch_wait: float = 0.0
    batch_seconds_per_request: float = 0.0


@dataclass(slots=True)
class Worker:
    """A ready replica. Its totals include work that has started and is not yet done."""

    slowdown: float = 1.0
    busy_until: float = 0.0
    busy_seconds: float = 0.0
    slot_seconds: float = 0.0

    def busy_by(self, time: float) -> float:
        """Its seconds with any slot in use, up to a time that is not before the latest start."""
        return self.busy_seconds - max(0.0, self.busy_until - time)


class RequestQueue:
    def __init__(self, rules: QueueRules, ledger: Ledger) -> None:
        self.rules = rules
        self.now = 0.0
        self.workers: dict[int, Worker] = {}
        self.waiting: deque[Request] = deque()
        self.running: list[Run] = []
        self.completed = 0
        self.completed_seconds = 0.0
        self.longest_backlog = 0.0
        self._backlog_since = 0.0
        self._retired = [0.0, 0.0]
        self._ledger = ledger
        self._slots = [_NO_SLOT]

    def add_worker(self, replica: int, slowdown: float = 1.0) -> None:
        self.workers[replica] = Worker(slowdown)
        for _ in range(self.rules.concurrency):
            heappush(self._slots, (self.now, replica))
        self._dispatch(self.now)

    def remove_worker(self, replica: int) -> Worker:
        """Send the replica nothing more. It finishes what it holds."""
        worker = self.workers.pop(replica)
        ahead = sum([max(0.0, free - self.now) for free, held in self._slots if held == replica])
        self._retired[0] += worker.busy_by(self.now)
        self._retired[1] += worker.slot_seconds - ahead
        self._slots = [slot for slot in self._slots if slot[1] != replica]
        heapify(self._slots)
        return worker

    def abort(self, replica: int) -> None:
        """End what a removed replica still holds. A durable queue delivers those requests again."""
        lost = sorted((arrival, work, sender) for _, held, arrival, _, work, sender in self.running if held == replica)
        self.running = [run for run in self.running if run[1] != replica]
        if not self.rules.durable:
            self._ledger.drop(Drop.REPLICA_LOST, lost)
        elif lost:
            if not self.waiting:
                self._backlog_since = self.now
            self.waiting.extendleft(reversed(lost))
            # A slot that has long been idle must not start them in the past.
            self._slots = [(max(free, self.now), held) for free, held in self._slots]
            heapify(self._slots)
            self._dispatch(self.now)

    def advance(self, until: float, arrivals: list[Request]) -> None:
        """Take the arrivals, which are in time order and none later than `until`, and serve up to that time."""
        waiting, slots, start, dispatch = self.waiting, self._slots, self._start, self._dispatch
        max_length, timeout, one_at_a_time = self.rules.max_length, self.rules.timeout, self.rules.batch_size == 1
        refused = []
        for request in arrivals:
            now = request[0]
            if waiting and (slots[0][0] <= now or waiting[0][0] + timeout < now):
                dispatch(now)
            if not waiting:
                if one_at_a_time and slots[0][0] <= now:
                    start(now, request)
                    continue
                self._backlog_since = now
            if len(waiting) < max_length:
                waiting.append(request)
            else:
                refused.append(request)
        dispatch(until)
        self._ledger.drop(Drop.QUEUE_FULL, refused)
        self._collect(until)
        self.now = until

    def close(self) -> None:
        """Let the replicas finish the backlog. With none left, it is dropped."""
        if self.workers:
            self.advance(math.inf, [])
            return
        if self.waiting:
            self._end_backlog(self.now)
        self._ledger.drop(Drop.UNSERVED, list(self.waiting))
        self.waiting.clear()
        self._collect(math.inf)

    def busy_seconds(self) -> tuple[float, float]:
        """Summed over replicas while they took requests: the time with any slot in use, and the time of each slot."""
        now, workers = self.now, self.workers.values()
        busy = sum([worker.busy_by(now) for worker in workers])
        ahead = sum([free - now for free, _ in self._slots if now < free < math.inf])
        return self._retired[0] + busy, self._retired[1] + sum([worker.slot_seconds for worker in workers]) - ahead

    def _dispatch(self, now: float) -> None:
        """Start, or time out, the waiting requests whose turn comes by `now`."""
        waiting, slots, rules = self.waiting, self._slots, self.rules
        size = rules.batch_size
        while waiting:
            arrival = waiting[0][0]
            due = waiting[size - 1][0] if len(waiting) >= size else arrival + rules.batch_wait
            free = slots[0][0]
            leaves = free if free > due else due
            deadline = arrival + rules.timeout
            if deadline < leaves and deadline < now:
                leaves = deadline
                self._ledger.drop(Drop.TIMEOUT, [waiting.popleft()])
            elif leaves > now:
                return
            elif size == 1:
                self._start(leaves, waiting.popleft())
            else:
                self._start_batch(leaves)
            if not waiting:
                self._end_backlog(leaves)

    def _start(self, now: float, request: Request, seconds: float | None = None) -> float:
        """Put the request in the slot that has been free longest. Returns when it will finish."""
        arrival, work, sender = request
        replica = self._slots[0][1]
        worker = self.workers[replica]
        seconds = (work if seconds is None else seconds) * worker.slowdown
        finish = now + seconds
        heapreplace(self._slots, (finish, replica))
        self.running.append((finish, replica, arrival, now, work, sender))
        worker.slot_seconds += seconds
        busy_until = worker.busy_until
        if finish > busy_until:
            worker.busy_seconds += finish - busy_until if busy_until > now else seconds
            worker.busy_until = finish
        return finish

    def _start_batch(self, now: float) -> None:
        """A batch holds one slot, for as long as its slowest request plus a little for each of the others."""
        batch = [self.waiting.popleft() for _ in range(min(self.rules.batch_size, len(self.waiting)))]
        seconds = max([work for _, work, _ in batch]) + (len(batch) - 1) * self.rules.batch_seconds_per_request
        replica = self._slots[0][1]
        finish = self._start(now, batch[0], seconds)
        self.running += [(finish, replica, arrival, now, work, sender) for arrival, work, sender in batch[1:]]

    def _end_backlog(self, now: float) -> None:
        self.longest_backlog = max(self.longest_backlog, now - self._backlog_since)

    def _collect(self, until: float) -> None:
        done = [run for run in self.running if run[0] <= until]
        if done:
            self.running = [run for run in self.running if run[0] > until]
            self.completed += len(done)
            self.completed_seconds += sum([run[0] - run[3] for run in done])
            self._ledger.answer(done)
