"""Parses a page once and extracts everything that needs no model. It does no I/O, so it runs anywhere."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from trailhound.extraction.extractor import SelectorExtractor
from trailhound.extraction.next_page import NextPageLink, find_next_pages, find_selected_link
from trailhound.frontier.entry import FetchStatus
from trailhound.frontier.url_patterns import find_page_number, find_page_offset, get_next_page_url
from trailhound.parser.json_pages import (
    compute_json_fingerprints,
    find_error_status,
    identify_json_page,
    list_link_urls,
)
from trailhound.parser.page_identity import IdentityRequest, PageIdentity, identify_page
from trailhound.parser.script_content import list_script_notices
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.web.html.duplicate_content import PageFingerprints, compute_fingerprints
from trailhound.web.html.metadata import extract_metadata
from trailhound.web.html.notices import PageSnapshot, take_snapshot
from trailhound.web.html.page import JsonMode, Page, UnreadableError, parse_page
from trailhound.web.html.types import Link
from trailhound.web.json.document import is_json_media_type
from trailhound.web.site_search.discovery import find_search_endpoints
from trailhound.web.site_search.endpoints import SearchEndpoints

INTERNAL_ERROR = "internal_error"
"""The failure cause of a page whose processing raised an unexpected exception."""
_MAX_PAGE_QUOTE_CHARS = 200
_MAX_TITLE_CHARS = 500
_MAX_DETAIL_CHARS = 300
_NEEDS_RENDERING_DETAIL = "The page is empty without its scripts; set fetch.render to 'auto'."
_LINKED_JSON_DETAIL = (
    "It is JSON that a page links to. To read it, give it as a seed, or write JSONPath selectors."
)
logger = logging.getLogger("trailhound")


@dataclass(frozen=True)
class ParserConfig:
    """The settings that apply to every page of a crawl. It is pickled for the subprocesses."""

    extractors: Mapping[str, SelectorExtractor]
    """By objective name."""
    keeps_routes: bool
    """Whether fragments such as `#/a` identify pages, as they do in a crawl that can render pages."""
    obeys_nofollow: bool
    follow_mode: str
    """Which links the crawl follows: `all`, `relevant` or `none`."""


class ParseRequest(Struct, array_like=True, gc=False):
    """A fetched page, and what to extract from it."""

    url: str
    content_type: str
    body: bytes
    objectives: list[str]
    """The objectives to extract records for. One without an extractor gets the whole page as a record."""
    computes_digest: bool
    """Whether to compute `ParseResult.digest`."""
    computes_fingerprints: bool
    """Whether to compute `ParseResult.fingerprints`."""
    metadata_headers: dict[str, str] = {}
    """See `Response.metadata_headers`."""
    identity: IdentityRequest = msgspec.field(default_factory=IdentityRequest)
    is_variant: bool = False
    """See `Entry.is_variant`."""
    is_suspect: bool = False
    """See `Entry.is_suspect`."""
    finds_search_endpoints: bool = False
    """Whether to compute `ParseResult.search_endpoints`."""
    json_mode: JsonMode = "accepted"
    takes_snapshot: bool = False
    """Whether to compute `ParseResult.snapshot`."""
    is_rendered: bool = False
    notices: tuple[str, ...] = ()
    """See `Response.notices`."""


class ParseResult(Struct, array_like=True, gc=False):
    """What was extracted from one page."""

    fetch_status: FetchStatus
    refresh_url: str | None = None
    """The target of a meta refresh. If it is set, the status is `moved`."""
    title: str | None = None
    digest: str | None = None
    """A hash of the content, by which a revisit detects changes."""
    extraction_results: dict[str, ExtractionResult] = {}
    """By objective name."""
    nofollow: bool = False
    """Whether the page has a `nofollow` directive that the crawl obeys."""
    urls: list[str] = []
    """The URLs of the page's links, if the crawl follows `all` links."""
    links: list[Link] = []
    """The page's links with their text, if the crawl follows `relevant` links."""
    metadata: str | None = None
    """A `PageMetadata` as JSON, without the title."""
    identity: PageIdentity = msgspec.field(default_factory=PageIdentity)
    fingerprints: PageFingerprints | None = None
    """The hashes of the content, by which the trap rule tells whether the page is stale."""
    search_endpoints: SearchEndpoints | None = None
    next_pages: list[NextPageLink] = []
    is_json: bool = False
    snapshot: PageSnapshot | None = None


