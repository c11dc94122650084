"""What the results of all commands share."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from kss.errors import InputError, suggest
from kss.files import writing
from kss.framework.plugin import TieBreak
from kss.objects.notes import unemulated_in
from kss.scheduler.scheduler import Scheduler
from kss.sim.tabular import Row, data_frame, flattened, html_table

if TYPE_CHECKING:
    import pandas  # type: ignore[import-untyped]

_ITEMS_IN_A_REPR = 8
_NOTES_SHOWN = 5
_ITEMS_PER_PIECE = 2000


class Record(BaseModel):
    """Part of a result: immutable, snake_case in Python and camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, frozen=True, defer_build=True
    )

    @classmethod
    def trusted(cls, **fields: Any) -> Self:
        """Unchecked, from all its fields in order. For long lists: it takes a third of the time and of the memory."""
        record = cls.__new__(cls)
        # What unpickling does, but that a record never changes, so all of a class may share one set of names.
        put = object.__setattr__
        put(record, "__dict__", fields)
        put(record, "__pydantic_fields_set__", _field_names(cls))
        put(record, "__pydantic_extra__", None)
        put(record, "__pydantic_private__", None)
        return record

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Long lists, and lists of records, are only counted."""
        for name, value in super().__repr_args__():
            is_list = isinstance(value, list | tuple) and value
            is_long = is_list and (len(value) > _ITEMS_IN_A_REPR or not isinstance(value[0], str | int | float))
            yield name, _Counted(len(value)) if is_long else value


@cache
def _field_names(model: type[Record]) -> set[str]:
    return set(model.model_fields)


class _Counted(int):
    def __repr__(self) -> str:
        return f"<{self:,d} item{'' if self == 1 else 's'}>"


class Result(Record):
    """A whole result. `model_dump_json` writes what `-o json` prints, and `model_validate_json` reads it back."""

    schema_version: Literal[1] = 1

    _EXTRA_TABLES: ClassVar[tuple[str, ...]] = ()
    """Those that `_rows` knows besides the result's own lists."""
    _LONG_LISTS: ClassVar[tuple[str, ...]] = ()
    """Those that `json_pieces` cuts up, in the order of the fields."""

    def save(self, out: str | Path) -> None:
        """Write `result.json` in a folder."""
        with writing(Path(out, "result.json")) as file:
            file.writelines(self.json_pieces())

    def json_pieces(self) -> Iterator[str]:
        """The indented JSON, in pieces: for a million pods, the whole text would double the memory needed."""
        rest = self.model_copy(update={name: [] for name in self._LONG_LISTS}).model_dump_json(indent=2)
        for name in self._LONG_LISTS:
            items, opening, closing = getattr(self, name), f'\n  "{name}": [', "\n  ]"
            head, _, rest = rest.partition(opening)
            yield head + opening
            for start in range(0, len(items), _ITEMS_PER_PIECE):
                some = self.model_copy(update={name: items[start : start + _ITEMS_PER_PIECE]})
                text = some.model_dump_json(indent=2, include={name})
                yield "," * bool(start) + text.partition(opening)[2].rpartition(closing)[0]
            yield "\n  " * bool(items)
        yield rest + "\n"

    def to_frame(self, table: str | None = None) -> "pandas.DataFrame":
        """One of the result's lists, by default the first, as a DataFrame. Columns are named as in the JSON."""
        lists = [name for name, field in type(self).model_fields.items() if not field.exclude]
        known = [name for name in lists if isinstance(getattr(self, name), list)] + list(self._EXTRA_TABLES)
        if (table := table or next(iter(known), "")) not in known:
            raise InputError(f"this result has no table {table!r}. {suggest(table, known)}")
        return data_frame(self._rows(table))

    def _rows(self, table: str) -> Sequence[Row]:
        [items] = self.model_dump(mode="json", include={table}).values()
        return [item if isinstance(item, dict) else {table: item} for item in items]

    def _overview(self) -> Sequence[Row]:
        """What a notebook shows."""
        single = {name for name, value in self if not isinstance(value, list)} - {"schema_version"}
        figures = flattened(self.model_dump(include=single))
        return [
            {"figure": name.removeprefix("summary."), "value": value}
            for name, value in figures.items()
            if isinstance(value, str | int | float)
        ]

    def _repr_html_(self) -> str:
        left_out, notes = getattr(self, "unemulated", ()), getattr(self, "notes", ())
        footnotes = [f"Incomplete: {', '.join(left_out)} not emulated."] * bool(left_out)
        footnotes += [note.message for note in notes[:_NOTES_SHOWN]]
        footnotes += [f"{len(notes) - _NOTES_SHOWN:,} more notes are in .notes."] * (len(notes) > _NOTES_SHOWN)
        return html_table(self._overview(), footnotes)


def from_notes() -> Any:
    """The default of a result's `unemulated`, which follows its `notes`: the names of what the run left out."""
    return Field(default_factory=lambda fields: unemulated_in(fields.get("notes", ())))


class RunSettings(Record):
    """What, besides the input, decided a result."""

    policy: str
    seed: int
    tie_break: TieBreak
    kubernetes_version: str = "1.34"
    feature_gates: dict[str, bool] = Field(default_factory=dict)

    @staticmethod
    def of(scheduler: Scheduler) -> "RunSettings":
        return RunSettings(
            policy=scheduler.policy.name,
            seed=scheduler.seed,
            tie_break=scheduler.tie_breaker.rule,
            kubernetes_version=scheduler.features.version,
            feature_gates=dict(scheduler.features.gates),
        )
