"""Learns JSONPath selectors from records of JSON responses, or of the JSON that HTML pages embed."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from trailhound.extraction.extractor import SelectorExtractor
from trailhound.extraction.induction.learner import (
    FieldNotLearnedError,
    build_selectors,
    find_mismatch,
    make_no_rule_error,
    prepare_samples,
)
from trailhound.extraction.induction.samples import PageSample, RecordData, is_present
from trailhound.extraction.json_scopes import iter_root_groups, select_values
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import MAX_TEMPLATES, Selectors, Template
from trailhound.web.html.page import Page
from trailhound.web.json.columns import Column, find_collections, format_type_filter, read_columns
from trailhound.web.json.envelope import find_next_path, simplify_name
from trailhound.web.json.values import format_text, to_record_value

_MAX_SAMPLED_RECORDS = 12
_MAX_TRIED_TEMPLATES = 8

type _Columns = dict[Column, Any]


class JsonValueIndex:
    """Finds example values in a page's JSON, as `PageTextIndex` does in its text."""

    def __init__(self, page: Page) -> None:
        self._values = [value for root in _list_roots(page) for value in select_values("$..*", root)]

    def find_matches(self, expected: Any) -> list[Any]:
        if isinstance(expected, list):
            return expected if all(map(self.find_matches, expected)) else []
        return [value for value in self._values if _is_equal(value, expected)]

    def find_page_spelling(self, expected: str) -> str | None:
        """Return the string that differs from `expected` only in case, if there is one."""
        strings = (value for value in self._values if isinstance(value, str))
        return next(
            (text for text in strings if text.casefold().split() == expected.casefold().split()), None
        )


def learn_json_selectors(
    objective: Objective,
    samples: Sequence[PageSample],
    *,
    is_exhaustive: bool = False,
    optional_fields: Collection[str] = (),
) -> Selectors:
    """Do what `learn_selectors` does, with JSONPath. Pages that share no template get one each."""
    samples = prepare_samples(
        objective, samples, is_exhaustive=is_exhaustive, optional_fields=optional_fields
    )
    with suppress(FieldNotLearnedError):
        return build_selectors([_learn_template(objective, samples, is_exhaustive)])
    templates: list[Template] = []
    for sample in samples:
        if sample[1] and (template := _learn_template(objective, [sample], is_exhaustive)) not in templates:
            templates.append(template)
    selectors = build_selectors(templates[:MAX_TEMPLATES])
    for sample in samples:
        if mismatch := find_mismatch(SelectorExtractor(objective, selectors), sample, is_exhaustive):
            raise mismatch
    return selectors


