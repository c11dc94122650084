"""JSON to plain values, under the same rules as YAML. Several documents may follow one another."""

import json
import math
import re
from collections import Counter
from typing import Any, NoReturn

from kss.errors import InputError
from kss.inputs import limits
from kss.inputs.parsed import STRING_MAPS, UNREAD_KEY, Parsed
from kss.inputs.scalars import whole_if_exact

_VISIBLE = re.compile(r"\S")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def looks_like_json(text: str) -> bool:
    first = _VISIBLE.search(text)
    return first is not None and first[0] in "{["


def parse_json(text: str, name: str) -> Parsed:
    parsed = Parsed()

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        if len(fields) < len(pairs):
            parsed.warnings.append(f"{name}: the key {_most_repeated(pairs)!r} is repeated. The last one counts.")
        fields.pop(UNREAD_KEY, None)
        return fields

    decoder = json.JSONDecoder(object_pairs_hook=mapping, parse_float=_number, parse_constant=_not_finite)
    end, line, counted = 0, 1, 0
    try:
        while start := _VISIBLE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            line += text.count("\n", counted, start.start())
            counted = start.start()
            parsed.values.append(value)
            parsed.lines[id(value)] = line
    except json.JSONDecodeError as error:
        mend = "The file seems cut short." if error.pos >= len(text.rstrip()) else "Check commas, quotes and brackets."
        raise InputError(
            f"{name}:{error.lineno}: not valid JSON: {error.msg} (column {error.colno}). {mend}"
        ) from error
    except RecursionError as error:
        raise limits.NESTING.exceeded(name) from error
    except ValueError as error:
        raise InputError(f"{name}: {error}.") from error
    _settle(parsed.values, name)
    return parsed


def _settle(documents: list[Any], name: str) -> None:
    """Drop null fields, a level at a time, which also measures the nesting."""
    level: list[Any] = [documents]
    for _ in range(limits.NESTING.value + 1):
        below = []
        for collection in level:
            if type(collection) is list:
                below += [child for child in collection if type(child) is dict or type(child) is list]
                continue
            has_null = False
            for key, child in collection.items():
                if type(child) is str:
                    if not child.isascii():
                        collection[key] = _LONE_SURROGATE.sub("\ufffd", child)
                elif type(child) is dict:
                    below.append(child)
                    if key in STRING_MAPS and None in child.values():
                        child.update({label: "" for label, text in child.items() if text is None})
                elif type(child) is list:
                    below.append(child)
                elif child is None:
                    has_null = True
            if has_null:
                for key in [key for key, child in collection.items() if child is None]:
                    del collection[key]
        if not below:
            return
        level = below
    raise limits.NESTING.exceeded(name)


def _most_repeated(pairs: list[tuple[str, Any]]) -> str:
    return Counter(key for key, _ in pairs).most_common(1)[0][0]


def _number(text: str) -> int | float:
    number = float(text)
    return whole_if_exact(number) if math.isfinite(number) else _not_finite(text)


def _not_finite(text: str) -> NoReturn:
    raise ValueError(f"{text[:30]} is not a finite number. Put it in quotes if it is meant as text")