class PageParser:
    """Parses the pages of one crawl."""

    def __init__(self, config: ParserConfig) -> None:
        self.config = config

    def parse(self, request: ParseRequest, parsed_page: Page | None = None) -> ParseResult:
        """Return what the page contains, or a `failed` or `skipped` status in place of any exception.

        `parsed_page` is used instead of the request's body if the caller has already parsed the page.
        """
        try:
            keeps_routes = self.config.keeps_routes
            if request.json_mode == "ignored" and is_json_media_type(request.content_type):
                return ParseResult(FetchStatus("skipped", "unsupported_type", _LINKED_JSON_DETAIL))
            if parsed_page and parsed_page.json and request.json_mode == "ignored":
                parsed_page = None
            page = parsed_page or parse_page(
                request.url,
                request.body,
                request.content_type,
                keeps_routes=keeps_routes,
                json_mode=request.json_mode,
            )
            if page.json:
                return self._build_json_result(page, page.json.data, request)
            if page.refresh_url is not None:
                return ParseResult(FetchStatus("moved"), refresh_url=page.refresh_url)
            if not keeps_routes and page.needs_rendering and not self._has_embedded_records(page):
                return ParseResult(FetchStatus("skipped", "needs_rendering", _NEEDS_RENDERING_DETAIL))
            return self._build_result(page, request)
        except UnreadableError as error:
            is_skipped = error.cause == "unsupported_type"
            status = FetchStatus("skipped" if is_skipped else "failed", error.cause, str(error))
            status.retryable = error.cause == "truncated"
            return ParseResult(status)
        except Exception as error:
            # A bug that one page triggers must fail that page only, not the crawl.
            logger.exception("unexpected exception while parsing %s", request.url)
            return ParseResult(FetchStatus("failed", INTERNAL_ERROR, repr(error)[:_MAX_DETAIL_CHARS]))

    def _build_result(self, page: Page, request: ParseRequest) -> ParseResult:
        extractors = self.config.extractors
        extractions = {name: extractors[name](page) for name in request.objectives if name in extractors}
        metadata = extract_metadata(
            page.tree, url=page.url, base_url=page.base_url, headers=request.metadata_headers
        )
        result = ParseResult(
            FetchStatus(notices=self._list_notices(page, request, extractions)),
            title=page.title[:_MAX_TITLE_CHARS],
            digest=page.digest if request.computes_digest else None,
            identity=identify_page(page, request.identity, self._list_selected_values(page, extractions)),
            nofollow=self.config.obeys_nofollow and page.nofollow,
            metadata=msgspec.json.encode(metadata).decode(),
            next_pages=self._find_next_pages(page, request),
        )
        if request.takes_snapshot:
            result.snapshot = take_snapshot(page)
        # Only links lead to a trap.
        if request.computes_fingerprints and (self.config.follow_mode != "none" or result.next_pages):
            result.fingerprints = self._compute_fingerprints(page, request, extractions)
        if request.finds_search_endpoints:
            # A form's URL may differ on each page, so only that of a seed is used.
            result.search_endpoints = find_search_endpoints(page, includes_forms=request.identity.is_seed)
        if self.config.follow_mode == "all":
            result.urls = page.get_link_urls()
        elif self.config.follow_mode == "relevant":
            result.links = page.links()
        # This is last, because classifying the text evicts the tree from the processor's cache.
        result.extraction_results = {
            name: extractions.get(name) or _extract_whole_page(page) for name in request.objectives
        }
        return result

    def _list_notices(
        self, page: Page, request: ParseRequest, extractions: Mapping[str, ExtractionResult]
    ) -> tuple[str, ...]:
        return list_script_notices(
            page,
            extractions.values() or [None],
            can_render=self.config.keeps_routes,
            render_notices=request.notices if request.is_rendered else None,
        )

    def _build_json_result(self, page: Page, data: object, request: ParseRequest) -> ParseResult:
        """Return the result for a JSON page. Its URLs have no text to rate, so only `all` follows them."""
        if error_status := find_error_status(data):
            return ParseResult(error_status)
        extractors = self.config.extractors
        extractions = {
            name: extractors[name](page) if name in extractors else _extract_whole_page(page)
            for name in request.objectives
        }
        return ParseResult(
            FetchStatus(),
            title=page.title[:_MAX_TITLE_CHARS],
            digest=page.digest if request.computes_digest else None,
            extraction_results=extractions,
            identity=identify_json_page(page.url, data, self._list_selected_values(page, extractions)),
            fingerprints=compute_json_fingerprints(data) if request.computes_fingerprints else None,
            urls=list_link_urls(page.url, data) if self.config.follow_mode == "all" else [],
            next_pages=self._find_next_pages(page, request),
            is_json=True,
            snapshot=take_snapshot(page) if request.takes_snapshot else None,
        )

    def _has_embedded_records(self, page: Page) -> bool:
        """Return whether JSONPath selectors find their items, or a next page, in the scripts of `page`."""
        return any(
            extractor.selectors.has_json_paths
            and (extractor(page).records or find_selected_link(page, extractor.selectors.templates))
            for extractor in self.config.extractors.values()
        )

    def _find_next_pages(self, page: Page, request: ParseRequest) -> list[NextPageLink]:
        # A handler's page has no objectives in its request.
        names = self.config.extractors if request.identity.reader == "handler" else request.objectives
        selectors = [extractor.selectors for name in names if (extractor := self.config.extractors.get(name))]
        link_header, follows_links = (
            request.metadata_headers.get("link", ""),
            self.config.follow_mode != "none",
        )
        return find_next_pages(page, selectors, link_header, follows_links=follows_links)

    def _list_selected_values(self, page: Page, extractions: Mapping[str, ExtractionResult]) -> list[object]:
        """Return the data of every extractor, even of a finished objective, so that fingerprints agree."""
        return [
            record.data
            for name, extractor in sorted(self.config.extractors.items())
            for record in (extractions.get(name) or extractor(page)).records
        ]

    def _compute_fingerprints(
        self, page: Page, request: ParseRequest, extractions: Mapping[str, ExtractionResult]
    ) -> PageFingerprints:
        records = [
            list(_iter_leaf_values([record.data]))
            for extraction in extractions.values()
            for record in extraction.records
        ]
        return compute_fingerprints(
            page,
            records,
            is_variant=request.is_variant,
            is_suspect=request.is_suspect,
            page_number=_get_listing_position(page),
        )


def _extract_whole_page(page: Page) -> ExtractionResult:
    data = {"title": page.title, "text": page.markdown}
    text = page.json.text if page.json else page.text
    return ExtractionResult([ExtractedRecord(data, quote=text[:_MAX_PAGE_QUOTE_CHARS])])


def _get_listing_position(page: Page) -> int | None:
    """Return the offset in the page's URL, or its page number if it links to the next one. Else None."""
    if match := find_page_offset(page.url):
        return int(match[1])
    match = find_page_number(page.url)
    return int(match[1]) if match and get_next_page_url(page.url) in page.get_link_urls() else None


def _iter_leaf_values(values: Iterable[object]) -> Iterator[str]:
    """Yield each non-null scalar in the nested JSON `values` as a string."""
    for value in values:
        if isinstance(value, dict | list):
            yield from _iter_leaf_values(value.values() if isinstance(value, dict) else value)
        elif value is not None:
            yield str(value)
