"""Requests one entry of a lease."""

import time
from datetime import UTC, datetime
from functools import lru_cache, partial

from msgspec import Struct

from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.isolated_request import IsolatedRequest, fetch_auxiliary_url
from trailhound.pipeline.page_request import request_page
from trailhound.pipeline.storage import CrawlStorage
from trailhound.records.types import ExtractionResult
from trailhound.store import pages
from trailhound.store.pages import PageRow
from trailhound.web.errors import FetchError
from trailhound.web.html.page import Page
from trailhound.web.http.response import IncompletePageError, Response

_CAUSES_WITHOUT_REQUEST = ("robots", "private_address")


class Replay(Struct):
    """The records that a learned template extracted from a page."""

    result: ExtractionResult
    template_name: str


class Detection(Struct):
    """The records that the local model detected on a page, to which no learned template applied."""

    result: ExtractionResult
    fingerprint: set[int] | None
    """None if no selectors are to be learned from the page."""
    template_count: int
    """The number of templates that the site had then."""


class Download(Struct):
    """An entry of a lease with its response or its `failure`. A partly rendered page has both."""

    index: int
    """The entry's index in its lease."""
    entry: Entry
    fetched_at: str = ""
    response: Response | None = None
    page: Page | None = None
    """Set if the response had to be parsed to decide whether to render it."""
    failure: FetchStatus | None = None
    was_requested: bool = True
    """Whether it counts against the page limits."""
    previous_row: PageRow | None = None
    """On a revisit, what the previous visit stored."""
    sitemap_urls: list[str] = []
    """For a seed, the sitemaps that robots.txt names."""
    extractions: dict[str, Replay | Detection] = {}
    """By objective, the local model's typed records, if they were extracted in the batch."""


async def download_entry(
    context: CrawlContext, index: int, entry: Entry, previous_row: PageRow | None
) -> Download:
    """Request `entry`, conditionally on a revisit. A FetchError is returned as the `failure`, not raised."""
    download = Download(index, entry, format_current_time(), previous_row=previous_row)
    fetcher, fetch_spec, policy = context.services.fetcher, context.config.spec.fetch, context.url_policy
    url = entry.exact_url or entry.url
    # The URL may have been queued under an earlier start, whose scope or globs were wider.
    if not entry.is_sitemap and (
        reason := policy.filter.get_pattern_rejection_reason(entry.url, entry.depth)
    ):
        download.failure, download.was_requested = FetchStatus("skipped", reason), False
        return download
    try:
        if entry.is_sitemap:
            download.response = await fetch_auxiliary_url(context, entry, url.partition("#")[0])
            return download
        if entry.depth == 0 and fetch_spec.sitemaps:
            download.sitemap_urls = (await fetcher.get_robots_rules(entry.url)).sitemaps
        if entry.url in context.example_urls and entry.visit == 0:
            download.response = await _load_example_response(context.storage, entry.url)
        if download.response is None:
            is_cached = previous_row and previous_row.status == "fetched" and previous_row.visit < entry.visit
            send = partial(
                request_page,
                fetcher,
                url,
                fetch_spec,
                context.services.extract_with_selectors,
                validators=previous_row if is_cached else None,
            )
            download.response, download.page = await IsolatedRequest(context, entry, send).fetch_page()
    except IncompletePageError as error:
        download.failure, download.response = to_fetch_status(error), error.response
    except FetchError as error:
        return make_failed_download(index, entry, previous_row, error)
    return download


def make_failed_download(
    index: int, entry: Entry, previous_row: PageRow | None, error: FetchError
) -> Download:
    return Download(
        index,
        entry,
        format_current_time(),
        failure=to_fetch_status(error),
        was_requested=not error.host_down and error.cause not in _CAUSES_WITHOUT_REQUEST,
        previous_row=previous_row,
    )


def to_fetch_status(error: FetchError) -> FetchStatus:
    return FetchStatus(
        status="skipped" if error.skipped else "failed",
        cause=error.cause,
        detail=str(error)[:300],
        retryable=error.retryable,
        pause_host=error.pause_host,
        retry_after=error.retry_after,
        host_down=error.host_down,
    )


def format_current_time() -> str:
    """Return the time in ISO 8601, to the second."""
    return _format_timestamp(int(time.time()))


@lru_cache(1)
def _format_timestamp(timestamp: int) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat()


async def _load_example_response(storage: CrawlStorage, url: str) -> Response | None:
    body = await storage.read(lambda session: pages.load_body(session, url))
    return None if body is None else Response(url, 200, body.content_type, body.content)
