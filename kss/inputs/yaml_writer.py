"""Plain values to YAML that kubectl, kss and PyYAML all read back the same.

Events go straight to libyaml's emitter, which is several times faster than PyYAML's dumper and builds no tree.
"""

import io
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

import yaml
from yaml import events

from kss.inputs.scalars import reads_as_text

_NEVER_FOLD = 2**20
_MAPPING_START = events.MappingStartEvent(None, None, True, flow_style=False)
_SEQUENCE_START = events.SequenceStartEvent(None, None, True, flow_style=False)
_MAPPING_END, _SEQUENCE_END = events.MappingEndEvent(), events.SequenceEndEvent()
_pyyaml = yaml.SafeDumper(io.StringIO())


def dump_yaml(value: Any) -> str:
    return dump_yaml_documents([value])


def dump_yaml_documents(values: Iterable[Any]) -> str:
    stream = io.StringIO()
    emitter: Any = yaml.CSafeDumper(stream, allow_unicode=True, width=_NEVER_FOLD)
    emitter.emit(events.StreamStartEvent())
    for value in values:
        emitter.emit(events.DocumentStartEvent())
        _write(value, emitter.emit)
        emitter.emit(events.DocumentEndEvent())
    emitter.emit(events.StreamEndEvent())
    return stream.getvalue()


def _write(value: Any, emit: Callable[[events.Event], None]) -> None:
    if isinstance(value, str):
        emit(_text(value))
    elif isinstance(value, dict | Mapping):
        emit(_MAPPING_START)
        for key, child in value.items():
            _write(key, emit)
            _write(child, emit)
        emit(_MAPPING_END)
    elif isinstance(value, list | tuple):
        emit(_SEQUENCE_START)
        for child in value:
            _write(child, emit)
        emit(_SEQUENCE_END)
    else:
        emit(_plain(value))


@lru_cache(maxsize=4096)
def _text(text: str) -> events.ScalarEvent:
    text = str(text)
    tag = _pyyaml.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    needs_no_quotes = reads_as_text(text) and tag == _pyyaml.DEFAULT_SCALAR_TAG
    return events.ScalarEvent(None, None, (needs_no_quotes, True), text, style=None if needs_no_quotes else '"')


@lru_cache(maxsize=4096, typed=True)
def _plain(value: float | None) -> events.ScalarEvent:
    return events.ScalarEvent(None, None, (True, False), _pyyaml.represent_data(value).value)
