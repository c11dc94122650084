"""Who hears of what happens in a run."""

from collections.abc import Callable

from kss.framework.events import Observer

_Told = list[Callable[..., None]]
_HOOKS = ("pod_submitted", "pod_bound", "pod_rejected", "pod_left", "pod_deleted", "pod_updated", "pass_finished")


class Observers(list[Observer]):
    """For the hooks that every pod sets off, it keeps the methods of just those observers that write them."""

    def __init__(self) -> None:
        self.want_scores = False
        self.pod_submitted, self.pod_bound, self.pod_rejected, self.pod_left = _Told(), _Told(), _Told(), _Told()
        self.pod_deleted, self.pod_updated, self.pass_finished = _Told(), _Told(), _Told()

    def add(self, observer: Observer) -> None:
        if any(each is observer for each in self):
            return
        self.append(observer)
        self.want_scores |= observer.wants_scores
        own = {
            hook for hook in _HOOKS if getattr(getattr(observer, hook), "__func__", 0) is not getattr(Observer, hook)
        }
        # By default, an update is told as a deletion and a submission.
        for hook in own | {"pod_updated"} if own & {"pod_submitted", "pod_deleted"} else own:
            getattr(self, hook).append(getattr(observer, hook))
