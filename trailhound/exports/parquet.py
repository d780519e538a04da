"""Writes Parquet. Each column gets the narrowest type that represents all of its values."""

from collections.abc import Iterator
from pathlib import Path

from trailhound.exports.table import Cell, Column, Table, to_text

_MAX_ROW_GROUP_BYTES = 32 * 2**20
_CELL_OVERHEAD_BYTES = 64
"""The estimated memory of a cell, excluding its text."""


def write_parquet(path: Path, table: Table) -> None:
    import pyarrow
    import pyarrow.parquet

    schema = pyarrow.schema([(column.name, _get_arrow_type(column)) for column in table.columns])
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for rows in _iter_row_groups(table):
            columns = list(map(_coerce_cells, table.columns, zip(*rows, strict=True), strict=True))
            writer.write_table(pyarrow.table(columns, schema=schema))


def _get_arrow_type(column: Column) -> str:
    if column.types == {bool}:
        return "bool"
    if column.types == {int}:
        return "int64"
    return "float64" if column.types in ({float}, {int, float}) else "string"


def _coerce_cells(column: Column, cells: tuple[Cell, ...]) -> list[Cell]:
    """Return `cells`, converted to text if `column` has the string type."""
    if _get_arrow_type(column) != "string":
        return list(cells)
    return [None if cell is None else to_text(cell) for cell in cells]


def _iter_row_groups(table: Table) -> Iterator[list[list[Cell]]]:
    rows, group_bytes = [], 0
    for row in table.iter_rows():
        rows.append(row)
        group_bytes += _CELL_OVERHEAD_BYTES * len(row) + sum(
            len(cell) for cell in row if isinstance(cell, str)
        )
        if group_bytes > _MAX_ROW_GROUP_BYTES:
            yield rows
            rows, group_bytes = [], 0
    if rows:
        yield rows
