"""Reads what a page states about itself: its description, language, dates and canonical URL."""

import html
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from itertools import chain
from typing import Any

from trailhound.records.types import PageMetadata
from trailhound.text.dates import parse_date
from trailhound.urls import MAX_URL_LENGTH, resolve_request_url
from trailhound.web.html.hrefs import iter_active_elements
from trailhound.web.html.visible_text import Element

MAX_DESCRIPTION_CHARS = 1000
_MAX_DATE_CHARS = 64
_MAX_JSON_LD_CHARS = 1_000_000
_MAX_DATE_CANDIDATES = 8
"""The most values of one source that are parsed as dates. A page with more is a listing."""

_DESCRIPTION_NAMES = ("description", "og:description", "twitter:description", "dc.description")
_LANGUAGE_NAMES = ("content-language", "dc.language", "og:locale")
_DATE_NAMES = {
    "datePublished": ("article:published_time", "dc.issued", "dc.date.issued", "citation_publication_date"),
    "dateModified": ("article:modified_time", "og:updated_time", "dc.modified", "dc.date.modified"),
    "dateCreated": ("dc.created", "dc.date.created"),
}
_GENERIC_DATE_NAMES = {
    "datePublished": ("citation_date", "pubdate", "dc.date", "date"),
    "dateModified": ("last-modified",),
}
_MICROFORMAT_CLASSES = {
    "datePublished": {"published", "dt-published"},
    "dateModified": {"updated", "dt-updated"},
}
_OTHER_SUBJECT_TYPES = frozenset(
    {"Answer", "Comment", "ImageObject", "Organization", "Person", "Review", "UserComments", "WebSite"}
)
"""The schema.org types that describe a part of a page, its author or its site."""
_PLACEHOLDER_DATES = ("0", "1900-01-01", "1969-12-31", "1970-01-01", "9999")
"""The prefixes of the values that templates print for a date that is not set."""

_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})((?:-[a-z0-9]{1,8}){0,6})")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{8}(?!\d)")
_YEAR_AND_MONTH = re.compile(r"[12]\d{3}(-(0[1-9]|1[0-2]))?", re.A)
_PDF_DATE = re.compile(r"D:(\d{8})(.*)")
_RFC_5322_DATE = re.compile(r"(\w{3}, )?\d\d? \w{3} \d{4} \d\d:\d\d")
_CANONICAL_LINK_HEADER = re.compile(r'<([^<>]*)>[^<]*?;\s*rel="?canonical\b', re.I)
_CONTROL_OR_SURROGATE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

type JsonObject = dict[str, Any]


def extract_metadata(tree: Element, *, url: str, base_url: str, headers: Mapping[str, str]) -> PageMetadata:
    """Return the metadata of the document `tree` at `url`, without its title.

    `headers` are the response's, by lower-case name. Each value comes from the first source that has a valid
    one, and is None if no source has.
    """
    sources = _MetadataSources(tree)
    language = _parse_first(
        _parse_language,
        [tree.get("lang"), tree.get("xml:lang")],
        sources.list_meta_values(_LANGUAGE_NAMES),
        sources.list_json_ld_values("inLanguage"),
        [headers.get("content-language")],
    )
    header_link = _CANONICAL_LINK_HEADER.search(headers.get("link", ""))
    return PageMetadata(
        description=_parse_first(
            _clean_description,
            sources.list_meta_values(_DESCRIPTION_NAMES),
            map(html.unescape, sources.list_json_ld_values("description")),
        ),
        language=language,
        published_at=sources.find_date("datePublished", language)
        or sources.find_date("dateCreated", language),
        modified_at=sources.find_date("dateModified", language)
        or normalize_date(headers.get("last-modified", ""), language),
        canonical_url=_parse_first(lambda href: _resolve_url(base_url, href), sources.canonical_hrefs)
        or (header_link and _resolve_url(url, header_link[1]))
        or _parse_first(lambda href: _resolve_url(base_url, href), sources.list_meta_values(["og:url"])),
    )


def normalize_date(text: str, language: str | None = None) -> str | None:
    """Return `text` in ISO 8601, or None if it is not a date, is ambiguous or is a placeholder.

    No time or time zone is added. A date that is written in words loses its time.
    """
    text = text.strip()
    return _normalize_short_date(text, language or "") if 0 < len(text) <= _MAX_DATE_CHARS else None


@lru_cache(maxsize=1024)
def _normalize_short_date(text: str, language: str) -> str | None:
    with suppress(ValueError, OverflowError):
        value = _parse_date_text(text, language)
        return None if value.startswith(_PLACEHOLDER_DATES) else value
    return None


def _parse_date_text(text: str, language: str) -> str:
    if match := _PDF_DATE.fullmatch(text):
        day, time = match.groups()
        text = f"{day}T{time.replace("'", '').replace('Z0000', 'Z')}" if time else day
    if _YEAR_AND_MONTH.fullmatch(text):
        return text
    if match := _ISO_DATE.match(text):
        if match.end() < len(text):
            with suppress(ValueError):
                timestamp = datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "Z", text))
                return timestamp.isoformat(timespec="seconds")
        return date.fromisoformat(match[0]).isoformat()
    if _RFC_5322_DATE.match(text):
        return parsedate_to_datetime(text).isoformat()
    return parse_date(text, "date", language)


