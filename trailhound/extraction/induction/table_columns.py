"""Learns selectors for table rows, in which the column determines a cell's meaning."""

import re
from collections.abc import Sequence
from itertools import islice

from trailhound.extraction.induction.element_paths import (
    build_text_predicate,
    get_children,
    get_selector_tag,
    is_ancestor_or_self,
)
from trailhound.extraction.induction.field_rules import LearnedRule, ScopedExample
from trailhound.extraction.query import CompiledSelector, get_owner_element
from trailhound.spec.selectors import MAX_SELECTOR_LENGTH, FieldSelector, Template
from trailhound.web.html.visible_text import Element, get_element_text

_MAX_HEADER_LENGTH = 60
_MAX_HEADERS_TESTED = 8
_MAX_ROWS_SAMPLED = 10
_HAS_COLSPAN = "@colspan > 1"
# A single cell that spans columns is a divider, unless the previous row has a rowspan.
_IS_DATA_ROW = (
    f"normalize-space() and (count(*) > 1 or not(*/{_HAS_COLSPAN})"
    " or preceding-sibling::tr[1]/*/@rowspan > 1)"
)
_CHILD_CELL_STEP = re.compile(r"\./t[dh]\[\d+\]")
_POSITIONAL_CELL_STEP = re.compile(r"\bt[dh]\[(?:\d|last)")


def _build_width_xpath(cells_xpath: str) -> str:
    """Return an XPath expression for the number of columns that the cells at `cells_xpath` cover."""
    return f"count({cells_xpath}[not({_HAS_COLSPAN})]) + sum({cells_xpath}/@colspan[. > 1])"


_COLUMN_NUMBER = f"1 + {_build_width_xpath('preceding-sibling::*')}"


def build_row_selector(row: Element) -> str | None:
    """Return an XPath for rows with as many cells as `row`, in tables with the same headers.

    Return None unless `row` is a data row of a table that has a header row.
    """
    table = next(row.iterancestors("table"), None) if row.tag == "tr" else None
    header_row = None if table is None else next(table.iter("tr"))
    if header_row is None or header_row is row or not _is_header_row(header_row, row):
        return None
    header_tests = [
        f"[*[{position}][{build_text_predicate(cell)}]]"
        for position, cell in enumerate(get_children(header_row), start=1)
        if 0 < len(get_element_text(cell)) <= _MAX_HEADER_LENGTH
    ]
    table_step = f"table[descendant::tr[1]{''.join(header_tests[:_MAX_HEADERS_TESTED])}]"
    parent = row.getparent()
    assert parent is not None
    section_step = "" if parent is table else f"/{get_selector_tag(parent)}"
    would_match_header = header_row.getparent() is parent and header_row.find("td") is not None
    skip_header = "[position() > 1]" if would_match_header else ""
    return f"//{table_step}{section_step}/tr{skip_header}[td][count(*) = {len(get_children(row))}]"


def _is_header_row(first_row: Element, data_row: Element) -> bool:
    """Return whether `first_row` has header markup, or is the only sampled row without digits."""
    if first_row.xpath("parent::thead or not(td[not(b or strong)])"):
        return True
    rows = (first_row, data_row, *islice(first_row.itersiblings("tr"), _MAX_ROWS_SAMPLED))
    first_has_digits, *others_have_digits = (any(map(str.isdigit, get_element_text(row))) for row in rows)
    return not first_has_digits and all(others_have_digits)


def extend_to_irregular_rows(
    template: Template, examples: Sequence[ScopedExample], learned_rules: dict[str, LearnedRule]
) -> Template:
    """Return `template` extended to table rows whose cells differ from the examples' cells.

    Such a row is then read by column or counted as refused, instead of being skipped silently. `template` is
    returned unchanged if it does not read table rows, or if a selector would exceed MAX_SELECTOR_LENGTH.
    """
    record_selector = template.each or ""
    example_rows = [scope for _, scope in examples]
    row_selectors = [build_row_selector(row) or "" for row in example_rows]
    has_colspan = any(row.xpath(f"*/{_HAS_COLSPAN}") for row in example_rows)
    has_headers = all(selector and selector in record_selector for selector in row_selectors)
    if has_headers:
        record_selector = " | ".join(
            selector.removesuffix("]") + f" or {_IS_DATA_ROW}]" for selector in dict.fromkeys(row_selectors)
        )
    elif has_colspan or not any(_CHILD_CELL_STEP.match(learned.xpath) for learned in learned_rules.values()):
        return template
    alternatives: list[tuple[dict[str, FieldSelector], set[int]]] = [(template.fields, set())]
    if not has_colspan and (by_column := _rewrite_fields_by_column(template, example_rows, learned_rules)):
        alternatives.insert(0, by_column)
    for fields, field_columns in alternatives:
        tests = [_build_row_test(row, field_columns) for row in example_rows]
        if not has_headers:
            # A table without headers may be a layout table, whose rows can have any number of cells.
            tests.insert(0, f"not(*/{_HAS_COLSPAN}) or count(*) = 1")
        elif len(set(tests)) > 1:
            # An incomplete row of one table may be as wide as the complete rows of another.
            tests = [
                f"({test}) and ancestor::table[1]{_get_header_predicate(selector)}"
                for test, selector in zip(tests, row_selectors, strict=True)
            ]
        shape = " or ".join(dict.fromkeys(tests))
        field_selectors = [
            selector or "" for rule in fields.values() for selector in (rule.select, rule.shape)
        ]
        if max(map(len, [record_selector, shape, *field_selectors])) <= MAX_SELECTOR_LENGTH:
            return template.model_copy(update={"each": record_selector, "shape": shape, "fields": fields})
    return template


