"""Finding the class of a workload kind, and adding a kind of one's own."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, TypeVar, cast

from kss.errors import PluginError
from kss.objects.documents import Document
from kss.objects.kinds import KINDS, KindInfo, Role

if TYPE_CHECKING:
    from kss.workloads.workload import Workload

ENTRY_POINT_GROUP = "kss.workloads"

WorkloadT = TypeVar("WorkloadT", bound="Workload")


def workload_model(group: str, kind: str) -> type[Workload] | None:
    info = _info(group, kind)
    return cast("type[Workload]", info.model) if info else None


def is_workload(document: Document) -> bool:
    return _info(document.group, document.kind) is not None


def workloads_in(documents: Iterable[Document]) -> list[Document]:
    return list(filter(is_workload, documents))


def register(model: type[WorkloadT]) -> type[WorkloadT]:
    """A class decorator: inputs that are loaded from now on may hold this kind."""
    from kss.workloads.workload import Workload

    if not (issubclass(model, Workload) and model.API_GROUP and getattr(model, "KIND", "")):
        raise PluginError(f"{model.__name__} is not a workload kind. Subclass Workload, and set API_GROUP and KIND.")
    api_version, plural = f"{model.API_GROUP}/{model.API_VERSION}", f"{model.KIND.lower()}s"
    KINDS.add(KindInfo(api_version, model.KIND, plural, Role.WORKLOAD, f"{model.__module__}:{model.__name__}"))
    return model


def _info(group: str, kind: str) -> KindInfo | None:
    info = KINDS.get(group, kind)
    if info is None and "." in group:
        _register_installed()
        info = KINDS.get(group, kind)
    return info if info and info.role is Role.WORKLOAD else None


@cache
def _register_installed() -> None:
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            model = entry.load()
        except Exception as error:
            raise PluginError(f"cannot load the kind {entry.name} from {entry.value}: {error!r}.") from error
        register(model)
