"""The default StorageClass, which the API server gives to a claim that names none."""

from collections.abc import Iterator

from kss.objects.documents import Document, Objects
from kss.objects.model import Kind

_DEFAULT_MARKS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"


def with_default_class(objects: Objects) -> Iterator[Document]:
    """Every object, with the claims completed."""
    classes = [document.parse(Kind).metadata for document in objects.documents("storage.k8s.io", "StorageClass")]
    defaults = [each for each in classes if any(each.annotations.get(mark) == "true" for mark in _DEFAULT_MARKS)]
    # Of several, the newest wins, and then the first by name.
    default = max(
        sorted(defaults, key=lambda each: each.name), key=lambda each: each.creation_timestamp or "", default=None
    )
    for document in objects:
        if default and (document.group, document.kind) == ("", "PersistentVolumeClaim") and _names_no_class(document):
            spec = document.body["spec"] | {"storageClassName": default.name}
            yield Document(document.body | {"spec": spec}, document.source)
        else:
            yield document


def _names_no_class(claim: Document) -> bool:
    spec, metadata = claim.body.get("spec"), claim.parse(Kind).metadata
    if not isinstance(spec, dict) or "storageClassName" in spec or _CLASS_ANNOTATION in metadata.annotations:
        return False
    # A bound claim in a dump was admitted before there was a default, and keeps having no class.
    return not (metadata.uid and spec.get("volumeName"))
