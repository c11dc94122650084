"""CSV as spreadsheets save it: any delimiter, a title above the header, blank rows, decimal commas."""

import csv
import io
import re
import unicodedata
from array import array
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, TypeVar

from kss.errors import InputError
from kss.inputs.spelling import closest
from kss.inputs.text import TextFile

T = TypeVar("T")

_DELIMITERS = ",;\t|"
_HEADER_LINES = 20
_HEADER_CHARACTERS = 20_000
_SEPARATORS = re.compile(r"[\s_-]+")
_MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "nat", "null", "none"})
_EMPTY = "the cell is empty or marked as missing"
_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
# No-break spaces and apostrophes group digits in many locales, and never mark decimals.
_GROUPED_BY_SPACE = re.compile("[-+]?[0-9]{1,3}([ \u00a0\u202f'\u2019][0-9]{3})+([.,][0-9]+)?")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?"),
    ",": re.compile(r"[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]+)?"),
}
_TOTAL = re.compile(r"(grand total|totals?|sum):?", re.IGNORECASE)
_LARGEST = 2**53
_EXACT_DIGITS = 15
_PLAIN_DIGITS = re.compile("[0-9]+")
_NOT_PLAIN = re.compile(r"[^0-9.,\0]")
_UNTIDY = re.compile(r"[^\w.\0-]", re.ASCII)
# A spreadsheet takes a leading quote to mean that what follows is text, and not a formula.
_QUOTED_FORMULA = re.compile("^'(?=[-=+@])")
_SHOWN_CHARACTERS = 60
_CHUNK_ROWS = 10_000
_CHUNK_CHARACTERS = 2**20
_CELL_END = "\0"  # No text file holds one.


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    columns: tuple[str, ...]
    """As written."""

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(map(column_key, self.columns))

    def besides(self, known: Collection[str]) -> list[str]:
        keys = {"", *map(column_key, known)}
        return [column for column in self.columns if column_key(column) not in keys]


def column_key(heading: str) -> str:
    """What the spellings of a heading share: `gpu_model`, `GPU Model` and `gpuModel` are one column."""
    return _SEPARATORS.sub("", heading.lower())


def has_header(file: TextFile, required: Collection[str]) -> bool:
    return _find_header(file, required) is not None


def find_table(file: TextFile, required: Collection[str]) -> "Table | None":
    """The table under the first heading row that has all the required columns."""
    header = _find_header(file, required)
    return None if header is None else Table(file, header)


def headerless_table(file: TextFile, columns: Sequence[str]) -> "Table":
    """A table whose publisher documents the columns elsewhere."""
    first = file.text[:_HEADER_CHARACTERS].lstrip().partition("\n")[0]
    return Table(file, _Header(0, max(_DELIMITERS, key=first.count), tuple(columns)))


def missing_columns(file: TextFile, required: Collection[str]) -> list[str]:
    """The required columns that the closest heading row lacks."""
    lacking = ([name for name in required if column_key(name) not in header.keys] for header in _headers(_top(file)))
    return min(lacking, key=len, default=list(required))


def other_columns(file: TextFile, required: Collection[str]) -> list[str]:
    """The headings beside the required ones, found without reading the rows."""
    header = _find_header(file, required)
    return [] if header is None else header.besides(required)


def _find_header(file: TextFile, required: Collection[str]) -> _Header | None:
    keys = set(map(column_key, required))
    return next((header for header in _headers(_top(file)) if keys.issubset(header.keys)), None)


def _top(file: TextFile) -> str:
    return file.text[:_HEADER_CHARACTERS]


@lru_cache(maxsize=1)
def _headers(top: str) -> list[_Header]:
    """Every reading of the first lines as a heading row. Each trace format asks in turn, hence the cache."""
    return [
        _Header(number, delimiter, tuple(map(str.strip, cells)))
        for number, line in enumerate(top.split("\n", _HEADER_LINES)[:_HEADER_LINES], start=1)
        for delimiter in _DELIMITERS
        if delimiter in line or delimiter == ","
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]


