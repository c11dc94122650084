"""The sets of victims that KAI tries for a job, by its two scenario generators.

Both take victims in their order, and after each one offer sets drawn from those taken so far. Whatever they offer is
evicted together with the victims that earlier, smaller parts of the job have needed.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from kss.framework import Cluster, Ints
from kss.objects.pod import runs_of_twins
from kss.objects.pod_spec import PodSpec
from kss_plugins.gang.kai.amounts import GPU, LARGEST, asked, held
from kss_plugins.gang.kai.jobs import Job, Step
from kss_plugins.gang.kai.room import Room
from kss_plugins.gang.kai.victims import Victim, victim_of

Scenario: TypeAlias = Sequence[Victim]


@dataclass(slots=True)
class Scenarios:
    cluster: Cluster
    job: Job
    step: Step
    earlier: Sequence[Victim]
    room: Room
    """With the earlier victims gone."""
    victims: Iterable[Victim]
    rows_in_play: Ints | None
    """With the earlier victims' nodes. None is all."""
    _unselected: list[PodSpec] = field(init=False)
    """The pods whose node selector or affinity no node in play matches yet."""
    _sizes: Counter[int] = field(init=False)
    """How many of the step's pods have each size, as KAI counts GPU milli. A request for memory has none."""

    def __post_init__(self) -> None:
        self._sizes, runs = Counter(), list(runs_of_twins(self.step.everyone()))
        self._unselected = [twins[0].spec for twins in runs if twins[0].spec.node_selector or twins[0].spec.affinity]
        self._bring_into_play(self.rows_in_play)
        for twins in runs:
            self._sizes[0 if twins[0].gpu.memory_mib else min(int(asked(twins[0], 0)[GPU]), LARGEST)] += len(twins)

    def all_of(self, generator: "Generator") -> Iterator[Scenario]:
        """The earlier victims may be enough."""
        if self._may_fit(self.room):
            yield ()
        yield from generator(self)

    def node_local(self) -> Iterator[Scenario]:
        """For each node of the latest victim's job, all the victims so far of the jobs that have one there.

        As in KAI, those include a job's earlier victims, which are then evicted twice over.
        """
        by_job: dict[Job, list[Victim]] = {}
        for victim in self.earlier:
            by_job.setdefault(victim.job, []).append(victim)
        jobs_on: dict[int, dict[Job, None]] = {}
        for victim, room in self._accumulate():
            by_job.setdefault(victim.job, []).append(victim)
            for row in victim.rows.tolist():
                jobs_on.setdefault(row, {})[victim.job] = None
            if room:
                rows = (self.cluster.node(name).row for name in sorted({p.node for p in victim.job.placements()}))
                for jobs in dict.fromkeys(tuple(jobs_on[row]) for row in rows if row in jobs_on):
                    yield [self._as_one(by_job[job]) for job in jobs]

    def multi_node(self) -> Iterator[Scenario]:
        """The victims on the nodes that would be the least roomy without them: enough nodes, and then ever more."""
        taken: list[Victim] = []
        smallest, needed = min(self._sizes), sum(map(math.prod, self._sizes.items()))
        for victim, room in self._accumulate():
            taken.append(victim)
            if room is None:
                continue
            rows, first_seen = np.unique(np.concatenate([each.rows for each in taken]), return_index=True)
            lacking = needed - int(room.free.sum() - room.free[rows].sum())
            rows = rows[np.lexsort((first_seen, room.free[rows]))]
            rows = rows[room.free[rows] >= smallest]
            if lacking > int(room.free[rows].sum()):
                continue
            rank = np.full(len(room.free), len(rows))
            rank[rows] = np.arange(len(rows))
            firsts = [int(rank[each.rows].min()) for each in taken]
            enough = int(room.free[rows].cumsum().searchsorted(lacking)) + 1 if lacking > 0 else 0
            for count in _ever_more(enough, len(rows)):
                yield [each for each, first in zip(taken, firsts, strict=True) if first < count]

    def _accumulate(self) -> Iterator[tuple[Victim, Room | None]]:
        """Each victim, with the room once it and those before it have gone if that may hold the job."""
        room, unadded = self.room, []
        lacking = math.prod(max(self._sizes.items(), key=math.prod)) - int(room.free.clip(0).sum())
        for victim in self.victims:
            self._bring_into_play(victim.rows)
            unadded.append((victim.rows, victim.counted))
            if (lacking := lacking - int(victim.amount[GPU])) <= 0:
                room, unadded = room.plus(unadded), []
            yield victim, room if lacking <= 0 and self._may_fit(room) else None

    def _bring_into_play(self, rows: Ints | None) -> None:
        for spec in list(self._unselected):
            if any(spec.selects_node(node.name, node.labels) for node in self.cluster.batch(rows)):
                self._unselected.remove(spec)

    def _may_fit(self, room: Room) -> bool:
        """In a required domain, KAI wants free room even for the job's pods that already run."""
        constraint = self.job.gang.root.constraint
        if self._unselected or not room.may_hold(max(self._sizes.items(), key=math.prod), constraint):
            return False
        if not (constraint and constraint.required and self.job.placed):
            return True
        running = sum(int(held(placed)[GPU]) for placed in self.job.placements() if not placed.pod.gpu.memory_mib)
        return room.may_hold((1, running + sum(map(math.prod, self._sizes.items()))), constraint)

    def _as_one(self, victims: Sequence[Victim]) -> Victim:
        if len(victims) > 1:
            placements = [placed for victim in victims for placed in victim.placements]
            return victim_of(victims[0].job, placements, victims[-1].is_core, self.cluster)
        return victims[0]


Generator: TypeAlias = Callable[[Scenarios], Iterator[Scenario]]


def _ever_more(first: int, last: int) -> Iterator[int]:
    stride = 1
    while first < last:
        yield first
        first, stride = first + stride, 2 * stride
    yield last
