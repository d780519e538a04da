"""Writes CSV, escaping text that a spreadsheet would evaluate as a formula."""

import csv
import re
from pathlib import Path

from trailhound.exports.table import Cell, Table, to_text

_FORMULA_PREFIX = re.compile(r"[\t\r]|[\s\x00-\x1f]*[-=+@－＝＋＠]")
_SIGNED_NUMBER = re.compile(r"[-+][0-9][0-9.,]*([eE][-+]?[0-9]+)?%?")


def write_csv(path: Path, table: Table) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_escape_cell(column.name) for column in table.columns)
        writer.writerows(map(_escape_cell, row) for row in table.iter_rows())


def _escape_cell(cell: Cell) -> Cell:
    """Prefix formula-like text with an apostrophe, and write a boolean as `true` or `false`."""
    if isinstance(cell, str) and _FORMULA_PREFIX.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return to_text(cell) if isinstance(cell, bool) else cell
