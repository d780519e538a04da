"""Hashes that decide whether learned selectors may be replayed on a page.

A page's *fingerprint* summarizes its markup. Pages with similar fingerprints may share a template.

A page's *features* describe what appears in and around its records, which a model might read and selectors
would not. Selectors replace the model only on a page whose features have all been seen on pages where the
two agreed.

Both are persisted as hashes, so changing a string that is hashed here invalidates stored template state.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from trailhound.extraction.field_reader import extract_substring, iter_field_texts
from trailhound.extraction.induction.samples import is_present
from trailhound.extraction.json_scopes import select_values
from trailhound.extraction.query import CompiledSelector, cpu_deadline, get_owner_element
from trailhound.spec.selectors import FieldSelector, Selectors, Template
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import (
    END,
    START,
    Element,
    collapse_whitespace,
    get_element_text,
    walk_visible_tree,
)
from trailhound.web.json.columns import read_columns

_MAX_FINGERPRINT_SIZE = 400
_MIN_JACCARD_SIMILARITY = 0.5
_MAX_LABEL_LENGTH = 40
_MAX_UNIT_LETTERS = 3
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_DISTINCTIVE_FORMAT = re.compile(r"[^\w\s]|0\W*\w")
"""Matches a masked value such as `$0` or `0-0-0`, but not a bare number."""


class _FieldMatch(NamedTuple):
    """One non-empty match of a field's selector."""

    field_name: str
    rule: FieldSelector
    element: Element
    value: str
    source_text: str
    """The text that `value` was extracted from."""


def mask_numbers(text: str) -> str:
    """Replace every number in `text` with `0`."""
    return _NUMBER.sub("0", text)


def compute_page_fingerprint(page: Page) -> set[int]:
    """Return the lowest _MAX_FINGERPRINT_SIZE hashes of the page's parent-child signature pairs.

    For a JSON page they are the hashes of its paths.
    """
    if page.json:
        paths = (mask_numbers(column.path) for column in read_columns(page.json.data))
        return set(sorted(_hash_strings(paths))[:_MAX_FINGERPRINT_SIZE])
    edges = {
        f"{_get_signature(element.getparent())}>{_get_signature(element)}" for element in page.tree.iter("*")
    }
    return set(sorted(_hash_strings(edges))[:_MAX_FINGERPRINT_SIZE])


def are_similar(first: set[int], second: set[int]) -> bool:
    """Return whether the pages with these two fingerprints may share a template."""
    return len(first & second) >= _MIN_JACCARD_SIMILARITY * len(first | second)


def compute_page_features(page: Page, selectors: Selectors, records: Sequence[dict[str, Any]]) -> set[int]:
    """Return the hashed features of `page`, from which `selectors` extracted `records`."""
    features = {f"has {[name for name, value in data.items() if is_present(value)]}" for data in records}
    if page.json:
        return _hash_strings(features.union(_iter_json_features(page.json.data, selectors)))
    has_missing_values = not all(is_present(value) for data in records for value in data.values())
    for template in selectors.templates:
        scopes = CompiledSelector(template.each).find_elements(page.tree) if template.each else [page.tree]
        rows = {scope: row for scope in scopes if (row := _find_field_matches(page, template, scope))}
        matches = [match for row in rows.values() for match in row]
        features.update(*map(_iter_record_features, rows.values()), _iter_unread_numbers(page, matches))
        if template.each:
            features.update(_iter_list_features(page, rows))
        else:
            features.update(_iter_detail_features(page, matches))
        if has_missing_values and matches:
            features.update(_iter_unread_text(page, matches))
    return _hash_strings(features)


def _iter_json_features(data: Any, selectors: Selectors) -> Iterator[str]:
    """Yield the paths that have values in the items, since a model might read a member that is new."""
    for template in selectors.templates:
        for item in select_values(template.each or "$", data):
            cpu_deadline.check()
            yield from (f"item has {column.path}" for column in read_columns(item) if not column.index_count)


def _find_field_matches(page: Page, template: Template, scope: Element) -> list[_FieldMatch]:
    """Return every match of every field in `scope`, whereas extraction reads only the first."""
    matches = []
    for name, rule in template.fields.items():
        cpu_deadline.check()
        for match, text, _ in iter_field_texts(CompiledSelector(rule.select), rule, scope, page):
            element = get_owner_element(match)
            if element is not None and (value := extract_substring(text, rule)):
                matches.append(_FieldMatch(name, rule, element, value=value, source_text=text))
    return matches


def _iter_record_features(matches: list[_FieldMatch]) -> Iterator[str]:
    """Yield how each value of one record is formatted and labelled, and whether its field has several."""
    for name, count in Counter(match.field_name for match in matches).items():
        yield f"{name} matches {min(count, 2)}"
    for match in matches:
        name, value = match.field_name, match.value
        yield f"{name} reads {mask_numbers(value) if _is_numeric(match) else _classify_text(value)}"
        if len(label := match.source_text.replace(value, "", count=1)) <= _MAX_LABEL_LENGTH:
            yield f"{name} stands in {mask_numbers(label)}"
        yield from (f"{name} holds {_get_signature(element)}" for element in match.element.iter("*"))
        # Adjacent text, as in "from <b>$5</b>", may change the meaning of a value.
        parent = match.element.getparent()
        adjacent_text = (
            "" if parent is None else collapse_whitespace(f"{parent.text or ''} {match.element.tail or ''}")
        )
        if len(adjacent_text) <= _MAX_LABEL_LENGTH:
            yield f"{name} beside {mask_numbers(adjacent_text)}"


