"""What KAI and Coscheduling both need to know about the pods of gangs."""

from collections import defaultdict

from kss.framework import Handle, Placement, Pod
from kss.objects.documents import Document
from kss.objects.gangs.gang import Gang
from kss.objects.gangs.keys import KAI_GROUP
from kss.objects.gangs.pod_groups import CoschedulingPodGroup, KaiPodGroup, VolcanoPodGroup

_ROUNDING_SECONDS = 1e-6


def act_on_pod_groups(handle: Handle) -> None:
    for model in (CoschedulingPodGroup, KaiPodGroup, VolcanoPodGroup):
        handle.notes.acts_on(model.API_GROUP, model.KIND)


def has_finished(placement: Placement | None, now: float) -> bool:
    """Whether a pod that has just been deleted ran to its end."""
    if placement is None or placement.pod.duration is None:
        return False
    return now >= placement.time + placement.pod.duration - _ROUNDING_SECONDS


class Declarations:
    """Finds the pods whose gang may change with an object. Objects of several kinds can share a name here."""

    def __init__(self) -> None:
        self._pods: defaultdict[tuple[str, str], dict[Pod, None]] = defaultdict(dict)
        self._keys: dict[Pod, tuple[tuple[str, str], ...]] = {}
        self._latest: tuple[object, tuple[tuple[str, str], ...]] = None, ()

    def add(self, pod: Pod, gang: Gang) -> None:
        """The pods of a gang come together, and share their keys."""
        if pod in self._keys:
            return
        if (basis := (gang, pod.annotations.get(KAI_GROUP))) != self._latest[0]:
            name = gang.declared_by.name if gang.declared_by else gang.name if gang.missing else None
            names = dict.fromkeys(filter(None, (name, basis[1]))) if name else ()
            self._latest = basis, tuple((pod.namespace, each) for each in names)
        for key in self._latest[1]:
            self._keys[pod] = self._latest[1]
            self._pods[key][pod] = None

    def remove(self, pod: Pod) -> None:
        for key in self._keys.pop(pod, ()):
            pods = self._pods[key]
            del pods[pod]
            if not pods:
                del self._pods[key]

    def pods_of(self, document: Document) -> list[Pod]:
        return list(self._pods.get((document.namespace, document.name), ()))
