"""Who controls what: following and making `ownerReferences`."""

import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from kss.inputs.documents import metadata_of, name_of, namespace_of
from kss.objects.documents import Document
from kss.objects.model import OwnerReference

Identity = tuple[str, str, str, str]
"""API group, kind, namespace and name."""

# The kinds that are named after their controller, plus a dash and a suffix. A dump may leave them out.
_NAMED_AFTER = {("apps", "ReplicaSet"): "Deployment", ("batch", "Job"): "CronJob"}


def identity(document: Document) -> Identity:
    return document.group, document.kind, namespace_of(document), name_of(document)


def controller_of(document: Document) -> OwnerReference | None:
    references = metadata_of(document).get("ownerReferences")
    for each in references if isinstance(references, list) else ():
        if isinstance(each, dict) and each.get("controller"):
            api_version, kind, name = (str(each.get(field, "")) for field in ("apiVersion", "kind", "name"))
            return OwnerReference(api_version=api_version, kind=kind, name=name, controller=True)
    return None


def reference_to(document: Document) -> OwnerReference:
    # An API server refuses a reference without a uid, so an object that has none gets a stand-in.
    uid = str(metadata_of(document).get("uid") or uuid.uuid5(uuid.NAMESPACE_URL, ascii(identity(document))))
    api_version = str(document.body.get("apiVersion", ""))
    return OwnerReference(api_version=api_version, kind=document.kind, name=name_of(document), uid=uid, controller=True)


def owned_document(owner: Document, api_version: str, kind: str, name: str, spec: dict[str, Any]) -> Document:
    metadata = {"name": name, "namespace": namespace_of(owner), "ownerReferences": [reference_to(owner).to_dict()]}
    return Document({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}, owner.source)


class Owners:
    """Finds the controllers that the input holds."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._documents = {identity(document): document for document in documents}
        self._groups = {kind: group for group, kind, _, _ in self._documents}

    def chain(self, namespace: str, owner: OwnerReference | None) -> Iterator[Document]:
        """The controller that `owner` names, then that one's, and so on upwards."""
        seen: set[int] = set()
        while owner and (document := self._find(namespace, owner)) and id(document) not in seen:
            seen.add(id(document))
            yield document
            owner = controller_of(document)

    def _find(self, namespace: str, owner: OwnerReference) -> Document | None:
        group = owner.api_version.rpartition("/")[0] if owner.api_version else self._groups.get(owner.kind, "apps")
        found = self._documents.get((group, owner.kind, namespace, owner.name))
        if found is None and (group, owner.kind) in _NAMED_AFTER:
            return self._documents.get(
                (group, _NAMED_AFTER[group, owner.kind], namespace, owner.name.rpartition("-")[0])
            )
        return found
