"""A YAML or JSON file to its manifests, with lists flattened and empty documents dropped."""

import marshal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from kss.errors import InputError
from kss.inputs.dumps import is_yaml_dump, slim_json, slim_pod, slim_yaml
from kss.inputs.json_text import JsonCommentError, looks_like_json, parse_json
from kss.inputs.kai_snapshot import is_kai_snapshot, objects_in, shard_in
from kss.inputs.parsed import Parsed
from kss.inputs.text import TextFile, read_text
from kss.inputs.yaml_text import parse_yaml
from kss.objects.documents import Document, Source
from kss.objects.notes import Notes

_REPEATS_SHOWN = 5


class NotManifestsError(InputError):
    """Valid YAML or JSON that holds something other than objects."""


def read_documents(source: str | Path, notes: Notes | None = None) -> list[Document]:
    """The documents of a file, or of standard input for "-". Warnings go to `notes`."""
    return parse_documents(read_text(source), Notes() if notes is None else notes)


def parse_documents(file: TextFile, notes: Notes, *, slim: bool = False) -> list[Document]:
    """With `slim`, the pods of a dump may lack fields that scheduling never reads."""
    parsed = _parse_slim(file) if slim else _parse(file)
    for place, key in parsed.repeats[:_REPEATS_SHOWN]:
        hint = " Is a `---` missing between two objects?" if key == "kind" else ""
        notes.add(f"{place}: the key {key!r} is repeated. The last one counts.{hint}")
    if len(parsed.repeats) > _REPEATS_SHOWN:
        notes.add(f"{file.name}: {len(parsed.repeats) - _REPEATS_SHOWN:,} more keys are repeated.")
    documents = [each for value in parsed.values for each in _flatten(value, Source(file.name), parsed.lines)]
    for document in documents if slim else ():
        if document.kind == "Pod" and not document.group and document.metadata.get("uid"):
            slim_pod(document.body)
    _share_pod_specs(documents)
    return documents


def read_settings(path: Path, what: str) -> Document:
    """A file of our own that is one mapping. `what` names it, like "a mix"."""
    file = read_text(path)
    parsed = _parse(file)
    for place, key in parsed.repeats:
        raise InputError(f"{place}: the key {key!r} is repeated. Keep one.")
    values = [value for value in parsed.values if value is not None]
    if len(values) != 1:
        raise InputError(f"{file.name}: {what} is one YAML document, and this file has {len(values)}.")
    if not isinstance(values[0], dict):
        raise InputError(f"{file.name}: found {_described(values[0])}, but {what} is made of 'key: value' pairs.")
    return Document(values[0], Source(file.name))


def _share_pod_specs(documents: list[Document]) -> None:
    """A trace of Jobs repeats a few pod specs, which are half of its size."""
    known: dict[bytes, object] = {}
    for document in documents:
        spec = document.body.get("spec")
        if isinstance(spec, dict) and isinstance(template := spec.get("template"), dict) and "spec" in template:
            template["spec"] = known.setdefault(marshal.dumps(template["spec"], 2), template["spec"])


def _parse_slim(file: TextFile) -> Parsed:
    # Slimming moves lines or columns, so a dump with a mistake in it is read again, to tell its true place.
    with suppress(InputError):
        if looks_like_json(file.text):
            return parse_json(slim_json(file.text), file.name)
        if is_yaml_dump(file.text) and not (parsed := parse_yaml(slim_yaml(file.text), file.name)).repeats:
            return parsed
    return _parse(file)


def _parse(file: TextFile) -> Parsed:
    if not looks_like_json(file.text):
        return parse_yaml(file.text, file.name)
    try:
        return parse_json(file.text, file.name)
    except InputError as json_error:
        # YAML may open with a bracket too, but a file that calls itself JSON gets JSON's diagnosis.
        if ".json" in file.name.lower() or isinstance(json_error, JsonCommentError):
            raise
        return parse_yaml(file.text, file.name)


def _flatten(value: Any, source: Source, lines: dict[int, int]) -> Iterator[Document]:
    if id(value) in lines:
        source = Source(source.file, lines[id(value)])
    if value is None or value == {}:
        return
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _flatten(item, source.at(index), lines)
    elif not isinstance(value, dict):
        raise NotManifestsError(
            f"{source}: found {_described(value)} where an object is needed. A manifest starts with 'apiVersion:'."
        )
    elif is_kai_snapshot(value):
        for key, index, item in objects_in(value):
            yield from _flatten(item, source.at("rawObjects", key, index), lines)
        if shard := shard_in(value, source):
            yield from _flatten(shard, source.at("config"), lines)
    elif _is_list(value):
        # The API's own lists, such as PodList, name the kind once for all their items.
        kind = str(value.get("kind", "")).removesuffix("List")
        for index, item in enumerate(value.get("items", ())):
            if kind and isinstance(item, dict):
                item.setdefault("kind", kind)
                item.setdefault("apiVersion", value.get("apiVersion", ""))
            yield from _flatten(item, source.at("items", index), lines)
    else:
        document = Document(value, source)
        if document.metadata.get("namespace") == "":
            del value["metadata"]["namespace"]
        yield document


def _described(value: object) -> str:
    """Not the value itself, since a file that was named by mistake may hold a key or a token."""
    return "a list" if isinstance(value, list) else "text" if isinstance(value, str) else "a single value"


def _is_list(body: dict[str, Any]) -> bool:
    return isinstance(body["items"], list) if "items" in body else body.get("kind") == "List"
