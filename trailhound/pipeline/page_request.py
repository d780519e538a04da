"""Requests one page, and renders it if the spec asks for that."""

import asyncio
from collections.abc import Callable

from trailhound.parser.script_content import is_content_scripted
from trailhound.records.types import ExtractionResult
from trailhound.spec.fetch import FetchSpec
from trailhound.store.pages import PageRow
from trailhound.web.errors import UnreadableError
from trailhound.web.fetcher import Fetcher
from trailhound.web.html.page import Page, parse_page
from trailhound.web.http.response import Response

type PageExtractor = Callable[[Page], list[ExtractionResult | None]]
"""Returns each objective's records on a page, or None for an objective that has no selectors."""
type PageResponse = tuple[Response, Page | None]


async def request_page(
    fetcher: Fetcher,
    url: str,
    fetch_spec: FetchSpec,
    extract: PageExtractor,
    validators: PageRow | None = None,
) -> PageResponse:
    """Return the response, rendered if `fetch.render` asks for that, and its page if it was parsed here.

    `extract` tells `auto` what the objectives find on the unrendered page.
    """
    etag, last_modified = (validators.etag, validators.last_modified) if validators else (None, None)
    if fetch_spec.render == "never":
        return await fetcher.get(url, etag=etag, last_modified=last_modified), None
    async with fetcher.get_host_slots(url):
        response = await fetcher.get(url, etag=etag, last_modified=last_modified)
    if response.location is not None or response.status == 304:
        return response, None
    if fetch_spec.render == "auto" and "#" not in url and not fetch_spec.actions:
        try:
            if page := await asyncio.to_thread(_parse_unless_scripted, url, response, extract):
                return response, page
        except UnreadableError:
            return response, None
    return await fetcher.render(response, is_revisit=validators is not None), None


def _parse_unless_scripted(url: str, response: Response, extract: PageExtractor) -> Page | None:
    """Return the page of `response`, or None if it should be rendered. Raise UnreadableError."""
    page = parse_page(url, response.body, response.content_type, keeps_routes=True)
    is_scripted = page.refresh_url is None and (
        page.needs_rendering or is_content_scripted(page, extract(page))
    )
    return None if is_scripted else page