class _MetadataSources:
    """The elements of one document that hold metadata, collected in one pass."""

    def __init__(self, tree: Element) -> None:
        self.canonical_hrefs: list[str] = []
        self._meta_values: dict[str, str] = {}
        self._dated_elements: list[Element] = []
        self._json_ld_nodes: list[JsonObject] = []
        for element in iter_active_elements(tree, "meta", "link", "script", "time"):
            tag = element.tag
            if tag == "meta":
                self._add_meta(element)
            elif tag == "time":
                self._dated_elements.append(element)
            elif tag == "link":
                if "canonical" in element.get("rel", "").lower().split():
                    self.canonical_hrefs.append(element.get("href", ""))
            elif "ld+json" in element.get("type", "").lower():
                self._json_ld_nodes += _parse_json_ld(element.text or "")

    def list_meta_values(self, names: Iterable[str]) -> list[str]:
        """Return the content of the first non-empty `meta` element for each of `names`."""
        return [self._meta_values[name] for name in names if name in self._meta_values]

    def list_json_ld_values(self, key: str) -> list[str]:
        """Return the value of `key` for the page's subject, then for the page, where the nodes agree."""
        return [value for values in self._group_json_ld_values(key) if len(values) == 1 for value in values]

    def find_date(self, key: str, language: str | None) -> str | None:
        """Return the date for the schema.org property `key`, from the first source that has only one."""
        groups = [
            *[{value} for value in self.list_meta_values(_DATE_NAMES[key])],
            *self._group_json_ld_values(key),
            self._find_element_values(key),
            *[{value} for value in self.list_meta_values(_GENERIC_DATE_NAMES.get(key, ()))],
        ]
        for values in groups:
            if 0 < len(values) <= _MAX_DATE_CANDIDATES:
                dates = set(filter(None, (normalize_date(value, language) for value in values)))
                if len({value[:10] for value in dates}) == 1:
                    return max(dates)
        return None

    def _add_meta(self, element: Element) -> None:
        content = element.get("content", "").strip()
        if not content:
            return
        for attribute in ("name", "property", "http-equiv"):
            if name := element.get(attribute):
                self._meta_values.setdefault(name.strip().lower().replace("dcterms.", "dc."), content)
        if "date" in element.get("itemprop", ""):
            self._dated_elements.append(element)

    def _group_json_ld_values(self, key: str) -> tuple[set[str], set[str]]:
        """Return the values of `key` in the nodes for a subject, such as an Article, and in the WebPages."""
        subject_values: set[str] = set()
        page_values: set[str] = set()
        for node in self._json_ld_nodes:
            if isinstance(value := node.get(key), str):
                is_page = any(name.endswith("Page") for name in _get_type_names(node))
                (page_values if is_page else subject_values).add(value)
        return subject_values, page_values

    def _find_element_values(self, key: str) -> set[str]:
        """Return the values of the elements that microdata or a microformat marks as `key`."""
        return {
            element.get("datetime") or element.get("content") or element.text or ""
            for element in self._dated_elements
            if _is_marked_as(element, key) and not _belongs_to_other_subject(element)
        }


def _is_marked_as(element: Element, key: str) -> bool:
    return (
        key in element.get("itemprop", "").split()
        or not _MICROFORMAT_CLASSES.get(key, set()).isdisjoint(element.get("class", "").split())
        or (key == "datePublished" and element.get("pubdate") is not None)
    )


def _belongs_to_other_subject(element: Element) -> bool:
    """Return whether `element` is in a sidebar, a nested article, or an item such as a comment or review."""
    article_count = 0
    for ancestor in element.iterancestors():
        item_type = ancestor.get("itemtype", "").rpartition("/")[2]
        if ancestor.tag in ("aside", "nav") or item_type in _OTHER_SUBJECT_TYPES:
            return True
        if ancestor.tag == "article":
            article_count += 1
    return article_count > 1


def _parse_json_ld(text: str) -> list[JsonObject]:
    """Return the top-level nodes of `text` and their sole main entities, except those for other subjects."""
    if len(text) > _MAX_JSON_LD_CHARS:
        return []
    try:
        nodes = _get_objects(json.loads(text, strict=False))
    except ValueError, RecursionError:
        return []
    nodes += [child for node in nodes for child in _get_objects(node.get("@graph"))]
    children = [_get_objects(node.get(key)) for node in nodes for key in ("mainEntity", "blogPost")]
    nodes += [objects[0] for objects in children if len(objects) == 1]
    return [node for node in nodes if _OTHER_SUBJECT_TYPES.isdisjoint(_get_type_names(node))]


def _get_objects(value: object) -> list[JsonObject]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _get_type_names(node: JsonObject) -> list[str]:
    types = node.get("@type")
    names = types if isinstance(types, list) else [types]
    return [name.rpartition("/")[2] for name in names if isinstance(name, str)]


def _parse_first(parse: Callable[[str], str | None], *sources: Iterable[str | None]) -> str | None:
    """Return the first non-empty result of `parse` for the values of `sources`."""
    return next(filter(None, map(parse, filter(None, chain(*sources)))), None)


def _clean_description(text: str) -> str:
    return " ".join(_CONTROL_OR_SURROGATE.sub(" ", text).split())[:MAX_DESCRIPTION_CHARS]


def _parse_language(text: str) -> str | None:
    """Return `text` as a BCP 47 tag in its conventional case, or None unless it names one language."""
    match = _LANGUAGE_TAG.fullmatch(text.strip().lower().replace("_", "-"))
    if match is None or match[1] == "und":
        return None
    subtags = (
        subtag.upper() if len(subtag) == 2 else subtag.title() if len(subtag) == 4 else subtag
        for subtag in match[2].split("-")[1:]
    )
    return "-".join([match[1], *subtags])


def _resolve_url(base_url: str, href: str) -> str | None:
    url = resolve_request_url(base_url, href) if href.strip() else None
    return url if url and len(url) <= MAX_URL_LENGTH else None
