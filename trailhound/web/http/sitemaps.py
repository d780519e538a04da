"""Parses sitemaps and sitemap indexes: XML, RSS, Atom and plain text, with or without gzip."""

import codecs
import re
from collections.abc import Iterable
from itertools import islice

from lxml import etree
from msgspec import Struct

from trailhound.urls import normalize_url
from trailhound.web.errors import FetchError
from trailhound.web.http.decompression import GZIP_MAGIC, decompress_gzip

MAX_SITEMAP_URLS = 50_000
MAX_MARKUP_TOKENS = 3_000_000
"""The limit on tags and ampersands, which cost parsing time whether or not they contain a URL."""
_URL_LINE = re.compile(rb"(?:\A|[\r\n])[ \t]*(https?://[^\r\n]+)", re.IGNORECASE)
_CDATA_OR_BARE_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)", re.DOTALL
)
_MARKUP_TOKEN = re.compile(rb"[<&]")
_ROOT_TAGS = ("urlset", "sitemapindex", "rss", "feed")
_PAGE_TAG_PATHS = {("url", "loc"), ("item", "link")}


class Sitemap(Struct):
    """The page URLs and nested sitemap URLs that a sitemap lists."""

    pages: list[str]
    sitemaps: list[str]
    is_truncated: bool = False
    """Whether the sitemap exceeds MAX_SITEMAP_URLS or MAX_MARKUP_TOKENS, and only its start was read."""


def parse_sitemap(url: str, body: bytes) -> Sitemap:
    """Parse the sitemap `body` fetched from `url`, and return its URLs normalized and deduplicated.

    Raise FetchError if `body` is not a sitemap, or has no URL within its first MAX_MARKUP_TOKENS.
    """
    if body.startswith(GZIP_MAGIC):
        body = decompress_gzip(body)
    encoding = None
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        body, encoding = body.decode("utf-16", "replace").encode(), "utf-8"
    body = body.removeprefix(codecs.BOM_UTF8).lstrip()
    sitemap = _parse_xml(body, encoding) if body.startswith(b"<") else _parse_text(body)
    pages, sitemaps = _normalize_urls(url, sitemap.pages), _normalize_urls(url, sitemap.sitemaps)
    return Sitemap(pages, sitemaps, sitemap.is_truncated)


class _SitemapTarget:
    """An lxml parser target that collects URLs from parse events, so that no tree is built."""

    def __init__(self) -> None:
        self.sitemap = Sitemap([], [])
        self.has_root = False
        self._open_tags: list[str] = []
        self._text_chunks: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition("}")[2].rpartition(":")[2]
        if not self.has_root and name not in _ROOT_TAGS:
            raise _make_not_a_sitemap_error()
        self.has_root = True
        self._open_tags.append(name)
        self._text_chunks.clear()
        if self._open_tags[-2:] == ["entry", "link"] and attributes.get("rel", "alternate") == "alternate":
            # With resolve_entities=False, libxml2 leaves the ampersands in attributes escaped.
            self._add_url(self.sitemap.pages, attributes.get("href", "").replace("&#38;", "&"))

    def data(self, text: str) -> None:
        self._text_chunks.append(text)

    def end(self, tag: str) -> None:
        tag_path = tuple(self._open_tags[-2:])
        if tag_path in _PAGE_TAG_PATHS:
            self._add_url(self.sitemap.pages, "".join(self._text_chunks))
        elif tag_path == ("sitemap", "loc"):
            self._add_url(self.sitemap.sitemaps, "".join(self._text_chunks))
        del self._open_tags[-1:]

    def close(self) -> None:
        pass

    def _add_url(self, urls: list[str], url: str) -> None:
        if not (url := url.strip()):
            return
        if len(urls) < MAX_SITEMAP_URLS:
            urls.append(url)
        else:
            self.sitemap.is_truncated = True


def _parse_xml(body: bytes, encoding: str | None) -> Sitemap:
    if body.count(b"<") + body.count(b"&") <= MAX_MARKUP_TOKENS:
        return _parse_xml_document(body, encoding)
    last_token = next(islice(_MARKUP_TOKEN.finditer(body), MAX_MARKUP_TOKENS, None))
    # Cut after an end tag, so that no URL is cut in two.
    end_tag_index = body.rfind(b"</", 0, last_token.start())
    end_index = body.find(b">", end_tag_index) + 1 if end_tag_index > 0 else 0
    sitemap = _parse_xml_document(body[:end_index], encoding) if end_index > 0 else Sitemap([], [])
    if not sitemap.pages and not sitemap.sitemaps:
        raise FetchError(
            "sitemap_too_long", f"The sitemap has no URL in its first {MAX_MARKUP_TOKENS:,} tags."
        )
    sitemap.is_truncated = True
    return sitemap


def _parse_xml_document(body: bytes, encoding: str | None) -> Sitemap:
    # Escape bare ampersands, which sites leave in query strings. This also disables declared entities.
    body = _CDATA_OR_BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", body)
    collector = _SitemapTarget()
    parser = etree.XMLParser(target=collector, encoding=encoding, recover=True, resolve_entities=False)  # type: ignore[call-overload]
    try:
        etree.fromstring(body, parser)
    except etree.XMLSyntaxError:
        raise _make_not_a_sitemap_error() from None
    if not collector.has_root:
        raise _make_not_a_sitemap_error()
    return collector.sitemap


def _parse_text(body: bytes) -> Sitemap:
    lines = islice(_URL_LINE.finditer(body), MAX_SITEMAP_URLS + 1)
    pages = [line[1].decode(errors="replace") for line in lines]
    if not pages:
        raise _make_not_a_sitemap_error()
    return Sitemap(pages[:MAX_SITEMAP_URLS], [], is_truncated=len(pages) > MAX_SITEMAP_URLS)


def _normalize_urls(base_url: str, urls: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (normalize_url(base_url, url) for url in urls))))


def _make_not_a_sitemap_error() -> FetchError:
    return FetchError(
        "not_a_sitemap", "The file is not a sitemap, a sitemap index, a feed or a list of URLs."
    )
