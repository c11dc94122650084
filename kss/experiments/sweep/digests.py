"""Digests of all that decides a run's result, so that a saved one is never stale."""

import ast
import dataclasses
import hashlib
import importlib.util
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from kss.objects.documents import Document
from kss.objects.model import Model
from kss.policy.registry import Registry
from kss.policy.resolution import presets


def digest(value: object) -> str:
    """Of the content of scenarios, models and plain data. Unlike a pickle, it is the same in every process."""
    return hashlib.sha256(json.dumps(value, default=_plain).encode()).hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, Model):
        return value.fingerprint
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Document):
        return value.body
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if dataclasses.is_dataclass(value):
        return [getattr(value, name) for name in value.__dataclass_fields__]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"cannot take the digest of a {type(value).__name__}")


@cache
def installation_digest() -> str:
    """Of the source of kss, its version included, of every installed plugin, and of the presets."""
    packages = {"kss", *(plugin.__module__.partition(".")[0] for plugin in Registry().values())}
    files = [*(file for package in sorted(packages) for file in _source_files(package)), *presets().values()]
    return digest([file.read_bytes() for file in files])


def imports_digest(sources: Iterable[bytes]) -> str:
    """Of the user's own modules that some plugin files import, however indirectly."""
    found: dict[Path, bytes] = {}
    unread = list(sources)
    while unread:
        for package in sorted(set(_imported_packages(unread.pop())) - {"kss", "kss_plugins"}):
            for file in _source_files(package):
                if file not in found and not _is_installed(file):
                    found[file] = file.read_bytes()
                    unread.append(found[file])
    return digest(list(found.values()))


def _is_installed(file: Path) -> bool:
    return "site-packages" in file.parts or any(map(file.is_relative_to, (sys.prefix, sys.base_prefix)))


def _imported_packages(source: bytes) -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _source_files(package: str) -> list[Path]:
    spec = None if package == "__main__" else importlib.util.find_spec(package)
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return [file for folder in spec.submodule_search_locations for file in sorted(Path(folder).rglob("*.py"))]
    return [Path(spec.origin)] if spec.origin and spec.has_location else []
