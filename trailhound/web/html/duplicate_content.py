"""Reduces a page to fingerprints of its content, which are the evidence for crawler traps.

The result depends only on the page, so any process can compute it. `pipeline.content_history` compares it
with those of earlier pages.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, pairwise
from zlib import crc32

from lxml import etree
from msgspec import Struct

from trailhound.text.date_grammar import MONTH_AND_WEEKDAY_NAMES
from trailhound.text.dates import NUMERIC_DATE_REGEX, WORD_REGEX
from trailhound.web.html.page import Page
from trailhound.web.html.tag_index import iter_elements
from trailhound.web.html.url_terms import UrlTermFilter
from trailhound.web.html.visible_text import Element, get_element_text

_MAX_LINE_BYTES = 300
"""A longer text node is prose, and is hashed as it is."""
_MAX_NORMALIZED_LINES = 400
"""Further text nodes are hashed as they are, which can only make a page look new."""
_MIN_PARAGRAPH_LENGTH = 60
_MIN_PROSE_LENGTH = 600
_MIN_LIST_LENGTH = 3
_MAX_OFFER_PARAMETERS = 3
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_TEXT_NODES = etree.XPath("descendant::text()", smart_strings=False)
_PICTURE_ATTRIBUTES = ("src", "data-src", "srcset")
_BACKGROUND_STYLES = etree.XPath("descendant::*/@style[contains(., 'url(')]", smart_strings=False)
_QUERY_LINK_TEXTS = etree.XPath("descendant::a[contains(@href, '?')]//text()", smart_strings=False)
_HAS_NEARBY_LINK = etree.XPath(
    "boolean(ancestor-or-self::*[position() <= 3][not(self::body or self::html)]"
    "/descendant-or-self::a[not(contains(@href, '?') or starts-with(@href, '#'))])"
)
_LETTER = re.compile(r"[^\W\d_]")
_CURRENCY = r"(?:[$€£¥₹₩₽]|\b(?:usd|eur|gbp|chf|kr|zł)\b)"
_PRICE = re.compile(rf"{_CURRENCY} ?\d[\d.,]*|\d[\d.,]{{0,15}} ?{_CURRENCY}", re.I)
_TOKEN = re.compile(r"[a-z0-9_.:+/=-]+|[^\W\x00-\x7f]+")
_DIGIT = re.compile(r"\d")
_RANGE = re.compile(rf"\d[\d.,]{{0,15}} ?{_CURRENCY}? ?(?:[-–]|to|bis|à|a) ?{_CURRENCY}? ?\d[\d.,]*")
_PAGE_LABEL = re.compile(r"\b(?:page|seite|p[aá]gina|strona|страница) \d+")
_SERVER_STATUS = re.compile(
    r"\b(?:generated|rendered|loaded|executed|served|processed|(?:server|current|local) time|time now)\b"
    r".{0,40}?\d(?::\d\d|\.\d+ ?(?:s|secs?|seconds)\b| ?ms\b)"
)
_MEASUREMENT = re.compile(r"\d[.,:h]\d|\d{5}")


class PageFingerprints(Struct, array_like=True, gc=False):
    """The CRC-32 hashes of a page's content."""

    texts: list[int]
    """The lines that cannot change between requests only by their numbers."""
    numeric_lines: list[tuple[int, int]]
    """For each other line or picture: the hash of its template, which has no numbers, and its own hash."""


