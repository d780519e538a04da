"""The process stage: turns a download into a redirect, or into links, records and pending extractions."""

import logging
from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct

from trailhound.engine.jobs import ActiveObjectives
from trailhound.errors import TrailhoundError
from trailhound.extraction.extractor import SelectorExtractor
from trailhound.extraction.next_page import NextPageLink
from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.monitoring.problems import GONE_CAUSES
from trailhound.parser.page_identity import ContentReader, IdentityRequest
from trailhound.parser.page_parser import INTERNAL_ERROR, ParseRequest, ParseResult
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.download import Download, to_fetch_status
from trailhound.pipeline.redirects import make_sign_in_status, resolve_redirect
from trailhound.pipeline.seed_scope import get_scope_prefix
from trailhound.pipeline.site_search import SiteSearch, is_search_index, score_result_links
from trailhound.pipeline.url_policy import UrlPolicy
from trailhound.records.types import ExtractionResult
from trailhound.spec.crawl import DEFAULT_TAG
from trailhound.store.record_writer import PageRecords
from trailhound.urls import get_host, get_origin, get_resource_key
from trailhound.web.errors import FetchError
from trailhound.web.html.notices import PageSnapshot
from trailhound.web.html.page import JsonMode
from trailhound.web.html.types import Link
from trailhound.web.http.response import Response
from trailhound.web.http.sitemaps import parse_sitemap
from trailhound.web.session_urls import is_sign_in_url

ERROR_PAGE = "error_page"
PARKED_DOMAIN = "parked_domain"
_ERROR_PAGE_DETAIL = "It has status 200, but is the site's error page."
_UNKNOWN_INDEX_DETAIL = "It is not a search index in a known format."
_NOT_JSON_DETAIL = "It is the next page of a JSON listing, but is not JSON."
_NOFOLLOW_ERROR = "its robots tag says `nofollow`; fetch.robots controls whether that is obeyed"
_HANDLER = None
"""In `pending_objectives`, the handler of the page's tag."""
logger = logging.getLogger("trailhound")


class ProcessedPage(Struct):
    """A download with its status, its records, its links and the extractions that it still needs."""

    download: Download
    fetch_status: FetchStatus
    parsed: ParseResult | None = None
    """Set if the response is a page that was read successfully."""
    has_changed: bool = False
    """Whether this is the page's first visit, or its content differs from that of the previous one."""
    urls: list[str] = []
    """The URLs to follow."""
    links: dict[str, Link] = {}
    """Their anchor texts by URL, where links are rated."""
    sitemap_urls: list[str] = []
    records: list[PageRecords] = []
    pending_objectives: list[str | None] = []
    """The objectives for which a later `ExtractJob` must read the page."""
    scope_prefix: str | None = None
    """The origin or section that the page adds to the scope, as the target of a seed's redirects."""
    next_pages: list[NextPageLink] = []
    snapshot: PageSnapshot | None = None
    owner_url: str | None = None
    """For a duplicate, the URL that has the records."""

    @property
    def linked_urls(self) -> list[str]:
        """`urls` and the next pages."""
        return (
            [*self.urls, *(link.url for link in self.next_pages if link.url)]
            if self.next_pages
            else self.urls
        )

    @property
    def digest(self) -> str | None:
        return self.parsed.digest if self.parsed else None