class Table:
    """Cells read a column at a time, so that each distinct text is parsed once."""

    def __init__(self, file: TextFile, header: _Header) -> None:
        self.name = file.name
        self._header = header
        self.lines = array("L")
        # A column is kept as a few long strings: a million rows of separate cells would take a gigabyte.
        packed: list[list[str]] = [[] for _ in header.columns]
        rows = self._rows(file.text)
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            for column, cells in zip(packed, zip(*chunk, strict=True), strict=True):
                column.append(_CELL_END.join(cells))
        self._columns = dict(zip(header.keys, packed, strict=True))
        if self.lines:
            self.refuse_totals(header.columns[0], packed[0][-1].rpartition(_CELL_END)[2].strip())

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self._columns

    def columns_besides(self, known: Collection[str]) -> list[str]:
        return self._header.besides(known)

    def renamed(self, headings: Mapping[str, str], others: Collection[str] | None = None) -> "Table":
        """The same rows, with the column `headings[name]` under each `name`. Of the rest, only `others` if given."""
        names = {column_key(old): new for new, old in headings.items() if old in self}
        hidden = set(map(column_key, names.values()))
        kept = self._columns.keys() - hidden if others is None else set(map(column_key, others))
        columns = [(new, column_key(old)) for new, old in headings.items() if old in self]
        columns += ((each, key) for each in self._header.columns if (key := column_key(each)) in kept - names.keys())
        table = copy(self)
        table._header = replace(self._header, columns=tuple(name for name, _ in columns))
        table._columns = {column_key(name): self._columns[key] for name, key in columns}
        return table

    def line(self, row: int) -> int:
        return self.lines[row]

    def error(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.name}:{self.line(row)}: {column}: {problem}.")

    def refuse_totals(self, column: str, last_cell: str) -> None:
        if len(self) > 1 and _TOTAL.fullmatch(last_cell):
            raise self.error(-1, column, f"{last_cell!r} looks like a row of totals. Remove or rename it")

    def parsed(self, column: str, parse: Callable[[str], T]) -> list[T]:
        """Apply `parse` to each cell, or to "" where it is missing. A ValueError gains the cell and its place."""
        cells = self._cells(column)
        values = {}
        for cell in dict.fromkeys(cells):
            text = cell.strip()
            try:
                values[cell] = parse("" if text.lower() in _MISSING else text)
            except ValueError as error:
                shown = repr(text[:_SHOWN_CHARACTERS])
                problem = str(error) if shown in str(error) or not text else f"{shown}: {error}"
                raise self.error(cells.index(cell), column, problem) from error
        return list(map(values.__getitem__, cells))

    def texts(self, column: str) -> list[str]:
        cells = self._cells(column)
        texts = {cell: _text(cell) for cell in dict.fromkeys(cells)}
        return list(map(texts.__getitem__, cells))

    def each_text(self, column: str) -> Iterator[str]:
        """As `texts`, for a caller that stops early."""
        return map(_text, self._cells(column))

    def names(self, column: str) -> list[str]:
        """Texts that every row must have."""
        names = self._cells(column)
        if any(map(_UNTIDY.search, self._columns[column_key(column)])) or _MISSING.intersection(map(str.lower, names)):
            names = self.texts(column)
        if "" in names:
            raise self.error(names.index(""), column, f"{_EMPTY}. Fill it in or remove the row")
        return names

    def is_plain(self, column: str) -> bool:
        """Whether the column holds nothing but digits and decimal marks."""
        return not any(map(_NOT_PLAIN.search, self._columns.get(column_key(column), ())))

    def numbers(self, column: str, minimum: float = 0) -> list[float]:
        return self._numeric(column, float, minimum, required=True)

    def integers(self, column: str, minimum: float = 0) -> list[int]:
        return self._numeric(column, int, minimum, required=True)

    def optional_numbers(self, column: str, minimum: float = 0) -> list[float | None]:
        return self._numeric(column, float, minimum, required=False)

    def optional_integers(self, column: str, minimum: float = 0) -> list[int | None]:
        return self._numeric(column, int, minimum, required=False)

    def _numeric(self, column: str, kind: type[float], minimum: float, *, required: bool) -> list[Any]:
        if not required and column not in self:
            return [None] * len(self)
        cells = self._cells(column)
        filled = list(filter(None, dict.fromkeys(cells)))
        # Most columns are plain digits throughout, and can be converted without a look at each cell.
        if _PLAIN_DIGITS.fullmatch("".join(filled)) and max(map(len, filled)) <= _EXACT_DIGITS:
            values = dict(zip(filled, map(kind, filled), strict=True))
            if min(values.values()) >= minimum and not (required and "" in cells):
                return list(map(values.get, cells))
        parse = self._integer if kind is int else self.number
        return self.parsed(column, lambda text: parse(text, minimum) if text or required else None)

    def require(self, column: str) -> None:
        key = column_key(column)
        where = f"{self.name}:{self._header.line}"
        if self._header.keys.count(key) > 1:
            raise InputError(f"{where}: there are two columns named {column!r}. Remove or rename one.")
        if key not in self._columns:
            slip = closest(column, self._header.columns, cutoff=0.8)
            mend = f"Did you mean it by {slip!r}?" if slip else "Add it."
            raise InputError(f"{where}: there is no column {column!r}. {mend}")

    def _cells(self, column: str) -> list[str]:
        self.require(column)
        return _CELL_END.join(self._columns[column_key(column)]).split(_CELL_END) if self.lines else []

    def _rows(self, text: str) -> Iterator[list[str]]:
        header, width = self._header, len(self._header.columns)
        lines = islice(_lines(text), header.line, None)
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        line = header.line
        try:
            for row in reader:
                line = header.line + reader.line_num
                if len(row) != width or not row[0] or row[0][0] == "#":
                    if not any(map(str.strip, row)) or _is_remark(row, width):
                        continue
                    row = self._fitted(row, line)
                self.lines.append(line)
                yield row
        except csv.Error as error:
            raise InputError(f"{self.name}:{line + 1}: not valid CSV: {error}. Check the quotes.") from error

    def _fitted(self, row: list[str], line: int) -> list[str]:
        columns = self._header.columns
        if any(map(str.strip, row[len(columns) :])):
            mend = f"Put quotes around a cell that holds {self._header.delimiter!r}."
        elif any(columns[len(row) :]):
            mend = "Complete the row, or remove it if it is a remark or the file was cut short."
        else:
            return (row + [""] * len(columns))[: len(columns)]
        raise InputError(f"{self.name}:{line}: the row has {len(row)} cells, the header {len(columns)}. {mend}")

    def _integer(self, text: str, minimum: float) -> int:
        number = self.number(text, minimum)
        if not number.is_integer():
            raise ValueError(f"{text!r} is not a whole number. Round it")
        return int(number)

    def number(self, text: str, minimum: float = 0) -> float:
        """A number as this file writes them. Raises ValueError."""
        if not text:
            raise ValueError(f"{_EMPTY}. Fill in a number or remove the row")
        number = float(text if text.isascii() and text.isdigit() else self._plain(text))
        if number < minimum:
            raise ValueError(f"{text!r} is below {minimum:g}. Correct it or remove the row")
        if number > _LARGEST:
            raise ValueError(f"{text[:_SHOWN_CHARACTERS]!r} is too large. Check the unit")
        return number

    def _plain(self, text: str) -> str:
        """A number as Python writes it."""
        readings = _readings(text)
        if not readings:
            raise ValueError(f"{text[:_SHOWN_CHARACTERS]!r} is not a number. Write digits only, without a unit")
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        # With commas between cells, a point is a decimal point. Otherwise the other cells must settle it.
        marks = {"."} if self._header.delimiter == "," and "." in text else self._decimal_marks
        if len(marks) != 1:
            choices = " or ".join(sorted(f"{float(reading):g}" for reading in readings.values()))
            raise ValueError(f"{text!r} could be {choices}. Save the numbers without thousands separators")
        return readings[next(iter(marks))]

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks used by the cells that can be read in only one way."""
        chunks = (chunk for column in self._columns.values() for chunk in column)
        cells = {cell.strip() for chunk in chunks for cell in chunk.split(_CELL_END) if "." in cell or "," in cell}
        return {mark for readings in map(_readings, cells) if len(readings) == 1 for mark in readings}


def _text(cell: str) -> str:
    text = cell.strip()
    if text.lower() in _MISSING:
        return ""
    # macOS and Windows compose accented letters differently, and a name is the same in both.
    return unicodedata.normalize("NFC", _QUOTED_FORMULA.sub("", text) if text[0] == "'" else text)


def _is_remark(row: list[str], width: int) -> bool:
    """A full row may well start with a name like #12, or with a spreadsheet's #REF!."""
    return row[0].startswith("#") and (len(row) != width or row[0][1:2] in ("", " ", "#"))


def _lines(text: str) -> Iterator[str]:
    """A piece at a time, as a StringIO of the whole would take four bytes a character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _CHUNK_CHARACTERS) + 1 or len(text)
        yield from io.StringIO(text[start:end])
        start = end


def _readings(text: str) -> dict[str, str]:
    """What the text would mean under each decimal mark that makes sense of it."""
    text = text.replace("\u2212", "-")  # Nordic locales write a true minus sign.
    if _GROUPED_BY_SPACE.fullmatch(text):
        text = re.sub(r"[^-+.,0-9]", "", text)
    readings = {}
    for mark, separator in (".,", ",."):
        if separator not in text or _GROUPED[mark].fullmatch(text):
            plain = text.replace(separator, "").replace(mark, ".")
            if _NUMBER.fullmatch(plain):
                readings[mark] = plain
    return readings
