"""Finds where an example record's values appear on its page."""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple

from trailhound.extraction.field_types import convert_to_json_type, is_free_price
from trailhound.extraction.induction.samples import is_present
from trailhound.extraction.price_text import get_price_aware_text
from trailhound.extraction.query import URL_ATTRIBUTES, cpu_deadline, get_own_text, make_absolute_url
from trailhound.text.dates import parse_date
from trailhound.text.numbers import NUMBER_REGEX, parse_number
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import BLOCK_TAGS, Element

_MAX_MATCHES_PER_VALUE = 300
_MAX_MATCHES_PER_NODE = 2
_MAX_EXTRA_LENGTH = 1000
_SKIPPED_TAGS = frozenset({"html", "head", "script", "style"})
_ASCII_PUNCTUATION = str.maketrans("‘’“”–—‑", "''\"\"---")
# Scripts that have no spaces between words begin at U+0E00.
_WITHIN_WORD = re.compile(r"\d\d|(?:(?=[^\W\d_])[^\u0e00-\uffff]){2}")
_WITHIN_NUMBER = re.compile(r"\d[.,]\d")
_IGNORABLE_CHARACTERS = re.compile(r"[\s^\u00ad\u200b-\u200f\u2060\ufeff\ufffd®™]++")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(T\S+)?")


class TextNode(NamedTuple):
    """A piece of text that a selector can address."""

    element: Element
    kind: Literal["text", "own text", "tail", "attribute", "line"]
    text: str
    attribute: str = ""
    line_index: int = 0
    line_count: int = 1


class ValueMatch(NamedTuple):
    """An occurrence of a value at `node.text[start:end]`."""

    node: TextNode
    start: int
    end: int

    @property
    def element(self) -> Element:
        return self.node.element

    @property
    def extra_length(self) -> int:
        """The number of characters of the node's text that are not part of the value."""
        return len(self.node.text) - (self.end - self.start)


class PageTextIndex:
    """The text nodes of a page, collected once and shared by all examples on that page."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self._nodes = [(normalize_for_matching(node.text), node) for node in _iter_nodes(page) if node.text]

    def find_matches(self, value: Any) -> list[ValueMatch]:
        """Return the matches of `value`, least extra text first. For a list, match its first item."""
        value = value[0] if isinstance(value, list) else value
        matches = [match for match in self._iter_matches(value) if match.extra_length <= _MAX_EXTRA_LENGTH]
        matches.sort(
            key=lambda match: (match.extra_length, bool(match.node.attribute), match.node.kind == "line")
        )
        return matches[:_MAX_MATCHES_PER_VALUE]

    def find_page_spelling(self, value: str) -> str | None:
        """Return the page's text that equals `value` except for spacing and invisible characters, or None."""
        characters = _IGNORABLE_CHARACTERS.sub("", normalize_for_matching(html.unescape(value)))
        if not 0 < len(characters) <= _MAX_EXTRA_LENGTH:
            return None
        pattern = re.compile(f"(?:{_IGNORABLE_CHARACTERS.pattern})?".join(map(re.escape, characters)))
        for normalized_text, node in self._nodes:
            match = pattern.search(normalized_text)
            if match and not any(_is_inside_token(normalized_text, index) for index in match.span()):
                return node.text[match.start() : match.end()]
        return None

    def _iter_matches(self, value: Any) -> Iterator[ValueMatch]:
        normalized_value = normalize_for_matching(str(value))
        url = make_absolute_url(self.page.base_url, value) if isinstance(value, str) else None
        for normalized_text, node in self._nodes:
            if len(normalized_text) > len(normalized_value) + _MAX_EXTRA_LENGTH:
                continue
            if node.attribute in URL_ATTRIBUTES and node.text == url:
                spans: Iterable[tuple[int, int]] = [(0, len(node.text))]
            elif isinstance(value, bool):
                spans = _iter_boolean_spans(normalized_text, value)
            elif isinstance(value, int | float):
                spans = _iter_number_spans(normalized_text, value)
            else:
                spans = iter_text_spans(normalized_text, normalized_value)
            yield from (ValueMatch(node, *span) for span in islice(spans, _MAX_MATCHES_PER_NODE))


@dataclass(eq=False)
class LocatedExample:
    """An example record, with the matches of its values on its page."""

    text_index: PageTextIndex
    data: dict[str, Any]
    """A null value means that the page lacks the field. An omitted field is unconstrained."""

    @property
    def page(self) -> Page:
        return self.text_index.page

    @cached_property
    def matches(self) -> dict[str, list[ValueMatch]]:
        """The matches by field name, for the fields that have a value."""
        return {
            name: self.text_index.find_matches(value)
            for name, value in self.data.items()
            if is_present(value)
        }


