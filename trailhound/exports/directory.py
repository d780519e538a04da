"""Writes one Markdown file for each page to a directory, which may also hold other files."""

import logging
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path, PurePosixPath

import msgspec

from trailhound.errors import InputError, TrailhoundError
from trailhound.exports.atomic_write import check_writable, create_temporary_directory, replace_file
from trailhound.exports.page_file import format_page_file, is_from_crawl, is_unedited_page_file
from trailhound.exports.page_paths import PAGE_FILE_NAME, build_page_path
from trailhound.records.types import Record

_decode_record = msgspec.json.Decoder(Record).decode
logger = logging.getLogger("trailhound")


def check_directory_writable(directory: Path) -> None:
    """Raise InputError unless files can be created in `directory`, or `directory` itself can be created."""
    if not os.path.lexists(directory):
        check_writable(directory)
        return
    try:
        create_temporary_directory(directory).cleanup()
    except OSError as error:
        raise InputError(f"cannot write to the directory {directory}: {error.strerror}") from None


def export_directory(
    directory: Path,
    records: Iterable[Record],
    *,
    crawl_id: str,
    gone_urls: Iterable[str] = (),
    read_urls: Iterable[str] = (),
) -> int:
    """Write a file for each source page of `records`, and return the number of records in those files.

    Then delete the unedited files of pages that have no record and are in `gone_urls`, or are in `read_urls`
    and were exported from `crawl_id`. An edited file is kept, with a warning. Raise TrailhoundError, after
    writing the other pages, if a symbolic link or an entry of the wrong type is at the path of any page.
    """
    check_directory_writable(directory)
    try:
        directory.mkdir(exist_ok=True)
        with closing(_RecordSpool()) as spool, create_temporary_directory(directory) as temporary_directory:
            spool.add_records(records)
            writer = _PageWriter(directory, Path(temporary_directory, "draft"), crawl_id)
            for path, page_records in spool.iter_pages():
                writer.write_page(path, page_records)
            for urls, is_gone in ((gone_urls, True), (read_urls, False)):
                for path in map(build_page_path, urls):
                    if path not in spool:
                        writer.remove_page(path, from_any_crawl=is_gone)
            _warn_of_other_page_files(directory, spool)
    except (OSError, sqlite3.Error) as error:
        raise TrailhoundError(f"cannot write to the directory {directory}: {error}") from error
    writer.report_skipped_pages()
    return writer.record_count


class _RecordSpool:
    """Groups records by page in a temporary database, which SQLite deletes even if the process is killed."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE records (path TEXT, record BLOB)")
        self._database.execute("CREATE INDEX records_by_path ON records (path)")

    def add_records(self, records: Iterable[Record]) -> None:
        rows = ((str(build_page_path(record.url)), msgspec.json.encode(record)) for record in records)
        self._database.executemany("INSERT INTO records VALUES (?, ?)", rows)

    def iter_pages(self) -> Iterator[tuple[PurePosixPath, list[Record]]]:
        """Yield the path of each page with its records, in the order in which they were added."""
        rows = self._database.execute("SELECT path, record FROM records ORDER BY path, rowid")
        for path, page_rows in groupby(rows, key=itemgetter(0)):
            yield PurePosixPath(path), [_decode_record(record) for _, record in page_rows]

    def __contains__(self, path: PurePosixPath) -> bool:
        # Users' directories may have names that are not valid Unicode, which SQLite rejects.
        key = str(path).encode(errors="replace").decode()
        return self._database.execute("SELECT 1 FROM records WHERE path = ?", [key]).fetchone() is not None

    def close(self) -> None:
        self._database.close()


class _PathCounter:
    """Counts paths, and keeps the first as an example."""

    def __init__(self) -> None:
        self.count = 0
        self._first_path: Path | None = None

    def add_path(self, path: Path) -> None:
        self.count += 1
        self._first_path = self._first_path or path

    def __str__(self) -> str:
        return f"{self._first_path}" + (f" and {self.count - 1:,} more" if self.count > 1 else "")


class _PageWriter:
    """Replaces and deletes page files. It changes no edited file, and follows no symbolic link."""

    def __init__(self, directory: Path, draft_path: Path, crawl_id: str) -> None:
        self._directory = directory
        self._draft_path = draft_path
        self._crawl_id = crawl_id
        self._edited_files = _PathCounter()
        self._conflicts = _PathCounter()
        self.record_count = 0

    def write_page(self, path: PurePosixPath, records: list[Record]) -> None:
        if conflict := self._find_conflict(path):
            self._conflicts.add_path(conflict)
            return
        target, content = self._directory / path, format_page_file(records, self._crawl_id)
        old_content = target.read_bytes() if target.exists() else None
        if old_content is not None and not is_unedited_page_file(old_content):
            self._edited_files.add_path(target)
            return
        if content != old_content:
            target.parent.mkdir(parents=True, exist_ok=True)
            self._draft_path.write_bytes(content)
            replace_file(self._draft_path, target)
        self.record_count += len(records)

    def remove_page(self, path: PurePosixPath, *, from_any_crawl: bool) -> None:
        target = self._directory / path
        if os.path.lexists(target) and self._find_conflict(path) is None:
            content = target.read_bytes()
            if is_unedited_page_file(content) and (from_any_crawl or is_from_crawl(content, self._crawl_id)):
                target.unlink()

    def report_skipped_pages(self) -> None:
        """Log a warning for the edited files, and raise TrailhoundError if any path had a conflict."""
        if self._edited_files.count:
            logger.warning(
                "Edited files were not replaced: %s. Delete a file to export its page again.",
                self._edited_files,
            )
        if self._conflicts.count:
            raise TrailhoundError(
                f"cannot write every page to {self._directory}: found a symbolic link or an entry of the "
                f"wrong type at {self._conflicts}; move it and export again"
            )

    def _find_conflict(self, path: PurePosixPath) -> Path | None:
        """Return the first component of `path` that is a link, or that exists and has the wrong type."""
        entry = self._directory
        for depth, name in enumerate(path.parts, 1):
            entry /= name
            if not os.path.lexists(entry):
                return None
            has_expected_type = entry.is_file() if depth == len(path.parts) else entry.is_dir()
            if entry.is_symlink() or entry.is_junction() or not has_expected_type:
                return entry
        return None


def _warn_of_other_page_files(directory: Path, spool: _RecordSpool) -> None:
    other_files = _PathCounter()
    for path in _iter_page_files(directory):
        if PurePosixPath(*path.relative_to(directory).parts) not in spool:
            other_files.add_path(path)
    if other_files.count:
        logger.warning(
            "Files of pages that are not in this export were kept: %s. "
            "To get only this crawl's pages, export to an empty directory.",
            other_files,
        )


def _iter_page_files(directory: Path) -> Iterator[Path]:
    """Yield the files below `directory` that are named like page files, without listing a whole directory."""
    if not os.access(directory, os.R_OK | os.X_OK):
        return
    with os.scandir(directory) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                yield from _iter_page_files(Path(entry))
            elif PAGE_FILE_NAME.fullmatch(entry.name):
                yield Path(entry)
