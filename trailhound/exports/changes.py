"""Writes changes to a file: whole in JSON, and with one row for each changed field in other formats."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from trailhound.errors import InputError
from trailhound.exports.atomic_write import write_atomically
from trailhound.exports.formats import check_export_path, export_records, is_directory_path
from trailhound.exports.json_files import write_json, write_jsonl
from trailhound.records.changes import get_change_label, iter_field_changes
from trailhound.records.types import Change, Record
from trailhound.urls import get_site

_COLUMNS = ["sequence", "fetched_at", "change", "key", "field", "old", "new"]
_JSON_WRITERS = {".json": write_json, ".jsonl": write_jsonl}


def check_changes_path(path: str) -> None:
    """Raise InputError if `export_changes` cannot write to `path`."""
    if is_directory_path(path):
        raise InputError(f"cannot write changes to the directory {path}; give a file, such as changes.jsonl")
    check_export_path(path)


def export_changes(path: str, changes: Iterable[Change]) -> None:
    """Write `changes` to `path` atomically, in the format that its extension names."""
    check_changes_path(path)
    if write := _JSON_WRITERS.get(Path(path).suffix.lower()):
        with write_atomically(Path(path)) as temporary_path, temporary_path.open("wb") as stream:
            write(stream, changes)
        return
    changes = list(changes)
    fields = dict.fromkeys([change.objective for change in changes] or [""], _COLUMNS)
    export_records(Path(path), lambda: _iter_rows(changes), fields)


def _iter_rows(changes: Iterable[Change]) -> Iterator[Record]:
    for change in changes:
        for field, old, new in iter_field_changes(change):
            values = [change.sequence, change.fetched_at, change.change, get_change_label(change), field]
            data = dict(zip(_COLUMNS, [*values, _to_cell(old), _to_cell(new)], strict=True))
            yield Record(change.objective, data, change.url, get_site(change.url), "", change.fetched_at)


def _to_cell(value: Any) -> Any:
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list) else value
