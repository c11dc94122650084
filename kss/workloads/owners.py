"""Who controls what: following and making `ownerReferences`."""

import uuid
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from kss.objects.documents import Document
from kss.objects.model import OwnerReference

Identity = tuple[str, str, str, str]
"""API group, kind, namespace and name."""

# The kinds that are named after their controller, plus a dash and a suffix. A dump may leave them out.
_NAMED_AFTER = {("apps", "ReplicaSet"): "Deployment", ("batch", "Job"): "CronJob"}
# Pods keep their reference for the whole run, and a set of its own would be most of its size.
_ALL_FIELDS = set(OwnerReference.model_fields)


def identity(document: Document) -> Identity:
    return document.group, document.kind, document.namespace, document.name


def controller_of(document: Document) -> OwnerReference | None:
    references = document.metadata.get("ownerReferences")
    for each in references if isinstance(references, list) else ():
        if isinstance(each, dict) and each.get("controller"):
            api_version, kind, name = (str(each.get(field, "")) for field in ("apiVersion", "kind", "name"))
            return OwnerReference(api_version=api_version, kind=kind, name=name, controller=True)
    return None


def uid_of(document: Document) -> str:
    """An API server refuses a reference without a uid, so an object that has none gets a stand-in."""
    return str(document.metadata.get("uid") or stand_in_uid(identity(document)))


@lru_cache(maxsize=2048)
def stand_in_uid(key: Identity) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, ascii(key)))


def reference_to(document: Document) -> OwnerReference:
    api_version, uid = str(document.body.get("apiVersion", "")), uid_of(document)
    return OwnerReference.model_construct(
        _ALL_FIELDS, api_version=api_version, kind=document.kind, name=document.name, uid=uid, controller=True
    )


def owned_document(owner: Document, api_version: str, kind: str, name: str, spec: dict[str, Any]) -> Document:
    metadata = {"name": name, "namespace": owner.namespace, "ownerReferences": [reference_to(owner).to_dict()]}
    return Document({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}, owner.source)


class Owners:
    """Finds controllers among some objects."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self.documents: dict[Identity, Document] = {}
        self._groups: dict[str, str] = {}
        for document in documents:
            self.add(document)

    def add(self, document: Document) -> None:
        self.documents[identity(document)] = document
        self._groups[document.kind] = document.group

    def chain(self, namespace: str, owner: OwnerReference | None) -> Iterator[Document]:
        """The controller that `owner` names, then that one's, and so on upwards."""
        seen: set[int] = set()
        while owner and (document := self.find(namespace, owner)) and id(document) not in seen:
            seen.add(id(document))
            yield document
            owner = controller_of(document)

    def find(self, namespace: str, owner: OwnerReference) -> Document | None:
        group = owner.api_version.rpartition("/")[0] if owner.api_version else self._groups.get(owner.kind, "apps")
        found = self.documents.get((group, owner.kind, namespace, owner.name))
        if found is None and (group, owner.kind) in _NAMED_AFTER:
            return self.documents.get(
                (group, _NAMED_AFTER[group, owner.kind], namespace, owner.name.rpartition("-")[0])
            )
        return found
