"""Slimming what `kubectl get` printed, before it is parsed: most of a dump is bookkeeping that kss never reads.

The text stays YAML or JSON, for the one parser of each. A file in another layout is passed on as it is.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from kss.objects.containers import Container
from kss.objects.model import Model, ObjectMeta
from kss.objects.pod_spec import PodSpec, PodStatus


def _unread(model: type[Model], names: str) -> frozenset[str]:
    """A field that kss comes to model is kept from then on."""
    return frozenset(names.split()) - {field.alias for field in model.model_fields.values()}


_IN_CONTAINER = _unread(
    Container,
    "args command env envFrom imagePullPolicy lifecycle livenessProbe securityContext terminationMessagePath "
    "terminationMessagePolicy volumeMounts workingDir",
)
_IN_POD = {
    "metadata": _unread(ObjectMeta, "generation resourceVersion"),
    "spec": _unread(PodSpec, "dnsPolicy enableServiceLinks hostname securityContext serviceAccount serviceAccountName"),
    "status": _unread(
        PodStatus,
        "conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration podIP podIPs qosClass",
    ),
}
_POD_FIELDS = "|".join(sorted(frozenset().union(*_IN_POD.values())))
_CONTAINER_FIELDS = "|".join(sorted(_IN_CONTAINER))
_CONTAINER_LISTS = ("containers", "initContainers")


def _entry(indent: int, names: str) -> str:
    """A pattern for a key at this indentation, from its name to the end of its value."""
    return rf"(?:{names}):.*(?:\n+ {{{indent}}}[ -].*)*+"


_LIST = "apiVersion: v1\nitems:\n- apiVersion: "
_ITEM = "\n- apiVersion: "
_POD_ITEM = f"{_ITEM}v1\n  kind: Pod\n  metadata:\n"
_YAML_MANAGED_FIELDS = re.compile(r"\n    " + _entry(4, "managedFields"))
_YAML_POD_FIELD = re.compile(r"\n    " + _entry(4, _POD_FIELDS))
# kubectl sorts keys, so those on the line of an item's dash are the first in the alphabet.
_YAML_CONTAINER_FIELD = re.compile(r"\n(?:(    -) |      )" + _entry(6, _CONTAINER_FIELDS))
_YAML_TOKEN_VOLUME = re.compile(r"\n    - name: kube-api-access-\w+\n      " + _entry(6, "projected"))
_YAML_COLLECTION = re.compile(r"\n    (\w+):((?:\n+    [ -].*)++)")
_YAML_EDITS = {
    "#": re.compile(r"\n *#"),
    "&": re.compile(r" &\w"),
    " \n": re.compile(r"\n +\n"),
    "\n": re.compile(r"\n[^ \n]"),
}
"""What kubectl never prints: comments, anchors, lines of spaces and further documents. Each has a quick sign."""
_JSON_ITEM, _JSON_FIELD = "\n        {\n", "\n                "
_JSON_POD_ITEM = f'{_JSON_ITEM}            "apiVersion": "v1",\n            "kind": "Pod",\n'
_JSON_MANAGED_FIELDS = re.compile(r'"managedFields": \[(?=\n)')
_JSON_POD_FIELD = re.compile(rf'{_JSON_FIELD}(?:"(?:{_POD_FIELDS})| {{8}}"(?:{_CONTAINER_FIELDS}))": [\[{{](?=\n)')


def is_yaml_dump(text: str) -> bool:
    return text.startswith(_LIST)


def slim_yaml(text: str) -> str:
    """Each item starts on the line where it did, but the lines inside it may move up."""
    return "".join(_slim_items(text))


def _slim_items(text: str) -> Iterator[str]:
    anchors: dict[str, int] = {}

    def share(match: re.Match[str]) -> str:
        """A collection that an earlier pod has too becomes an alias, and so is parsed and held only once."""
        key, value = match.groups()
        if key in _CONTAINER_LISTS:
            value = _YAML_CONTAINER_FIELD.sub(lambda field: "\n    -" if field[1] else "", value)
        elif key == "volumes" and not (value := _YAML_TOKEN_VOLUME.sub("", value)):
            return ""
        if value in anchors:
            return f"\n    {key}: *kss{anchors[value]}"
        return f"\n    {key}: &kss{anchors.setdefault(value, len(anchors))}{value}"

    start = 0
    while (end := text.find(_ITEM, start + 1)) > 0:
        item = slim = text[start:end]
        if not any(sign in item and edit.search(item, 1) for sign, edit in _YAML_EDITS.items()):
            slim = _YAML_MANAGED_FIELDS.sub("", item, 1) if "\n    managedFields:\n    - " in item else item
            if item.startswith(_POD_ITEM) and "\n    uid: " in slim:
                slim = _YAML_COLLECTION.sub(share, _YAML_POD_FIELD.sub("", slim))
        yield slim
        # Comments, since empty lines could become part of a text that ends the item.
        yield "\n#" * (item.count("\n") - slim.count("\n"))
        start = end
    yield text[start:]


def slim_json(text: str) -> str:
    """Without `managedFields`, and with the unread collections of a list's pods emptied. Only columns move."""
    return "".join(map(_slim_json_item, _cut_before(_JSON_ITEM, text)))


def _slim_json_item(item: str) -> str:
    item = _emptied(_JSON_MANAGED_FIELDS, item)
    if item.startswith(_JSON_POD_ITEM) and f'{_JSON_FIELD}"uid": "' in item:
        item = _emptied(_JSON_POD_FIELD, item)
    return item.replace(_JSON_FIELD, "\n")  # Indentation is half of what is left.


def _emptied(opening: re.Pattern[str], text: str) -> str:
    """No string holds a line break, so a collection ends on the next line that is indented like its key."""
    pieces: list[str] = []
    done = 0
    while match := opening.search(text, done):
        start = match.end()
        indent = text[text.rfind("\n", 0, start) + 1 : start].partition('"')[0]
        end = _line_with(indent).search(text, start) if indent.isspace() else None
        if end is None or end[1] not in "]}":
            break
        pieces += text[done:start], "\n" * text.count("\n", start, done := end.start())
    return "".join([*pieces, text[done:]])


@lru_cache(maxsize=64)
def _line_with(indent: str) -> re.Pattern[str]:
    return re.compile(rf"\n{indent}(\S)")


def _cut_before(mark: str, text: str) -> Iterator[str]:
    start = 0
    while (end := text.find(mark, start + 1)) > 0:
        yield text[start:end]
        start = end
    yield text[start:]


def slim_pod(body: dict[str, Any]) -> None:
    """Drop from a pod that an API server returned what is never read, so that more pods share one spec."""
    for name, unread in _IN_POD.items():
        if isinstance(part := body.get(name), dict):
            _drop(part, unread)
            for field in _CONTAINER_LISTS if name == "spec" else ():
                for container in part[field] if isinstance(part.get(field), list) else ():
                    _drop(container, _IN_CONTAINER)


def _drop(part: object, unread: frozenset[str]) -> None:
    if isinstance(part, dict):
        for key in unread.intersection(part):
            del part[key]
