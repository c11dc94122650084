"""Raw manifests that remember where they came from, and their validation into models."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar, cast, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from kss.errors import InputError, suggest
from kss.objects.model import Kind

ModelT = TypeVar("ModelT", bound=BaseModel)
KindT = TypeVar("KindT", bound=Kind)

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


@dataclass(frozen=True, slots=True)
class Source:
    """A place in the input: a file, the line where a document or row starts, and a path inside it."""

    file: str
    line: int | None = None
    path: str = ""

    def at(self, *steps: str | int) -> "Source":
        """The place of a field or list item below this one."""
        path = self.path
        for step in steps:
            path += f"[{step}]" if isinstance(step, int) else f".{step}"
        return Source(self.file, self.line, path.removeprefix("."))

    def error(self, problem: str) -> InputError:
        return InputError(f"{self}: {problem}")

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.path}" if self.path else place


def validate(model: type[ModelT], data: object, source: Source) -> ModelT:
    """Build a model, or raise one InputError that gives each bad field's path, value and mend."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A list whose only item is bad is also reported as too short, which would mislead.
        causes = [details for details in error.errors() if details["type"] != "too_short"] or error.errors()
        problems = [_describe(model, details, source) for details in causes[:5]]
        if len(causes) > len(problems):
            problems.append(f"... and {len(causes) - len(problems)} more")
        raise InputError("\n".join(problems)) from None


def _describe(model: type[BaseModel], details: ErrorDetails, source: Source) -> str:
    place, value = source.at(*details["loc"]), details["input"]
    found = _outline(value)
    match details["type"]:
        case "missing":
            return f"{place}: this field is required. Add it."
        case "extra_forbidden":
            known = _fields_at(model, details["loc"][:-1])
            advice = suggest(str(details["loc"][-1]), known) if known else "Remove it."
            return f"{place}: unknown field. {advice}"
        case "string_type" if isinstance(value, int | float):
            return f"{place}: found {found.lower()} where text is needed. Put the value in quotes."
        case "literal_error" if isinstance(value, str) and value == details["ctx"]["expected"]:
            return f"{place}: found {found} where a number is needed. Remove the quotes."
        case "tuple_type" | "list_type":
            return f"{place}: found {found} where a list is needed. Start each item with '- '."
        case "model_type" | "dict_type":
            return f"{place}: found {found} where 'key: value' pairs are needed. Check the indentation."
    problem = details["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{place}: {problem}" if isinstance(value, dict) else f"{place}: {found}: {problem}"


def _outline(value: object) -> str:
    """What a list or a mapping holds may be a secret, such as an environment value, so it is never quoted."""
    if isinstance(value, list | tuple):
        return "a list"
    return "a mapping" if isinstance(value, dict) else _brief.repr(value)


def _fields_at(model: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    """The field names that are valid at a path below a model."""
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for index, step in enumerate(path):
        if isinstance(step, str) and step in fields:
            inner = next(models_in(fields[step].annotation), None)
            return _fields_at(inner, path[index + 1 :]) if inner else []
    return list(fields)


def models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


@dataclass(frozen=True, slots=True)
class Document:
    """One manifest as read, not yet validated."""

    body: dict[str, Any]
    source: Source

    @property
    def group(self) -> str:
        """The API group; empty for the core group."""
        return _group_of(str(self.body.get("apiVersion", "")))

    @property
    def kind(self) -> str:
        return str(self.body.get("kind", ""))

    @property
    def metadata(self) -> dict[str, Any]:
        metadata = self.body.get("metadata")
        return metadata if isinstance(metadata, dict) else {}

    @property
    def name(self) -> str:
        return str(self.metadata.get("name", ""))

    @property
    def namespace(self) -> str:
        return str(self.metadata.get("namespace", "default"))

    def parse(self, model: type[ModelT]) -> ModelT:
        return validate(model, self.body, self.source)


@lru_cache(maxsize=256)
def _group_of(api_version: str) -> str:
    """Cached so that the keys of many objects share the text."""
    return api_version.rpartition("/")[0]


class Objects:
    """Every object of the input besides nodes and pods. Whoever needs a kind brings its model."""

    def __init__(self, documents: Iterable[Document] = ()) -> None:
        self._documents: dict[tuple[str, str], list[Document]] = {}
        self._parsed: dict[type[Kind], list[Kind]] = {}
        for document in documents:
            self.add(document)

    def add(self, document: Document) -> None:
        self._documents.setdefault((document.group, document.kind), []).append(document)

    def documents(self, group: str, kind: str) -> Sequence[Document]:
        return self._documents.get((group, kind), ())

    def of(self, model: type[KindT]) -> Sequence[KindT]:
        """The objects of one kind, in input order. Each is validated once."""
        parsed = self._parsed.setdefault(model, [])
        documents = self.documents(model.API_GROUP, model.KIND)
        if len(parsed) < len(documents):
            parsed.extend([document.parse(model) for document in documents[len(parsed) :]])
        return cast(list[KindT], parsed)

    def __iter__(self) -> Iterator[Document]:
        for documents in self._documents.values():
            yield from documents
