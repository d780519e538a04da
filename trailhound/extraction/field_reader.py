"""Reads one field's value from a record's element."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from trailhound.extraction.current_price import find_sale_price, is_price, select_sale_amount
from trailhound.extraction.field_types import FieldType, convert_to_field_type, get_schema_field_type
from trailhound.extraction.price_text import AMBIGUOUS_DIGIT_BOUNDARY
from trailhound.extraction.query import CompiledSelector, SelectorMatch, cpu_deadline, get_owner_element
from trailhound.extraction.table_cells import is_in_same_column
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import FieldSelector
from trailhound.text.numbers import get_decimal_mark
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import Element, get_element_text

_MAX_PRICE_LENGTH = 60
_PUNCTUATION_OUTSIDE_NUMBERS = {mark: re.compile(rf"(?<!\d)[{mark}]|[{mark}](?!\d)") for mark in ".,"}
_LIST_SEPARATORS = re.compile(r"(?:[\s,;/|&·•]|\b(?:and|und|et|y|e)\b)*")


class FieldText(NamedTuple):
    """The text of a selector's match, or one of its lines."""

    match: SelectorMatch
    text: str
    line_count: int = 1
    """The number of lines of the match, if the rule has `line`."""


class RawValue(NamedTuple):
    """A value as written on the page, and the text that it was extracted from."""

    value: str
    source: FieldText


def extract_substring(text: str, rule: FieldSelector) -> str:
    """Apply `contains`, `after`, `before`, `until` and `word` to `text`. Return "" if one does not match."""
    if rule.contains and rule.contains not in text:
        return ""
    if rule.after:
        text = text.partition(rule.after)[2]
    if rule.before:
        pattern = _PUNCTUATION_OUTSIDE_NUMBERS.get(rule.before)
        text, *rest = pattern.split(text, maxsplit=1) if pattern else text.split(rule.before, maxsplit=1)
        if not rest:
            return ""
    for marker in rule.until or ():
        head, _, tail = text.rpartition(marker) if marker.endswith("(") else text.partition(marker)
        text = head or tail
    if rule.word is not None:
        words = text.split()
        text = words[rule.word] if -len(words) <= rule.word < len(words) else ""
    return select_sale_amount(text.strip()) if rule.price == "current" else text.strip()


def iter_field_texts(
    selector: CompiledSelector, rule: FieldSelector, scope: Element, page: Page, digit_separator: str = ""
) -> Iterator[FieldText]:
    """Yield the texts that `rule`, compiled as `selector`, selects in `scope`."""
    for match in selector.find_matches(scope):
        cpu_deadline.check()
        if rule.in_column and not is_in_same_column(get_owner_element(match), scope):
            continue
        if (
            rule.first_link
            and not isinstance(match, str)
            and (link := _find_first_listed_link(match)) is not None
        ):
            match = link
        lines = selector.read_text(
            match, page.base_url, rule.skip_struck, digit_separator, keeps_lines=rule.line is not None
        ).split("\n")
        if not isinstance(rule.line, int):
            yield from (FieldText(match, line, len(lines)) for line in lines)
        elif -len(lines) <= rule.line < len(lines):
            yield FieldText(match, lines[rule.line], len(lines))


def _find_first_listed_link(element: Element) -> Element | None:
    """Return the first link of `element` if its text consists of several links and separators."""
    if not len(element) or len(links := [link for link in element.iter("a") if get_element_text(link)]) < 2:
        return None
    text = get_element_text(element)
    for link in links:
        text = text.replace(get_element_text(link), " ", count=1)
    return links[0] if _LIST_SEPARATORS.fullmatch(text) else None


def convert_field_value(texts: list[str], rule: FieldSelector, field_type: FieldType, page: Page) -> Any:
    """Convert `texts` and return all of them for an array, or else the first or None.

    Raise ValueError if a text is not a value of `field_type`.
    """
    language = page.tree.get("lang", "")
    decimal = None if field_type.json_type == "string" else rule.decimal or get_decimal_mark(language)
    values = [convert_to_field_type(text, field_type, decimal, language) for text in texts]
    if field_type.is_array:
        return values
    return values[0] if values else None


def get_field_type(objective: Objective, name: str, rule: FieldSelector) -> FieldType:
    """Return the type of field `name` from the objective's schema, or from `rule` if there is no schema."""
    if objective.record_schema is not None:
        return get_schema_field_type(objective.record_schema, name)
    return FieldType(is_array=True) if rule.type == "array" else FieldType(rule.type or "string")


class FieldReader:
    """Reads one field from a record's element."""

    def __init__(self, rule: FieldSelector, field_type: FieldType) -> None:
        self._rule = rule
        self._field_type = field_type
        self._selector = CompiledSelector(rule.select)
        self._shape = CompiledSelector(rule.shape) if rule.shape else None

    def find_raw_values(self, scope: Element, page: Page) -> list[RawValue]:
        """Return the first non-empty value in `scope`, or all of them for an array or a `unique` field."""
        raw_values = []
        # With `^` between the digits of different elements, cents parse as a second number, not as 1999.
        digit_separator = "^" if self._field_type.is_number else ""
        for source in iter_field_texts(self._selector, self._rule, scope, page, digit_separator):
            if value := extract_substring(source.text, self._rule):
                if len(value) > _MAX_PRICE_LENGTH:
                    # One ambiguous number is no reason to drop a long text.
                    value = value.replace(AMBIGUOUS_DIGIT_BOUNDARY, " ")
                raw_values.append(RawValue(value, source))
                if not (self._field_type.is_array or self._rule.unique):
                    break
        return raw_values

    def apply_guards(self, raw_values: list[RawValue], scope: Element) -> list[RawValue]:
        """Return the values to use. Raise ValueError with the reason if they are doubtful."""
        rule = self._rule
        if not raw_values:
            return raw_values
        if any(AMBIGUOUS_DIGIT_BOUNDARY in value for value, _ in raw_values):
            raise ValueError("its digits are in separate elements, so it may be one number or two")
        if self._shape and not self._shape.find_matches(scope):
            raise ValueError("the record fails the field's `shape`, so the value may be another field's")
        if rule.line_count and (line_count := raw_values[0].source.line_count) != rule.line_count:
            raise ValueError(f"its element has {line_count} lines, and `line_count` is {rule.line_count}")
        if rule.price:
            raw_values = [self._check_price(raw_value, scope) for raw_value in raw_values]
        if not rule.unique:
            return raw_values
        if len({value for value, _ in raw_values}) > 1:
            raise ValueError("the field is `unique`, and its selector matches different values")
        return raw_values if self._field_type.is_array else raw_values[:1]

    def convert_values(self, raw_values: list[RawValue], page: Page) -> Any:
        return convert_field_value([value for value, _ in raw_values], self._rule, self._field_type, page)

    def _check_price(self, raw_value: RawValue, scope: Element) -> RawValue:
        """Return `raw_value`, or the sale price that replaces it. Raise ValueError if it is not a price."""
        value, source = raw_value
        if not is_price(value):
            raise ValueError("a price must have a digit or be free")
        element = get_owner_element(source.match)
        if self._rule.price != "current" or element is None:
            return raw_value
        sale_price = find_sale_price(element, value, scope)
        return RawValue(sale_price, source._replace(text=sale_price)) if sale_price else raw_value
