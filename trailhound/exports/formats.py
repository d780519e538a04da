"""Selects the writer for an export by its file extension."""

import importlib.util
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from trailhound.errors import InputError, make_missing_extra_error
from trailhound.exports.atomic_write import check_writable, write_atomically
from trailhound.exports.csv_file import write_csv
from trailhound.exports.directory import check_directory_writable
from trailhound.exports.json_files import write_json, write_jsonl
from trailhound.exports.markdown import write_markdown
from trailhound.exports.parquet import write_parquet
from trailhound.exports.table import FieldsByObjective, Table
from trailhound.exports.xlsx import write_xlsx
from trailhound.records.types import Record, SiteResult

_DOCUMENT_WRITERS: dict[str, Callable[..., object]] = {
    ".jsonl": write_jsonl,
    ".json": write_json,
    ".md": write_markdown,
}
_TABLE_WRITERS: dict[str, Callable[[Path, Table], object]] = {
    ".csv": write_csv,
    ".xlsx": write_xlsx,
    ".parquet": write_parquet,
}


def is_directory_path(path: str | Path) -> bool:
    """Return whether `path` ends in a separator, or is an existing directory without a format's extension."""
    has_format = Path(path).suffix.lower() in (*_DOCUMENT_WRITERS, *_TABLE_WRITERS)
    return str(path).endswith(("/", os.sep)) or (os.path.isdir(path) and not has_format)


def check_export_path(path: str | Path) -> None:
    """Raise InputError if `path` has an unknown extension, needs a missing extra or is not writable."""
    if is_directory_path(path):
        check_directory_writable(Path(path))
        return
    path = Path(path)
    extension = path.suffix.lower()
    if extension not in _DOCUMENT_WRITERS and extension not in _TABLE_WRITERS:
        extensions = ", ".join([*_DOCUMENT_WRITERS, *_TABLE_WRITERS])
        raise InputError(
            f"cannot write {path}: its name must end in one of {extensions}, or in / for a directory"
        )
    if extension == ".parquet" and importlib.util.find_spec("pyarrow") is None:
        raise make_missing_extra_error("Parquet", "parquet")
    check_writable(path)


def export_records(
    path: Path,
    load_records: Callable[[], Iterable[Record]],
    fields: FieldsByObjective,
    *,
    load_sites: Callable[[], Sequence[SiteResult]] = list,
) -> int:
    """Write the result of `load_records` to `path` atomically, and return the number of records.

    A workbook gets the result of `load_sites` too, on a sheet of its own.
    """
    check_export_path(path)
    extension = path.suffix.lower()
    record_count = 0

    def iter_and_count_records() -> Iterator[Record]:
        nonlocal record_count
        for record in load_records():
            record_count += 1
            yield record

    with write_atomically(path) as temporary_path:
        if extension in _TABLE_WRITERS:
            table = Table(iter_and_count_records(), fields, spool_path=temporary_path.with_suffix(".rows"))
            if extension == ".xlsx":
                write_xlsx(temporary_path, table, load_sites())
            else:
                _TABLE_WRITERS[extension](temporary_path, table)
        else:
            with temporary_path.open("wb") as stream:
                _DOCUMENT_WRITERS[extension](stream, iter_and_count_records())
    return record_count