def compute_fingerprints(
    page: Page,
    records: Sequence[list[str]] = (),
    *,
    is_variant: bool = False,
    is_suspect: bool = False,
    page_number: int | None = None,
) -> PageFingerprints:
    """Return the fingerprints of the text and pictures of `page`, and of the `records` that selectors read.

    Each record is the list of its values. `is_variant` and `is_suspect` are those of the page's `Entry`.
    `page_number` is the page's number or offset in a paginated listing.
    """
    term_filter = UrlTermFilter(page.url, is_variant=is_variant)
    builder = _FingerprintBuilder(term_filter, page_number)
    nodes: list[str] = _TEXT_NODES(page.tree)
    code = {element.text for element in iter_elements(page.tree, "script", "style")}
    is_plain = not (is_suspect or is_variant or term_filter.has_terms) and page_number is None
    # Most pages are prose, and for those the title and paragraphs suffice. If that misses the only new
    # content, the page's links are merely suspect, and the pages that they lead to are read in full.
    if is_plain and (paragraph_hashes := _hash_paragraphs(nodes, code)):
        builder.add_line(page.title, prefix="name")
        return PageFingerprints(builder.texts + paragraph_hashes, builder.hash_numeric_lines())
    nodes = [node for node in nodes if node not in code]
    invisible_values = _find_invisible_values(page.title, nodes, chain.from_iterable(records))
    if is_variant:
        nodes = _drop_filter_links(page.tree, nodes)
    builder.add_text_nodes(_drop_day_grid(nodes) if term_filter.is_dated else nodes)
    # Names are hashed separately: a thin page's name was already seen as the text of a link to it.
    headings = map(get_element_text, islice(iter_elements(page.tree, "h1"), 2))
    names = dict.fromkeys(chain([page.title], headings))
    for name in names:
        builder.add_line(name, prefix="name")
    for value in invisible_values:
        builder.add_line(value, prefix="value")
    if is_variant:
        _apply_variant_rules(page, builder)
    else:
        builder.add_records(records, page_names=list(filter(_DIGIT.search, names)))
    lines = builder.hash_numeric_lines()
    for source in dict.fromkeys(_iter_picture_sources(page.tree)):
        lines.append((_hash_text(f"picture {_get_picture_template(source)}"), _hash_text(source)))
    return PageFingerprints(builder.texts, lines)