def _build_row_test(example_row: Element, field_columns: set[int]) -> str:
    """Return an XPath test that a row has the same cells as `example_row`.

    Given `field_columns`, a row also passes if it covers the same number of columns, and no non-empty cell
    with a colspan overlaps one of `field_columns`.
    """
    cells = get_children(example_row)
    width = len(cells)
    spanning_cells = {
        position: cell for position, cell in enumerate(cells[:-1], start=1) if cell.xpath(_HAS_COLSPAN)
    }
    test = f"count(*) = {width} and count(*[position() < last()][{_HAS_COLSPAN}]) = {len(spanning_cells)}"
    for position, cell in spanning_cells.items():
        test += f" and *[{position}]/@colspan = {cell.xpath('string(number(@colspan))')!s}"
    if not field_columns:
        return test
    column_mask = "".join("x" if column in field_columns else "-" for column in range(1, width + 1))
    overlapping_cells = (
        f"*[{_HAS_COLSPAN}][normalize-space() or *]"
        f"[contains(substring('{column_mask}', {_COLUMN_NUMBER}, @colspan), 'x')]"
    )
    return (
        f"{test} or {_build_width_xpath('*')} = {width}"
        f" and count(*[normalize-space()]) > 1 and not({overlapping_cells})"
    )


def _rewrite_fields_by_column(
    template: Template, example_rows: Sequence[Element], learned_rules: dict[str, LearnedRule]
) -> tuple[dict[str, FieldSelector], set[int]] | None:
    """Return the fields rewritten to find their cells by column number, and the columns that they read.

    Return None if a field depends on cell positions and cannot be rewritten.
    """
    fields = dict(template.fields)
    field_columns: set[int] = set()
    for name, rule in template.fields.items():
        xpath = learned_rules[name].xpath
        columns = {column for row in example_rows for column in _find_matched_columns(rule, row)}
        field_columns |= columns
        cell_step = _CHILD_CELL_STEP.match(xpath)
        if cell_step and len(columns) == 1 and not rule.select.endswith("::text"):
            # Column numbers are computed only in rows that have a colspan.
            by_position = f"self::*[not(*/{_HAS_COLSPAN})]{cell_step[0][1:]}"
            by_column = f"self::*[*[2] and */{_HAS_COLSPAN}]/*[{_COLUMN_NUMBER} = {min(columns)}]"
            cell_xpath = f"({by_position} | {by_column})"
            shape = rule.shape and rule.shape.replace(cell_step[0], cell_xpath)
            fields[name] = rule.model_copy(
                update={"select": cell_xpath + xpath[cell_step.end() :], "shape": shape}
            )
        elif learned_rules[name].is_in_record and _POSITIONAL_CELL_STEP.search(xpath):
            return None
    return fields, field_columns


def _find_matched_columns(rule: FieldSelector, row: Element) -> list[int]:
    """Return the 1-based positions of the cells of `row` that contain a match of `rule`."""
    matches = CompiledSelector(rule.select).find_matches(row)
    owners = [owner for match in matches if (owner := get_owner_element(match)) is not None]
    return [
        position
        for position, cell in enumerate(get_children(row), start=1)
        if any(is_ancestor_or_self(cell, owner) for owner in owners)
    ]


def _get_header_predicate(row_selector: str) -> str:
    """Return the predicate of the `table` step in a result of `build_row_selector`."""
    return row_selector[len("//table") : row_selector.rindex("]/") + 1]