class PageProcessor:
    """Processes the downloads of one lease."""

    def __init__(
        self,
        config: CrawlConfig,
        url_policy: UrlPolicy,
        objectives_with_selectors: Mapping[str, SelectorExtractor],
        objectives_by_site: Mapping[str, ActiveObjectives],
        *,
        is_check: bool = False,
    ) -> None:
        self._is_check = is_check
        self._config = config
        self._url_policy = url_policy
        self._site_search = SiteSearch(config.spec)
        self._with_selectors = objectives_with_selectors
        self._objectives_by_site = objectives_by_site
        self._has_json_paths = any(
            extractor.selectors.has_json_paths for extractor in objectives_with_selectors.values()
        )
        self._reader: ContentReader = "text"
        if config.registry.handlers:
            self._reader = "handler"
        elif all(name in objectives_with_selectors for name in config.spec.objective_names):
            self._reader = "selectors"

    def build_parse_request(self, download: Download) -> ParseRequest | None:
        """Return the input of the parse stage for `download`, or None if it has no page to parse."""
        entry, response, config = download.entry, download.response, self._config
        if response is None or response.location is not None or response.status == 304 or entry.is_sitemap:
            return None
        if is_search_index(entry):
            return None
        # The objective `pages`, which is not in the spec, takes the whole page and needs no model either.
        without_model = [
            name
            for name in self._objectives_by_site[entry.site].names
            if name in self._with_selectors or name not in config.objectives
        ]
        is_compared = entry.visit > 0 or self._is_check
        return ParseRequest(
            url=entry.url,
            content_type=response.content_type,
            body=response.body,
            identity=IdentityRequest(
                reader=self._reader,
                is_redirect_target=any(
                    get_resource_key(url) != get_resource_key(entry.url) for url in entry.via
                ),
                is_seed=entry.depth == 0,
                protects_session=config.has_credentials,
            ),
            metadata_headers=response.metadata_headers,
            objectives=[] if entry.tag in config.registry.handlers else without_model,
            computes_digest=is_compared
            or self._reader != "selectors"
            or entry.tag in config.spec.frontier.revisit,
            takes_snapshot=is_compared,
            computes_fingerprints=config.detects_traps and entry.visit == 0,
            is_variant=entry.is_variant,
            is_suspect=entry.is_suspect,
            finds_search_endpoints=self._site_search.is_enabled,
            json_mode=self._get_json_mode(entry),
            is_rendered=response.is_rendered,
            notices=response.notices,
        )

    def _get_json_mode(self, entry: Entry) -> JsonMode:
        """Return whether to read JSON at `entry`. Most crawls must skip the data files that pages link to."""
        if self._has_json_paths or entry.is_next_page:
            return "expected"
        has_own_handler = entry.tag != DEFAULT_TAG and entry.tag in self._config.registry.handlers
        return "accepted" if entry.depth == 0 or has_own_handler else "ignored"

    def process_page(self, download: Download, parsed: ParseResult | None) -> ProcessedPage:
        """Process `download`. An unexpected exception fails this page only; a TrailhoundError is raised."""
        page = ProcessedPage(download, parsed.fetch_status if parsed else download.failure or FetchStatus())
        page.snapshot = parsed.snapshot if parsed else None
        try:
            if download.response is None:
                self._remove_records_if_gone(page)
            elif download.failure:
                page.fetch_status = download.failure
                if parsed and not (download.response.nofollow or parsed.nofollow):
                    self._add_links(page, parsed)
            else:
                self._process_response(page, download.response, parsed)
        except TrailhoundError:
            raise
        except Exception as error:
            logger.exception("cannot read %s", download.entry.url)
            return ProcessedPage(download, FetchStatus("failed", INTERNAL_ERROR, repr(error)[:300]))
        return page

    def _process_response(self, page: ProcessedPage, response: Response, parsed: ParseResult | None) -> None:
        entry, config = page.download.entry, self._config
        if response.location is not None:
            page.fetch_status = resolve_redirect(
                config, self._url_policy, entry, response.location, keeps_fragment=response.status >= 300
            )
        elif entry.is_sitemap:
            try:
                _add_sitemap_urls(page, response)
            except FetchError as error:
                page.fetch_status = to_fetch_status(error)
        elif is_search_index(entry) and response.status != 304:
            self._add_index_results(page, response)
        elif parsed and parsed.refresh_url is not None:
            page.fetch_status = resolve_redirect(config, self._url_policy, entry, parsed.refresh_url)
        elif parsed and parsed.fetch_status.cause == ERROR_PAGE:
            self._remove_records_if_gone(page)
        elif parsed and (self._is_stand_in(entry, parsed) or _has_become_sign_in(page.download, parsed)):
            self._skip_stand_in(page, parsed)
        elif parsed and parsed.fetch_status.status != "failed" and entry.expects_json and not parsed.is_json:
            page.fetch_status = FetchStatus("failed", "json_error", _NOT_JSON_DETAIL, retryable=True)
        elif parsed and parsed.fetch_status.status == "fetched":
            self._extend_scope(page)
            page.parsed, page.has_changed = parsed, _has_changed(page.download, parsed.digest)
            if self._site_search.is_results_page(entry):
                # Its text only repeats the query and excerpts of other pages, so it gives no records.
                parsed.links = score_result_links(entry.url, parsed.links)
            else:
                self._add_records(page, parsed)
            if not (response.nofollow or parsed.nofollow):
                self._add_links(page, parsed)
            elif parsed.next_pages:
                page.next_pages = [NextPageLink(error=_NOFOLLOW_ERROR)]
        elif entry.depth == 0 and page.fetch_status.cause == "unsupported_type" and self._follows_links:
            with suppress(FetchError):  # The seed may be a sitemap or a feed.
                _add_sitemap_urls(page, response)
                self._extend_scope(page)

    def _add_index_results(self, page: ProcessedPage, response: Response) -> None:
        links = self._site_search.read_index(page.download.entry, response.body)
        if links is None:
            page.fetch_status = FetchStatus("skipped", "unsupported_type", _UNKNOWN_INDEX_DETAIL)
        else:
            page.links = {link.url: link for link in links}
            page.urls, page.has_changed = list(page.links), True

    def _is_stand_in(self, entry: Entry, parsed: ParseResult) -> bool:
        """Return whether the page is an error, sign-in or parked page that the user did not ask for."""
        if parsed.identity.kind == "sign_in":
            is_requested = entry.first_url == entry.url or is_sign_in_url(entry.first_url)
            return entry.depth > 0 or entry.is_next_page or not is_requested
        if parsed.identity.kind == "parked":
            return self._url_policy.scope.find_site(get_host(entry.url)) is None
        return parsed.identity.kind == "error"

    def _skip_stand_in(self, page: ProcessedPage, parsed: ParseResult) -> None:
        entry = page.download.entry
        if parsed.identity.kind == "error":
            page.fetch_status = FetchStatus("skipped", ERROR_PAGE, _ERROR_PAGE_DETAIL)
            self._remove_records_if_gone(page)
        elif parsed.identity.kind == "parked":
            detail = f"It is a parked domain's page. To crawl {get_host(entry.url)}, give it as a seed."
            page.fetch_status = FetchStatus("skipped", PARKED_DOMAIN, detail)
        else:
            page.fetch_status = make_sign_in_status(entry, entry.url)
            if entry.depth > 0 and not parsed.nofollow:
                self._add_links(page, parsed)

    def _extend_scope(self, page: ProcessedPage) -> None:
        """If a seed's redirects end at `page` on another host, add that host or its section to the scope."""
        entry, scope = page.download.entry, self._url_policy.scope
        if entry.depth == 0 and entry.via and scope.find_site(get_host(entry.url)) is None:
            page.scope_prefix = get_scope_prefix(entry.first_url, entry.url)
            scope.add_prefix(page.scope_prefix, entry.site)

    @property
    def _follows_links(self) -> bool:
        return self._config.spec.follow_mode != "none"

    def _remove_records_if_gone(self, page: ProcessedPage) -> None:
        entry = page.download.entry
        if entry.visit > 0 and page.fetch_status.cause in GONE_CAUSES:
            page.records = [
                make_page_records(self._config, page.download, name, ExtractionResult([]))
                for name in self._objectives_by_site[entry.site].names
            ]

    def _add_records(self, page: ProcessedPage, parsed: ParseResult) -> None:
        """Take the records that the parse stage extracted, and list the other objectives as pending."""
        download = page.download
        if download.entry.tag in self._config.registry.handlers:
            if page.has_changed:
                page.pending_objectives.append(_HANDLER)
            return
        names = self._objectives_by_site[download.entry.site].names
        if not page.has_changed:
            # The digest covers only visible content, but selectors also read attributes.
            names = [] if _is_repeated_visit(download) else [n for n in names if n in self._with_selectors]
        for name in names:
            if name in parsed.extraction_results:
                page.records.append(
                    make_page_records(self._config, download, name, parsed.extraction_results[name])
                )
            else:
                page.pending_objectives.append(name)

    def _add_links(self, page: ProcessedPage, parsed: ParseResult) -> None:
        entry = page.download.entry
        self._url_policy.filter.session_links.update(parsed.identity.session_links)
        search_links = self._site_search.build_endpoint_links(parsed.search_endpoints)
        page.links = {link.url: link for link in [*search_links, *parsed.links]}
        page.urls, page.next_pages = parsed.urls or list(page.links), parsed.next_pages
        reads_sitemaps = self._follows_links and self._config.spec.fetch.sitemaps and not parsed.is_json
        is_first_seed_visit = entry.depth == 0 and (entry.visit == 0 or self._is_check)
        if (
            is_first_seed_visit
            and reads_sitemaps
            and self._url_policy.scope.contains_host(get_host(entry.url))
        ):
            page.sitemap_urls = page.download.sitemap_urls or [f"{get_origin(entry.url)}/sitemap.xml"]


