"""The nodes that pass a pod's filters, without the reasons of those that do not: all that most cycles need."""

from collections.abc import Hashable, Sequence

from kss.cluster.state import Cluster
from kss.cluster.table import Mask
from kss.objects.pod import Pod
from kss.scheduler.cache import ResultCache
from kss.scheduler.filter_stage import FilterStage

_FEW_CHANGES = 3


class Shortlist:
    """Keeps its last answer, because pods come in runs of twins, and between two of those only one node changes."""

    def __init__(self, cluster: Cluster, cache: ResultCache) -> None:
        self._table = cluster.table
        self._cache = cache
        self._question: list[Hashable] = []
        self._stages: Sequence[FilterStage] = ()
        self._version = -1
        self._passed = cluster.table.present

    def find(self, stages: Sequence[FilterStage], pod: Pod) -> Mask | None:
        """None if some filter has no signature, and so must be asked in its turn."""
        table = self._table
        question: list[Hashable] = [table.size, self._cache.invalidations]
        for stage in stages:
            if (signature := stage.signature(pod)) is None:
                return None
            question.append(signature)
        is_twin = table.version - self._version <= _FEW_CHANGES and stages is self._stages
        if is_twin and question == self._question:
            passed = self._passed.copy()
            for row in table.recent_changes(self._version) or ():
                passed[row] = table.present[row] and all(stage.accepts(pod, row) for stage in stages)
        else:
            passed = table.present.copy()
            for stage in stages:
                passed &= stage.passing(pod)
        self._question, self._stages, self._version, self._passed = question, stages, table.version, passed
        return passed