def _learn_template(objective: Objective, samples: Sequence[PageSample], is_exhaustive: bool) -> Template:
    """Return the best template that reproduces `samples`, or raise FieldNotLearnedError."""
    examples = [
        (page, record)
        for page, records in samples
        for record in records[:: len(records) // _MAX_SAMPLED_RECORDS + 1]
    ]
    tables = {page: _find_page_collections(page) for page, _ in examples}
    first_page, first_record = examples[0]
    candidates, errors = [], []
    for each in tables[first_page]:
        if all(each in collections for collections in tables.values()):
            columns, missing_names = _match_columns(examples, {page: tables[page][each] for page in tables})
            if missing_names:
                errors.append(missing_names)
            else:
                candidates.append((each, columns))
    # A path with an index reads one item of a list as if it were the page's only record.
    candidates.sort(key=lambda item: (_compute_cost(item[1]), -len(tables[first_page][item[0]])))
    mismatch = None
    for each, columns in candidates[:_MAX_TRIED_TEMPLATES]:
        template = _build_template(objective, each, columns, examples, is_exhaustive)
        extractor = SelectorExtractor(objective, build_selectors([template]))
        mismatch = next(
            filter(None, (find_mismatch(extractor, sample, is_exhaustive) for sample in samples)), None
        )
        if mismatch is None:
            return template
    name = min(errors, key=len)[0] if errors else next(iter(first_record))
    page, record = next((page, record) for page, record in examples if name in record)
    raise mismatch or make_no_rule_error(name, record, page)


def _list_roots(page: Page) -> list[Any]:
    return [root.data for root in next(iter_root_groups(page), [])]


def _find_page_collections(page: Page) -> dict[str, list[Any]]:
    """Return the collections of `page`. On HTML, a JSON-LD entity is selected by its type, not as `$`."""
    roots = [root for root in _list_roots(page) if isinstance(root, dict | list)]
    by_type: dict[str, list[Any]] = {}
    for root in [] if page.json else roots:
        entities = root.get("@graph", [root]) if isinstance(root, dict) else root
        for entity in entities if isinstance(entities, list) else []:
            if (step := format_type_filter(entity)) != "[*]":
                by_type.setdefault(f"${step}", []).append(entity)
    return by_type | {path: items for path, items in find_collections(roots).items() if path not in by_type}


def _match_columns(
    examples: list[tuple[Page, RecordData]], items_by_page: dict[Page, list[Any]]
) -> tuple[dict[str, tuple[Column, Any]], list[str]]:
    """Return each field's column with a value of it, and the fields that have no column in every example."""
    rows_by_page = {page: list(map(read_columns, items)) for page, items in items_by_page.items()}
    matches: dict[str, _Columns] = {}
    for page, record in examples:
        values = {name: value for name, value in record.items() if is_present(value)}
        row_matches = [
            {name: _find_equal(row, value) for name, value in values.items()} for row in rows_by_page[page]
        ]
        best_count = max(map(_count_matched, row_matches))
        best_rows = [row for row in row_matches if _count_matched(row) == best_count]
        for name, value in values.items():
            found = {column: actual for row in best_rows for column, actual in row[name].items()}
            if not found and best_count:
                found = dict(_iter_document_matches(page, value))
            matches[name] = {column: found[column] for column in matches.get(name, found) if column in found}
    columns = {
        name: min(found.items(), key=lambda item: _rank_column(name, item[0]))
        for name, found in matches.items()
        if found
    }
    return columns, [name for name in matches if name not in columns]


def _find_equal(row: _Columns, expected: Any) -> _Columns:
    return {column: value for column, value in row.items() if _is_equal(value, expected)}


def _count_matched(row_matches: dict[str, _Columns]) -> int:
    return sum(1 for columns in row_matches.values() if columns)


def _iter_document_matches(page: Page, expected: Any) -> Iterator[tuple[Column, Any]]:
    """Yield the paths from `$` to a value that all items share, such as a currency."""
    for root in _list_roots(page):
        for column, value in _find_equal(read_columns(root), expected).items():
            if not column.index_count:
                yield column._replace(path=f"${column.path[1:]}"), value


def _is_equal(actual: Any, expected: Any) -> bool:
    """Return whether `expected` is the JSON value `actual`, allowing for a number written as a string."""
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(map(_is_equal, actual, expected, strict=True))
    if isinstance(actual, dict | list | bool | None) or isinstance(expected, dict | list | bool):
        return type(actual) is type(expected) and to_record_value(actual) == expected
    if isinstance(actual, str) and isinstance(expected, str):
        return actual.split() == expected.split()
    text, number = (actual, expected) if isinstance(actual, str) else (expected, actual)
    if isinstance(text, str):
        return text == format_text(number) or (
            re.fullmatch(r"-?\d{1,15}\.\d{1,15}", text) is not None and float(text) == number
        )
    return bool(actual == expected)


def _rank_column(field_name: str, column: Column) -> tuple[int, float, int]:
    """Return a sort key that prefers a path without indexes, and then one that is named like the field."""
    names = [*column.names, "".join(column.names)]
    similarity = max(
        SequenceMatcher(None, simplify_name(field_name), simplify_name(name)).ratio() for name in names
    )
    return column.index_count, -similarity, len(column.path)


def _compute_cost(columns: dict[str, tuple[Column, Any]]) -> int:
    return sum(3 * column.index_count + column.path.count("$", 0, 1) for column, _ in columns.values())


def _build_template(
    objective: Objective,
    each: str,
    columns: dict[str, tuple[Column, Any]],
    examples: list[tuple[Page, RecordData]],
    is_exhaustive: bool,
) -> Template:
    fields = {}
    for name, (column, actual) in columns.items():
        expected = next(record[name] for _, record in examples if is_present(record.get(name)))
        fields[name] = {"select": column.path}
        if objective.record_schema is None and isinstance(actual, str) and not isinstance(expected, str):
            fields[name]["type"] = "number"
        elif is_exhaustive and isinstance(expected, str) and not isinstance(actual, str):
            fields[name]["type"] = "string"  # Replayed records must equal the model's.
    is_single = each == "$" or not examples[0][0].json
    fewest_count = min(sum(1 for value in record.values() if is_present(value)) for _, record in examples)
    next_paths = (find_next_path(page.json.data) for page, _ in examples if page.json and not is_exhaustive)
    return Template.model_validate(
        {
            "each": None if each == "$" else each,
            "fields": fields,
            # Other documents of a site have a `name` or an `id` too.
            "min_fields": min(len(fields) // 2 + 1, fewest_count) if is_single or each == "$[*]" else None,
            "next": next(filter(None, next_paths), None),
        }
    )