class _FingerprintBuilder:
    """Collects the hashes of a page's plain lines, and the (template, text) of its lines with numbers."""

    def __init__(self, term_filter: UrlTermFilter, page_number: int | None) -> None:
        self.texts: list[int] = []
        self.numeric_lines: list[tuple[str, str]] = []
        self._term_filter = term_filter
        self._page_number = page_number
        self._normalized_lines: dict[str, tuple[str | None, str]] = {}

    def add_text_nodes(self, nodes: list[str]) -> None:
        """Add `nodes`. Adjacent numbers, as in a table's row, form one line with the text before them."""
        encoded = list(map(str.encode, filter(str.strip, nodes)))
        hashes = list(map(crc32, encoded))
        # Only the few nodes that need normalization are visited, because this runs for every page.
        short_nodes = [node if len(node) <= _MAX_LINE_BYTES else b"" for node in encoded]
        indexes = range(len(encoded)) if self._term_filter.has_terms else _find_digit_indexes(short_nodes)
        remaining_count, label, last_index = _MAX_NORMALIZED_LINES, b"", -1
        numbers: list[str] = []
        for index in filter(short_nodes.__getitem__, indexes):
            text = short_nodes[index].decode()
            is_number = not _LETTER.search(text)
            if is_number and not _DIGIT.search(text):
                continue
            has_separator = index == last_index + 2 and len(encoded[index - 1].strip()) == 1
            if numbers and not (is_number and (index == last_index + 1 or has_separator)):
                self._add_numbers(label.decode().strip().lower(), numbers)
                numbers = []
            if is_number:
                label = label if numbers else short_nodes[index - 1] if index else b""
                numbers.append(text.strip())
                hashes[index], last_index = 0, index
            elif remaining_count:
                self.add_line(text)
                hashes[index], remaining_count = 0, remaining_count - 1
        self._add_numbers(label.decode().strip().lower(), numbers)
        self.texts += hashes

    def add_line(self, original: str, prefix: str = "") -> None:
        """Add a line without its dates, counts and URL terms. `prefix` selects a separate set of hashes."""
        if original not in self._normalized_lines:
            self._normalized_lines[original] = self._normalize_line(original)
        template, line = self._normalized_lines[original]
        if template is None:
            self.texts.append(_hash_text(prefix + line))
        else:
            self.numeric_lines.append((prefix + template, prefix + line))

    def add_records(self, records: Sequence[list[str]], page_names: list[str]) -> None:
        """Add each record of several values whole, so that one that differs only by a date is new.

        A record with one of `page_names` describes the page itself, as it would in an empty calendar.
        """
        for values in records:
            if len(values) > 1 and not any(name in values for name in page_names):
                # Sorted, because a value that holds a whole list is not new in another order.
                text = " ".join(sorted(chain.from_iterable(map(str.split, values))))
                self.numeric_lines.append((f"record {self._get_template(text[:300].lower())}", text))

    def hash_numeric_lines(self) -> list[tuple[int, int]]:
        return [(_hash_text(template), _hash_text(line)) for template, line in self.numeric_lines]

    def _normalize_line(self, original: str) -> tuple[str | None, str]:
        """Return the line's template, or None if it has no numbers but the URL's ids, and its content."""
        text, term_filter = original.lower(), self._term_filter
        if not _DIGIT.search(text):
            words = term_filter.split_words(text) if term_filter.has_terms else None
            is_unchanged = words is None or len(words) == len(WORD_REGEX.findall(text))
            return None, original if is_unchanged else " ".join(words or ())
        if _SERVER_STATUS.search(text):
            return None, ""
        if self._page_number is not None:
            text = re.sub(rf"\b{self._page_number}\b", " ", _RANGE.sub(" ", _PAGE_LABEL.sub(" ", text)))
        words = term_filter.split_words(text)
        has_only_ids = term_filter.are_ids(filter(_DIGIT.search, words))
        return None if has_only_ids else self._get_template(text), " ".join(words)

    def _add_numbers(self, label: str, numbers: list[str]) -> None:
        """Add a run of numbers. Prices are hashed alone, because their neighbours depend on the order."""
        if not numbers or _SERVER_STATUS.search(f"{label} {numbers[0]}"):
            return
        kept = []
        for number in _drop_sequences(numbers):
            if _PRICE.fullmatch(number):
                self.numeric_lines.append(("price", number))
            elif not self._is_date_or_page_number(label, number):
                kept.append(number)
        if kept:
            template = "" if label in MONTH_AND_WEEKDAY_NAMES else self._get_template(label)
            self.numeric_lines.append((f"{template} #", f"{template} {' '.join(kept)}"))

    def _is_date_or_page_number(self, label: str, number: str) -> bool:
        return (
            self._term_filter.is_year_term(number)
            or (len(number) == 4 and number.isdigit() and label in MONTH_AND_WEEKDAY_NAMES)
            or (len(number) > 5 and ":" not in number and NUMERIC_DATE_REGEX.fullmatch(number) is not None)
            or number == str(self._page_number)
        )

    def _get_template(self, text: str) -> str:
        """Return the words of lower-case `text` that contain no digit and are no URL term."""
        template = " ".join(token for token in _TOKEN.findall(text) if not _DIGIT.search(token))
        return " ".join(self._term_filter.split_words(template)) if self._term_filter.has_terms else template


def _apply_variant_rules(page: Page, builder: _FingerprintBuilder) -> None:
    """Remove the lines that summarize a filtered listing, or add the title of one product's variant."""
    prices = [item for item in page.tree.iter("*") if item.text and _PRICE.fullmatch(item.text.strip())]
    offer_count = sum(1 for price in prices[:100] if not _HAS_NEARBY_LINK(price))
    if 0 < offer_count < _MIN_LIST_LENGTH and page.url.count("=") <= _MAX_OFFER_PARAMETERS:
        builder.texts.append(_hash_text(" ".join(["offer", *sorted(WORD_REGEX.findall(page.title))])))
        return
    template_counts = Counter(template for template, _ in builder.numeric_lines)
    builder.numeric_lines = [
        (template, line)
        for template, line in builder.numeric_lines
        if template_counts[template] >= _MIN_LIST_LENGTH
        or (not prices and (template.endswith("#") or _MEASUREMENT.search(line)))
    ]


