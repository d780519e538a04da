"""Writes Excel workbooks. Text and rows beyond Excel's limits continue in the next column or sheet."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import astuple

from trailhound.errors import InputError
from trailhound.exports.table import Cell, Column, Table
from trailhound.records.types import SiteResult

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
"""In UTF-16 code units; an emoji uses two."""


def write_xlsx(path: Path, table: Table, sites: Sequence[SiteResult] = ()) -> None:
    """Write `table` to `path`, followed by a sheet with `sites` if there are any."""
    import xlsxwriter

    spans = _compute_column_spans(table)
    if sum(spans) > MAX_COLUMNS:
        raise InputError(
            f"these records need more than Excel's {MAX_COLUMNS:,} columns; export .jsonl instead"
        )
    workbook = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
    start_indexes = [0, *itertools.accumulate(spans[:-1])]
    sheet, row_index = _add_sheet(workbook, "Records", table.columns, spans), 1
    for row in table.iter_rows():
        if row_index == MAX_ROWS:
            name = f"Records {len(workbook.worksheets()) + 1}"
            sheet, row_index = _add_sheet(workbook, name, table.columns, spans), 1
        for column_index, cell in zip(start_indexes, row, strict=True):
            _write_cell(sheet, row_index, column_index, cell)
        row_index += 1
    if sites:
        _write_sites(workbook, sites)
    try:
        workbook.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _write_sites(workbook: Any, sites: Sequence[SiteResult]) -> None:
    """Add the sheet `Sites`. It has an `objective` column only if there are several objectives."""
    start = 0 if len({site.objective for site in sites}) > 1 else 1
    names = ["objective", "site", "records", "pages", "stop_reason", "reason"][start:]
    rows = [astuple(site)[start:] for site in sites]
    columns = [
        Column(name, max_text_length=max(len(str(row[index])) for row in rows))
        for index, name in enumerate(names)
    ]
    sheet = _add_sheet(workbook, "Sites", columns, spans=[1] * len(columns))
    for row_index, row in enumerate(rows, start=1):
        for column_index, cell in enumerate(row):
            _write_cell(sheet, row_index, column_index, cell)


def _compute_column_spans(table: Table) -> list[int]:
    """Return the number of sheet columns that each table column needs."""
    spans = [1] * len(table.columns)
    # A character has at most two code units, so only these columns can overflow a cell.
    long_indexes = [
        index for index, column in enumerate(table.columns) if column.max_text_length * 2 > MAX_CELL_LENGTH
    ]
    if not long_indexes:
        return spans
    for row in table.iter_rows():
        for index in long_indexes:
            if isinstance(cell := row[index], str):
                spans[index] = max(spans[index], len(list(_split_text(cell))))
    return spans


def _split_text(text: str) -> Iterator[str]:
    """Split `text` into chunks of at most MAX_CELL_LENGTH UTF-16 code units."""
    start = 0
    while start < len(text):
        chunk = text[start : start + MAX_CELL_LENGTH]
        while (excess := len(chunk.encode("utf-16-le")) // 2 - MAX_CELL_LENGTH) > 0:
            chunk = chunk[: -math.ceil(excess / 2)]
        yield chunk
        start += len(chunk)


def _add_sheet(workbook: Any, name: str, columns: list[Column], spans: list[int]) -> Any:
    """Add a worksheet with a frozen header row, and return it."""
    sheet = workbook.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, workbook.add_format({"bold": True}))
    column_indexes = itertools.count()
    for column, span in zip(columns, spans, strict=True):
        width = min(max(column.max_text_length, len(column.name), 10) + 2, 60)
        for chunk_number, column_index in zip(range(1, span + 1), column_indexes, strict=False):
            sheet.set_column(column_index, column_index, width)
            heading = column.name if chunk_number == 1 else f"{column.name} ({chunk_number})"
            _write_cell(sheet, row_index=0, column_index=column_index, cell=heading)
    return sheet


def _write_cell(sheet: Any, row_index: int, column_index: int, cell: Cell) -> None:
    if not isinstance(cell, str):
        sheet.write(row_index, column_index, cell)
        return
    for offset, chunk in enumerate(_split_text(cell)):
        sheet.write_string(row_index, column_index + offset, chunk)
