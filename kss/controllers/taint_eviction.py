"""Pods leave a node that gets a NoExecute taint, whatever their budgets."""

from functools import partial

from kss.cluster.node_info import NodeInfo
from kss.controllers.api import CONTROLLER_ORDER, Controller
from kss.objects.constraints import Taint
from kss.objects.pod import Pod


class TaintEviction(Controller):
    """For a run that shows where things come to rest, so `tolerationSeconds`, which only delays, saves no pod."""

    def node_changed(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if old and new:
            for taint in new.node.taints:
                if taint.effect == "NoExecute" and taint not in old.node.taints:
                    self.api.clock.at(self.api.clock.now, partial(self._evict, new.name, taint), CONTROLLER_ORDER)

    def _evict(self, name: str, taint: Taint) -> None:
        cluster = self.api.cluster
        if name not in cluster or taint not in cluster.node(name).node.taints:
            return
        for pod in cluster.node(name).pods:
            if cluster.placement_of(pod) and not _tolerates_for_good(pod, taint):
                self.api.evict(pod, f"its node got the NoExecute taint {taint.key}")


def _tolerates_for_good(pod: Pod, taint: Taint) -> bool:
    # Upstream goes by the first toleration that matches.
    toleration = next((each for each in pod.spec.tolerations if each.tolerates(taint)), None)
    return toleration is not None and toleration.toleration_seconds is None
