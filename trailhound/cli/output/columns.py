"""Aligns rows of text in columns, by their width on a terminal."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.text import Text

_COLUMN_GAP = "  "


def render_columns(header: Sequence[str], rows: Sequence[Sequence[Text]]) -> Iterator[Text]:
    """Yield a line for `header` and each of `rows`. A row's last cell may span several columns."""
    all_rows = [[Text(name, "dim") for name in header], *rows]
    columns = zip_longest(*(row[:-1] for row in all_rows), fillvalue=Text())
    widths = [max(cell.cell_len for cell in column) for column in columns]
    for row in all_rows:
        line = Text()
        for cell, width in zip(row[:-1], widths, strict=False):
            line.append_text(cell).append(" " * (width - cell.cell_len) + _COLUMN_GAP)
        line.append_text(row[-1]).rstrip()
        yield line
