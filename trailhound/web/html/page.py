"""The `Page` class: a parsed document whose text, links and other views are computed on first access."""

import hashlib
from functools import cached_property
from typing import Literal

from trailhound.urls import normalize_url
from trailhound.web.errors import UnreadableError
from trailhound.web.html.blocks import build_blocks
from trailhound.web.html.boilerplate import find_boilerplate, flag_boilerplate, select_main_content
from trailhound.web.html.hrefs import LINK_ATTRIBUTES, HrefResolver, get_href, iter_active_elements
from trailhound.web.html.layout import get_layout
from trailhound.web.html.links import extract_links
from trailhound.web.html.markdown import render_markdown
from trailhound.web.html.meta_tags import get_refresh_href, has_nofollow
from trailhound.web.html.parser import Document, parse_document
from trailhound.web.html.placeholder_pages import is_bot_challenge, is_script_shell
from trailhound.web.html.segmenter import split_into_segments
from trailhound.web.html.segments import TextSegment, expand_flags, sample_long_tables
from trailhound.web.html.tag_index import get_tag_index
from trailhound.web.html.types import Block, Link
from trailhound.web.html.visible_text import Element, collapse_whitespace, get_element_text
from trailhound.web.json.document import JsonDocument, parse_json_document
from trailhound.web.json.embedded import EmbeddedJson, find_embedded_json
from trailhound.web.json.envelope import remove_envelope
from trailhound.web.json.outline import convert_json_to_html, find_title
from trailhound.web.json.values import format_json

__all__ = ["Page", "UnreadableError", "parse_page"]


type JsonMode = Literal["ignored", "accepted", "expected"]
"""Whether a JSON body is a page. If it is `expected`, broken JSON is an error under any media type."""


def parse_page(
    url: str, body: bytes, content_type: str, *, keeps_routes: bool = False, json_mode: JsonMode = "accepted"
) -> Page:
    """Parse an HTML, JSON, plain text or PDF `body` that was fetched from the normalized `url`.

    `keeps_routes` keeps fragments such as `#/a` in link URLs. Raise UnreadableError if `body` cannot be
    parsed or is a bot challenge.
    """
    if json_mode != "ignored" and (
        json_document := parse_json_document(url, body, content_type, is_expected=json_mode == "expected")
    ):
        return _JsonPage(url, json_document, keeps_routes=keeps_routes)
    document = parse_document(url, body, content_type)
    page = Page(url, document, keeps_routes=keeps_routes)
    if document.source_text is None and is_bot_challenge(page.tree, page.title):
        raise UnreadableError("blocked", "The site responded with a bot challenge instead of the page.")
    return page


