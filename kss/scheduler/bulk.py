"""Working out from one cycle where a whole run of twins would go. Twins are pods that share `spec` and `gpu`."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kss.cluster.node_info import NodeInfo
from kss.cluster.state import Cluster
from kss.cluster.table import Ints
from kss.framework.cycle_state import CycleState
from kss.framework.outcomes import Evaluation
from kss.framework.plugin import Plugin
from kss.objects.gpu import WHOLE_GPU
from kss.objects.pod import Pod
from kss.scheduler.filtering import Filters
from kss.scheduler.forms import states
from kss.scheduler.masks import mask_of
from kss.scheduler.scoring import Scorers
from kss.scheduler.tie_break import TieBreaker


class Lot(NamedTuple):
    """How many of the twins one node takes."""

    node: NodeInfo
    pods: int


class BulkPlanner:
    """Gives the same places as a cycle for each pod would, provided that the plugins keep their promises."""

    def __init__(self, plugins: Iterable[Plugin], filters: Filters, scorers: Scorers, cluster: Cluster) -> None:
        promises = [(plugin, "allows_bulk") for plugin in dict.fromkeys(plugins)]
        promises += [(stage.plugin, "packs") for stage in scorers.stages]
        self._all_stated = all(states(*promise) for promise in promises)
        self._promises: list[Callable[[Pod], bool]] = [getattr(*promise) for promise in promises]
        self._filters = filters
        self._scorers = scorers
        self._cluster = cluster

    def allows(self, pod: Pod) -> bool:
        gpu = pod.gpu
        takes_any_whole_gpus = gpu.milli == WHOLE_GPU and not (gpu.memory_mib or gpu.indices)
        if not (self._all_stated and (takes_any_whole_gpus or not gpu.devices)):
            return False
        return all(promise(pod) for promise in self._promises)

    def plan(self, evaluation: Evaluation, twins: int, ties: TieBreaker) -> Sequence[Lot]:
        """The nodes in the order that they fill, for as many twins as fit. Empty if that cannot be foreseen."""
        room, scores = self._room(evaluation, twins), self._raw_scores(evaluation)
        if room is None or scores is None:
            return ()
        lots, order = [], ties.best_first(evaluation.rows, scores)[:twins]
        for row, fit in zip(evaluation.rows[order].tolist(), room[order].tolist(), strict=True):
            lots.append(Lot(self._cluster.infos[row], min(fit, twins)))
            if (twins := twins - fit) <= 0:
                break
        return lots

    def _room(self, evaluation: Evaluation, twins: int) -> Ints | None:
        pod, rows = evaluation.pod, evaluation.rows
        least = np.full(len(rows), twins)
        for stage in self._filters.screen(CycleState(), pod).stages:
            if stage.ignores_pods and stage.signature(pod) is not None:
                continue
            room = stage.plugin.room(pod, self._cluster.batch(rows)) if states(stage.plugin, "room") else None
            if room is None:
                return None
            least = np.minimum(least, room)
        return least if least.min() > 0 else None

    def _raw_scores(self, evaluation: Evaluation) -> Ints | None:
        """Normalised ones would tie nodes that differ once the better ones are full."""
        pod, rows = evaluation.pod, evaluation.rows
        stages = [stage for stage in self._scorers.stages if stage.plugin.name in evaluation.scores]
        if not stages:
            return np.zeros(len(rows), np.int64)
        if len(stages) > 1:
            return None
        feasible = mask_of(rows, self._cluster.table.size)
        return stages[0].raw(evaluation.state, pod, self._cluster.batch(rows), feasible)