def _hash_paragraphs(nodes: list[str], code: Container[str | None]) -> list[int]:
    """Return the hashes of the long `nodes` that need no normalization, or [] if they are little text.

    `code` is the nodes of scripts and styles, which are omitted.
    """
    paragraphs = [
        node
        for node in nodes
        if len(node) > _MIN_PARAGRAPH_LENGTH
        and (len(node) > _MAX_LINE_BYTES or not _DIGIT.search(node))
        and node not in code
    ]
    is_prose = sum(map(len, paragraphs)) >= _MIN_PROSE_LENGTH
    return list(map(crc32, map(str.encode, paragraphs))) if is_prose else []


def _find_digit_indexes(nodes: list[bytes]) -> list[int]:
    """Return the indexes of the `nodes` that contain an ASCII digit."""
    masked = b"\0".join(nodes).translate(_DIGITS_TO_ZERO)
    indexes, index, start = [], 0, 0
    while (position := masked.find(b"0", start)) >= 0:
        index += masked.count(b"\0", start, position)
        indexes.append(index)
        if (start := masked.find(b"\0", position)) < 0:
            break
    return indexes


def _drop_filter_links(tree: Element, nodes: list[str]) -> list[str]:
    """Return `nodes` without the texts of links with a query, and without the counts that follow them."""
    link_texts, kept, follows_link = set(_QUERY_LINK_TEXTS(tree)), [], False
    for node in nodes:
        is_count = not node.strip("0123456789,.()[] \n\t\r")
        follows_link = (follows_link and is_count) or (node in link_texts and not node.isspace())
        if not follows_link:
            kept.append(node)
    return kept


def _drop_day_grid(nodes: list[str]) -> list[str]:
    """Return `nodes` without the day and week numbers, if their small numbers are mostly a month's days."""
    small_numbers = [int(text) for text in map(str.strip, nodes) if len(text) <= 2 and text.isdecimal()]
    step_count = sum(1 for first, second in pairwise(small_numbers) if second == first + 1)
    if step_count < max(20, 0.6 * len(small_numbers)):
        return nodes
    return [node for node in nodes if not (len(node.strip()) <= 2 and node.strip().isdecimal())]


def _drop_sequences(numbers: list[str]) -> Iterator[str]:
    """Yield `numbers` without the runs of consecutive integers, as in a pager or a week's days."""

    def get_offset(item: tuple[int, str]) -> int | str:
        index, number = item
        return int(number) - index if number.isdecimal() and len(number) < 10 else f"text {index}"

    for _, group in groupby(enumerate(numbers), get_offset):
        run = [number for _, number in group]
        if len(run) < _MIN_LIST_LENGTH:
            yield from run


def _iter_picture_sources(tree: Element) -> Iterator[str]:
    for element in tree.iter("img", "source", "video", "audio", "embed", "iframe"):
        yield from filter(None, map(element.get, _PICTURE_ATTRIBUTES))
    yield from _BACKGROUND_STYLES(tree)


def _get_picture_template(source: str) -> str:
    """Return the URL `source` without its query, and without the words that contain a digit."""
    words = WORD_REGEX.findall(source[:_MAX_LINE_BYTES].partition("?")[0])
    return " ".join(filter(str.isalpha, words))


def _find_invisible_values(title: str, nodes: list[str], values: Iterable[str]) -> list[str]:
    """Return the `values` that are neither the `title` nor in the text `nodes`, which are hashed separately.

    Whitespace is ignored, because a value has spaces between blocks and the nodes may not.
    """
    values = [value for value in values if value != title]
    text = "".join("".join(nodes).split()) if values else ""
    return [value for value in values if "".join(value.split()) not in text]


def _hash_text(text: str) -> int:
    return crc32(text.encode(errors="replace"))
