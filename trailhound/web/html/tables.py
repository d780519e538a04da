"""Distinguishes data tables from layout tables, and associates each value with its row and column."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby, takewhile
from operator import attrgetter

from msgspec import Struct

from trailhound.web.html.elements import Element, compile_xpath, find_descendant
from trailhound.web.html.layout import get_layout
from trailhound.web.html.segments import TextSegment

_MAX_DATA_CELL_LENGTH = 1000
_MAX_REPEATED_TEXT_LENGTH = 300
_BASE_SLOT_BUDGET = 1000
_MAX_SLOTS_PER_CELL = 30
_MAX_COLSPAN = 1000
_SPAN = re.compile(r"\s*\+?0*([0-9]{1,6})")
_SPAN_ATTRIBUTES = frozenset(("colspan", "rowspan"))
_ROWS = compile_xpath("tr | *[not(self::table)]/tr")
_HAS_HEADERS = compile_xpath("thead or tr/th or */tr/th")
_HAS_COLUMNS = compile_xpath("tr/*[2] or */tr/*[2]")
_HAS_LONG_CELL = compile_xpath(
    f"string-length() > {_MAX_DATA_CELL_LENGTH}"
    f" and (tr | */tr)/td[string-length(normalize-space()) > {_MAX_DATA_CELL_LENGTH}]"
)


class TableCell(Struct, eq=False, gc=False):
    """A table cell. One with a colspan or rowspan occupies each of its slots as the same object."""

    text: str
    is_header: bool = False
    is_bold: bool = False
    is_spanning: bool = False


TableRow = list[TableCell]
_EMPTY_CELL = TableCell("")


class TableGrid(Struct):
    """A table laid out in slots, with its header rows reduced to column names."""

    columns: list[str]
    """The joined header text of each column, or an empty string if it has none."""
    rows: list[TableRow]


def is_data_table(table: Element) -> bool:
    """Return whether `table` holds tabular data, as opposed to page layout."""
    if table.get("role") in ("presentation", "none"):
        return False
    if _HAS_HEADERS(table):
        return find_descendant(table, "h1", "nav", "main") is None and bool(_HAS_COLUMNS(table))
    if find_descendant(table, "h1", "nav", "main", "table", "h2", "h3", "pre") is not None:
        return False
    return len(_ROWS(table)) > 1 and bool(_HAS_COLUMNS(table)) and not _HAS_LONG_CELL(table)


def is_cell_in_table(table: Element | None, cell: Element) -> bool:
    """Return whether `cell` is in a row of `table`.

    Broken markup can put a cell outside the rows, where the grid would omit it.
    """
    if table is None or (row := cell.getparent()) is None or row.tag != "tr" or cell.tag not in ("td", "th"):
        return False
    group = row.getparent()
    return group is table or (group is not None and group.getparent() is table)


def join_cell_texts(
    segments: list[TextSegment], get_text: Callable[[TextSegment], str]
) -> dict[Element, str]:
    """Return the text of each cell on one line, given the `segments` of a table."""
    cells = groupby(segments, key=attrgetter("context.cell"))
    return {cell: " ".join(map(get_text, group)).replace("\n", " ") for cell, group in cells}


def build_grid(table: Element, texts: Mapping[Element, str]) -> TableGrid:
    """Lay out `table` by the HTML table model and detect its header rows. `texts` gives the cell texts."""
    groups = _get_row_groups(table)
    rows = _lay_out_rows(groups, texts, use_spans=True) or _lay_out_rows(groups, texts, use_spans=False) or []
    rows = [row for row in rows if any(cell.text for cell in row)]
    header_rows = list(takewhile(_is_header_row, rows))
    if len(header_rows) == len(rows):
        header_rows = rows[:-1][:1]  # Some tables use header cells throughout.
    if len(header_rows) > 1 and _is_full_width(header_rows[-1]):
        header_rows.pop()  # A full-width header names the first row group, not the columns.
    if not header_rows and len(rows) > 1 and all(cell.is_bold or not cell.text for cell in rows[0]):
        header_rows = rows[:1]
    return TableGrid(_get_column_names(header_rows), rows[len(header_rows) :])


def _get_row_groups(table: Element) -> list[list[list[Element]]]:
    """Return the visible cells of `table` by row group and row, with `thead` first and `tfoot` last."""
    get_box = get_layout(table).get_box
    groups = [
        (parent.tag, [list(filter(get_box, row.iterchildren("td", "th"))) for row in filter(get_box, rows)])
        for parent, rows in groupby(_ROWS(table), key=lambda row: row.getparent())
        if parent is table or get_box(parent)
    ]
    return [
        rows for tag, rows in sorted(groups, key=lambda group: (group[0] != "thead", group[0] == "tfoot"))
    ]


def _lay_out_rows(
    groups: list[list[list[Element]]], texts: Mapping[Element, str], *, use_spans: bool
) -> list[TableRow] | None:
    """Return the rows of slots, or None if spans would make the grid far larger than the markup."""
    remaining_slots = _BASE_SLOT_BUDGET + _MAX_SLOTS_PER_CELL * sum(
        len(row) for group in groups for row in group
    )
    rows: list[TableRow] = []
    for group in groups:
        slots_by_row: dict[int, dict[int, TableCell]] = {}  # Only the rows that a rowspan has reached.
        for row_index, elements in enumerate(group):
            slots = slots_by_row.pop(row_index, {})
            is_in_head = bool(elements) and next(elements[0].iterancestors("thead", "table")).tag == "thead"
            column_index = 0
            for element in elements:
                while column_index in slots:
                    column_index += 1
                slots[column_index] = cell = _make_cell(
                    element, texts.get(element, ""), is_in_head=is_in_head
                )
                if not (use_spans and cell.is_spanning):
                    continue
                width, height = _get_cell_span(element, len(group) - row_index)
                remaining_slots -= width * height
                if remaining_slots < 0:
                    return None
                covered = dict.fromkeys(range(column_index, column_index + width), cell)
                slots.update(covered)
                for covered_row_index in range(row_index + 1, row_index + height):
                    slots_by_row.setdefault(covered_row_index, {}).update(covered)
            rows.append([slots.get(index, _EMPTY_CELL) for index in range(max(slots, default=-1) + 1)])
            remaining_slots -= len(rows[-1]) - len(slots)
    return rows


def _get_cell_span(element: Element, remaining_rows: int) -> tuple[int, int]:
    """Return the colspan and rowspan of `element`. A rowspan of 0 covers all `remaining_rows`."""
    width, height = (_SPAN.match(element.get(name, "")) for name in ("colspan", "rowspan"))
    return (
        min(int(width[1]) or 1, _MAX_COLSPAN) if width else 1,
        min(int(height[1]) or remaining_rows, remaining_rows) if height else 1,
    )


def _make_cell(element: Element, text: str, *, is_in_head: bool) -> TableCell:
    return TableCell(
        text,
        is_header=is_in_head or element.tag == "th",
        is_bold=len(element) == 1 and element[0].tag in ("b", "strong") and not _has_own_text(element),
        is_spanning=not _SPAN_ATTRIBUTES.isdisjoint(element.keys()),
    )


def _has_own_text(element: Element) -> bool:
    return bool(f"{element.text or ''}{element[0].tail or ''}".strip())


def _is_header_row(row: TableRow) -> bool:
    """Return whether every cell of `row` is a header, except that the first may be an empty data cell."""
    return all(cell.is_header for cell in row[1:]) and (row[0].is_header or not row[0].text)


def _is_full_width(row: TableRow) -> bool:
    return row[0] is row[-1]


def _get_column_names(header_rows: list[TableRow]) -> list[str]:
    names: dict[int, dict[str, None]] = {}
    for row in header_rows:
        for column_index, cell in enumerate(row):
            names.setdefault(column_index, {})[cell.text] = None
    return [" ".join(filter(None, texts)) for texts in names.values()]


def truncate_repeated_text(text: str) -> str:
    """Truncate `text` to _MAX_REPEATED_TEXT_LENGTH characters and an ellipsis.

    Text that is repeated for each row or slot must be bounded, or one long cell could exhaust the memory.
    """
    return text if len(text) <= _MAX_REPEATED_TEXT_LENGTH else text[:_MAX_REPEATED_TEXT_LENGTH] + "…"


def iter_row_texts(grid: TableGrid) -> Iterator[list[str]]:
    """Yield each row's text by slot. A spanning cell's text is truncated after its first slot."""
    seen: set[TableCell] = set()
    for row in grid.rows:
        texts = []
        for cell in row:
            texts.append(truncate_repeated_text(cell.text) if cell in seen else cell.text)
            if cell.is_spanning:
                seen.add(cell)
        yield texts


def format_rows(grid: TableGrid) -> Iterator[str]:
    """Yield each row as self-contained text, such as `Plan: Basic; Price: $9`."""
    columns, group_name = list(map(truncate_repeated_text, grid.columns)), ""
    for row, texts, next_row in zip(grid.rows, iter_row_texts(grid), [*grid.rows[1:], []], strict=False):
        if _is_full_width(row) and (len(row) > 1 or row[0].is_header):
            group_name = truncate_repeated_text(texts[0]) if row[0].is_header else group_name
            yield texts[0]
        elif _is_header_row(row) and len(row) == len(columns) and next_row and not _is_header_row(next_row):
            columns = list(map(truncate_repeated_text, texts))
        else:
            yield "; ".join(filter(None, (group_name, _format_row(row, texts, columns))))


def _format_row(row: TableRow, texts: list[str], columns: list[str]) -> str:
    values: dict[tuple[str, TableCell], str] = {}
    for column_index, (cell, text) in enumerate(zip(row, texts, strict=True)):
        column_name = columns[column_index] if column_index < len(columns) else ""
        if text:
            values.setdefault((column_name, cell), f"{column_name}: {text}" if column_name else text)
    first, *rest = values.values()
    if columns:
        return "; ".join([first, *rest])
    is_label = bool(rest) and (row[0].is_header or first.endswith(":"))
    return f"{first.removesuffix(':')}: {' | '.join(rest)}" if is_label else " | ".join([first, *rest])
