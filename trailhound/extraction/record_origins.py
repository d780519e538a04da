"""Finds what each record of a page stands for, so that two things with equal values stay two records.

It reads only the page and the values, so a model's records and those of learned selectors get equal origins.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec.structs import replace

from trailhound.records.types import ExtractedRecord, RecordOrigin
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import Element, collapse_whitespace, get_element_text

_OWN_PAGE = "page"
_MAX_ITEM_DEPTH = 5
_MAX_SUBJECT_LENGTH = 200
_WORD = re.compile(r"[^\W\d_]{3,}")
_ID_PARAMETER = re.compile(r"(?:product|job|item|event|post|gh_j|[pj])?[_-]?id|sku|p", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"^#?\d+\.? ")


def attach_origins(page: Page, records: Sequence[ExtractedRecord], name_field: str) -> list[ExtractedRecord]:
    """Return `records`, each with an `origin` if the element with its `name_field` can be found."""
    names = [str(record.data.get(name_field) or "") for record in records]
    if len(records) == 1 and any(get_element_text(h1) == names[0] for h1 in page.tree.iter("h1")):
        return [replace(records[0], origin=RecordOrigin(_OWN_PAGE, get_link_key(page.url, names[0])))]
    elements = _locate_names(page, names)
    counts = Counter(each for element in elements if element is not None for each in element.iterancestors())
    origins = [
        None if element is None else _read_origin(page, element, name, counts)
        for element, name in zip(elements, names, strict=True)
    ]
    origin_counts = Counter(origins)  # A link that several items share, such as `/apply`, identifies none.
    return [
        replace(record, origin=origin) if origin and origin_counts[origin] == 1 else record
        for record, origin in zip(records, origins, strict=True)
    ]


def get_link_key(url: str, name: str) -> str:
    """Return the parts of `url` that identify the thing called `name`, without a category or a referrer."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    segments = [segment for segment in unquote(parts.path).casefold().split("/") if segment]
    words = set(_WORD.findall(name.casefold()))
    indexes = [
        index
        for index, segment in enumerate(segments)
        if words.intersection(_WORD.findall(segment)) or any(map(str.isdigit, segment))
    ]
    index = indexes[-1] if indexes else len(segments) - 1
    start = index - 1 if index > 0 and segments[index - 1].isdecimal() else index
    ids = [value for key, value in parse_qsl(parts.query) if _ID_PARAMETER.fullmatch(key)]
    return "/".join([*segments[start : index + 1], *ids])[:_MAX_SUBJECT_LENGTH]


def find_link_key(element: Element, name: str) -> str:
    """Return the key of the link around `element`, or else of the first link in it, or ""."""
    hrefs = (link.get("href", "") for link in (*element.iterancestors("a"), *element.iter("a")))
    href = next((href for href in hrefs if href and not href.startswith(("#", "javascript:"))), "")
    return get_link_key(href, name) if href else ""


def _locate_names(page: Page, names: list[str]) -> list[Element | None]:
    """Return the element of each name, or None unless as many similar elements as records have that name."""
    counts = Counter(filter(None, names))
    matches: dict[str, dict[str, list[Element]]] = defaultdict(lambda: defaultdict(list))
    for element in page.tree.iter("*"):
        if element.text and element.tag != "title" and (text := collapse_whitespace(element.text)) in counts:
            matches[text][_describe_markup(element)].append(element)
    markup_counts = Counter(markup for by_markup in matches.values() for markup in by_markup)
    markup = max(markup_counts, key=markup_counts.__getitem__, default="")
    iterators = {
        name: iter(matches[name][markup]) for name in counts if len(matches[name][markup]) == counts[name]
    }
    return [next(iterators[name]) if name in iterators else None for name in names]


def _read_origin(
    page: Page, element: Element, name: str, name_counts: Counter[Element]
) -> RecordOrigin | None:
    """Return the link of the item around `element`, or else the text of its table row."""
    ancestors = [each for each in islice(element.iterancestors(), _MAX_ITEM_DEPTH) if name_counts[each] == 1]
    role = f"{page.tree.get('lang', '')} {_describe_markup(element)}"[:_MAX_SUBJECT_LENGTH]
    for node in (element, *ancestors):
        if node.tag in ("ul", "ol", "table", "main", "body"):
            break
        if key := find_link_key(node, name):
            return RecordOrigin(role, key)
        if node.tag == "tr":
            text = _ROW_NUMBER.sub("", " ".join(map(get_element_text, node.iterchildren("*"))))
            return RecordOrigin(f"{role} {len(node)}", text[:_MAX_SUBJECT_LENGTH])
    return None


def _describe_markup(element: Element) -> str:
    """Return the tags of `element` and of its nearest ancestors, and its first class."""
    tags = [str(each.tag) for each in (element, *islice(element.iterancestors(), 2))]
    return " ".join([*tags, *element.get("class", "").split()[:1]])