def make_page_records(
    config: CrawlConfig, download: Download, objective_name: str, result: ExtractionResult
) -> PageRecords:
    entry = download.entry
    return config.make_page_records(
        objective_name,
        result,
        url=entry.url,
        site=entry.site,
        visit=entry.visit,
        fetched_at=download.fetched_at,
    )


def _add_sitemap_urls(page: ProcessedPage, response: Response) -> None:
    sitemap = parse_sitemap(response.url, response.body)
    page.urls, page.sitemap_urls = sitemap.pages, sitemap.sitemaps
    page.fetch_status = FetchStatus(cause="sitemap_too_long") if sitemap.is_truncated else FetchStatus()


def _has_become_sign_in(download: Download, parsed: ParseResult) -> bool:
    """Return whether a page that was read before, even a seed, now asks to sign in."""
    previous = download.previous_row
    return parsed.identity.kind == "sign_in" and previous is not None and previous.title != parsed.title


def _is_repeated_visit(download: Download) -> bool:
    """Return whether this visit is stored already, by a retry or by another URL that redirects here."""
    previous = download.previous_row
    return previous is not None and previous.visit == download.entry.visit and previous.status == "fetched"


def _has_changed(download: Download, digest: str | None) -> bool:
    previous = download.previous_row
    if previous is None:
        return True
    if _is_repeated_visit(download):
        return previous.changed and (previous.first_url or previous.url) == download.entry.first_url
    return previous.digest != digest
