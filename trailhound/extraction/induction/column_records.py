"""Finds records that run down a table's columns, as plans do in a comparison table."""

from collections import defaultdict
from collections.abc import Sequence

from trailhound.extraction.induction.element_paths import get_selector_tag
from trailhound.extraction.induction.selector_candidates import build_row_predicate
from trailhound.extraction.induction.value_locator import LocatedExample
from trailhound.extraction.table_cells import CELL_TAGS, find_enclosing_cell, find_table, get_column_offsets
from trailhound.web.html.visible_text import Element


def find_column_scopes(examples: Sequence[LocatedExample]) -> tuple[dict[str, float], list[list[Element]]]:
    """Return a record selector with its cost, and each example's scope: the first of its cells.

    Both are empty unless each example is in one column, no row has as many of its values, and the
    examples of one table start in the same row.
    """
    columns = [_find_column_cells(example) for example in examples]
    if not all(columns):
        return {}, []
    top_cells = [cells[0] for cells in columns]
    if len({cell.getparent() for cell in top_cells}) > len(set(map(find_table, top_cells))):
        return {}, []
    selectors = dict.fromkeys(map(_build_cells_selector, columns))
    return {" | ".join(selectors): 0}, [cells[:1] for cells in columns]


def _find_column_cells(example: LocatedExample) -> list[Element]:
    """Return the cells, top first, of the column that has the most values of `example`, or []."""
    cells_by_column: dict[tuple[Element, int], dict[str, Element]] = defaultdict(dict)
    fields_by_row: dict[Element | None, set[str]] = defaultdict(set)
    for name, matches in example.matches.items():
        for match in matches:
            table = find_table(match.element)
            if table is not None and (cell := find_enclosing_cell(match.element, table)) is not None:
                fields_by_row[cell.getparent()].add(name)
                for offset in get_column_offsets(cell):
                    cells_by_column[table, offset].setdefault(name, cell)
    if not cells_by_column:
        return []
    (table, _), cells = max(cells_by_column.items(), key=lambda item: len(item[1]))
    if len(cells) <= max(map(len, fields_by_row.values())):
        return []
    ordered_cells = [cell for cell in table.iter(*CELL_TAGS) if cell in cells.values()]
    return ordered_cells if ordered_cells[0].xpath("../*[2]") else []


def _build_cells_selector(cells: list[Element]) -> str:
    """Return an XPath for the data cells in the row of `cells[0]`, in tables with the same row label."""
    top_cell = cells[0]
    row, table = top_cell.getparent(), find_table(top_cell)
    assert row is not None
    assert table is not None
    label_predicate = next(filter(None, map(build_row_predicate, reversed(cells))), None)
    table_step = f"table[(tr | */tr)[{label_predicate}]]" if label_predicate else "table"
    section = row.getparent()
    assert section is not None
    section_step = "" if section is table else f"/{get_selector_tag(section)}[{_get_position(section)}]"
    row_predicate = build_row_predicate(top_cell) or _get_position(row)
    # A row without a corner cell is shorter than the rows with labels.
    has_label_cell = label_predicate and not cells[-1].xpath("count(../*) > $count", count=len(row))
    return f"//{table_step}{section_step}/tr[{row_predicate}]/*{'[position() > 1]' if has_label_cell else ''}"


def _get_position(element: Element) -> int:
    return 1 + sum(1 for _ in element.itersiblings(get_selector_tag(element), preceding=True))
