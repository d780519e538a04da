"""Finds the columns that a table cell covers."""

from trailhound.web.html.visible_text import Element

CELL_TAGS = ("td", "th")
_MAX_COLSPAN = 1000


def find_enclosing_cell(element: Element, table: Element | None) -> Element | None:
    """Return the cell of `table` that is or contains `element`, or None."""
    cells = (node for node in (element, *element.iterancestors()) if node.tag in CELL_TAGS)
    return next((cell for cell in cells if find_table(cell) is table), None)


def find_table(element: Element) -> Element | None:
    return next(element.iterancestors("table"), None)


def get_column_offsets(cell: Element) -> range:
    """Return the columns that `cell` covers, counted from the end of its row.

    Counting from the end allows for a missing corner cell, and for row labels with a `rowspan`.
    """
    start = sum(map(_get_colspan, cell.itersiblings(*CELL_TAGS)))
    return range(start, start + _get_colspan(cell))


def is_in_same_column(element: Element | None, scope: Element) -> bool:
    """Return whether `element` is in a cell that covers the column of the cell `scope`.

    That is unknown, and so False, if a cell is missing from the row of `element`.
    """
    cell = None if element is None else find_enclosing_cell(element, find_table(scope))
    if cell is None or scope.tag not in CELL_TAGS:
        return False
    is_complete_row = _get_row_width(cell) >= _get_row_width(scope)
    return is_complete_row and get_column_offsets(scope).start in get_column_offsets(cell)


def _get_row_width(cell: Element) -> int:
    return get_column_offsets(cell).stop + sum(
        map(_get_colspan, cell.itersiblings(*CELL_TAGS, preceding=True))
    )


def _get_colspan(cell: Element) -> int:
    colspan = cell.get("colspan", "").strip()
    return min(max(int(colspan[:5]), 1), _MAX_COLSPAN) if colspan.isdecimal() else 1