def _is_numeric(match: _FieldMatch) -> bool:
    """Return True for a price, a date or a size, and False for a name that contains a number."""
    has_digits = any(map(str.isdigit, match.value))
    letter_count = len(list(filter(str.isalpha, match.value)))
    return bool(match.rule.like) or (has_digits and letter_count <= _MAX_UNIT_LETTERS)


def _classify_text(text: str) -> str:
    """Return a category that distinguishes a name from a dash, and one word from several."""
    if not any(map(str.isalnum, text)):
        return text
    if " " in text:
        return "several words"
    return "a word" if any(map(str.isalpha, text)) else mask_numbers(text)


def _iter_list_features(page: Page, rows: dict[Element, list[_FieldMatch]]) -> Iterator[str]:
    """Yield every path that has text, and how many siblings or look-alikes of the rows gave no record."""
    text_elements = {element for element, _ in _iter_visible_texts(page)}
    yield from (f"text in {_get_signature_path(element)}" for element in text_elements)
    value_elements = [match.element for row in rows.values() for match in row]
    used = {*rows, *(node for element in value_elements for node in (element, *element.iterancestors()))}
    row_parents = {row.getparent() for row in rows}
    row_paths = {_get_signature_path(row) for row in rows}
    row_signatures = {_get_signature(row) for row in rows}
    unused_counts = Counter(
        _get_signature_path(element)
        for element in page.tree.iter("*")
        if element not in used
        and (
            element.getparent() in row_parents
            or (_get_signature(element) in row_signatures and _get_signature_path(element) in row_paths)
        )
        and get_element_text(element)
    )
    for path, count in unused_counts.items():
        yield f"{path} spare {'for each row' if count == len(rows) > 2 else count}"


def _iter_detail_features(page: Page, matches: list[_FieldMatch]) -> Iterator[str]:
    """Yield each value's path, its ancestors' children, and how many elements share its signature."""
    value_elements = {match.element for match in matches}
    for element in value_elements:
        yield f"value in {_get_signature_path(element)}"
    for ancestor in {ancestor for element in value_elements for ancestor in element.iterancestors()}:
        for child in ancestor.iterchildren("*"):
            yield f"{_get_signature(ancestor)} has {_get_signature(child)}"
    signatures = {
        _get_signature(element) for element in value_elements if element.get("class") or element.tag == "h1"
    }
    path_counts = Counter(
        _get_signature_path(element)
        for element in page.tree.iter("*")
        if _get_signature(element) in signatures
    )
    yield from (f"{path} {count} times" for path, count in path_counts.items())


def _iter_unread_numbers(page: Page, matches: list[_FieldMatch]) -> Iterator[str]:
    """Yield text outside `matches` that has the format of a numeric value, such as another price."""
    formats = {mask_numbers(match.value) for match in matches if _is_numeric(match)}
    formats = set(filter(_DISTINCTIVE_FORMAT.search, formats))
    if not formats:
        return
    pattern = re.compile(r"(?:(?<!\S)\S{1,30} )?(?:" + "|".join(map(re.escape, sorted(formats))) + ")")
    value_elements = {element for match in matches for element in match.element.iter("*")}
    for element, text in _iter_visible_texts(page):
        if element not in value_elements and "0" in (masked_text := mask_numbers(text)):
            for occurrence in pattern.findall(masked_text):
                yield f"{occurrence} in {_get_signature_path(element)}"


def _iter_unread_text(page: Page, matches: list[_FieldMatch]) -> Iterator[str]:
    """Yield all visible text other than the values, because a missing value could appear in any of it."""
    values_by_element: dict[Element, list[str]] = {}
    for match in matches:
        for element in match.element.iter("*"):
            values_by_element.setdefault(element, []).append(match.value)
    for element, text in _iter_visible_texts(page):
        for value in values_by_element.get(element, ()):
            text = "" if text in value else text.replace(value, "", count=1)
        yield f"says {mask_numbers(text)} in {_get_signature(element)}"


def _iter_visible_texts(page: Page) -> Iterator[tuple[Element, str]]:
    """Yield `(parent element, text)` for each non-blank visible text."""
    open_elements: list[Element] = []
    for event, text, element in walk_visible_tree(page.tree):
        if event == START:
            open_elements.append(element)
        elif event == END:
            open_elements.pop()
        elif open_elements and (text := collapse_whitespace(text)):
            yield open_elements[-1], text


def _get_signature(element: Element | None) -> str:
    """Return the tag and the first class. Later classes tend to describe the item, not its role."""
    if element is None:
        return ""
    return ".".join([str(element.tag), *mask_numbers(element.get("class", "")).split()[:1]])


def _get_signature_path(element: Element) -> str:
    cpu_deadline.check()
    return "<".join(map(_get_signature, (element, *element.iterancestors())))


def _hash_strings(strings: Iterable[str]) -> set[int]:
    return {zlib.crc32(string.encode(errors="replace")) for string in strings}