class Page:
    """A parsed document. Create one with `parse_page`."""

    json: JsonDocument | None = None
    """Set if the response is JSON. Its values are in `json.data`."""

    def __init__(self, url: str, document: Document, *, keeps_routes: bool) -> None:
        self.url = url
        self.tree = document.tree
        """The lxml tree. It is shared by all consumers of the page, and must not be modified."""
        self.markup = document.markup
        """The source of an HTML page in UTF-8, or else empty. A search in it is faster than a tree walk."""
        self._encoding = document.encoding
        self._source_text = document.source_text
        self._caches = get_layout(self.tree), get_tag_index(self.tree)  # The references keep them cached.
        self.keeps_routes = keeps_routes

    @cached_property
    def embedded_json(self) -> list[EmbeddedJson]:
        """The JSON in the page's scripts."""
        return find_embedded_json(self.tree)

    @cached_property
    def base_url(self) -> str:
        """The URL that relative links are resolved against: that of the `base` element, or else `url`."""
        hrefs = (base.get("href") for base in iter_active_elements(self.tree, "base"))
        href = next((href for href in hrefs if href is not None), None)
        return (href and normalize_url(self.url, href)) or self.url

    @cached_property
    def title(self) -> str:
        """The text of the first non-empty `title` or `h1` element outside SVG."""
        for element in iter_active_elements(self.tree, "title", "h1"):
            if next(element.iterancestors("svg"), None) is None and (title := get_element_text(element)):
                return title
        return ""

    @cached_property
    def refresh_url(self) -> str | None:
        """The target of a meta refresh to another URL, if its delay is short enough for a redirect."""
        href = get_refresh_href(self._meta_tags)
        target = self._resolver.resolve(href) if href else None
        return (
            None
            if target is None or target == normalize_url(self.url, self.url, keeps_routes=self.keeps_routes)
            else target
        )

    @cached_property
    def nofollow(self) -> bool:
        """Whether a robots meta tag forbids following the links."""
        return has_nofollow(self._meta_tags)

    @cached_property
    def needs_rendering(self) -> bool:
        """Whether the page has no content until its scripts run."""
        return is_script_shell(self.tree) and self.refresh_url is None

    def get_link_urls(self) -> list[str]:
        """Return the distinct http(s) link URLs in document order, including hidden links."""
        return self._link_urls.copy()

    @cached_property
    def anchor_hrefs(self) -> dict[Element, str | None]:
        """The unresolved `href` of every `a` element, in document order."""
        return {anchor: anchor.get("href") for anchor in self.tree.iter("a")}

    def links(self) -> list[Link]:
        """Return the visible links, one for each URL, with their surrounding text."""
        return extract_links(self.tree, self.segments, self._resolver)

    @cached_property
    def blocks(self) -> list[Block]:
        """The blocks of the main content."""
        return [block for block in self.all_blocks if block.in_main]

    @cached_property
    def all_blocks(self) -> list[Block]:
        """All text that a visitor can see or open, as self-contained blocks."""
        return build_blocks(self.segments)

    @cached_property
    def text(self) -> str:
        """All visible text, including boilerplate, with one line for each block or line break."""
        lines: list[str] = []
        for segment in self._unclassified_segments:
            if segment.context.kind == "code":
                lines += map(collapse_whitespace, segment.text.split("\n"))
            else:
                lines.append(segment.text)
        return "\n".join(filter(None, lines))

    @cached_property
    def markdown(self) -> str:
        """The main content as Markdown. A Markdown or plain text file is returned unchanged."""
        if self._source_text is not None:
            return self._source_text
        segments = select_main_content(self.tree, self._unclassified_segments, self.title)
        return render_markdown(segments, self._resolver)

    @cached_property
    def digest(self) -> str:
        """A hash of the title, the visible text and the link URLs, for change detection."""
        content = "\0".join(
            [self.title, *(segment.text for segment in self._unclassified_segments), *self.get_link_urls()]
        )
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @cached_property
    def boilerplate(self) -> frozenset[Element]:
        """The navigation, banner, footer and sidebar elements."""
        return find_boilerplate(
            self.tree, [self._unclassified_segments[index] for index in self._sampled_indexes]
        )

    @cached_property
    def segments(self) -> list[TextSegment]:
        """The segments of all text that a visitor can see or open, with `in_main` set."""
        segments, indexes = self._unclassified_segments, self._sampled_indexes
        flags = flag_boilerplate(self.tree, [segments[index] for index in indexes])
        for segment, is_boilerplate in zip(
            segments, expand_flags(indexes, flags, len(segments)), strict=True
        ):
            segment.in_main = not is_boilerplate
        return segments

    @cached_property
    def _sampled_indexes(self) -> list[int]:
        return sample_long_tables(self._unclassified_segments)

    @cached_property
    def _unclassified_segments(self) -> list[TextSegment]:
        return split_into_segments(self.tree)

    @cached_property
    def _link_urls(self) -> list[str]:
        known, elements = self.anchor_hrefs, iter_active_elements(self.tree, *LINK_ATTRIBUTES)
        hrefs = dict.fromkeys([known.get(element) or get_href(element) for element in elements])
        urls = self._resolver.resolve_all([href for href in hrefs if href is not None])
        return list(filter(None, dict.fromkeys(urls)))

    @cached_property
    def _meta_tags(self) -> list[Element]:
        return list(iter_active_elements(self.tree, "meta"))

    @cached_property
    def _resolver(self) -> HrefResolver:
        return HrefResolver(self.base_url, self._encoding, self.keeps_routes)


class _JsonPage(Page):
    """A JSON response. Its `tree` is an outline for models, which selectors do not need, so it is lazy."""

    json: JsonDocument

    def __init__(self, url: str, document: JsonDocument, *, keeps_routes: bool) -> None:
        self.url = self.base_url = url
        self.json = document
        self.title = find_title(document.data)
        self.markup, self.keeps_routes = b"", keeps_routes
        self.refresh_url, self.nofollow, self.needs_rendering = None, False, False
        self._encoding, self._source_text = "utf-8", document.text

    @cached_property
    def tree(self) -> Element:  # type: ignore[override]
        markup = convert_json_to_html(self.json.data).encode()
        tree = parse_document(self.url, markup, "text/html; charset=utf-8").tree
        self._caches = get_layout(tree), get_tag_index(tree)
        return tree

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(format_json(remove_envelope(self.json.data)).encode()).hexdigest()[:16]
