"""Converts records to table rows: one column for each field, then site, url and quote."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from trailhound.records.types import Record
from trailhound.spec.crawl import PAGES_OBJECTIVE

FieldsByObjective = Mapping[str, Sequence[str]]
Cell = str | int | float | bool | None

_SOURCE_COLUMNS = ("site", "url", "quote")
_RESERVED_COLUMNS = ("objective", *_SOURCE_COLUMNS)
_OPTIONAL_COLUMNS = ("score", "filled_from")
"""Columns that are present only if a record has a value for them."""
_MAX_EXACT_INTEGER = 10**15 - 1
"""Larger integers are written as text: spreadsheets round them, and they are usually identifiers."""


@dataclass
class Column:
    """The name of a column, and statistics of its cells."""

    name: str = ""
    types: set[type] = field(default_factory=set)
    """The types of the non-empty cells."""
    max_text_length: int = 0
    """The length of its longest text, in characters."""


class Table:
    """The columns and rows of an export.

    The columns are known only after the last record, so rows are buffered in the file `spool_path`. Reading
    the records twice would be incorrect, because a running crawl may add fields between the reads.
    """

    def __init__(self, records: Iterable[Record], fields: FieldsByObjective, *, spool_path: Path) -> None:
        self._spool_path = spool_path
        self._columns: dict[str, Column] = defaultdict(Column)
        self._columns.update((_make_field_key(name), Column()) for names in fields.values() for name in names)
        objectives = self._spool_records(records)
        for objective, names in fields.items():
            if not names and objective not in objectives:
                for name in ("title", "text") if objective == PAGES_OBJECTIVE else ("text",):
                    self._columns.setdefault(_make_field_key(name), Column())
        leading_keys = ["objective"] if len(objectives | set(fields)) > 1 else []
        field_keys = [key for key in self._columns if key.startswith("data.")]
        self._keys = [
            *leading_keys,
            *field_keys,
            *_SOURCE_COLUMNS,
            *(key for key in _OPTIONAL_COLUMNS if key in self._columns),
        ]
        self.columns = [self._columns[key] for key in self._keys]
        self._assign_column_names()

    def iter_rows(self) -> Iterator[list[Cell]]:
        with self._spool_path.open("rb") as spool_file:
            for line in spool_file:
                yield list(map(msgspec.json.decode(line).get, self._keys))

    def _spool_records(self, records: Iterable[Record]) -> set[str]:
        """Write `records` to the spool file, and return the names of their objectives."""
        objectives = set()
        with self._spool_path.open("wb") as spool_file:
            for record in records:
                objectives.add(record.objective)
                row = _build_row(record)
                self._update_column_statistics(row)
                spool_file.write(msgspec.json.encode(row) + b"\n")
        return objectives

    def _update_column_statistics(self, row: dict[str, Cell]) -> None:
        for key, cell in row.items():
            column = self._columns[key]
            if cell is not None:
                column.types.add(type(cell))
            if isinstance(cell, str) and len(cell) > column.max_text_length:
                column.max_text_length = len(cell)

    def _assign_column_names(self) -> None:
        """Name each column after its field, keeping the `data.` prefix if the name would collide."""
        for key, column in zip(self._keys, self.columns, strict=True):
            name = key.removeprefix("data.")
            has_collision = name in _RESERVED_COLUMNS or name in self._keys or name.startswith("data.")
            column.name = key if has_collision else name


def to_text(value: Any) -> str:
    """Return a string unchanged, and any other value as JSON."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _make_field_key(field_name: str) -> str:
    return f"data.{field_name}"


def _build_row(record: Record) -> dict[str, Cell]:
    data = record.data if isinstance(record.data, dict) else {"text": record.data}
    row = {_make_field_key(name): _to_cell(value) for name, value in data.items()}
    row.update(objective=record.objective, site=record.site, url=record.url, quote=record.quote)
    if record.score is not None:
        row["score"] = record.score
    if record.filled_from:
        row["filled_from"] = to_text(record.filled_from)
    return row


def _to_cell(value: Any) -> Cell:
    if isinstance(value, str | float | None) or (isinstance(value, int) and abs(value) <= _MAX_EXACT_INTEGER):
        return value
    return to_text(value)
