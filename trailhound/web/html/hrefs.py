"""Finds the href attributes of a page and resolves them, with a cache shared between pages."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from trailhound.urls import get_origin, normalize_url
from trailhound.web.html.elements import Element
from trailhound.web.html.layout import is_inert_template
from trailhound.web.html.tag_index import get_tag_index

LINK_ATTRIBUTES = {
    "a": "href",
    "area": "href",
    "link": "href",
    "frame": "src",
    "iframe": "src",
    "embed": "src",
    "object": "data",
}
_DOCUMENT_HINT = re.compile(
    r"(?:\.|text/|application/)(?:pdf|x?html?|txt|md|plain|markdown)\b", re.IGNORECASE
)
_MEDIA_EXTENSION = re.compile(r"\.\w{2,4}(?:[?#]|$)")
_MAX_CACHED_URL_LENGTH = 400
_MAX_CACHE_ENTRIES = 131_072
_UTF8_QUERY_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "replacement", "x-user-defined")


class _HrefCache:
    """Resolved hrefs by base URL. It is cleared when full, which is cheaper than LRU bookkeeping."""

    def __init__(self) -> None:
        self._tables: dict[object, dict[str, str | None]] = {}
        self.size = 0

    def get_table(self, base_url: str, *settings: object) -> dict[str, str | None]:
        """Return the href-to-URL table for `base_url` and `settings`. A long URL gets an unshared one."""
        if len(base_url) > _MAX_CACHED_URL_LENGTH:
            return {}
        key = (base_url, *settings)
        if self.size > _MAX_CACHE_ENTRIES:
            self._tables, self.size = {}, 0
        if key not in self._tables:
            self.size += 1
        return self._tables.setdefault(key, {})


_href_cache = _HrefCache()


class HrefResolver:
    """Resolves the hrefs of one page to normalized URLs.

    Each result is cached under the part of `base_url` that it depends on (origin, directory or whole URL), so
    that pages share entries. `encoding` is the page's. `keeps_routes` keeps fragments such as `#/a`.
    """

    def __init__(self, base_url: str, encoding: str, keeps_routes: bool) -> None:
        path = base_url.partition("#")[0].partition("?")[0]
        self._base_url = base_url
        self._query_encoding = None if encoding in _UTF8_QUERY_ENCODINGS else encoding
        self._keeps_routes = keeps_routes
        self._origin_cache = _href_cache.get_table(get_origin(base_url), encoding, keeps_routes)
        self._directory_cache = _href_cache.get_table(
            path[: path.rindex("/") + 1], encoding, keeps_routes, "directory"
        )
        self._page_cache: dict[str, str | None] = {}

    def resolve_all(self, hrefs: Iterable[str]) -> list[str | None]:
        get_cached = self._origin_cache.get
        return [get_cached(href) or self.resolve(href) for href in hrefs]

    def resolve(self, href: str) -> str | None:
        """Return the normalized URL of `href`, or None if it is not a valid http(s) URL."""
        if "#" in href and not self._keeps_routes:
            href = href[: href.index("#") + 1]
        if len(href) + len(self._base_url) > _MAX_CACHED_URL_LENGTH:
            cache = self._page_cache
        elif href.startswith(("/", "https://", "http://")):
            cache = self._origin_cache
        elif ":" not in href and (href[:1].isalnum() or href[:1] == "."):
            cache = self._directory_cache
        else:
            cache = self._page_cache
        if href not in cache:
            encoded_href = _encode_query(href, self._query_encoding) if self._query_encoding else href
            cache[href] = normalize_url(self._base_url, encoded_href, keeps_routes=self._keeps_routes)
            if cache is not self._page_cache:
                _href_cache.size += 1
        return cache[href]


def _encode_query(href: str, encoding: str) -> str:
    """Percent-encode the query of `href` in the page's `encoding`, as browsers do. The rest uses UTF-8."""
    href, hash_sign, fragment = href.partition("#")
    path, question_mark, query = href.partition("?")
    query = "".join(
        char if char.isascii() else quote(char, safe="", encoding=encoding, errors="xmlcharrefreplace")
        for char in query
    )
    return path + question_mark + query + hash_sign + fragment


def iter_active_elements(tree: Element, *tags: str) -> Iterator[Element]:
    """Iterate over the elements with `tags` in document order, skipping those in inert templates."""
    index = get_tag_index(tree)
    inert: set[Element] = set()
    for template in index.iter_elements("template"):
        if template not in inert and is_inert_template(template):
            inert.update(template.iter("template", *tags))
    elements = index.iter_elements(*tags)
    return (element for element in elements if element not in inert) if inert else elements


def get_href(element: Element) -> str | None:
    """Return the unresolved target of an element in LINK_ATTRIBUTES. A `link` needs rel=next."""
    tag = element.tag
    if tag == "a":
        return element.get("href")
    if tag == "link" and not has_rel_next(element):
        return None
    href = element.get(LINK_ATTRIBUTES[str(tag)], "")
    if tag == "iframe" and href in ("", "about:blank"):
        href = element.get("data-src", "")  # A script loads it when it is scrolled into view.
    if tag in ("embed", "object") and not _is_document(href, element.get("type", "")):
        return None
    return href or None


def _is_document(href: str, media_type: str) -> bool:
    """Return whether an embedded resource is a document, or may be one since it has no type or extension."""
    return bool(_DOCUMENT_HINT.search(f"{media_type} {href}")) or not (
        media_type or _MEDIA_EXTENSION.search(href)
    )


def has_rel_next(element: Element) -> bool:
    return "next" in element.get("rel", "").lower().split()
