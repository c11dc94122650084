"""The nodes that pass a pod's filters, without the reasons of those that do not: all that most cycles need."""

from collections.abc import Sequence

import numpy as np

from kss.cluster.state import Cluster
from kss.cluster.table import Ints, Mask
from kss.objects.pod import Pod
from kss.scheduler.cache import ResultCache
from kss.scheduler.filter_stage import FilterStage
from kss.scheduler.masks import any_in, mask_of

_FEW_CHANGES = 3


class Shortlist:
    """Keeps its last answer, because pods come in runs of twins, and between two of those only one node changes."""

    def __init__(self, cluster: Cluster, cache: ResultCache) -> None:
        self._table = cluster.table
        self._infos = cluster.infos
        self._cache = cache
        self._question: list[object] = []
        self._version = -1
        self._within: Mask | None = None
        self._passed = cluster.table.present
        self._is_empty = True

    def find(self, stages: Sequence[FilterStage], pod: Pod, among: Ints | None) -> Mask | None:
        """None if no row passes, or if some filter has no signature and so must be asked in its turn.

        A mask never changes once it is given out, and the same one is given for as long as it holds.
        """
        table = self._table
        question: list[object] = [stages, table.node_version, self._cache.invalidations]
        question.append(None if among is None else np.asarray(among).tobytes())
        for stage in stages:
            if (signature := stage.signature(pod)) is None:
                return None
            question.append(signature)
        if table.version - self._version <= _FEW_CHANGES and question == self._question:
            for row in table.recent_changes(self._version) or ():
                if self._within is None or self._within.item(row):
                    self._look_again(stages, pod, row)
        else:
            within = None if among is None else mask_of(among, table.size)
            passed = table.present.copy() if within is None else table.present & within
            for stage in stages:
                passed &= stage.passing(pod)
            self._question, self._within, self._passed, self._is_empty = question, within, passed, not any_in(passed)
        self._version = table.version
        return None if self._is_empty else self._passed

    def _look_again(self, stages: Sequence[FilterStage], pod: Pod, row: int) -> None:
        node, passes = self._infos[row], True
        for stage in stages:
            if not stage.accepts(pod, node):
                passes = False
                break
        if passes != self._passed.item(row):
            self._passed = passed = self._passed.copy()
            passed[row] = passes
            self._is_empty = not (passes or any_in(passed))
