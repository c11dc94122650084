"""Misspelt fields in the objects around pods and nodes, most of which only a plugin has a model of."""

from functools import lru_cache

from kss.inputs.spelling import closest
from kss.objects.documents import Document
from kss.objects.notes import Notes

_STORAGE = ("accessModes", "storageClassName", "volumeMode", "volumeAttributesClassName")

# By API group and kind: the path to the fields that bear on scheduling, and their names.
FIELDS = {
    ("policy", "PodDisruptionBudget"): (("spec",), ("selector", "minAvailable", "maxUnavailable")),
    ("scheduling.k8s.io", "PriorityClass"): ((), ("value", "globalDefault", "preemptionPolicy")),
    ("node.k8s.io", "RuntimeClass"): ((), ("overhead", "scheduling")),
    ("storage.k8s.io", "StorageClass"): ((), ("provisioner", "volumeBindingMode", "allowedTopologies")),
    ("", "PersistentVolumeClaim"): (("spec",), (*_STORAGE, "resources", "selector", "volumeName")),
    ("", "PersistentVolume"): (("spec",), (*_STORAGE, "capacity", "claimRef", "nodeAffinity")),
    ("", "Service"): (("spec",), ("selector",)),
}


@lru_cache(maxsize=1024)
def _meant(key: str, known: tuple[str, ...]) -> str:
    return closest(key, known, cutoff=0.8)


def note_misspelt_fields(document: Document, notes: Notes) -> None:
    path, known = FIELDS.get((document.group, document.kind), ((), ()))
    given = document.body.get(path[0]) if path else document.body
    for key in given if known and isinstance(given, dict) else ():
        if key not in known and (meant := _meant(key, known)):
            notes.add(f"{document.source.at(*path)}: the unknown field {key!r} is ignored. Did you mean {meant!r}?")