def get_distinct_pages(examples: Iterable[LocatedExample]) -> list[Page]:
    return list(dict.fromkeys(example.page for example in examples))


def normalize_for_matching(text: str) -> str:
    """Normalize what retyping a value may change: whitespace, quotation marks, dashes and case.

    Text whose whitespace is already collapsed keeps its length, so offsets in the result apply to `text`.
    """
    text = " ".join(text.split()).translate(_ASCII_PUNCTUATION)
    return lowered if len(lowered := text.lower()) == len(text) else text


def is_same_value(actual: Any, expected: Any, page: Page) -> bool:
    """Return whether the value `actual`, extracted from `page`, is equivalent to an example's `expected`."""
    if not is_present(actual) or not is_present(expected):
        return is_present(actual) == is_present(expected)
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(
            is_same_value(*pair, page) for pair in zip(actual, expected, strict=True)
        )
    if isinstance(expected, str) and isinstance(actual, str):
        return (
            normalize_for_matching(actual) == normalize_for_matching(expected)
            or actual == make_absolute_url(page.base_url, expected)
            or _is_same_date(actual, expected, page)
        )
    if isinstance(expected, str) and isinstance(actual, int | float):
        return any(_iter_number_spans(expected, actual))
    return bool(actual == expected or actual == str(expected))


def _is_same_date(actual: str, expected: str, page: Page) -> bool:
    """Return whether `actual` is the ISO 8601 form of `expected`, a date as written on the page."""
    if not (iso_match := _ISO_DATE.fullmatch(actual)):
        return False
    with suppress(ValueError):
        date_format = "date-time" if iso_match[1] else "date"
        return actual == parse_date(expected, date_format, page.tree.get("lang", ""))
    return False


def _iter_nodes(page: Page) -> Iterator[TextNode]:
    for element in page.tree.iter("*"):
        if element.tag in _SKIPPED_TAGS:
            continue
        cpu_deadline.check()
        lines = get_price_aware_text(element, keeps_lines=True).split("\n")
        text = " ".join(lines)
        yield TextNode(element, "text", text, line_count=len(lines))
        if len(lines) > 1 and _has_own_lines(element):
            child_texts = {get_price_aware_text(child) for child in element.iterchildren(*BLOCK_TAGS)}
            for index, line in enumerate(lines):
                if line not in child_texts:
                    yield TextNode(element, "line", line, line_index=index, line_count=len(lines))
        if len(element) and (own_text := get_own_text(element)) != text:
            yield TextNode(element, "own text", own_text)
        yield TextNode(element, "tail", " ".join((element.tail or "").split()))
        for name, value in element.items():
            if re.fullmatch(r"[a-z][a-z0-9_-]*", name) and name != "style" and value.strip():
                is_url = name in URL_ATTRIBUTES
                text = make_absolute_url(page.base_url, value) if is_url else " ".join(value.split())
                yield TextNode(element, "attribute", text, attribute=name)


def _has_own_lines(element: Element) -> bool:
    """Return whether `element` has lines that are not the whole text of a block inside it."""
    return bool(get_own_text(element) or element.xpath("br | *[self::b or self::span or self::font]/br"))


def iter_text_spans(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Yield `(start, end)` for each occurrence of `value` in `text` that splits no word or number."""
    start = text.find(value) if value else -1
    while start >= 0:
        end = start + len(value)
        if not (_is_inside_token(text, start) or _is_inside_token(text, end)):
            yield start, end
        start = text.find(value, end)


def _is_inside_token(text: str, index: int) -> bool:
    is_in_number = any(_WITHIN_NUMBER.match(text, index - offset) for offset in (1, 2) if index >= offset)
    return is_in_number or (index > 0 and bool(_WITHIN_WORD.match(text, index - 1)))


def _iter_number_spans(text: str, value: float) -> Iterator[tuple[int, int]]:
    """Yield the span of each number in `text` that equals `abs(value)` with either decimal mark."""
    if value == 0 and is_free_price(text):
        yield 0, len(text)
    for match in NUMBER_REGEX.finditer(text):
        with suppress(ValueError):
            if abs(value) in (parse_number(match[0], "."), parse_number(match[0], ",")):
                yield match.span()


def _iter_boolean_spans(text: str, value: bool) -> Iterator[tuple[int, int]]:
    for word in re.finditer(r"\S+", text):
        with suppress(ValueError):
            if convert_to_json_type(word[0], "boolean", decimal_mark=None) is value:
                yield word.span()
